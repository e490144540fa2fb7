"""Reading the JSON of a plan that a user has saved. Every released version must stay readable."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from aicpu_engine.descriptors import INT64_MAX, parse_field, parse_int, parse_object
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.foreign import is_plan
from aicpu_engine.memory.made_for import GEAR_OPTIONS
from aicpu_engine.memory.overflow import TOTAL_OVERFLOW, capped
from aicpu_engine.memory.records import PLAN_VERSION, AicpuOp, Footprint, MadeFor, PlannedTensor
from aicpu_engine.results import Notice, Record
from aicpu_engine.warning_codes import WarningCode

_SAVE = "save it with `aicpu-engine memory MODEL --json`"


class SavedTensor(Record):
    name: str
    size: Annotated[int, msgspec.Meta(ge=0)]
    op_type: str = ""
    dtype: DataType | None = None
    warnings: tuple[Notice, ...] = ()


class SavedEntry(Record):
    """An input, or a tensor with no bound."""

    name: str
    op_type: str = ""
    dtype: DataType | None = None


class SavedModel(Record):
    inputs: list[SavedEntry]
    op_types: dict[str, int]


class SavedGear(Record):
    values: tuple[int, ...]


class SavedPlan(Record):
    """The fields of a plan that a comparison reads. It may have others."""

    version: int
    footprint: Footprint
    at_least: bool
    refused: Annotated[int, msgspec.Meta(ge=0, le=INT64_MAX)]
    tensors: list[SavedTensor]
    unbounded: list[str]
    ops: list[str]
    aicpu_ops: list[AicpuOp]
    placed: bool
    made_for: MadeFor | None = None
    made_by: str | None = None  # version 1 does not say
    removed_ops: tuple[str, ...] = ()  # version 1 lists every op of the file in `ops`
    warnings: tuple[Notice, ...] = ()
    unbounded_tensors: tuple[SavedEntry, ...] = ()
    unsure_ops: dict[str, int] | None = None
    model: SavedModel | None = None
    gears: list[SavedGear] | None = None


def tensor_warnings(tensors: Iterable[SavedTensor | PlannedTensor]) -> Iterator[Notice]:
    """A plan goes by each tensor's safe size, so that GE ignores a range is no news there."""
    for tensor in tensors:
        for note in tensor.warnings:
            if note.code != WarningCode.RANGE_IGNORED:
                yield Notice(note.code, None, f"{tensor.name}: {note.message}")


def parse_plan(value: Any) -> SavedPlan:
    """Check a plan that was decoded from JSON. Raises AicpuError."""
    if "version" not in parse_object(value):
        kind = "this plan has no version, as it is older than footprints" if is_plan(value) else "this is not a plan"
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, f"{kind}; {_SAVE}")
    if not 1 <= (version := parse_field(value, "version", parse_int)) <= PLAN_VERSION:
        remedy = "upgrade aicpu-engine" if version > PLAN_VERSION else _SAVE
        reason = f"this plan has version {version}, and this release reads up to version {PLAN_VERSION}; {remedy}"
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
    try:
        plan = msgspec.convert(value, SavedPlan)
        msgspec.json.encode(plan)  # refuses a name that is not Unicode text
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise AicpuError(ErrorCode.DAMAGED_FILE, f"the plan is damaged ({error}); {_SAVE}") from None
    *parts, total, _ = msgspec.structs.astuple(plan.footprint)
    if min(parts) < 0 or sum(parts) != total:
        raise AicpuError(ErrorCode.DAMAGED_FILE, f"the total is not the sum of five sizes; {_SAVE}", ("footprint",))
    if plan.gears and plan.made_for and not any(getattr(plan.made_for, name) for name in GEAR_OPTIONS):
        plan.made_for = _with_gears(plan.made_for, [gear.values for gear in plan.gears])
    if max([total, *(tensor.size for tensor in plan.tensors)]) > INT64_MAX:  # version 1 wrote such numbers
        return capped(replace(plan, at_least=True, warnings=(*plan.warnings, TOTAL_OVERFLOW)))
    return plan


def _with_gears(made_for: MadeFor, gears: list[tuple[int, ...]]) -> MadeFor:
    """Version 1 lists its gears, and not their flag. The -1 dims of its inputs tell which that was."""
    batch, image, dims = GEAR_OPTIONS
    first_dims, later_dims = (len(re.findall(f"(?:{at})-1", made_for.input_shape or "")) for at in ("^|[:;]", ","))
    width = len(gears[0])
    name = batch if width == 1 and not later_dims else image if width == 2 and not first_dims else dims
    text = ("," if name == batch else ";").join(",".join(map(str, gear)) for gear in gears)
    return replace(made_for, **{name: text})
