"""`aicpu-engine size`."""

import csv
import sys
from typing import Any

import click

from aicpu_engine.cli.each_file import answers
from aicpu_engine.cli.options import read_options, reading_options
from aicpu_engine.cli.output import show_error, show_json, show_lines
from aicpu_engine.errors import AicpuError
from aicpu_engine.pipeline.size import size_source
from aicpu_engine.render.csv_rows import HEADER, csv_rows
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
@click.option("--strict", is_flag=True, help="Fail if a size may be too small, or differs from the recorded one.")
@click.option(
    "--require-bounds", is_flag=True, help="Fail only if an output has no safe size, or the graph is damaged."
)
@click.option("--explain", is_flag=True, help="Show the arithmetic behind each size.")
@click.option("--all", is_flag=True, help="Size every op of a graph, not only those on AICPU.")
@reading_options
def size(files: tuple[str, ...], as_json: bool, as_csv: bool, **flags: Any) -> int:
    """Size the outputs of the ops in each FILE.

    FILE holds descriptors, single-op JSON, an .om, .air, .onnx or frozen .pb model, ATC's model JSON or a graph dump.
    A folder stands for the files in it, and - for standard input.
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    options = read_options(**flags)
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


def _show_json(report: Report, first: bool) -> None:
    show_json(report)


def _show_csv(report: Report, first: bool) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    if first:
        writer.writerow(HEADER)
    writer.writerows(csv_rows(report))
    sys.stdout.flush()
    for notice in report.warnings:
        show_error(f"{report.file or 'input'}: {notice.message}", "warning")


def _show_table(report: Report, first: bool) -> None:
    from aicpu_engine.render.table import table_lines  # it loads rich, which --json can do without

    if not first:
        print()
    show_lines(table_lines(report))
