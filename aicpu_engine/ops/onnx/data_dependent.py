"""ONNX's ops whose output shapes depend on data, and the most that each can give."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims, limits
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.shapes import largest_dim, with_dim
from aicpu_engine.symbolic.values import Shape, Value, checked_axis

INT64 = DataType.DT_INT64


@onnx.rule("NonZero", outputs="y:int64")
def non_zero(x: Value) -> Value:
    count, rank = indexing.non_zero_count(x)
    return limits.indexing(Value(INT64, (rank, count)), largest_dim(x.shape))


@onnx.rule("Compress")
def compress(x: Value, condition: Value, *, axis: int | None = None) -> Value:
    if axis is None:
        return x.shaped(found_at_run_time(0, dims.minimum(x.elements, condition.elements)))
    at = checked_axis(axis, x.rank, "axis")
    return x.shaped(*with_dim(x.shape, at, found_at_run_time(0, dims.minimum(x.shape[at], condition.elements))))


@onnx.rule("Unique", outputs="y indices:int64 inverse_indices:int64 counts:int64")
def unique(x: Value, *, axis: int | None = None) -> list[Value]:
    shape: Shape
    if axis is not None:
        at, shape = checked_axis(axis, x.rank, "axis"), x.shape
    else:
        limit = x.max_elements
        at, shape = 0, (x.elements if limit is None else dims.between(0, dims.high(limit), [limit]),)
    found = found_at_run_time(0, shape[at])
    return [x.shaped(*with_dim(shape, at, found)), x.shaped(found), x.shaped(shape[at]), x.shaped(found)]


@onnx.rule("NonMaxSuppression", outputs="selected_indices:int64")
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


@onnx.rule("TopK", outputs="values indices:int64")
def top_k(x: Value, k_: Value | None = None, *, axis: int = -1, k: int | None = None) -> list[Value]:
    at = checked_axis(axis, x.rank, "axis")
    output = indexing.top_k(x, k_.as_dim() if k_ else k, at, k_ or "k")
    return [limits.taken_from(output, x), limits.indexing(output.like(INT64), x.shape[at])]


@onnx.rule("StringNormalizer")
def string_normalizer(x: Value) -> Value:
    """If every string is a stop word, one empty string is left."""
    shape = x.with_rank(1, or_more=True)
    return x.shaped(*shape[:-1], found_at_run_time(0, dims.maximum(shape[-1], 1)))
