"""What changed between two plans, and whether the growth is within a limit."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple

from msgspec.structs import asdict

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import parse_size
from aicpu_engine.memory.records import Footprint
from aicpu_engine.memory.saved_plan import SavedPlan
from aicpu_engine.results import Notice, Record
from aicpu_engine.text import counted, plain_forms, quoted

_MAX_TENSORS = 20


class TensorChange(Record):
    """A size is 0 where the tensor is absent, and null where it has no bound."""

    name: str
    before: int | None
    after: int | None
    growth: int | None


class MovedOp(Record):
    """An op that is on AICPU in only one plan. Unless `in_both`, the other plan has no op of its name."""

    name: str
    type: str
    in_both: bool
    reason: str | None = None


class GrowthVerdict(Record):
    """`bytes` is the growth allowed."""

    bytes: int
    fits: bool


class Diff(Record):
    """`growth` is the change of the total. `tensors` holds those of the `changed` tensors that changed most."""

    before: Footprint
    after: Footprint
    growth: int
    at_least: list[Literal["before", "after"]]  # the sides whose total leaves something out
    refused: int  # ops of the later plan
    changed: int
    tensors: list[TensorChange]
    to_aicpu: list[MovedOp]
    from_aicpu: list[MovedOp]
    warnings: list[Notice]
    max_growth: GrowthVerdict | None = None


class GrowthLimit(NamedTuple):
    """Some bytes, or a share of the earlier total."""

    size: int = 0
    share: Fraction = Fraction(0)

    @classmethod
    def parse(cls, value: int | str | None) -> "GrowthLimit | None":
        if value is None:
            return None
        if percent := re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]{1,20})?)\s*%\s*", plain_forms(str(value))):
            return cls(share=Fraction(percent[1]) / 100)
        try:
            return cls(size=parse_size(str(value)))
        except AicpuError:
            reason = f"{quoted(value)} is neither a percentage nor a size; write it as 5% or 10MiB"
            raise AicpuError(ErrorCode.INVALID_OPTION, reason, source="--max-growth") from None


def compare(before: SavedPlan, after: SavedPlan, limit: GrowthLimit | None) -> Diff:
    changes = _tensor_changes(before, after)
    sides: dict[Literal["before", "after"], SavedPlan] = {"before": before, "after": after}
    diff = Diff(
        before=before.footprint,
        after=after.footprint,
        growth=after.footprint.total - before.footprint.total,
        at_least=[side for side, plan in sides.items() if plan.at_least],
        refused=after.refused,
        changed=len(changes),
        tensors=changes[:_MAX_TENSORS],
        to_aicpu=_only_in(after, before),
        from_aicpu=_only_in(before, after),
        warnings=[*_gaps(before, "earlier"), *_gaps(after, "later"), *_mismatches(before, after)],
    )
    if limit is not None:
        allowed = limit.size + int(limit.share * before.footprint.total)
        is_known = not (diff.at_least == ["after"] or diff.refused or _leaves_out_more(before, after))
        diff.max_growth = GrowthVerdict(allowed, diff.growth <= allowed and is_known)
    return diff


def _leaves_out_more(before: SavedPlan, after: SavedPlan) -> bool:
    """A tensor that loses its bound leaves the total, and would pass for a saving. The count finds a renamed one."""
    had_bound = {tensor.name for tensor in before.tensors}.difference(before.unbounded)
    return len(after.unbounded) > len(before.unbounded) or not had_bound.isdisjoint(after.unbounded)


def _tensor_changes(before: SavedPlan, after: SavedPlan) -> list[TensorChange]:
    """Those that lost their bound come first, and those that gained one last."""
    earlier, later = _sizes(before), _sizes(after)
    changes = []
    for name in later | earlier:
        old, new = earlier.get(name, 0), later.get(name, 0)
        if old != new:
            changes.append(TensorChange(name, old, new, None if old is None or new is None else new - old))
    return sorted(changes, key=lambda change: (change.after is not None, -abs(change.growth or 0)))


def _sizes(plan: SavedPlan) -> dict[str, int | None]:
    return {**{tensor.name: tensor.size for tensor in plan.tensors}, **dict.fromkeys(plan.unbounded)}


def _only_in(plan: SavedPlan, other: SavedPlan) -> list[MovedOp]:
    on_aicpu, names = {op.name for op in other.aicpu_ops}, set(other.ops)
    return [MovedOp(op.name, op.type, op.name in names, op.reason) for op in plan.aicpu_ops if op.name not in on_aicpu]


def _gaps(plan: SavedPlan, side: str) -> Iterator[Notice]:
    if plan.unbounded:
        cause = f"it leaves out {counted(len(plan.unbounded), 'tensor')} with no bound"
    else:
        cause = "its graph is damaged"
    if plan.at_least:
        message = f"The {side} total is too low, as {cause}. `aicpu-engine memory` on that model says why."
        yield Notice("UNBOUNDED" if plan.unbounded else "DAMAGED_GRAPH", None, message)
    if plan.refused:
        message = f"The {side} model has {counted(plan.refused, 'refused op')}. `aicpu-engine memory` on it says why."
        yield Notice("OPS_REFUSED", None, message)


def _mismatches(before: SavedPlan, after: SavedPlan) -> Iterator[Notice]:
    if before.footprint.basis != after.footprint.basis:
        message = "One total is recorded and the other is an estimate, so the growth holds its error and its margin."
        yield Notice("PLANS_DIFFER", None, message)
    elif before.footprint.basis == "estimate" and before.made_for and after.made_for:
        earlier, later = asdict(before.made_for), asdict(after.made_for)
        changed = [
            f"--{name.replace('_', '-')} was {_flag_text(earlier[name])} and is {_flag_text(value)}"
            for name, value in later.items()
            if _flag_text(value) != _flag_text(earlier[name])
        ]
        if changed:
            yield Notice("PLANS_DIFFER", None, f"The plans were made with different flags: {'; '.join(changed)}.")
    if before.placed != after.placed and (before.aicpu_ops or after.aicpu_ops):
        message = "Only one side knows its engines, so an op may only seem to move. Give --soc-version and --opp-path."
        yield Notice("PLANS_DIFFER", None, message)


def _flag_text(value: str | tuple[str, ...] | bool | None) -> str:
    if not value or value is True:
        return "given" if value else "not given"
    return quoted(value if isinstance(value, str) else ",".join(sorted(value)))
