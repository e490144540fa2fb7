"""The answers of `kernels` and `vendors`, for people."""

from collections.abc import Iterable, Iterator, Sequence

from aicpu_engine.kernels.trace import Listing, Trace, Vendors
from aicpu_engine.render.columns import Line, columns, kernel_text
from aicpu_engine.results import Notice
from aicpu_engine.text import counted, printable

_SHAPE_TYPES = {
    1: "from the inputs' shapes",
    2: "from the inputs' values",
    3: "from its range's upper bounds",
    4: "at run time, behind a 32-byte summary",
}


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> Iterator[Line]:
    for index, text in enumerate(columns([header, *rows], right) if rows else ()):
        yield "" if index else "head", text


def _warnings(notices: Iterable[Notice]) -> Iterator[Line]:
    for index, notice in enumerate(notices):
        if not index:
            yield "", ""
        yield "warning", printable(f"warning: {notice.message} [{notice.code}]")


def trace_lines(trace: Trace) -> Iterator[Line]:
    if kernel := trace.kernel:
        yield "head", f"{trace.op_type}: {kernel_text(kernel)}, on {kernel.engine}"
        yield "", f"Shape type {kernel.shape_type}: a dynamic output is sized {_SHAPE_TYPES[kernel.shape_type]}."
    else:
        yield "error", f"{trace.op_type}: no kernel"
    yield "", trace.note
    for step in trace.searched:
        yield "", ""
        vendor = f" of {step.vendor}" if step.vendor else ""
        tone = {"winner": "head", "not_loaded": "warning"}.get(step.outcome, "")
        yield tone, f"{step.outcome.replace('_', ' ')}: {step.lib}{vendor}: {step.reason}"
        yield "", f"  {step.file}"
        for port in step.ports or () if step.outcome in ("winner", "fallback") else ():
            yield "", f"  {port.key} ({port.name or 'unnamed, so unchecked'}): {', '.join(port.dtypes) or 'no dtype'}"
    yield from _warnings(trace.warnings)


def listing_lines(listing: Listing) -> Iterator[Line]:
    yield "head", counted(len(listing.ops), "op type")
    rows = [
        [op_type, kernel_text(first), str(first.shape_type), ", ".join(map(kernel_text, others))]
        for op_type, (first, *others) in ((op.op_type, op.kernels) for op in listing.ops)
    ]
    yield from _table(["op", "kernel", "shape type", "then"], rows)
    if rows:
        yield "", listing.note
    yield from _warnings(listing.warnings)


def vendors_lines(vendors: Vendors) -> Iterator[Line]:
    yield "head", f"GE loads {', then '.join(vendors.load_order) or 'no vendor'}."
    rows = [
        [item.lib, item.vendor or "-", str(item.ops), item.status.replace("_", " "), item.reason or item.file]
        for item in vendors.catalogues
    ]
    yield from _table(["lib", "vendor", "ops", "status", "file, or why not"], rows, [2])
    yield from _warnings(vendors.warnings)
