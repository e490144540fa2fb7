"""The GE ops that the global registry holds from the start. A plugin can take over any other type that has a rule."""

from functools import partial
from typing import Any

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.ops.decorators import register_op
from aicpu_engine.ops.onnx_ops import from_onnx
from aicpu_engine.ops.rule_holders import TableRule

_SHAPE_TYPES = {
    **dict.fromkeys(("Minimum", "Identity"), 1),
    **dict.fromkeys(("Where", "Unique", "UniqueWithCounts", "UniqueConsecutive", "MaskedSelect"), 3),
    "NonMaxSuppressionV3": 4,
}
for _op_type, _shape_type in _SHAPE_TYPES.items():
    register_op(_op_type, shape_type=_shape_type)(partial(TableRule, _op_type))


@register_op("NonZero", shape_type=3, **from_onnx("NonZero"))
class NonZero(TableRule):
    def __init__(self) -> None:
        super().__init__("NonZero")

    def parse(self, op: OpDesc) -> dict[str, Any]:
        return {"transpose": True}


@register_op("TopK", shape_type=1, **from_onnx("TopK"))
class TopK(TableRule):
    def __init__(self) -> None:
        super().__init__("TopK")

    def parse(self, op: OpDesc) -> dict[str, Any]:
        return {"dim" if name == "axis" else name: value for name, value in op.attrs.items()}
