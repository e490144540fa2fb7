"""The bytes that an output takes in a model's pool."""

from math import prod

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, Dims
from aicpu_engine.graph import Node
from aicpu_engine.sizing.bounds import upper_dims
from aicpu_engine.sizing.helpers import UNKNOWN_SHAPE

BLOCK = 512
_PAD = 32


def block(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def padded(size: int) -> int:
    """GetTensorMemorySizeInBytes: what every engine but AICPU asks for."""
    return -(-size // _PAD) * _PAD + _PAD


def runs_on_aicpu(node: Node) -> bool:
    """Where the file does not say, an op counts if it has a kernel or its rule makes it data-dependent."""
    if node.on_aicpu is not None:
        return node.on_aicpu
    return node.resolution.suits_aicpu if node.resolution else UNKNOWN_SHAPE in node.op.attrs


def largest_shape(node: Node, index: int) -> Dims | None:
    """Return the output's upper dims, negative where there is none; None if even the rank is unknown."""
    tensor = (node.op.outputs or ())[index]
    if UNKNOWN_RANK in tensor.shape or (node.uninferred and not tensor.shape):
        return None
    return tuple(upper_dims(tensor)[0]) if tensor.shape_range or tensor.max_shape else tensor.shape


def data_bytes(node: Node, index: int, on_aicpu: bool) -> int | None:
    """Return the most bytes of data, or None if nothing bounds them. Only AICPU leaves small types unpacked."""
    dtype, shape = (node.op.outputs or ())[index].dtype, largest_shape(node, index)
    counts = [] if shape is None else [0] if 0 in shape else [prod(shape)] if min(shape, default=0) >= 0 else []
    if index < len(node.extents) and (extent := node.extents[index]) and extent.most_elements is not None:
        counts.append(extent.most_elements)
    whole = dtype.aicpu_size and dtype.aicpu_size * 8
    bits = whole or dtype.bits if on_aicpu else dtype.bits or whole
    size = (min(counts) * bits + 7) // 8 if counts and bits else None
    return size if size is None or size <= INT64_MAX else None
