"""Keeping an answer's numbers within int64, which is what GE and most readers of JSON count in."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec.structs import astuple, replace

from aicpu_engine.descriptors import INT64_MAX, INT64_MIN
from aicpu_engine.memory.records import Footprint, Plan
from aicpu_engine.results import Notice
from aicpu_engine.warning_codes import WarningCode

T = TypeVar("T")

TOTAL_OVERFLOW = Notice(
    WarningCode.TOTAL_OVERFLOW,
    None,
    "The sizes add up to more than int64 holds, so the model fits no device. Larger totals and offsets are cut to "
    "fit, and are no layout to use. Narrow the shapes.",
)


def overflows(warnings: Iterable[Notice]) -> bool:
    return any(note.code == WarningCode.TOTAL_OVERFLOW for note in warnings)


def capped(value: T) -> T:
    """Return a number, or a copy of a record or a list, with every number cut to int64."""
    result: Any = value
    if type(value) is int:
        result = max(INT64_MIN, min(result, INT64_MAX))
    elif isinstance(value, Footprint):
        result = _capped_footprint(value)
    elif isinstance(value, msgspec.Struct):
        result = replace(value, **{name: capped(getattr(value, name)) for name in value.__struct_fields__})
    elif isinstance(value, list | tuple):
        result = type(value)(map(capped, value))
    kept: T = result
    return kept


def _capped_footprint(footprint: Footprint) -> Footprint:
    """The total stays the sum of the parts, of which the largest share the room that the others leave."""
    parts, room = list(astuple(footprint)[:5]), INT64_MAX
    for done, index in enumerate(sorted(range(len(parts)), key=parts.__getitem__)):
        parts[index] = min(parts[index], room // (len(parts) - done))
        room -= parts[index]
    work, weights, other, buffers, margin = parts
    return Footprint(work, weights, other, buffers, margin, sum(parts), footprint.basis)


def within_int64(plan: Plan) -> Plan:
    """Return the plan itself, or else one whose totals are only `at_least`, and which therefore fits nowhere."""
    totals = plan.total, plan.planned, plan.recorded, plan.rebuilt, plan.weights, plan.shareable, plan.footprint.total
    work = plan.footprint.work + plan.shareable  # the end of GE's layout
    if max(work, *filter(None, totals), *(gear.planned for gear in plan.gears or ()), 0) <= INT64_MAX:
        return plan
    gears = plan.gears and [
        replace(gear, at_least=gear.at_least or gear.footprint.total > INT64_MAX) for gear in plan.gears
    ]
    plan = capped(replace(plan, gears=gears, at_least=True, warnings=[*plan.warnings, TOTAL_OVERFLOW]))
    for row in plan.tensors:  # so that a block's end is within int64 too
        row.offset = min(row.offset, INT64_MAX - row.size)
        row.estimated_offset = row.estimated_offset and min(row.estimated_offset, INT64_MAX - row.size)
    return plan
