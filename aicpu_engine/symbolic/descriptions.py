"""Between what is known of a tensor and its descriptor."""

from math import inf, prod
from typing import NamedTuple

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


class Description(NamedTuple):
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
    dtype = value.dtype if isinstance(value.dtype, DataType) else DataType.DT_UNDEFINED
    ranges = tuple(map(_span, value.dims or ()))
    if value.dims is None:
        shape: Dims = (UNKNOWN_RANK,)
    else:
        pairs = zip(value.dims, ranges, strict=True)
        shape = tuple(low if low == high and not _is_found(dim) else -1 for dim, (low, high) in pairs)
    if min(shape, default=0) >= 0:
        return Description(dtype, shape, (), value.data if value.is_constant else None, None)

    varying = [*(value.dims or ()), *([] if value.max_elements is None else [value.max_elements])]
    counts = [] if value.max_elements is None else [value.max_elements]
    if value.dims is not None and sum(isinstance(dim, Poly) for dim in value.dims) > 1:
        counts.append(dims.product(value.dims))  # two dims need not peak together
    highs = [high for _, high in ranges]
    by_ranges = 0 if 0 in highs else inf if value.dims is None or -1 in highs else prod(highs)
    upper = max(min([by_ranges, *(dims.ends(count)[1] for count in counts)]), 0)
    sources = latest(dims.sources(varying))
    causes = whole_blame(varying) if upper == inf else frozenset(source for source in sources if source.kind == "data")
    origins = tuple(sorted({source.owner for source in sources if source.owner}))
    return Description(dtype, shape, ranges, None, Extent(origins, None if upper == inf else int(upper), causes))


def _is_found(dim: Dim) -> bool:
    """GE writes a dim that depends on data as -1, even where its range holds one value."""
    return isinstance(dim, Poly) and dim.low == dim.high


def _span(dim: Dim) -> Span:
    lower, upper = dims.ends(dim)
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
    if min(desc.shape, default=0) >= 0:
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
    return not desc.shape_range and not desc.max_shape and min(desc.shape, default=0) < 0


def agrees(stated: TensorDesc, inferred: Dims) -> bool:
    """Whether the rank and every static dim are as stated. If not, the rule has misread the op."""
    if UNKNOWN_RANK in stated.shape or UNKNOWN_RANK in inferred:
        return UNKNOWN_RANK in stated.shape
    pairs = zip(stated.shape, inferred, strict=False)
    return len(stated.shape) == len(inferred) and all(dim in (-1, other) for dim, other in pairs)


def filled(stated: TensorDesc, inferred: TensorDesc) -> TensorDesc:
    """Give a stated output the range that it lacks."""
    if not lacks_range(stated) or UNKNOWN_RANK in inferred.shape or not agrees(stated, inferred.shape):
        return stated
    if stated.shape == (UNKNOWN_RANK,):
        return replace(stated, shape=inferred.shape, shape_range=inferred.shape_range, max_shape=inferred.max_shape)
    ranges = inferred.shape_range or tuple((max(dim, 0), dim) for dim in inferred.shape)
    return replace(stated, shape_range=ranges, max_shape=inferred.max_shape)
