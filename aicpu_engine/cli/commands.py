"""The list of subcommands."""

from collections.abc import Iterator, Mapping

import click

from aicpu_engine.cli.loading import load

_MODULES = {
    name: name for name in ("check", "info", "size", "memory", "diff", "devices", "ops", "kernels", "serve")
} | {"vendors": "kernels"}

_EXAMPLES = """\b
Examples:
  aicpu-engine size ops.json
  aicpu-engine check model.onnx --device Atlas-200I-DK-A2
  aicpu-engine info model.om
  aicpu-engine memory model.om --device Atlas-300I-Pro
  aicpu-engine diff plan.json model.om --max-growth 5%
  aicpu-engine kernels Where --opp-path config
  aicpu-engine serve --port 8000

A flag may be spelt as ATC spells it, with underscores: --input_shape.
"""


class _Commands(Mapping[str, click.Command]):
    """Only the module of the command that is run gets loaded."""

    def __getitem__(self, name: str) -> click.Command:
        found: click.Command = getattr(load(_MODULES[name]), name)
        return found

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


@click.group(
    commands=_Commands(),
    epilog=_EXAMPLES,
    context_settings={
        "help_option_names": ["-h", "--help"],
        "token_normalize_func": lambda word: word.replace("_", "-"),
    },
)
@click.version_option(package_name="aicpu-engine", message="%(package)s %(version)s")
def command() -> None:
    """What Huawei's Ascend compiler would make of a model, with no CANN install and no NPU."""
