"""`aicpu-engine diff`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from aicpu_engine.cli.options import read_options, reading_options
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.cli.progress import progress_bar

_EXAMPLES = """\b
Examples:
  aicpu-engine diff old.om new.om
  aicpu-engine memory model.onnx --dim batch=1~8 --json > plan.json
  aicpu-engine diff plan.json model.onnx --dim batch=1~8 --max-growth 5%

Exit status: 0 compared; 1 an op of AFTER was refused, or the growth limit is passed; 2 unreadable input or wrong usage.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("before")
@click.argument("after")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--max-growth",
    "--max_growth",
    metavar="PERCENT|SIZE",
    help="Fail if the total grows by more, as in 5% or 10MiB, or if the model or a tensor loses its bound.",
)
@reading_options
def diff(before: str, after: str, as_json: bool, max_growth: str | None, **flags: Any) -> int:
    """Say how the memory and the AICPU ops changed from BEFORE to AFTER.

    Each is a model, or a plan that was saved from `memory --json`. The flags for reading apply to the models only.
    """
    from aicpu_engine.memory.comparison import GrowthLimit
    from aicpu_engine.pipeline.diff import diff_sources
    from aicpu_engine.render.diff_table import diff_lines

    if before == after == "-":
        raise click.UsageError("Only one side can be standard input.")
    limit, options = GrowthLimit.parse(max_growth), read_options(**flags)
    earlier, later = (sys.stdin.buffer if file == "-" else file for file in (before, after))
    with progress_bar(f"{before}, {after}") as progress, redirect_stdout(sys.stderr):  # a plugin may print
        changes = diff_sources(earlier, later, options, limit, progress)
    if as_json:
        show_json(changes)
    else:
        show_lines(diff_lines(changes, before, after))
    return int(bool(changes.refused or (changes.max_growth and not changes.max_growth.fits)))
