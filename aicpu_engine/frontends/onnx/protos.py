"""ONNX's tensors, types and attributes as plain values."""

from typing import Any

from onnx import AttributeProto, TensorProto, TypeProto, numpy_helper

from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.frontends.protobuf.fields import as_text, damaged
from aicpu_engine.ir.model import AttrReference, Declared
from aicpu_engine.symbolic.scalars import FOLLOWED_DTYPES
from aicpu_engine.symbolic.values import Value, is_small

_NAMELESS = {"", "?", "-1", "None", "none", "unk", "dynamic"}
_NO_NAME = "value"  # a tensor in an attr need not have a name


def text(name: str | bytes) -> str:
    """Protobuf hands over a string that is not UTF-8 as bytes."""
    return name if isinstance(name, str) else as_text(name)


def declared_type(kind: TypeProto) -> Declared:
    """An optional counts as what it holds. A sequence has its length as a first dim."""
    if kind.HasField("optional_type"):
        kind = kind.optional_type.elem_type
    is_sequence = kind.HasField("sequence_type")
    tensor = (kind.sequence_type.elem_type if is_sequence else kind).tensor_type
    if not tensor.HasField("shape"):
        return Declared(onnx_dtype(tensor.elem_type), None, is_sequence)
    dims: list[int | str] = [""] * is_sequence
    for dim in tensor.shape.dim:
        is_number = dim.HasField("dim_value") and dim.dim_value >= 0
        dims.append(dim.dim_value if is_number else "" if dim.dim_param in _NAMELESS else text(dim.dim_param))
    return Declared(onnx_dtype(tensor.elem_type), tuple(dims), is_sequence)


def tensor_value(tensor: TensorProto, shape: tuple[int, ...] | None = None) -> Value:
    """Only small constants are decoded, and data that is kept in another file is never opened.

    A sparse tensor's `shape` is not that of its stored elements. Raises AicpuError for a negative dim.
    """
    dims, dtype, data = tuple(tensor.dims) if shape is None else shape, onnx_dtype(tensor.data_type), None
    if min(dims, default=0) < 0:
        raise damaged("the ONNX model is damaged: a constant has a negative dim")
    if shape is None and dtype in FOLLOWED_DTYPES and is_small(dims):
        if tensor.data_location == TensorProto.EXTERNAL:
            return Value(dtype, dims, external_name=text(tensor.name) or _NO_NAME)
        try:
            data = tuple(numpy_helper.to_array(tensor).ravel().tolist())
        except (ValueError, TypeError):  # the weights were stripped
            data = None
    return Value(dtype, dims, data)


def attr_value(attr: AttributeProto) -> Any:
    """Return a value that can be hashed, or None for a kind that no shape depends on."""
    if attr.ref_attr_name:
        return AttrReference(text(attr.ref_attr_name))
    match attr.type:
        case AttributeProto.INT:
            return attr.i
        case AttributeProto.INTS:
            return tuple(attr.ints)
        case AttributeProto.FLOAT:
            return attr.f
        case AttributeProto.FLOATS:
            return tuple(attr.floats)
        case AttributeProto.STRING:
            return as_text(attr.s)
        case AttributeProto.STRINGS:
            return tuple(map(as_text, attr.strings))
        case AttributeProto.TENSOR:
            return tensor_value(attr.t)
        case AttributeProto.SPARSE_TENSOR:
            return tensor_value(attr.sparse_tensor.values, tuple(attr.sparse_tensor.dims))
        case AttributeProto.TYPE_PROTO:
            dtype, declared, is_sequence = declared_type(attr.tp)
            dims = None if declared is None else tuple(dim if isinstance(dim, int) else 0 for dim in declared)
            return Value(dtype, dims, is_sequence=is_sequence)
    return None
