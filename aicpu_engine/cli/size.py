"""`aicpu-engine size`."""

import sys
from typing import Any

import click

from aicpu_engine.cli.each_file import answers
from aicpu_engine.cli.options import flags_for
from aicpu_engine.cli.output import show_error, show_json, show_lines
from aicpu_engine.errors import AicpuError
from aicpu_engine.option_table import SizeKeywords
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.size import size_source
from aicpu_engine.results import Report

_EXAMPLES = """\b
Examples:
  aicpu-engine size ops.json --explain
  aicpu-engine size model.om --all
  aicpu-engine size model.onnx --dim batch=1~8
  aicpu-engine size model.onnx --soc-version Ascend310B4
  aicpu-engine size cases/*.json --csv > sizes.csv
  echo '{"type": "Abs", "outputs": [{"dtype": "fp16", "shape": [8]}]}' |
    aicpu-engine size - --json

Exit status: 0 all sized; 1 an op was refused; 2 unreadable input or wrong usage.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON: one report a line, one line a file.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV: one row an output.")
@flags_for(SizeKeywords)
def size(files: tuple[str, ...], as_json: bool, as_csv: bool, **flags: Any) -> int:
    """Size the outputs of the ops in each FILE.

    FILE holds descriptors, single-op JSON, an .om, .air, .onnx or frozen .pb model, ATC's model JSON or a graph dump.
    It may also be a Caffe .prototxt.
    A folder stands for the files in it, and - for standard input.
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    options = Options.parse(flags)
    status = shown = 0
    for report in answers(files, lambda source, progress: size_source(source, options, progress)):
        if isinstance(report, AicpuError):
            show_error(report.detail)
            status = 2
            continue
        (_show_json if as_json else _show_csv if as_csv else _show_table)(report, not shown)
        shown += 1
        status = max(status, int(bool(report.summary.refused or (options.strict and report.summary.mismatched))))
    return status


# Each form of output loads its own code.
def _show_json(report: Report, first: bool) -> None:
    show_json(report)


def _show_csv(report: Report, first: bool) -> None:
    import csv

    from aicpu_engine.render.csv_rows import HEADER, csv_rows

    writer = csv.writer(sys.stdout, lineterminator="\n")
    if first:
        writer.writerow(HEADER)
    writer.writerows(csv_rows(report))
    sys.stdout.flush()
    for notice in report.warnings:
        show_error(f"{report.file or 'input'}: {notice.message}", "warning")


def _show_table(report: Report, first: bool) -> None:
    from aicpu_engine.render.table import table_lines

    if not first:
        print()
    show_lines(table_lines(report))
