"""TensorFlow's attrs and tensors as plain values. A shape is a tuple of dims, and `(-2,)` if its rank is unknown."""

from math import prod
from typing import Any

import numpy as np

from aicpu_engine.descriptors import UNKNOWN_RANK, Dims
from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import tensorflow_dtype, tensorflow_element_type
from aicpu_engine.frontends.protobuf import fields
from aicpu_engine.frontends.protobuf.fields import Fields, damaged
from aicpu_engine.ir.model import AttrReference, FunctionReference
from aicpu_engine.symbolic.scalars import FOLLOWED_DTYPES
from aicpu_engine.symbolic.values import Value, is_small

# The numpy type of `tensor_content`, and the field that lists the elements otherwise.
_STORAGE = {
    DataType.DT_FLOAT: ("<f4", "float_val"),
    DataType.DT_DOUBLE: ("<f8", "double_val"),
    DataType.DT_FLOAT16: ("<f2", "half_val"),
    DataType.DT_BOOL: ("?", "bool_val"),
    DataType.DT_INT8: ("i1", "int_val"),
    DataType.DT_UINT8: ("u1", "int_val"),
    DataType.DT_INT16: ("<i2", "int_val"),
    DataType.DT_UINT16: ("<u2", "int_val"),
    DataType.DT_INT32: ("<i4", "int_val"),
    DataType.DT_UINT32: ("<u4", "uint32_val"),
    DataType.DT_INT64: ("<i8", "int64_val"),
    DataType.DT_UINT64: ("<u8", "uint64_val"),
}


def read_attrs(owner: Fields) -> dict[str, Any]:
    entries = fields.messages(owner, "attr")
    return {fields.text(entry, "key"): _attr_value(fields.message(entry, "value")) for entry in entries}


def _attr_value(attr: Fields) -> Any:
    if "list" in attr:
        return tuple(_items(fields.message(attr, "list")))
    if "placeholder" in attr:
        return AttrReference(fields.text(attr, "placeholder"))
    return next(reversed(_items(attr)), None)


def _items(holder: Fields) -> list[Any]:
    for key in holder:
        match key:
            case "s":
                return fields.texts(holder, key)
            case "i":
                return fields.integers(holder, key)
            case "f":
                return fields.floats(holder, key)
            case "b":
                return fields.bools(holder, key)
            case "type":
                return list(map(_dtype, fields.values(holder, key)))
            case "shape":
                return list(map(_shape, fields.messages(holder, key)))
            case "tensor":
                return list(map(_tensor, fields.messages(holder, key)))
            case "func":
                functions = fields.messages(holder, key)
                return [FunctionReference(fields.text(item, "name"), read_attrs(item)) for item in functions]
    return []


def _dtype(value: object) -> DataType:
    return tensorflow_dtype(value) if isinstance(value, int | str) else DataType.DT_UNDEFINED


def _shape(shape: Fields) -> Dims:
    if any(fields.bools(shape, "unknown_rank")):
        return (UNKNOWN_RANK,)
    return tuple(max(fields.integer(dim, "size"), -1) for dim in fields.messages(shape, "dim"))


def _tensor(tensor: Fields) -> Value:
    given, dims = fields.last(tensor, "dtype"), _shape(fields.message(tensor, "tensor_shape"))
    dtype = _dtype(given)
    if min(dims, default=0) < 0:
        raise damaged("a constant has a dim that is negative or unknown", "attrs")
    if dtype is DataType.DT_UNDEFINED and isinstance(given, int | str):
        return Value(tensorflow_element_type(given), dims)
    is_kept = dtype in FOLLOWED_DTYPES and dtype in _STORAGE and is_small(dims)
    return Value(dtype, dims, _elements(tensor, *_STORAGE[dtype], prod(dims)) if is_kept else None)


def _elements(tensor: Fields, layout: str, key: str, count: int) -> tuple[Any, ...] | None:
    """A list that is too short repeats its last item, and an empty one stands for zeros."""
    if content := fields.last(tensor, "tensor_content"):
        is_whole = isinstance(content, bytes) and len(content) == count * np.dtype(layout).itemsize
        return tuple(np.frombuffer(content, layout).tolist()) if is_whole else None
    listed = fields.floats(tensor, key) if key in ("float_val", "double_val") else fields.values(tensor, key)
    listed = (listed + (listed[-1:] or [0]) * count)[:count]
    if not all(isinstance(item, int | float) for item in listed):
        raise damaged(f"expected numbers in a constant's {key}", "attrs")
    try:
        with np.errstate(all="ignore"):
            array = np.array(listed, "<u2").view(layout) if key == "half_val" else np.array(listed, layout)
    except (OverflowError, ValueError):
        return None
    return tuple(array.tolist())
