"""Between what is known of a tensor and its descriptor."""

from math import inf, prod
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, Dims, Ranges, TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.sizing.bounds import upper_dims
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, DimSource, Poly
from aicpu_engine.symbolic.polynomials import latest, whole_blame
from aicpu_engine.symbolic.scalars import INTEGER_RANGES, whole
from aicpu_engine.symbolic.symbols import Span
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import dims_text


class Extent(NamedTuple):
    """What inference knows of a dynamic tensor beyond its descriptor."""

    origins: tuple[str, ...]  # the input dims and nodes that it varies with
    max_elements: int | None  # None if nothing bounds it
    causes: frozenset[DimSource] = frozenset()  # why it has no bound, or else the data that it depends on


class Description(msgspec.Struct, frozen=True):
    dtype: DataType
    shape: Dims
    ranges: Ranges
    constant: tuple[float, ...] | None
    extent: Extent | None  # None for a static shape

    def desc(self, name: str | None = None, layout: str | None = None) -> TensorDesc:
        desc: TensorDesc = unchecked(TensorDesc, self.dtype, self.shape, self.ranges, (), name, layout, self.constant)
        return desc


def describe(value: Value) -> Description:
    """A dtype that GE lacks becomes DT_UNDEFINED."""
    dtype = value.dtype if type(value.dtype) is DataType else DataType.DT_UNDEFINED
    shape: list[int] = [UNKNOWN_RANK] if value.dims is None else []
    ranges: list[Span] = []
    varying: list[Dim] = []
    for dim in value.dims or ():
        low, high = span = (dim, dim) if type(dim) is int and 0 <= dim <= INT64_MAX else _span(dim)
        is_found = False
        if isinstance(dim, Poly):
            varying.append(dim)
            is_found = dim.low == dim.high  # GE writes a dim that depends on data as -1, even if it has one value
        ranges.append(span)
        shape.append(low if low == high and not is_found else -1)
    if value.dims is not None and -1 not in shape:
        return Description(dtype, tuple(shape), (), value.data if value.is_constant else None, None)
    return Description(dtype, tuple(shape), tuple(ranges), None, _extent(value, ranges, varying))


def _extent(value: Value, ranges: list[Span], varying: list[Dim]) -> Extent:
    highs = [high for _, high in ranges]
    upper = 0 if 0 in highs else inf if value.dims is None or -1 in highs else prod(highs)
    if len(varying) > 1:  # two dims need not peak together
        upper = max(min(upper, dims.ends(dims.product(value.shape))[1]), 0)
    if value.max_elements is not None:
        upper = max(min(upper, dims.ends(value.max_elements)[1]), 0)
        varying = [*varying, value.max_elements]
    owners, found = set(), []
    for source in latest(dims.sources(varying)):
        if source.owner:
            owners.add(source.owner)
        if source.kind == "data":
            found.append(source)
    if upper == inf:
        return Extent(tuple(sorted(owners)), None, whole_blame(varying))
    return Extent(tuple(sorted(owners)), int(upper), frozenset(found))


def _span(dim: Dim) -> Span:
    lower, upper = dims.ends(dim)
    if 0 <= lower <= upper <= INT64_MAX:
        return int(lower), int(upper)
    return int(min(max(lower, 0), INT64_MAX)), int(max(upper, 0)) if upper <= INT64_MAX else -1


def spans_of(desc: TensorDesc) -> list[Span] | None:
    """Return the range of each dim, or None for unknown rank. Raises AicpuError for a dim below -2."""
    if UNKNOWN_RANK in desc.shape:
        return None
    if min(desc.shape, default=0) < UNKNOWN_RANK:
        raise AicpuError(ErrorCode.GE_SHAPE_SIZE_INVAILD, f"the shape {dims_text(desc.shape)} has a dim below -2")
    upper, conflicts = upper_dims(desc)
    lows = [low for low, _ in desc.shape_range] if desc.shape_range and not conflicts else desc.shape
    return [
        (dim, dim) if dim == high >= 0 else (max(low, 0) if not conflicts else 0, max(high, -1))
        for dim, low, high in zip(desc.shape, lows, upper, strict=True)
    ]


def value_of(desc: TensorDesc) -> Value:
    """Each unknown dim becomes a variable of its own. Raises AicpuError for a dim below -2."""
    for dim in desc.shape:
        if dim < 0:
            break
    else:
        return Value(desc.dtype, desc.shape, _data(desc), layout=desc.format)
    if (spans := spans_of(desc)) is None:
        return Value(desc.dtype, None, None, dims.between(0, inf, ()), layout=desc.format)
    shape = tuple(dims.between(low, inf if high < 0 else high, ()) for low, high in spans)
    return Value(desc.dtype, shape, layout=desc.format)


def _data(desc: TensorDesc) -> tuple[float, ...] | None:
    """Elements that do not fill the shape count as unknown."""
    if desc.const_value is None or len(desc.const_value) != prod(desc.shape):
        return None
    return tuple(map(whole, desc.const_value)) if desc.dtype in INTEGER_RANGES else desc.const_value


def lacks_range(desc: TensorDesc) -> bool:
    if not (desc.shape_range or desc.max_shape):
        for dim in desc.shape:  # a resolved batch asks this of every output, and `min` is slower
            if dim < 0:
                return True
    return False


def agrees(stated: TensorDesc, inferred: Dims) -> bool:
    """Whether the rank and every static dim are as stated. If not, the rule has misread the op."""
    if UNKNOWN_RANK in stated.shape or UNKNOWN_RANK in inferred:
        return UNKNOWN_RANK in stated.shape
    if stated.shape == inferred:
        return True
    pairs = zip(stated.shape, inferred, strict=False)
    return len(stated.shape) == len(inferred) and all(dim in (-1, other) for dim, other in pairs)


def filled(stated: TensorDesc, inferred: TensorDesc) -> TensorDesc:
    """Give a stated output the range that it lacks."""
    return with_range(stated, inferred) if lacks_range(stated) and agrees(stated, inferred.shape) else stated


def with_range(stated: TensorDesc, inferred: TensorDesc) -> TensorDesc:
    """The two must agree."""
    if UNKNOWN_RANK in inferred.shape:
        return stated
    if stated.shape == (UNKNOWN_RANK,):
        return replace(stated, shape=inferred.shape, shape_range=inferred.shape_range, max_shape=inferred.max_shape)
    ranges = inferred.shape_range or tuple((max(dim, 0), dim) for dim in inferred.shape)
    return replace(stated, shape_range=ranges, max_shape=inferred.max_shape)
