"""The `aicpu-engine` command."""

import sys
import warnings

import click

from aicpu_engine.cli.devices import devices
from aicpu_engine.cli.kernels import kernels, vendors
from aicpu_engine.cli.memory import memory
from aicpu_engine.cli.ops import ops
from aicpu_engine.cli.output import show_error
from aicpu_engine.cli.serve import serve
from aicpu_engine.cli.size import size
from aicpu_engine.errors import AicpuError

_EXAMPLES = """\b
Examples:
  aicpu-engine size ops.json
  aicpu-engine memory model.om --device Atlas-300I-Pro
  aicpu-engine kernels Where --opp-path config
  aicpu-engine serve --port 8000
"""


@click.group(
    commands=[size, memory, devices, ops, kernels, vendors, serve],
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="aicpu-engine", message="%(package)s %(version)s")
def _command() -> None:
    """Output memory sizes of Ascend AICPU ops, as Huawei's Graph Engine (GE) computes them."""


def main() -> None:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.showwarning = lambda message, *_, **__: show_error(str(message), "warning")
    try:
        sys.exit(_command(prog_name="aicpu-engine", standalone_mode=False))
    except AicpuError as error:
        show_error(error.detail)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        show_error(f"{error.format_message()} See --help.")
    except click.Abort:
        sys.exit(130)
    sys.exit(2)
