"""`aicpu-engine info`."""

from typing import Any

import click

from aicpu_engine.cli.each_file import answers
from aicpu_engine.cli.options import flags_for
from aicpu_engine.cli.output import show_error, show_json, show_lines
from aicpu_engine.errors import AicpuError
from aicpu_engine.option_table import InfoKeywords
from aicpu_engine.pipeline.info import info_source
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question
from aicpu_engine.render.info_table import info_lines

_EXAMPLES = """\b
Examples:
  aicpu-engine info model.om
  aicpu-engine info model.onnx --dim batch=1~8 --soc-version Ascend310B4
  aicpu-engine info models/*.om --json

Exit status: 0 shown; 1 an op was refused; 2 unreadable input or wrong usage.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON: one summary a line, one line a file.")
@click.option("--explain", is_flag=True, help="List every warning, input and output.")
@flags_for(InfoKeywords)
def info(files: tuple[str, ...], as_json: bool, explain: bool, **flags: Any) -> int:
    """Show a model's chip, inputs, outputs, ops and memory.

    Each input and output comes with the bytes to allocate for it. FILE is as for `size`.
    """

    options = Options.parse(flags)
    question = Question.of(options)
    status = shown = 0
    for answer in answers(files, lambda source, progress: info_source(source, options, question, progress)):
        if isinstance(answer, AicpuError):
            show_error(answer.detail)
            status = 2
            continue
        if as_json:
            show_json(answer)
        else:
            show_lines([*[("", "")] * bool(shown), *info_lines(answer, explain)])
        shown += 1
        status = max(status, int(bool(answer.refused)))
    return status
