"""`aicpu-engine memory`."""

import os
import sys
from contextlib import redirect_stdout
from typing import Any

import click

from aicpu_engine.cli.options import flags_for
from aicpu_engine.cli.output import show_json, show_lines
from aicpu_engine.cli.progress import progress_bar
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.memory.verdicts import passes
from aicpu_engine.option_table import MemoryKeywords
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question, plan_sources
from aicpu_engine.render.page import plan_page
from aicpu_engine.render.plan_table import plan_lines

_EXAMPLES = """\b
Examples:
  aicpu-engine memory model.om --html plan.html
  aicpu-engine memory detector.om reader.onnx --device Atlas-200I-DK-A2
  aicpu-engine memory model.onnx --dim tokens=1~512 --device 24GiB --fit batch
  aicpu-engine memory model.onnx --input-shape x:-1,3 --dynamic_batch_size 1,4

Exit status: 0 planned; 1 an op was refused, or the device or budget is not met; 2 unreadable input or wrong usage.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON: one plan a line, one line a file.")
@click.option(
    "--explain", is_flag=True, help="Add the plan's other figures, what is live at its peak, and every warning."
)
@click.option("--html", metavar="OUT", help="Also write the plan as a page that needs no other file.")
@flags_for(MemoryKeywords)
def memory(files: tuple[str, ...], as_json: bool, explain: bool, html: str | None, **flags: Any) -> int:
    """Say how much device memory the graph in each FILE needs, and what takes it. FILE is as for `size`."""

    if html and len(files) > 1:
        raise click.UsageError("--html takes one FILE.")
    if html and os.path.exists(html) and os.path.exists(files[0]) and os.path.samefile(html, files[0]):
        raise click.UsageError("--html names the input, which it would overwrite.")
    options = Options.parse(flags)
    question = Question.of(options)
    with progress_bar(", ".join(files)) as progress, redirect_stdout(sys.stderr):  # a plugin may print
        plans = plan_sources([sys.stdin.buffer if file == "-" else file for file in files], options, question, progress)
    if html:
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
