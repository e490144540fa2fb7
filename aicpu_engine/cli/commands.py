"""The list of subcommands."""

import click

from aicpu_engine.cli.devices import devices
from aicpu_engine.cli.diff import diff
from aicpu_engine.cli.info import info
from aicpu_engine.cli.kernels import kernels, vendors
from aicpu_engine.cli.memory import memory
from aicpu_engine.cli.ops import ops
from aicpu_engine.cli.serve import serve
from aicpu_engine.cli.size import size

_EXAMPLES = """\b
Examples:
  aicpu-engine size ops.json
  aicpu-engine info model.om
  aicpu-engine memory model.om --device Atlas-300I-Pro
  aicpu-engine diff plan.json model.om --max-growth 5%
  aicpu-engine kernels Where --opp-path config
  aicpu-engine serve --port 8000
"""


@click.group(
    commands=[info, size, memory, diff, devices, ops, kernels, vendors, serve],
    epilog=_EXAMPLES,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="aicpu-engine", message="%(package)s %(version)s")
def command() -> None:
    """Output memory sizes of Ascend AICPU ops, as Huawei's Graph Engine (GE) computes them."""
