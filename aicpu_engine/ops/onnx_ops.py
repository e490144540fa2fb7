"""The ONNX ops that GE's plugins turn into other ops. Their outputs come with them, from the model's inference."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import cannot_infer
from aicpu_engine.ir.model import ONNX
from aicpu_engine.ops.decorators import register_op
from aicpu_engine.ops.onnx_parsers import parsed_opsets
from aicpu_engine.ops.rule_holders import BuiltIn

Emit = Callable[..., Sequence[TensorDesc]]


def from_onnx(op_type: str) -> dict[str, Any]:
    """Return the keywords of `register_op` that map an ONNX op, at the opsets of ATC's parser for it."""
    origins = [f"{ONNX}::{opset}::{op_type}" for opset in sorted(parsed_opsets(ONNX, op_type))]
    return {"origin_types": origins, "framework": "onnx", "imply_type": "tvm"}


register_op("SelectV2", shape_type=1, **from_onnx("Where"))(object)
register_op("Range", shape_type=2, **from_onnx("Range"))(object)
register_op("UniqueWithCountsAndSorting", shape_type=3, **from_onnx("Unique"))(object)


# GE registers these three as PartitionedCall. Its own op `Min` is a reduction, so the name is not free.
@register_op("onnx::Min", **from_onnx("Min"))
class Min(BuiltIn):
    def expand(self, op: OpDesc, emit: Emit) -> Sequence[TensorDesc]:
        if not op.inputs:
            raise cannot_infer("Min needs at least 1 input, but has none", "inputs")
        if len(op.inputs) == 1:
            return emit("Identity", op.inputs, name=f"{op.name}_identity")
        result: Sequence[TensorDesc] = op.inputs[:1]
        for index, other in enumerate(op.inputs[1:], 1):
            result = emit("Minimum", [*result, other], name=f"{op.name}_Minimum_{index}")
        return result


@register_op("onnx::Compress", **from_onnx("Compress"))
class Compress(BuiltIn):
    def expand(self, op: OpDesc, emit: Emit) -> Sequence[TensorDesc]:
        if len(op.inputs) != 2:
            raise cannot_infer(f"Compress needs 2 inputs, but has {len(op.inputs)}", "inputs")
        data, condition = op.inputs
        (found,) = emit("Where", [condition], name=f"{op.name}_Where")
        flat = TensorDesc(found.dtype, found.shape[:1], found.shape_range[:1])
        indexes = emit("Squeeze", [found], name=f"{op.name}_Squeeze", outputs=[flat])
        return emit("GatherV2", [data, *indexes], name=op.name, outputs=op.outputs)


@register_op("onnx::NonMaxSuppression", **from_onnx("NonMaxSuppression"))
class NonMaxSuppression(BuiltIn):
    def expand(self, op: OpDesc, emit: Emit) -> Sequence[TensorDesc]:
        narrow = op.outputs and [replace(output, dtype=DataType.DT_INT32) for output in op.outputs]
        selected = emit("NonMaxSuppressionV6", op.inputs, name=op.name, attrs=op.attrs, outputs=narrow)
        return emit("Cast", selected, name=f"{op.name}_Cast", outputs=op.outputs)
