"""Rules for the GE ops whose output shapes most often depend on data. Shape types are those of CANN 8.1."""

from typing import Any

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc, parse_field
from aicpu_engine.dtypes import DataType, parse_dtype
from aicpu_engine.ops import shapes
from aicpu_engine.ops.decorators import register_op
from aicpu_engine.ops.onnx_ops import from_onnx
from aicpu_engine.ops.shapes import OPEN, cannot_infer, inputs_of, least, most_elements, spans, tensor

_NO_AXIS = 1000  # GE's default for UniqueConsecutive


def _dtype_attr(op: OpDesc, name: str, default: DataType) -> DataType:
    return parse_field({"attrs": op.attrs}, "attrs", lambda a: parse_field({name: default, **a}, name, parse_dtype))


def _list(dtype: DataType, most: int, fewest: int = 0) -> TensorDesc:
    return tensor(dtype, [(fewest if most else 0, most)], varying=[0])


@register_op("Where", shape_type=3)
class Where:
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        if len(op.inputs) > 1:
            raise cannot_infer("GE's Where takes 1 input; the op that picks between two tensors is SelectV2", "inputs")
        dims = spans(*inputs_of(op, 1))
        rank = OPEN if dims is None else (len(dims), len(dims))
        return [tensor(DataType.DT_INT64, [(0, most_elements(dims)), rank], varying=[0])]


@register_op("NonZero", shape_type=3, **from_onnx("NonZero", 9))
class NonZero:
    def parse(self, op: OpDesc) -> dict[str, Any]:
        return {"transpose": True}

    def infer(self, op: OpDesc) -> list[TensorDesc]:
        dims, dtype = spans(*inputs_of(op, 1)), _dtype_attr(op, "dtype", DataType.DT_INT64)
        if dims is None:
            return [tensor(dtype, None)]
        count, rank = (0, most_elements(dims)), (len(dims), len(dims))
        return [
            tensor(dtype, [rank, count], [1]) if shapes.flag(op, "transpose") else tensor(dtype, [count, rank], [0])
        ]


@register_op("Unique", shape_type=3)
class Unique:
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        (x,) = inputs_of(op, 1)
        index = _dtype_attr(op, "out_idx", DataType.DT_INT32)
        return [_list(x.dtype, most_elements(spans(x)), 1), tensor(index, spans(x))]


@register_op("UniqueWithCounts", shape_type=3)
class UniqueWithCounts(Unique):
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        values, indexes = super().infer(op)
        return [values, indexes, replace(values, dtype=indexes.dtype)]


@register_op("UniqueConsecutive", shape_type=3)
class UniqueConsecutive:
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        (x,) = inputs_of(op, 1)
        dims, index = spans(x), _dtype_attr(op, "out_idx", DataType.DT_INT64)
        shrunk = dims and [(0, high) for _, high in dims]
        if op.attrs.get("axis", _NO_AXIS) == _NO_AXIS:
            return [_list(x.dtype, most_elements(dims)), tensor(index, shrunk), _list(index, most_elements(dims))]
        length = -1 if dims is None else dims[shapes.axis_of(op, "axis", len(dims))][1]
        return [tensor(x.dtype, shrunk), _list(index, length), _list(index, length)]


@register_op("MaskedSelect", shape_type=3)
class MaskedSelect:
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        (x,) = inputs_of(op, 1)
        return [_list(x.dtype, most_elements(shapes.broadcast(*op.inputs[:2])), 1)]


@register_op("NonMaxSuppressionV3", shape_type=4)
class NonMaxSuppressionV3:
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        boxes, wanted = spans(*inputs_of(op, 1)), shapes.scalar(op, 2, "max_output_size")
        return [_list(DataType.DT_INT32, least(boxes[0][1] if boxes else -1, -1 if wanted is None else wanted))]


@register_op("TopK", shape_type=1, **from_onnx("TopK", 8))
class TopK:
    def parse(self, op: OpDesc) -> dict[str, Any]:
        return {"dim" if name == "axis" else name: value for name, value in op.attrs.items()}

    def infer(self, op: OpDesc) -> list[TensorDesc]:
        (x,) = inputs_of(op, 1)
        dims, k = spans(x), shapes.scalar(op, 1, "k")
        if dims is not None:
            axis = shapes.axis_of(op, "dim", len(dims))
            length = dims[axis][1]
            if k is not None and (k < 0 or 0 <= length < k):
                raise cannot_infer(f"k is {k}, which is not from 0 to the length of dim {axis}", "inputs")
            dims[axis] = (0, length) if k is None else (k, k)
        return [tensor(x.dtype, dims), tensor(DataType.DT_INT32, dims)]


@register_op("Minimum", shape_type=1)
class Minimum:
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        first, second = inputs_of(op, 2)
        if first.dtype != second.dtype:
            raise cannot_infer(f"the inputs are {first.dtype} and {second.dtype}, but must share a dtype", "inputs")
        return [tensor(first.dtype, shapes.broadcast(first, second))]


@register_op("Identity", shape_type=1)
class Identity:
    def infer(self, op: OpDesc) -> list[TensorDesc]:
        return [replace(*inputs_of(op, 1), name=None)]
