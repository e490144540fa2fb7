"""What changed between two plans, and whether the growth is within a limit."""

import re
from collections.abc import Iterator
from fractions import Fraction
from typing import Literal, NamedTuple

from msgspec.structs import asdict

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import parse_size
from aicpu_engine.memory.engine_moves import AicpuVerdict, engine_doubts, judge_moves, only_on_aicpu_in
from aicpu_engine.memory.engine_moves import MovedOp as MovedOp
from aicpu_engine.memory.overflow import capped, overflows
from aicpu_engine.memory.records import Footprint
from aicpu_engine.memory.saved_plan import SavedPlan, tensor_warnings
from aicpu_engine.results import Notice, Record
from aicpu_engine.text import counted, plain_forms, printable, quoted
from aicpu_engine.warning_codes import WarningCode

SIDE_PREFIXES = ("In the earlier model: ", "In the later model: ", "In both models: ")  # of a side's own warnings

_MAX_TENSORS = 20
_MAKER_OF_VERSION_1 = "0.1.0"  # the only release that wrote it


class TensorChange(Record):
    """A tensor whose block differs between two plans."""

    name: str
    """The tensor's name, by which the plans are matched."""
    before: int | None
    """Its bytes in the earlier plan; 0 if it is absent, and null if it has no bound."""
    after: int | None
    """Its bytes in the later plan; 0 if it is absent, and null if it has no bound."""
    growth: int | None
    """`after` less `before`; null if either is."""


class GrowthVerdict(Record):
    """Whether the growth is within `max_growth`."""

    bytes: int
    """The growth allowed, in bytes."""
    fits: bool
    """Whether the growth is within it. False also if the later model loses a bound or has a refused op."""


class Diff(Record):
    """What changed between two plans."""

    before: Footprint
    """The earlier footprint."""
    after: Footprint
    """The later footprint."""
    growth: int
    """The change of the footprint's total, in bytes."""
    at_least: list[Literal["before", "after"]]
    """The sides whose total leaves something out."""
    refused: int
    """How many ops of the later plan were refused."""
    changed: int
    """How many tensors changed."""
    tensors: list[TensorChange]
    """The tensors that changed most. Those that lost their bound come first."""
    to_aicpu: list[MovedOp]
    """The ops that are on AICPU in the later plan only."""
    from_aicpu: list[MovedOp]
    """The ops that are on AICPU in the earlier plan only."""
    warnings: list[Notice]
    """What makes a side or the comparison doubtful."""
    max_growth: GrowthVerdict | None = None
    """The verdict, if a limit on the growth was given."""
    no_new_aicpu: AicpuVerdict | None = None
    """The verdict on new ops on AICPU, if it was asked for."""
    engine_doubts: tuple[str, ...] = ()
    """Why an op may have moved that neither list has. Absent if none can have."""
    inherited: tuple[str, ...] = ()
    """The flags that a model took from the plan on the other side."""


class GrowthLimit(NamedTuple):
    """Some bytes, or a share of the earlier total."""

    size: int = 0
    share: Fraction = Fraction(0)

    @classmethod
    def parse(cls, value: float | str | None) -> "GrowthLimit | None":
        if value is None:
            return None
        if percent := re.fullmatch(r"\s*([0-9]{1,20}(?:\.[0-9]{1,20})?)\s*%\s*", plain_forms(str(value))):
            return cls(share=Fraction(percent[1]) / 100)
        if isinstance(value, float) and 0 < value < 1:
            reason = f'{value} is less than a byte; write a share as "{value:.0%}"'
            raise AicpuError(ErrorCode.INVALID_OPTION, reason, source="--max-growth")
        try:
            return cls(size=parse_size(str(value)))
        except AicpuError:
            reason = f"{quoted(value)} is neither a percentage nor a size; write it as 5% or 10MiB"
            raise AicpuError(ErrorCode.INVALID_OPTION, reason, source="--max-growth") from None


