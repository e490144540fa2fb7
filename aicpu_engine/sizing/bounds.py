"""What a descriptor's shape, range and max shape together say about the largest tensor."""

from collections.abc import Sequence

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_DIM, UNKNOWN_RANK, TensorDesc


def upper_dims(tensor: TensorDesc) -> tuple[list[int], list[str]]:
    """Return the largest value of each dim (negative where there is none), and any contradictions.

    Limits that agree narrow each other. Where they contradict, the larger claim counts, and a limit
    that makes no sense counts as none. A static shape is always its own bound.
    """
    shape, ranges, max_shape = tensor.shape, tensor.shape_range, tensor.max_shape
    upper = list(shape)
    conflicts: list[str] = []
    if ranges and (len(ranges) != len(shape) or UNKNOWN_RANK in shape):
        conflicts.append(f"shape_range has rank {len(ranges)}, but the shape has {_rank(tensor)}")
        ranges = ()
    for axis, (low, high) in enumerate(ranges):
        dim = shape[axis]
        if high < UNKNOWN_RANK or 0 <= high < low:
            conflicts.append(f"the range [{low}, {high}] of dim {axis} holds no value")
        elif dim == UNKNOWN_DIM:
            upper[axis] = high if high >= 0 else UNKNOWN_DIM
        elif dim < low or dim > high >= 0:
            conflicts.append(f"dim {axis} is {dim}, outside its range [{low}, {high}]")
            upper[axis] = max(dim, high) if dim >= 0 and high >= 0 else UNKNOWN_DIM

    if max_shape and (len(max_shape) != len(shape) or UNKNOWN_RANK in shape):
        conflicts.append(f"max_shape has rank {len(max_shape)}, but the shape has {_rank(tensor)}")
    elif max_shape:
        for axis, limit in enumerate(max_shape):
            least = max(shape[axis], ranges[axis][0]) if ranges else shape[axis]
            if limit < UNKNOWN_RANK or 0 <= limit < least:
                conflicts.append(f"max_shape limits dim {axis} to {limit}, but it is at least {max(least, 0)}")
            elif limit >= 0 and shape[axis] == UNKNOWN_DIM and not 0 <= upper[axis] <= limit:
                upper[axis] = limit

    if conflicts and min(shape, default=0) >= 0:
        return list(shape), conflicts
    return upper, conflicts


def lacks_bound(desc: TensorDesc) -> bool:
    return min(desc.shape, default=0) < 0 and min(upper_dims(desc)[0]) < 0


def largest_size(width: int | None, upper: Sequence[int]) -> int | None:
    """Return the bytes of the dims from `upper_dims`; None if they are unbounded or pass int64."""
    if width is None:
        return None
    for dim in upper:
        width *= dim
        if dim < 0 or width > INT64_MAX:
            return 0 if 0 in upper and min(upper) >= UNKNOWN_DIM else None
    return width


def _rank(tensor: TensorDesc) -> str:
    return "unknown rank" if UNKNOWN_RANK in tensor.shape else f"rank {len(tensor.shape)}"
