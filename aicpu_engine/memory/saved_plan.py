"""Reading the JSON of a plan that a user has saved. Every released version must stay readable."""

from typing import Annotated, Any

import msgspec

from aicpu_engine.descriptors import parse_field, parse_int, parse_object
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.foreign import is_plan
from aicpu_engine.memory.records import PLAN_VERSION, AicpuOp, Footprint, MadeFor
from aicpu_engine.results import Record

_SAVE = "save it with `aicpu-engine memory MODEL --json`"


class SavedTensor(Record):
    name: str
    size: Annotated[int, msgspec.Meta(ge=0)]


class SavedPlan(Record):
    """The fields of a plan that a comparison reads. It may have others."""

    version: int
    footprint: Footprint
    at_least: bool
    refused: int
    tensors: list[SavedTensor]
    unbounded: list[str]
    ops: list[str]
    aicpu_ops: list[AicpuOp]
    placed: bool
    made_for: MadeFor | None = None


def parse_plan(value: Any) -> SavedPlan:
    """Check a plan that was decoded from JSON. Raises AicpuError."""
    if "version" not in parse_object(value):
        kind = "this plan has no version, as it is older than footprints" if is_plan(value) else "this is not a plan"
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, f"{kind}; {_SAVE}")
    if (version := parse_field(value, "version", parse_int)) != PLAN_VERSION:
        remedy = "upgrade aicpu-engine" if version > PLAN_VERSION else _SAVE
        reason = f"this plan has version {version}, and this release reads version {PLAN_VERSION}; {remedy}"
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
    try:
        plan = msgspec.convert(value, SavedPlan)
        msgspec.json.encode(plan)  # refuses a name that is not Unicode text
    except (msgspec.ValidationError, UnicodeEncodeError) as error:
        raise AicpuError(ErrorCode.DAMAGED_FILE, f"the plan is damaged ({error}); {_SAVE}") from None
    *parts, total, _ = msgspec.structs.astuple(plan.footprint)
    if min(parts) < 0 or sum(parts) != total:
        raise AicpuError(ErrorCode.DAMAGED_FILE, f"the total is not the sum of five sizes; {_SAVE}", ("footprint",))
    return plan
