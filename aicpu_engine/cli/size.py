"""`aicpu-engine size`."""

import csv
import sys

import click

from aicpu_engine.cli.options import FILE_LIMITS, limit_options
from aicpu_engine.cli.output import show_error, show_json, show_lines
from aicpu_engine.errors import AicpuError
from aicpu_engine.limits import Limits
from aicpu_engine.report.csv_rows import HEADER, csv_rows
from aicpu_engine.report.run import Options, size_source
from aicpu_engine.results import Report

_EXAMPLES = """\b
Examples:
  aicpu-engine size ops.json --explain
  aicpu-engine size cases/*.json --csv > sizes.csv
  echo '{"type": "Abs", "outputs": [{"dtype": "fp16", "shape": [8]}]}' |
    aicpu-engine size - --json

Exit status: 0 all sized; 1 an op was refused; 2 unreadable input or wrong usage.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print JSON: one report a line, one line a file.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV: one row an output.")
@click.option("--strict", is_flag=True, help="Refuse an op if a size of it may be too small.")
@click.option("--explain", is_flag=True, help="Show the arithmetic behind each size.")
@limit_options(*FILE_LIMITS)
def size(files: tuple[str, ...], as_json: bool, as_csv: bool, strict: bool, explain: bool, **limits: str | None) -> int:
    """Size the outputs of the ops in each FILE.

    FILE holds descriptors, ATC single-op JSON or msopst cases, gzipped or not; - is standard input.
    """
    if as_json and as_csv:
        raise click.UsageError("Give --json or --csv, not both.")
    options = Options(limits=Limits.load(**limits), strict=strict, explain=explain)
    status = shown = 0
    for file in files:
        try:
            report = size_source(sys.stdin.buffer if file == "-" else file, options)
        except AicpuError as error:
            show_error(error.detail)
            status = 2
            continue
        (_show_json if as_json else _show_csv if as_csv else _show_table)(report, not shown)
        shown += 1
        status = max(status, int(report.summary.refused > 0))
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
    from aicpu_engine.report.table import table_lines  # it loads rich, which --json can do without

    if not first:
        print()
    show_lines(table_lines(report))
