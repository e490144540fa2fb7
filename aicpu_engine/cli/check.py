"""`aicpu-engine check`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from aicpu_engine.cli.options import flags_for, split_at_atc
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.cli.progress import progress_bar
from aicpu_engine.option_table import CheckKeywords
from aicpu_engine.pipeline.check import asks_every_device, check_every_device, check_source
from aicpu_engine.pipeline.options import Options
from aicpu_engine.render.check_table import check_lines, device_lines

_EXAMPLES = """\b
Examples:
  aicpu-engine check model.onnx --device Atlas-200I-DK-A2
  aicpu-engine check model.onnx --dim batch=1 --device all
  aicpu-engine check atc --model=m.onnx --framework=5 --output=m --soc_version=Ascend310B4

Exit status: 0 no known obstacle; 1 ATC would refuse it, or it does not fit; 2 unreadable input or wrong usage.
"""


class _CheckCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Every word from `atc` on is ATC's, whatever it looks like."""
        ours, ctx.meta["atc"] = split_at_atc(args)
        return super().parse_args(ctx, ours)


@click.command(cls=_CheckCommand, epilog=_EXAMPLES)
@click.argument("file", metavar="FILE | atc ...", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON: one answer a line, one line a device.")
@click.option("--explain", is_flag=True, help="List every warning, op on AICPU, input and output.")
@flags_for(CheckKeywords)
def check(file: str | None, as_json: bool, explain: bool, **flags: Any) -> int:
    """Say whether ATC will convert a model, which ops fall to AICPU, which buffers to allocate, and whether it fits.

    Give the model, or paste your atc command line after our flags. The line is never run.
    """
    if words := click.get_current_context().meta["atc"]:
        flags["atc"] = words[0] if len(words) == 1 else words
    if file is None and flags["atc"] is None:
        raise click.UsageError("Give a FILE, or an atc command line.")
    options, source = Options.parse(flags), sys.stdin.buffer if file == "-" else file
    is_every_device = asks_every_device(options)
    with progress_bar(file or "the model") as progress, redirect_stdout(sys.stderr):  # a plugin may print
        if is_every_device:
            checks = check_every_device(source, options, progress)
        else:
            checks = [check_source(source, options, progress)]
    if as_json:
        for answer in checks:
            show_json(answer)
    else:
        show_lines(device_lines(checks, explain) if is_every_device else check_lines(checks[0], explain))
    return int(not any(answer.passes for answer in checks))
