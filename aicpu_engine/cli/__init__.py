"""The `aicpu-engine` command."""

from aicpu_engine.cli.loading import load


def main() -> None:
    load("running").run()
