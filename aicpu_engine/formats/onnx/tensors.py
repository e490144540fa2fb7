"""Between what is known of a value and a descriptor."""

from math import inf, prod
from typing import NamedTuple

from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_RANK, Dims, Ranges, TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim, End, Poly, Source
from aicpu_engine.formats.onnx.values import GE_TYPES, Value
from aicpu_engine.graph import Extent


class Described(NamedTuple):
    dtype: DataType
    shape: Dims
    ranges: Ranges
    constant: tuple[float, ...] | None
    extent: Extent | None  # None for a static shape
    causes: frozenset[Source]  # why it has no bound, or else the data that it depends on
    fits: bool  # whether the product of the ranges stays within int64 bytes

    def tensor(self, name: str) -> TensorDesc:
        desc: TensorDesc = unchecked(TensorDesc, self.dtype, self.shape, self.ranges, (), name, None, self.constant)
        return desc


def _ends(dim: Dim) -> tuple[End, End]:
    return dim.tight if isinstance(dim, Poly) else (dim, dim)


def _span(dim: Dim) -> tuple[int, int]:
    least, most = _ends(dim)
    return int(min(max(least, 0), INT64_MAX)), int(max(most, 0)) if most <= INT64_MAX else -1


def describe(value: Value) -> Described:
    dtype = GE_TYPES.get(value.elem) or DataType.DT_UNDEFINED
    ranges = tuple(map(_span, value.shape or ()))
    shape = (UNKNOWN_RANK,) if value.shape is None else tuple(low if low == high else -1 for low, high in ranges)
    if min(shape, default=0) >= 0:
        return Described(dtype, shape, (), value.data if value.is_constant else None, None, frozenset(), True)
    varying = [*(value.shape or ()), *([] if value.most is None else [value.most])]
    counts = [] if value.most is None else [value.most]
    if value.shape is not None and sum(isinstance(dim, Poly) for dim in value.shape) > 1:
        counts.append(dims.product(value.shape))  # two dims need not peak together
    boxed = inf if value.shape is None or any(high < 0 for _, high in ranges) else prod(high for _, high in ranges)
    most = min([0 if any(high == 0 for _, high in ranges) else boxed, *(_ends(count)[1] for count in counts)])
    origins = dims.sources(varying)
    causes = dims.blame(varying) if most == inf else frozenset(source for source in origins if source.kind == "data")
    extent = Extent(tuple(sorted({source.owner for source in origins})), int(most) if most < boxed else None)
    fits = prod(max(high, 1) for _, high in ranges) * (dtype.aicpu_size or 1) <= INT64_MAX
    return Described(dtype, shape, ranges, None, extent, causes, fits)
