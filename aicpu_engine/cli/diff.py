"""`aicpu-engine diff`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from aicpu_engine.cli.options import flags_for
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.cli.progress import progress_bar
from aicpu_engine.option_table import DiffKeywords
from aicpu_engine.pipeline.diff import diff_sources, growth_limit
from aicpu_engine.pipeline.options import Options
from aicpu_engine.render.diff_table import diff_lines

_EXAMPLES = """\b
Examples:
  aicpu-engine diff old.om new.om
  aicpu-engine memory model.onnx --dim batch=1~8 --soc-version Ascend310B4 --json > plan.json
  aicpu-engine diff plan.json model.onnx --max-growth 5% --no-new-aicpu

Exit status: 0 compared; 1 an op of AFTER was refused, or a gate fails; 2 unreadable input or wrong usage.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("before")
@click.argument("after")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--explain", is_flag=True, help="List every warning, and every op that moved.")
@flags_for(DiffKeywords)
def diff(before: str, after: str, as_json: bool, explain: bool, **flags: Any) -> int:
    """Say how the memory and the AICPU ops changed from BEFORE to AFTER.

    Each is a model, or a plan that was saved from `memory --json`. A model is read with the options that the plan
    on the other side was made for, unless flags say otherwise.
    """

    if before == after == "-":
        raise click.UsageError("Only one side can be standard input.")
    options = Options.parse({name: value for name, value in flags.items() if value is not False})  # a switch left out
    limit = growth_limit(options)
    earlier, later = (sys.stdin.buffer if file == "-" else file for file in (before, after))
    with progress_bar(f"{before}, {after}") as progress, redirect_stdout(sys.stderr):  # a plugin may print
        changes = diff_sources(earlier, later, options, limit, progress)
    if as_json:
        show_json(changes)
    else:
        show_lines(diff_lines(changes, before, after, explain))
    has_grown = changes.max_growth and not changes.max_growth.fits
    has_fallen = changes.no_new_aicpu and not changes.no_new_aicpu.passes
    return int(bool(changes.refused or has_grown or has_fallen))
