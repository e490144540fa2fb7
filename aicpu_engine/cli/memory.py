"""`aicpu-engine memory`."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from aicpu_engine.cli.options import gear_options, read_options, reading_options
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.cli.progress import progress_bar
from aicpu_engine.errors import AicpuError, ErrorCode

_EXAMPLES = """\b
Examples:
  aicpu-engine memory model.om --html plan.html
  aicpu-engine memory detector.om reader.onnx --device Atlas-200I-DK-A2
  aicpu-engine memory model.onnx --dim tokens=1~512 --device 24GiB --fit batch
  aicpu-engine memory model.onnx --input-shape x:-1,3 --dynamic_batch_size 1,4

Exit status: 0 planned; 1 an op was refused, or the device or budget is not met; 2 unreadable input or wrong usage.
"""
_QUESTIONS = ("device", "budget", "fit", "dynamic_batch_size", "dynamic_image_size", "dynamic_dims")


def _only_one(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> str | None:
    if len(values) > 1:
        raise click.BadParameter("it finds one dim at a time; give the others their limits with --dim.")
    return values[0] if values else None


@click.command(epilog=_EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON: one plan a line, one line a file.")
@click.option("--explain", is_flag=True, help="Also show the plan's other figures, and what is live at its peak.")
@click.option("--html", metavar="OUT", help="Also write the plan as a page that needs no other file.")
@click.option("--device", metavar="NAME|SIZE", help="Fail if the files together need more. `devices` lists the names.")
@click.option("--budget", metavar="SIZE", help="Fail if the work memory alone is more, as in 2GiB, or has no bound.")
@click.option(
    "--fit",
    metavar="DIM",
    multiple=True,
    callback=_only_one,
    help="Find the largest value of this dim that fits.",
)
@gear_options
@reading_options
def memory(files: tuple[str, ...], as_json: bool, explain: bool, html: str | None, **flags: Any) -> int:
    """Say how much device memory the graph in each FILE needs, and what takes it. FILE is as for `size`."""
    from aicpu_engine.memory.verdicts import passes
    from aicpu_engine.pipeline.plan import Question, plan_sources
    from aicpu_engine.render.plan_table import plan_lines

    if html and len(files) > 1:
        raise click.UsageError("--html takes one FILE.")
    if html and os.path.exists(html) and os.path.exists(files[0]) and os.path.samefile(html, files[0]):
        raise click.UsageError("--html names the input, which it would overwrite.")
    asked = {name: flags.pop(name) for name in _QUESTIONS}
    options = read_options(**flags)
    question = Question.parse(options.shapes, **asked)
    with progress_bar(", ".join(files)) as progress, redirect_stdout(sys.stderr):  # a plugin may print
        plans = plan_sources([sys.stdin.buffer if file == "-" else file for file in files], options, question, progress)
    if html:
        from aicpu_engine.render.page import plan_page

        try:
            with click.open_file(html, "wb") as out:
                out.write(plan_page(plans[0]))
        except OSError as error:
            raise AicpuError(
                ErrorCode.INVALID_OPTION, f"cannot write {html}: {error.strerror}", source="--html"
            ) from None
    if html != "-" and as_json:
        for plan in plans:
            show_json(plan)
    elif html != "-":
        show_lines(plan_lines(plans, explain))
    return int(not all(map(passes, plans)))
