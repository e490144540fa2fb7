"""`aicpu-engine memory`."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from aicpu_engine.cli.options import read_options, reading_options
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.cli.progress import progress_bar
from aicpu_engine.errors import AicpuError, ErrorCode

_EXAMPLES = """\b
Examples:
  aicpu-engine memory model.om --html plan.html
  aicpu-engine memory model.onnx --dim tokens=1~512 --budget 24GiB --fit batch
  aicpu-engine memory model.onnx --input-shape x:-1,3 --dynamic_batch_size 1,4

Exit status: 0 planned; 1 an op was refused, or the budget is not met; 2 unreadable input or wrong usage.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("file")
@click.option("--json", "as_json", is_flag=True, help="Print the plan as JSON.")
@click.option("--html", metavar="OUT", help="Also write the plan as a page that needs no other file.")
@click.option("--budget", metavar="SIZE", help="Fail if the model needs more, as in 24GiB, or has no bound.")
@click.option("--fit", metavar="DIM", help="Find the largest value of this dim within the budget.")
@click.option("--dynamic-batch-size", "--dynamic_batch_size", metavar="GEARS", help="As for ATC: 1,2,4.")
@click.option("--dynamic-dims", "--dynamic_dims", metavar="GEARS", help='As for ATC: "1,16;2,32".')
@reading_options
def memory(file: str, as_json: bool, html: str | None, **flags: Any) -> int:
    """Say whether the graph in FILE fits, and what takes the memory. FILE is as for `size`."""
    from aicpu_engine.pipeline.plan import Question, plan_source
    from aicpu_engine.render.plan_table import plan_lines

    if html and os.path.exists(html) and os.path.exists(file) and os.path.samefile(html, file):
        raise click.UsageError("--html names the input, which it would overwrite.")
    asked = {name: flags.pop(name) for name in ("budget", "fit", "dynamic_batch_size", "dynamic_dims")}
    options = read_options(**flags)
    question = Question.parse(options.shapes, **asked)
    with progress_bar(file) as progress, redirect_stdout(sys.stderr):  # a plugin may print
        plan = plan_source(sys.stdin.buffer if file == "-" else file, options, question, progress)
    if html:
        from aicpu_engine.render.page import plan_page

        try:
            with click.open_file(html, "wb") as out:
                out.write(plan_page(plan))
        except OSError as error:
            raise AicpuError(
                ErrorCode.INVALID_OPTION, f"cannot write {html}: {error.strerror}", source="--html"
            ) from None
    if html != "-":
        show_json(plan) if as_json else show_lines(plan_lines(plan))
    return int(bool(plan.refused or (plan.budget and not plan.budget.fits)))
