"""The `aicpu-engine` command."""

import sys
import warnings

import click

from aicpu_engine.cli.commands import command
from aicpu_engine.cli.output import show_error
from aicpu_engine.errors import AicpuError


def main() -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: show_error(str(message), "warning")
    try:
        sys.exit(command(prog_name="aicpu-engine", standalone_mode=False))
    except AicpuError as error:
        show_error(error.detail)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        show_error(f"{error.format_message()} See --help.")
    except click.Abort:
        sys.exit(130)
    sys.exit(2)
