"""A comparison of two plans, for people."""

from collections.abc import Iterator

from aicpu_engine.memory.comparison import Diff, MovedOp
from aicpu_engine.render.columns import Line, columns
from aicpu_engine.text import binary_size, counted, printable

_SHOWN = 10
_PARTS = ("work", "weights", "other", "buffers", "margin")


def diff_lines(diff: Diff, before: str, after: str) -> Iterator[Line]:
    yield "head", printable(f"{before} -> {after}")
    warnings: Iterator[Line] = (("warning", f"warning: {note.message} [{note.code}]") for note in diff.warnings)
    sections = _footprints(diff), _tensors(diff), _moves(diff), warnings, _verdict(diff)
    for index, lines in enumerate(filter(None, map(list, sections))):
        if index:
            yield "", ""
        yield from ((tone, printable(text)) for tone, text in lines)


def _signed(growth: int | None) -> str:
    return "" if growth is None else f"{'+' if growth > 0 else '-'}{binary_size(abs(growth))}" if growth else "0 B"


def _table(rows: list[list[str]]) -> Iterator[Line]:
    return (("" if index else "head", line) for index, line in enumerate(columns(rows, (1, 2, 3, 4))))


def _footprints(diff: Diff) -> Iterator[Line]:
    totals = [
        ("at least " if side in diff.at_least else "about " * (parts.basis == "estimate")) + binary_size(parts.total)
        for side, parts in (("before", diff.before), ("after", diff.after))
    ]
    share = f"{diff.growth / diff.before.total:+.1%}" if diff.growth and diff.before.total else ""
    rows = [["", "before", "after", "change", ""], ["total", *totals, _signed(diff.growth), share]]
    for part in _PARTS:
        old, new = getattr(diff.before, part), getattr(diff.after, part)
        rows.append([f"  {part}", binary_size(old), binary_size(new), _signed(new - old), ""])
    return _table([row[:3] for row in rows] if len(diff.at_least) == 1 else rows)  # a lost bound is no saving


def _tensors(diff: Diff) -> Iterator[Line]:
    if not diff.tensors:
        yield "", "No tensor changed its size."
        return
    rows = [["tensor", "before", "after", "change"]]
    for tensor in diff.tensors[:_SHOWN]:
        sizes = (
            "no bound" if size is None else binary_size(size) if size else "-" for size in (tensor.before, tensor.after)
        )
        rows.append([tensor.name, *sizes, _signed(tensor.growth)])
    yield from _table(rows)
    if diff.changed > _SHOWN:
        yield "", f"and {counted(diff.changed - _SHOWN, 'more tensor')}"


def _moves(diff: Diff) -> Iterator[Line]:
    if not diff.to_aicpu and not diff.from_aicpu:
        yield "", "No op moved to or from AICPU."
    yield from _moved("Now on AICPU", diff.to_aicpu, "new", with_reasons=True)
    yield from _moved("No longer on AICPU", diff.from_aicpu, "removed", with_reasons=False)


def _moved(heading: str, ops: list[MovedOp], alone: str, with_reasons: bool) -> Iterator[Line]:
    if ops:
        yield "head", f"{heading}: {counted(len(ops), 'op')}"
    for op in ops[:_SHOWN]:
        yield "", f"  {op.name} ({op.type}{'' if op.in_both else f', {alone}'})"
        if with_reasons and op.reason:
            yield "", f"    {op.reason}"
    if len(ops) > _SHOWN:
        yield "", f"  and {len(ops) - _SHOWN:,} more; --json lists them all."


def _verdict(diff: Diff) -> Iterator[Line]:
    if not (verdict := diff.max_growth):
        return
    limit = f"the limit of {binary_size(verdict.bytes)}"
    if diff.at_least == ["after"]:
        yield "error", f"Over {limit}: the model had a bound, and now has none."
    elif diff.growth > verdict.bytes:
        yield "error", f"Over {limit}: the total grew by {binary_size(diff.growth)}."
    elif not verdict.fits:
        cause = "an op was refused" if diff.refused else "the later total leaves out tensors that the earlier did not"
        yield "error", f"Not known to be within {limit}, as {cause}."
    elif "after" in diff.at_least:
        yield "warning", f"Within {limit}, but only the tensors that have a bound are compared."
    else:
        yield "head", f"Within {limit}."