def compare(before: SavedPlan, after: SavedPlan, limit: GrowthLimit | None, no_new_aicpu: bool = False) -> Diff:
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
        to_aicpu=only_on_aicpu_in(after, before),
        from_aicpu=only_on_aicpu_in(before, after),
        warnings=[*_gaps(before, "earlier"), *_gaps(after, "later"), *_mismatches(before, after)],
        engine_doubts=tuple(engine_doubts(before, after)),
    )
    diff.warnings += _carried(before, after)
    if no_new_aicpu:
        diff.no_new_aicpu = judge_moves(before, after)
        diff.warnings += [Notice(WarningCode.NOT_PLACED, None, doubt) for doubt in diff.engine_doubts]
    if limit is not None:
        allowed = capped(limit.size + int(limit.share * before.footprint.total))
        is_known = not (diff.at_least == ["after"] or diff.refused or _leaves_out_more(before, after))
        diff.max_growth = GrowthVerdict(allowed, diff.growth <= allowed and is_known and not overflows(after.warnings))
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


def _carried(before: SavedPlan, after: SavedPlan) -> Iterator[Notice]:
    """Yield the warnings of both plans. One that both have stands once."""
    earlier, later = (
        dict.fromkeys((note.code, note.message) for note in (*tensor_warnings(plan.tensors), *plan.warnings))
        for plan in (before, after)
    )
    in_earlier, in_later, in_both = SIDE_PREFIXES
    for code, message in earlier | later:
        prefix = in_later if (code, message) not in earlier else in_both if (code, message) in later else in_earlier
        yield Notice(code, None, printable(prefix + message))


def _gaps(plan: SavedPlan, side: str) -> Iterator[Notice]:
    if overflows(plan.warnings):
        code, cause = WarningCode.TOTAL_OVERFLOW, "its sizes add up to more than int64 holds"
    elif plan.unbounded:
        code, cause = WarningCode.UNBOUNDED, f"it leaves out {counted(len(plan.unbounded), 'tensor')} with no bound"
    else:
        code, cause = WarningCode.DAMAGED_GRAPH, "its graph is damaged"
    if plan.at_least:
        message = f"The {side} total is too low, as {cause}."
        yield Notice(code, None, message)
    if plan.refused:
        message = f"The {side} model has {counted(plan.refused, 'refused op')}."
        yield Notice(WarningCode.OPS_REFUSED, None, message)


def _mismatches(before: SavedPlan, after: SavedPlan) -> Iterator[Notice]:
    if (before.version, before.made_by) != (after.version, after.made_by):
        old, new = (printable(plan.made_by or _MAKER_OF_VERSION_1) for plan in (before, after))
        message = (
            f"The plans were made by different versions of aicpu-engine, {old} and {new}, so a change may be in the "
            "estimate and not in the model. Make the saved plan again."
        )
        yield Notice(WarningCode.PLANS_DIFFER, None, message)
    if before.footprint.basis != after.footprint.basis:
        message = "One total is recorded and the other is an estimate, so the growth holds its error and its margin."
        yield Notice(WarningCode.PLANS_DIFFER, None, message)
    elif before.footprint.basis == "estimate" and before.made_for and after.made_for:
        earlier, later = asdict(before.made_for), asdict(after.made_for)
        changed = [
            f"--{name.replace('_', '-')} was {_flag_text(earlier[name])} and is {_flag_text(value)}"
            for name, value in later.items()
            if _flag_text(value) != _flag_text(earlier[name])
        ]
        if changed:
            yield Notice(
                WarningCode.PLANS_DIFFER, None, f"The plans were made with different flags: {'; '.join(changed)}."
            )
    if before.placed != after.placed and (before.aicpu_ops or after.aicpu_ops):
        message = "Only one side knows its engines, so an op may only seem to move. Give --soc-version for both."
        yield Notice(WarningCode.PLANS_DIFFER, None, message)


def _flag_text(value: str | tuple[str, ...] | bool | None) -> str:
    if not value or value is True:
        return "given" if value else "not given"
    return quoted(value if isinstance(value, str) else ",".join(sorted(value)))
