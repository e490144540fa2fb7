"""A report as a table for people."""

from collections import Counter
from collections.abc import Iterator

from aicpu_engine.render.buffer_table import buffer_lines
from aicpu_engine.render.columns import Line, columns, kernel_text
from aicpu_engine.render.fallen_ops import fallen_lines
from aicpu_engine.results import OpResult, OutputSize, Refusal, Report, Summary
from aicpu_engine.text import binary_size, counted, dims_text, printable

_HEADER = ["op", "type", "output", "dtype", "shape", "bytes", "size", "bound", "safe size"]
_NUMBERS = (5, 6, 8)
_MAX_WARNINGS_PER_CODE = 10


def table_lines(report: Report) -> Iterator[Line]:
    """Yield the heading, a row for each output, the total, and then the errors and warnings."""
    summary = report.summary
    yield "head", printable(f"{report.file or 'input'} ({report.format}): {_counts(summary)}")
    if report.inputs is None or report.outputs is None:
        yield from _scope(summary)
    else:
        yield "", "The file places no op on AICPU, so there is none to size; --all sizes the others."
        yield "", ""
        yield from buffer_lines(report.inputs, report.outputs)
        yield "", ""
        yield "", "`aicpu-engine info` also shows its chip, its ops and the memory that it needs."

    # These columns appear only if some op fills them.
    sized = [result for result in report.results if isinstance(result, OpResult)]
    is_placed = any(result.placement for result in sized)
    has_kernels = any(map(_kernel, sized))
    varies = any(output.origins for result in sized for output in result.outputs)
    extra = (
        ["varies with"] * varies
        + ["engine"] * is_placed
        + ["kernel"] * has_kernels
        + ["workspace"] * any(any(result.workspace or ()) for result in sized)
    )
    rows = [("head", [*_HEADER, *extra, ""])]
    for index, result in enumerate(report.results):
        for at, (tone, cells) in enumerate(_rows(_label(result, index), result)):
            rows.append((tone, [*cells[:-1], *("" if at else _extra(result, name) for name in extra), cells[-1]]))
    if summary.sized:
        safe = "unknown" if summary.refused else _safe(summary.total_max_size)
        total = [str(summary.total_size), binary_size(summary.total_size), "", safe, *[""] * len(extra), ""]
        rows.append(("head", ["total", "", "", "", "", *total]))
    if report.results:
        yield from zip((tone for tone, _ in rows), columns([cells for _, cells in rows], _NUMBERS), strict=True)
    if has_kernels and not is_placed:
        yield "", "GE asks AI Core first, so each kernel is the one used if the op runs on AICPU."

    remarks = list(_remarks(report))
    if remarks:
        yield "", ""
    yield from ((tone, printable(f"{tone}: {text}")) for tone, text in remarks)
    yield from fallen_lines(report)


def _counts(summary: Summary) -> str:
    counts = f"{summary.sized:,} of {counted(summary.ops, 'op')} sized"
    if summary.sized + summary.refused > summary.ops:
        counts = f"{counted(summary.ops, 'op')} lowered to {summary.sized + summary.refused:,}, {summary.sized:,} sized"
    if summary.refused:
        counts += f", {summary.refused:,} refused"
    if summary.duplicates:
        counts += f"; {summary.duplicates:,} are second copies of a subgraph's ops"
    return counts


def _scope(summary: Summary) -> Iterator[Line]:
    if summary.selection == "aicpu":
        yield "", "These are the ops that the file places on AICPU; --all adds the others."
    elif summary.selection == "all":
        yield "", "These are all its ops, each sized as if it ran on AICPU; other engines pad their outputs."
    if summary.audited:
        matched = summary.audited - (summary.mismatched or 0)
        tone = "warning" if summary.mismatched else ""
        yield tone, f"Matches with the compiler's recorded sizes: {matched:,} of {counted(summary.audited, 'op')}."


def _label(result: OpResult | Refusal, index: int) -> str:
    name = result.name or f"#{index}"
    return f"{name} (in {result.graph})" if result.graph else name


def _extra(result: OpResult | Refusal, column: str) -> str:
    if isinstance(result, Refusal):
        return ""
    if column == "varies with":
        origins = list(dict.fromkeys(name for output in result.outputs for name in output.origins))
        return ", ".join(origins[:3]) + (f" and {len(origins) - 3} more" if len(origins) > 3 else "")
    if column == "kernel":
        return _kernel(result) or "-"
    if column == "engine":
        return result.placement.engine if result.placement else "-"
    return " + ".join(map(str, result.workspace or ())) or "-"


def _kernel(result: OpResult) -> str:
    is_unused = result.placement and result.placement.engine in ("AI_CORE", "NONE")
    return kernel_text(result.kernel) if result.kernel and not is_unused else ""


def _safe(max_size: int | None) -> str:
    return "unbounded" if max_size is None else str(max_size)


def _shape(output: OutputSize) -> str:
    """Show an unknown dim as its range, in ATC's `min~max` form, where it has a limit."""
    if len(output.shape_range) != len(output.shape) or output.rule == "max_shape":
        return dims_text(output.shape)
    pairs = zip(output.shape, output.shape_range, strict=True)
    return dims_text([f"{low}~{high}" if dim == -1 and high >= 0 else dim for dim, (low, high) in pairs])


def _rows(label: str, result: OpResult | Refusal) -> Iterator[tuple[str, list[str]]]:
    if isinstance(result, Refusal):
        yield "error", [label, result.type, "-", "", "", "", "", "refused", "", ""]
        return
    if not result.outputs:
        yield "", [label, result.type, "-", "", "", "0", "0 B", "", "0", ""]
    for index, output in enumerate(result.outputs):
        tensor = [output.name or str(index), output.dtype.name, _shape(output)]
        sizes = [str(output.size), binary_size(output.size), output.bound, _safe(output.max_size)]
        tone = "warning" if output.bound == "none" else ""
        yield tone, [label, result.type, *tensor, *sizes, output.explanation or ""]


def _remarks(report: Report) -> Iterator[Line]:
    seen: Counter[str] = Counter()
    for index, result in enumerate(report.results):
        label = _label(result, index)
        if isinstance(result, Refusal):
            yield "error", f"{label}: {result.error.detail} [{result.error.code}]"
            continue
        for notice in result.warnings:
            where = label if notice.output is None else f"{label}, output {notice.output}"
            seen[notice.code] += 1
            if seen[notice.code] <= _MAX_WARNINGS_PER_CODE:
                yield "warning", f"{where}: {notice.message} [{notice.code}]"
    for code, count in seen.items():
        if count > _MAX_WARNINGS_PER_CODE:
            yield "warning", f"{count - _MAX_WARNINGS_PER_CODE:,} more of this kind; --json lists them all. [{code}]"
    yield from (("warning", f"{notice.message} [{notice.code}]") for notice in report.warnings)
