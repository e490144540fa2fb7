"""A report as CSV rows: one for each output, and one for an op that has none or was refused."""

from collections.abc import Iterator

from aicpu_engine.results import OpResult, Refusal, Report
from aicpu_engine.text import dims_text, printable

HEADER = (
    *("file", "op", "type", "output", "output_name", "dtype", "shape", "shape_range"),
    *("size", "rule", "bound", "max_size", "explanation", "warnings", "error"),
    *("graph", "recorded", "kernel", "vendor", "workspace", "origins"),
    *("engine", "ge_type", "engine_reason"),
)


def csv_rows(report: Report) -> Iterator[list[object]]:
    for result in report.results:
        op = {"file": report.file, "op": result.name, "type": result.type, "graph": result.graph}
        if isinstance(result, Refusal):
            yield _row(**op, error=f"{result.error.code}: {result.error.detail}")
            continue
        if result.kernel:
            op |= {"kernel": result.kernel.lib, "vendor": result.kernel.vendor}
        if placement := result.placement:
            op |= {"engine": placement.engine, "ge_type": placement.ge_type, "engine_reason": placement.reason}
        op["workspace"] = " ".join(map(str, result.workspace or ()))
        if not result.outputs:
            yield _row(**op, warnings=" ".join(notice.code for notice in result.warnings))
        codes = _codes_by_output(result)
        for index, output in enumerate(result.outputs):
            yield _row(
                **op,
                output=index,
                output_name=output.name,
                dtype=output.dtype.name,
                shape=dims_text(output.shape),
                shape_range=dims_text(output.shape_range) if output.shape_range else None,
                size=output.size,
                rule=output.rule,
                bound=output.bound,
                max_size=output.max_size,
                recorded=result.recorded[index] if index < len(result.recorded or ()) and result.recorded else None,
                origins=" ".join(output.origins),
                explanation=output.explanation,
                warnings=" ".join(codes[index]),
            )


def _codes_by_output(result: OpResult) -> dict[int, list[str]]:
    """A warning about the whole op goes on each of its rows, once for each code."""
    codes: dict[int, list[str]] = {index: [] for index in range(len(result.outputs))}
    general: set[str] = set()
    for notice in result.warnings:
        if notice.output is None and notice.code not in general:
            general.add(notice.code)
            for found in codes.values():
                found.append(notice.code)
        elif notice.output in codes:
            codes[notice.output].append(notice.code)
    return codes


def _row(**cells: object) -> list[object]:
    return [_inert(cell) if isinstance(cell := cells.get(key), str) else cell for key in HEADER]


def _inert(text: str) -> str:
    """Keep a spreadsheet from running the text as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
