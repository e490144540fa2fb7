"""Finding the shape rule of an op type, and applying one to a descriptor."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.foreign_dtypes import ForeignType
from aicpu_engine.ops.shape_rules import RuleContext, ShapeRule
from aicpu_engine.ops.tables import built_in_rule
from aicpu_engine.results import Notice
from aicpu_engine.symbolic.descriptions import Extent, describe, value_of
from aicpu_engine.symbolic.values import Value

_NOT_A_CONSTANT = "it depends on the values of an input; give that input's const_value if it is a constant"


class Inferred(NamedTuple):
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
    if rule := built_in_rule(domain, op_type):
        return rule.apply(inputs, context)
    if not domain or not has_onnx_libraries():
        return None
    from aicpu_engine.ops.onnx_libraries import ask_libraries

    return ask_libraries(domain, op_type, inputs, context)


def is_standard(domain: str, op_type: str) -> bool:
    """Whether ONNX itself defines the op."""
    from aicpu_engine.ops.onnx_libraries import has_schema

    return has_schema(domain, op_type)


@cache
def has_onnx_libraries() -> bool:
    return all(map(find_spec, ("onnx", "onnx_shape_inference")))


def infer_descriptor(op: OpDesc, rule: ShapeRule) -> Inferred:
    inputs = _input_values(op)
    values = rule.apply(rule.arranged(inputs, [desc.name for desc in op.inputs]), _context(op, 0))
    return _described(op, inputs, values, rule.shape_type)._replace(is_unconfirmed=rule.is_unconfirmed)


def infer_framework_descriptor(op: OpDesc, domain: str, opset: int, op_type: str) -> Inferred | None:
    """Infer a descriptor whose type is such as `ai.onnx::17::TopK`, by the rule that a model's node would get."""
    inputs = _input_values(op)
    values = built_in_outputs(domain, op_type, inputs, _context(op, opset))
    return None if values is None else _described(op, inputs, values, None)


def input_value(desc: TensorDesc) -> Value | None:
    """Return None for an optional input that is left out."""
    return None if desc.dtype is DataType.DT_UNDEFINED and not desc.shape else value_of(desc)


def missing_dtype(value: Value, index: int, cause: str = "") -> AicpuError:
    if isinstance(value.dtype, ForeignType):
        return AicpuError(
            ErrorCode.UNKNOWN_DTYPE, f"GE has no dtype for ONNX's {value.dtype}", ("outputs", index, "dtype")
        )
    return cannot_infer(f"the dtype is not known{cause}", "outputs", index)


def _context(op: OpDesc, opset: int) -> RuleContext:
    return RuleContext(op.attrs, opset, None if op.outputs is None else len(op.outputs))


def _input_values(op: OpDesc) -> list[Value | None]:
    values: list[Value | None] = []
    try:
        for desc in op.inputs:
            values.append(input_value(desc))
    except AicpuError as error:
        raise error.under("inputs", len(values)) from None
    return values


def _described(op: OpDesc, inputs: list[Value | None], values: list[Value], shape_type: int | None) -> Inferred:
    passed_on = {id(value): desc for value, desc in zip(inputs, op.inputs, strict=True)}
    outputs, extents, notes = [], [], []
    for index, value in enumerate(values):
        found = describe(value)
        if found.dtype is DataType.DT_UNDEFINED:
            raise missing_dtype(value, index)
        outputs.append(replace(passed_on[id(value)], name=None) if id(value) in passed_on else found.desc())
        extents.append(found.extent)
        if found.extent and found.extent.max_elements is None and found.extent.causes:
            causes = {f"the op {s.cause}" if s.kind == "failure" else s.cause for s in found.extent.causes}
            reason = min(filter(None, causes), default=_NOT_A_CONSTANT)
            notes.append(Notice("UNBOUNDED", index, f"This output has no bound, because {reason}."))
    return Inferred(tuple(outputs), tuple(extents), tuple(notes), shape_type)
