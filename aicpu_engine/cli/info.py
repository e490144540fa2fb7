"""`aicpu-engine info`."""

from typing import Any

import click

from aicpu_engine.cli.each_file import answers
from aicpu_engine.cli.options import gear_options, read_options, reading_options
from aicpu_engine.cli.output import show_error, show_json, show_lines
from aicpu_engine.errors import AicpuError

_EXAMPLES = """\b
Examples:
  aicpu-engine info model.om
  aicpu-engine info model.onnx --dim batch=1~8 --soc-version Ascend310B4
  aicpu-engine info models/*.om --json

Exit status: 0 shown; 1 an op was refused; 2 unreadable input or wrong usage.
"""
_GEARS = ("dynamic_batch_size", "dynamic_image_size", "dynamic_dims")


@click.command(epilog=_EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON: one summary a line, one line a file.")
@gear_options
@reading_options
def info(files: tuple[str, ...], as_json: bool, **flags: Any) -> int:
    """Show a model's chip, inputs, outputs, ops and memory.

    Each input and output comes with the bytes to allocate for it. FILE is as for `size`.
    """
    from aicpu_engine.pipeline.info import AskedGears, info_source
    from aicpu_engine.render.info_table import info_lines

    asked = {name: flags.pop(name) for name in _GEARS}
    options = read_options(**flags)
    gears = AskedGears.parse(options.shapes, **asked)
    status = shown = 0
    for answer in answers(files, lambda source, progress: info_source(source, options, gears, progress)):
        if isinstance(answer, AicpuError):
            show_error(answer.detail)
            status = 2
            continue
        if as_json:
            show_json(answer)
        else:
            show_lines([*[("", "")] * bool(shown), *info_lines(answer)])
        shown += 1
        status = max(status, int(bool(answer.refused)))
    return status
