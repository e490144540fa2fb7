"""The bytes of one tensor."""

from collections.abc import Sequence
from math import prod

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, parse_dims, parse_ranges
from aicpu_engine.dtypes import SUB_BYTE, DataType, parse_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import counted, dims_text


def tensor_size(dtype: DataType | str | int, shape: Sequence[int]) -> int:
    """Return the bytes that GE records for a shape.

    GE stops at the first unknown dim, so the result can be less than the data needs;
    `size_op` says when. Raises AicpuError for a type with no size, a bad dim or an overflow.

    >>> tensor_size("float32", [2, 3]), tensor_size("float32", [4, -1, 16])
    (24, 16)
    """
    known = parse_dtype(dtype)
    try:
        dims = parse_dims(shape)
    except AicpuError as error:
        raise error.within("shape") from None
    return size_from_dims(known, dims)[0]


def range_size(dtype: DataType | str | int, shape_range: Sequence[Sequence[int]]) -> int:
    """Return the bytes that GE records for a range: `tensor_size` of its upper bounds.

    >>> range_size("int64", [(0, 8192), (2, 2)])
    131072
    """
    known = parse_dtype(dtype)
    try:
        ranges = parse_ranges(shape_range)
    except AicpuError as error:
        raise error.within("shape_range") from None
    return size_from_dims(known, [high for _, high in ranges])[0]


def size_from_dims(dtype: DataType, dims: Sequence[int]) -> tuple[int, bool]:
    """GetTotalSizeByDimsAndType: return the bytes, and whether every dim was counted."""
    width = dtype.aicpu_size
    if width is None:
        raise _unsized(dtype, dims)
    count, complete = 1, True
    for dim in dims:
        if dim < 0:
            if dim < UNKNOWN_RANK:
                reason = f"dim {dims.index(dim)} is {dim}; a dim is 0 or more, -1 (unknown) or -2 (unknown rank)"
                raise AicpuError(ErrorCode.GE_SHAPE_SIZE_INVAILD, reason)
            complete = False
            break
        count *= dim
        if count > INT64_MAX:
            raise _dim_overflow(dims)
    if count * width > INT64_MAX:
        step = f"{count} elements x {width} bytes ({dtype})"
        raise AicpuError(ErrorCode.DATA_OVERFLOW, f"int64 overflow at the element size: {step} passes {INT64_MAX}")
    return count * width, complete


def _dim_overflow(dims: Sequence[int]) -> AicpuError:
    count, axis = 1, 0
    while count * dims[axis] <= INT64_MAX:
        count *= dims[axis]
        axis += 1
    step = f"{count} x {dims[axis]} passes {INT64_MAX}"
    return AicpuError(ErrorCode.DATA_OVERFLOW, f"int64 overflow at dim {axis} of {dims_text(dims)}: {step}")


def packed_size(bits: int, dims: Sequence[int]) -> int:
    """Return the bytes of a static shape whose elements lie end to end with no padding."""
    return (prod(dims) * bits + 7) // 8


def _unsized(dtype: DataType, dims: Sequence[int]) -> AicpuError:
    reason = f"the AICPU engine has no size for {dtype}"
    if dtype.bits and dtype in SUB_BYTE and min(dims, default=0) >= 0 and prod(dims) <= INT64_MAX:
        packed = counted(packed_size(dtype.bits, dims), "byte")
        reason += f"; packed at {dtype.bits} bits each, as other engines hold it, {dims_text(dims)} takes {packed}"
    return AicpuError(ErrorCode.DATA_TYPE_UNDEFILED, reason)
