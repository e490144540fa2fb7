"""A comparison of two plans, for people."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from aicpu_engine.memory.comparison import SIDE_PREFIXES, Diff
from aicpu_engine.memory.engine_moves import MovedOp
from aicpu_engine.memory.overflow import overflows
from aicpu_engine.render.columns import Line, columns, spaced
from aicpu_engine.render.notices import some, warning_lines
from aicpu_engine.text import binary_size, counted
from aicpu_engine.warning_codes import WarningCode

_SHOWN = 10
_PARTS = ("work", "weights", "other", "buffers", "margin")


def diff_lines(diff: Diff, before: str, after: str, explain: bool = False) -> Iterator[Line]:
    heading = [("head", f"{before} -> {after}")]
    heading += [("", f"From the saved plan: {' '.join(diff.inherited)}")] * bool(diff.inherited)
    verdicts = chain(_verdict(diff), _aicpu_verdict(diff))
    sections = _tensors(diff), _moves(diff, explain), _warnings(diff, explain), verdicts
    return spaced([chain(heading, _footprints(diff)), *sections])


def _warnings(diff: Diff, explain: bool) -> Iterator[Line]:
    """Each side's are joined by their kind. The comparison's own are few, and each says something else."""
    for prefix in SIDE_PREFIXES:
        yield from warning_lines((note for note in diff.warnings if note.message.startswith(prefix)), explain)
    own = (n for n in diff.warnings if not n.message.startswith(SIDE_PREFIXES) and n.code != WarningCode.NOT_PLACED)
    yield from warning_lines(own, explain=True)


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


def _moves(diff: Diff, explain: bool) -> Iterator[Line]:
    if not diff.to_aicpu and not diff.from_aicpu:
        yield "", f"No op {'is known to have ' * bool(diff.engine_doubts)}moved to or from AICPU."
    yield from _moved("Now on AICPU", diff.to_aicpu, "new", explain)
    yield from _moved("No longer on AICPU", [replace(op, reason=None) for op in diff.from_aicpu], "removed", explain)
    yield from (("warning", doubt) for doubt in diff.engine_doubts)


def _moved(heading: str, ops: list[MovedOp], alone: str, explain: bool) -> Iterator[Line]:
    if ops:
        yield "head", f"{heading}: {counted(len(ops), 'op')}"
    for op in ops if explain else ops[:_SHOWN]:
        yield "", f"  {op.name} ({op.type}{'' if op.in_both else f', {alone}'})"
        if op.reason:
            yield "", f"    {op.reason}"
    if len(ops) > _SHOWN and not explain:
        yield "", f"  and {len(ops) - _SHOWN:,} more; --explain lists them all."


def _aicpu_verdict(diff: Diff) -> Iterator[Line]:
    if not (verdict := diff.no_new_aicpu):
        return
    renamed = " Those above were only renamed." * bool(diff.to_aicpu)
    if verdict.new_ops:
        yield "error", f"Fails --no-new-aicpu, for {counted(len(verdict.new_ops), 'op')}: {some(verdict.new_ops, 3)}."
    elif not verdict.passes:
        yield "error", "Fails --no-new-aicpu: the model changed where its engines are not known."
    elif diff.engine_doubts:
        yield "warning", f"Passes --no-new-aicpu, but only as far as the engines are known.{renamed}"
    else:
        yield "head", f"No op is new on AICPU.{renamed}"


def _verdict(diff: Diff) -> Iterator[Line]:
    if not (verdict := diff.max_growth):
        return
    limit = f"the limit of {binary_size(verdict.bytes)}"
    if not verdict.fits and "after" in diff.at_least and overflows(diff.warnings):
        yield "error", f"Not known to be within {limit}, as a total passes int64."
    elif diff.at_least == ["after"]:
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
