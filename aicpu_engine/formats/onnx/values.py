"""What is known of one ONNX value."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest
from math import prod
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from aicpu_engine.descriptors import MAX_CONSTANT
from aicpu_engine.dtypes import DataType, find_dtype
from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim

_SPELLINGS = {"FLOAT8E4M3FN": "float8_e4m3fn", "FLOAT8E5M2": "float8_e5m2", "FLOAT8E8M0": "float8_e8m0"}
_SPELLINGS |= {"FLOAT4E2M1": "float4_e2m1", "FLOAT6E2M3": "float6_e2m3", "FLOAT6E3M2": "float6_e3m2"}
TYPE_NAMES = {number: name for name, number in TensorProto.DataType.items()}
GE_TYPES: dict[int, DataType | None] = {n: find_dtype(_SPELLINGS.get(name, name)) for n, name in TYPE_NAMES.items()}
_NUMBERS = "BOOL INT8 INT16 INT32 INT64 UINT8 UINT16 UINT32 UINT64 FLOAT16 FLOAT DOUBLE"
NUMPY_TYPES: dict[int, np.dtype[Any]] = {
    number: helper.tensor_dtype_to_np_dtype(number) for number in map(TensorProto.DataType.Value, _NUMBERS.split())
}


class Value(NamedTuple):
    """A tensor, or a sequence as if its largest tensor were stacked, with the length as dim 0."""

    elem: int  # ONNX's number for the dtype; 0 if unknown
    shape: tuple[Dim, ...] | None
    data: tuple[Any, ...] | None = None  # the elements of a small tensor: numbers, dims, or None where unknown
    most: "Dim | None" = None  # a limit on the elements, where the shape does not give the best one
    is_sequence: bool = False

    @property
    def is_constant(self) -> bool:
        return self.data is not None and all(isinstance(item, int | float) for item in self.data)

    @property
    def elements(self) -> Dim:
        return dims.product(self.shape or ()) if self.most is None else self.most

    def array(self) -> np.ndarray[Any, Any]:
        """The elements as objects, for a static shape."""
        shape: Any = self.shape
        return np.array(self.data or (None,) * prod(shape), dtype=object).reshape(shape)


def is_static(shape: Sequence[object] | None) -> bool:
    return shape is not None and all(isinstance(dim, int) for dim in shape)


def is_small(shape: Sequence[Dim] | None) -> bool:
    count = 1
    for dim in shape or ():
        if not isinstance(dim, int) or not 0 <= dim <= MAX_CONSTANT:
            return False
        count *= dim
    return shape is not None and count <= MAX_CONSTANT


def of_tensor(tensor: TensorProto) -> Value:
    """Only small constants are decoded, and data that is kept in another file is never opened."""
    shape, data = tuple(tensor.dims), None
    if min(shape, default=0) < 0:
        raise ValueError("a constant has a negative dim")
    if tensor.data_type in NUMPY_TYPES and tensor.data_location != TensorProto.EXTERNAL and is_small(shape):
        try:
            data = tuple(numpy_helper.to_array(tensor).ravel().tolist())
        except (ValueError, TypeError):  # the weights were stripped
            data = None
    return Value(tensor.data_type, shape, data)


def broadcast_shapes(shapes: Iterable[Sequence[Dim]]) -> tuple[Dim, ...]:
    result: list[Dim] = []
    for shape in shapes:
        result = [dims.broadcast(a, b) for a, b in zip_longest(result, reversed(shape), fillvalue=1)]
    return tuple(reversed(result))


def join(a: Value, b: Value) -> Value:
    """What holds of a value that is one or the other."""
    if a == b:
        return a
    if a.is_sequence and a.shape and b.shape:  # an empty sequence has no say in the shape of the tensors
        a, b = (x._replace(shape=(0, *y.shape[1:])) if x.shape == (0,) and y.shape else x for x, y in ((a, b), (b, a)))
    if a.shape is None or b.shape is None or len(a.shape) != len(b.shape):
        return Value(a.elem or b.elem, None, None, dims.either(a.elements, b.elements), a.is_sequence)
    if (
        a.shape == b.shape
        and a.data
        and b.data
        and all(isinstance(x, int | dims.Poly) for x in a.data + b.data)
        and a.elem != TensorProto.BOOL
    ):
        return a._replace(data=tuple(map(dims.either, a.data, b.data)))
    shape = tuple(map(dims.either, a.shape, b.shape))
    varying = sum(x != y for x, y in zip(a.shape, b.shape, strict=True))
    return Value(
        a.elem or b.elem, shape, None, dims.either(a.elements, b.elements) if varying > 1 else None, a.is_sequence
    )
