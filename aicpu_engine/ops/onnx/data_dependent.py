"""ONNX's ops whose output shapes depend on data, and the most that each can give."""

import itertools

import numpy as np

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing
from aicpu_engine.ops.families.reshaping import regrouped
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims, intervals, reach
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.elements import Array, computed
from aicpu_engine.symbolic.shapes import largest_dim, with_dim
from aicpu_engine.symbolic.values import Shape, Value, checked_axis

family = onnx.family(Trait.OPAQUE)

INT64 = DataType.DT_INT64
_MAX_SORTED = 8


@family.rule("NonZero", outputs="y:int64", ge_types=SAME, converted_outputs="0")
def non_zero(x: Value) -> Value:
    count, rank = indexing.non_zero_count(x)
    output = intervals.indexing(Value(INT64, (rank, count)), largest_dim(x.shape))
    return reach.any_below(output, x.shape[0]) if x.rank == 1 else output


@family.rule("Compress")
def compress(x: Value, condition: Value, *, axis: int | None = None) -> Value:
    if axis is None:
        output = x.shaped(found_at_run_time(0, dims.minimum(x.elements, condition.elements)))
        x, at = regrouped(x, [x.elements]), 0
    else:
        at = checked_axis(axis, x.rank, "axis")
        output = x.shaped(*with_dim(x.shape, at, found_at_run_time(0, dims.minimum(x.shape[at], condition.elements))))
    if x.data and condition.is_constant and len(condition.data or ()) <= dims.low(x.shape[at]):
        places = tuple(index for index, is_kept in enumerate(condition.data or ()) if is_kept)
        return indexing.gather(x, Value(INT64, (len(places),), places), at)
    return intervals.taken_from(output, x)


@family.rule(
    "Unique",
    outputs="y indices:int64 inverse_indices:int64 counts:int64",
    ge_types="UniqueWithCountsAndSorting",
    converted_outputs="123",
)
def unique(x: Value, *, axis: int | None = None) -> list[Value]:
    shape: Shape
    if axis is not None:
        at, shape = checked_axis(axis, x.rank, "axis"), x.shape
    else:
        limit = x.max_elements
        at, shape = 0, (x.elements if limit is None else dims.between(0, dims.high(limit), [limit]),)
    found = found_at_run_time(0, shape[at])
    values = intervals.taken_from(x.shaped(*with_dim(shape, at, found)), x)
    return [values, x.shaped(found), x.shaped(shape[at]), x.shaped(found)]


@family.rule(
    "NonMaxSuppression",
    outputs="selected_indices:int64",
    ge_types="NonMaxSuppressionV6 NonMaxSuppressionV7",
    is_replaced=True,
    converted_inputs="234",
    converted_outputs="0",
)
def non_max_suppression(
    boxes: Value, scores: Value, max_output_boxes_per_class: Value | None = None, *thresholds: Value
) -> Value:
    """Without `max_output_boxes_per_class` nothing is selected."""
    upper: Dim = scores.elements
    per_class = max_output_boxes_per_class.as_dim() if max_output_boxes_per_class else 0
    if per_class is not None and scores.dims is not None:
        batches, classes, count = scores.with_rank(3)
        upper = batches * classes * dims.minimum(count, dims.maximum(per_class, 0))
    return Value(INT64, (found_at_run_time(0, upper), 3))


@family.rule(
    "TopK",
    outputs="values indices:int64",
    trait=Trait.UNCOMMON,
    ge_types="TopKV2 TopK",
    converted_inputs="1",
    converted_outputs="1",
)
def top_k(
    x: Value,
    k_: Value | None = None,
    *,
    axis: int = -1,
    k: int | None = None,
    largest: bool = True,
    sorted: bool = True,
) -> list[Value]:
    at = checked_axis(axis, x.rank, "axis")
    output = indexing.top_k(x, k_.as_dim() if k_ else k, at, k_ or "k")
    if sorted and x.data and len(x.data) <= _MAX_SORTED and all(map(dims.is_dim, x.data)):
        output = computed(
            output, lambda array: _in_order(array, at, largest).take(range(int(dims.low(output.shape[at]))), at), x
        )
    indices = reach.any_below(intervals.indexing(output.like(INT64), x.shape[at], x), x.shape[at])
    return [intervals.taken_from(output, x), indices]


def _in_order(array: Array, axis: int, is_descending: bool) -> Array:
    """Sort by exchanges, which need not know which of two dims is the larger."""
    rows = list(np.moveaxis(array, axis, 0)[:, None])
    smaller, larger = (np.frompyfunc(function, 2, 1) for function in (dims.minimum, dims.maximum))
    for first, second in itertools.combinations(range(len(rows)), 2):
        rows[first], rows[second] = smaller(rows[first], rows[second]), larger(rows[first], rows[second])
    return np.moveaxis(np.concatenate(rows[:: -1 if is_descending else 1]), 0, axis)


@family.rule("StringNormalizer", ge_types=SAME)
def string_normalizer(x: Value) -> Value:
    """If every string is a stop word, one empty string is left."""
    shape = x.with_rank(1, or_more=True)
    return x.shaped(*shape[:-1], found_at_run_time(0, dims.maximum(shape[-1], 1)))
