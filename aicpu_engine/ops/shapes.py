"""Shapes as ranges, for rules: each dim is (low, high), with high -1 where there is no limit."""

from collections.abc import Sequence
from itertools import zip_longest
from math import prod

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, OpDesc, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.sizing.bounds import upper_dims
from aicpu_engine.text import counted, dims_text, quoted

Span = tuple[int, int]
OPEN: Span = (0, -1)


def cannot_infer(reason: str, *path: str | int) -> AicpuError:
    return AicpuError(ErrorCode.CANNOT_INFER, reason, path)


def inputs_of(op: OpDesc, count: int) -> tuple[TensorDesc, ...]:
    if len(op.inputs) < count:
        raise cannot_infer(f"{op.type} needs {counted(count, 'input')}, but has {len(op.inputs)}", "inputs")
    return op.inputs[:count]


def spans(tensor: TensorDesc) -> list[Span] | None:
    """Return None for unknown rank."""
    if UNKNOWN_RANK in tensor.shape:
        return None
    if min(tensor.shape, default=0) < UNKNOWN_RANK:
        raise AicpuError(
            ErrorCode.GE_SHAPE_SIZE_INVAILD, f"the shape {dims_text(tensor.shape)} has a dim below -2", ("inputs",)
        )
    upper, conflicts = upper_dims(tensor)
    lows = [low for low, _ in tensor.shape_range] if tensor.shape_range and not conflicts else tensor.shape
    return [
        (dim, dim) if dim == high >= 0 else (max(low, 0), max(high, -1))
        for dim, low, high in zip(tensor.shape, lows, upper, strict=True)
    ]


def most_elements(dims: Sequence[Span] | None) -> int:
    """Return -1 where there is no limit, or none that int64 holds."""
    highs = [-1] if dims is None else [high for _, high in dims]
    return 0 if 0 in highs else -1 if -1 in highs or prod(highs) > INT64_MAX else prod(highs)


def least(*limits: int) -> int:
    """The smallest of some upper limits, of which -1 is none."""
    return min((limit for limit in limits if limit >= 0), default=-1)


def tensor(dtype: DataType, dims: Sequence[Span] | None, varying: Sequence[int] = ()) -> TensorDesc:
    """A dim is static if its span holds one value, unless its axis is among the `varying`."""
    if dims is None:
        return TensorDesc(dtype, (UNKNOWN_RANK,))
    shape = tuple(low if low == high and axis not in varying else -1 for axis, (low, high) in enumerate(dims))
    return TensorDesc(dtype, shape, tuple(dims) if -1 in shape else ())


def broadcast(*tensors: TensorDesc) -> list[Span] | None:
    result: list[Span] = []
    for item in tensors:
        if (dims := spans(item)) is None:
            return None
        merged = [_broadcast(a, b) for a, b in zip_longest(result[::-1], dims[::-1], fillvalue=(1, 1))]
        if any(0 <= high < low for low, high in merged):
            shapes = " and ".join(dims_text(item.shape) for item in tensors)
            raise cannot_infer(f"the shapes {shapes} do not broadcast", "inputs")
        result = merged[::-1]
    return result


def _broadcast(a: Span, b: Span) -> Span:
    """The values that come of two dims, which are equal unless one is 1; an empty span if there are none."""
    options = [other for one, other in ((a, b), (b, a)) if one[0] <= 1 and one[1] != 0]
    equal = (max(a[0], b[0]), least(a[1], b[1]))
    if not options or not 0 <= equal[1] < equal[0]:
        options.append(equal)
    highs = [high for _, high in options]
    return min(low for low, _ in options), -1 if -1 in highs else max(highs)


def axis_of(op: OpDesc, name: str, rank: int, default: int = -1) -> int:
    axis = op.attrs.get(name, default)
    if type(axis) is not int or not -rank <= axis < rank:
        raise cannot_infer(f"expected an axis of an input of rank {rank}", "attrs", name)
    return axis % rank


def scalar(op: OpDesc, index: int, attr: str) -> int | None:
    """Return the value of a constant integer input, or of the attr that can stand for it."""
    values = op.inputs[index].const_value if index < len(op.inputs) else None
    if values is None:
        return None if attr not in op.attrs else _integer(op.attrs[attr], "attrs", attr)
    return _integer(values[0] if len(values) == 1 else list(values), "inputs", index, "const_value")


def _integer(value: object, *path: str | int) -> int:
    if type(value) is not int or abs(value) > INT64_MAX:
        raise cannot_infer(f"expected one integer, found {quoted(value)}", *path)
    return value


def flag(op: OpDesc, attr: str) -> bool:
    if (value := op.attrs.get(attr, False)) not in (True, False):
        raise cannot_infer(f"expected true or false, found {quoted(value)}", "attrs", attr)
    return bool(value)
