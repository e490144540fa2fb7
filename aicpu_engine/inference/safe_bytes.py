"""The bytes that are always enough for a tensor. Reports and memory plans both take them from here."""

from math import prod
from typing import TYPE_CHECKING

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, Dims, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError
from aicpu_engine.sizing.bounds import upper_dims
from aicpu_engine.sizing.op import size_outputs

if TYPE_CHECKING:
    from aicpu_engine.ir.model import Node, Tensor
    from aicpu_engine.symbolic.descriptions import Extent

_UNDEFINED = DataType.DT_UNDEFINED


def has_shape(tensor: "Tensor") -> bool:
    """Whether its shape is known and static."""
    for dim in tensor.desc.shape:  # every pass asks, and `min` takes twice as long
        if dim < 0:
            return False
    return not tensor.lacks_shape


def largest_shape(desc: TensorDesc) -> Dims | None:
    """Return the upper dims, negative where there is none; None if even the rank is unknown."""
    if UNKNOWN_RANK in desc.shape:
        return None
    return tuple(upper_dims(desc)[0]) if desc.shape_range or desc.max_shape else desc.shape


def element_bits(dtype: DataType, on_aicpu: bool) -> int | None:
    """Only AICPU leaves small types unpacked."""
    whole = dtype.aicpu_size and dtype.aicpu_size * 8
    return whole or dtype.bits if on_aicpu else dtype.bits or whole


def data_bytes(desc: TensorDesc, extent: "Extent | None", bits: int | None) -> int | None:
    """Return the most bytes of data, or None if nothing bounds them within int64."""
    shape = largest_shape(desc)
    count = None if shape is None else prod(shape)
    if count and shape:  # a tensor with an empty dim is empty, even if another dim has no limit
        for dim in shape:  # `min` takes twice as long
            if dim < 0:
                count = None
    if extent and extent.max_elements is not None:
        count = count if count is not None and count < extent.max_elements else extent.max_elements
    size = (count * bits + 7) // 8 if count is not None and bits else None
    return size if size is None or size <= INT64_MAX else None


def safe_sizes(node: "Node", on_aicpu: bool) -> list[int | None]:
    """Return the safe bytes of each output. Where a compiler recorded more than GE's rule gives, that counts too."""
    sizes = [tensor_bytes(tensor, on_aicpu) for tensor in node.outputs]
    recorded = node.recorded.vector
    if recorded and any(size is not None and size < theirs for size, theirs in zip(sizes, recorded, strict=False)):
        try:
            by_rule = size_outputs(node.op, False).output_memsize_vector
        except AicpuError:
            by_rule = [0] * len(sizes)
        for index, (size, theirs, ours) in enumerate(zip(sizes, recorded, by_rule, strict=False)):
            if size is not None and theirs > max(size, ours):
                sizes[index] = theirs
    return sizes


def tensor_bytes(tensor: "Tensor", on_aicpu: bool) -> int | None:
    """Return the most bytes of its data, whatever a compiler has recorded."""
    if tensor.lacks_shape:
        return None
    dtype = tensor.value.dtype if tensor.desc.dtype is _UNDEFINED and tensor.value else tensor.desc.dtype
    bits = element_bits(dtype, on_aicpu) if isinstance(dtype, DataType) else max(dtype.bits, 8 * on_aicpu)
    return data_bytes(tensor.desc, tensor.extent, bits)
