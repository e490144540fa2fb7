"""Finding the shape rule of an op type, and applying one to a descriptor."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

import msgspec
from msgspec.structs import replace

from aicpu_engine.allowance import charge_outputs
from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.foreign_dtypes import ForeignType
from aicpu_engine.ops.rank_cases import in_each_case
from aicpu_engine.ops.shape_rules import RuleContext, ShapeRule
from aicpu_engine.ops.tables import built_in_demands, built_in_rule
from aicpu_engine.results import Notice
from aicpu_engine.symbolic.demands import leave_unchecked
from aicpu_engine.symbolic.descriptions import Extent, describe, value_of
from aicpu_engine.symbolic.values import Value
from aicpu_engine.warning_codes import WarningCode

_UNDEFINED = DataType.DT_UNDEFINED
_NOT_A_CONSTANT = "it depends on the values of an input; give that input's const_value if it is a constant"


class Inferred(msgspec.Struct, frozen=True):
    """A descriptor's outputs, and what its rule knows beyond them."""

    outputs: tuple[TensorDesc, ...]
    extents: tuple[Extent | None, ...] = ()
    notes: tuple[Notice, ...] = ()
    shape_type: int | None = None
    is_unconfirmed: bool = False


def built_in_outputs(
    domain: str, op_type: str, inputs: Sequence[Value | None], context: RuleContext
) -> list[Value] | None:
    """Return None for an op that neither our tables nor ONNX's libraries know. Raises AicpuError."""
    if not context.subgraphs and any(value and value.cases for value in inputs):
        return in_each_case(lambda given: built_in_outputs(domain, op_type, given, context), inputs)
    rule = built_in_rule(domain, op_type)
    if not domain or not has_onnx_libraries():
        return rule.apply(inputs, context) if rule else None
    from aicpu_engine.ops.onnx_libraries import ask_libraries, schema_arity

    if rule:
        return rule.apply(inputs, context, schema_arity(domain, op_type, context.opset))
    return ask_libraries(domain, op_type, inputs, context)


def state_demands(domain: str, op_type: str, inputs: Sequence[Value | None], context: RuleContext) -> None:
    """State what `--fit` must know of an op beyond its rule. What a library requires is not known without that."""
    if rule := built_in_demands(domain, op_type):
        try:
            rule.state(inputs, context)
        except Exception:  # as with a rule, a failure of any kind stays with its op
            leave_unchecked(*inputs)
    elif domain and not built_in_rule(domain, op_type) and has_onnx_libraries() and is_standard(domain, op_type):
        leave_unchecked(*inputs)


def is_standard(domain: str, op_type: str) -> bool:
    """Whether ONNX itself defines the op."""
    from aicpu_engine.ops.onnx_libraries import has_schema

    return has_schema(domain, op_type)


@cache
def has_onnx_libraries() -> bool:
    return all(map(find_spec, ("onnx", "onnx_shape_inference")))


def infer_descriptor(op: OpDesc, rule: ShapeRule) -> Inferred:
    inputs = _input_values(op)
    is_named = op.inputs and op.inputs[0].name is not None
    arranged = rule.arranged(inputs, [desc.name for desc in op.inputs]) if is_named else inputs
    values = rule.apply(arranged, _context(op, 0))
    return _described(op, inputs, values, rule.shape_type, rule.is_unconfirmed)


def infer_framework_descriptor(op: OpDesc, domain: str, opset: int, op_type: str) -> Inferred | None:
    """Infer a descriptor whose type is such as `ai.onnx::17::TopK`, by the rule that a model's node would get."""
    inputs = _input_values(op)
    values = built_in_outputs(domain, op_type, inputs, _context(op, opset))
    return None if values is None else _described(op, inputs, values, None)


def input_value(desc: TensorDesc) -> Value | None:
    """Return None for an optional input that is left out."""
    return None if not desc.shape and desc.dtype is _UNDEFINED else value_of(desc)


def missing_dtype(value: Value, index: int, cause: str = "") -> AicpuError:
    if isinstance(value.dtype, ForeignType):
        return AicpuError(
            ErrorCode.UNKNOWN_DTYPE, f"GE has no dtype for ONNX's {value.dtype}", ("outputs", index, "dtype")
        )
    return cannot_infer(f"the dtype is not known{cause}", "outputs", index)


def _context(op: OpDesc, opset: int) -> RuleContext:
    if op.outputs is None:
        return RuleContext(op.attrs, opset)
    return RuleContext(op.attrs, opset, len(op.outputs), are_outputs_stated=True)


def _input_values(op: OpDesc) -> list[Value | None]:
    values: list[Value | None] = []
    try:
        for desc in op.inputs:
            values.append(input_value(desc))
    except AicpuError as error:
        raise error.under("inputs", len(values)) from None
    return values


def _described(
    op: OpDesc, inputs: list[Value | None], values: list[Value], shape_type: int | None, is_unconfirmed: bool = False
) -> Inferred:
    charge_outputs([value.dims for value in values], len(op.outputs or ()))
    passed_on = {id(value): op.inputs[index] for index, value in enumerate(inputs)}
    outputs, extents, notes = [], [], []
    for index, value in enumerate(values):
        found = describe(value)
        if found.dtype is _UNDEFINED:
            raise missing_dtype(value, index)
        outputs.append(replace(passed_on[id(value)], name=None) if id(value) in passed_on else found.desc())
        extents.append(found.extent)
        if found.extent and found.extent.max_elements is None and found.extent.causes:
            causes = {f"the op {s.cause}" if s.kind == "failure" else s.cause for s in found.extent.causes}
            reason = min(filter(None, causes), default=_NOT_A_CONSTANT)
            notes.append(Notice(WarningCode.UNBOUNDED, index, f"This output has no bound, because {reason}."))
    return Inferred(tuple(outputs), tuple(extents), tuple(notes), shape_type, is_unconfirmed)
