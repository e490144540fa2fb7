"""GE's ops whose output shapes depend on data, and the most that each can give."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing
from aicpu_engine.ops.families.elementwise import broadcast
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, checked_axis

INT32, INT64 = DataType.DT_INT32, DataType.DT_INT64
_NO_AXIS = 1000  # GE's default for UniqueConsecutive


@ge.rule("Where", outputs="y:int64", shape_type=3)
def where(x: Value, *others: Value) -> Value:
    if others:
        raise CannotRunError("GE's Where takes 1 input; the op that picks between two tensors is SelectV2")
    return x.shaped(found_at_run_time(0, x.elements), found_at_run_time() if x.dims is None else x.rank)


@ge.rule("NonZero", outputs="y:dtype", shape_type=3)
def non_zero(x: Value, *, transpose: bool = False, dtype: DataType = INT64) -> Value:
    count, rank = indexing.non_zero_count(x)
    return x.shaped(rank, count) if transpose else x.shaped(count, rank)


@ge.rule("Unique", outputs="y idx:out_idx", shape_type=3)
def unique(x: Value, *, out_idx: DataType = INT32) -> list[Value]:
    return [x.shaped(found_at_run_time(1, x.elements)), x.like()]


@ge.rule("UniqueWithCounts", outputs="y idx:out_idx count:out_idx", shape_type=3)
def unique_with_counts(x: Value, *, out_idx: DataType = INT32) -> list[Value]:
    values, indexes = unique(x)
    return [values, indexes, values]


@ge.rule("UniqueConsecutive", outputs="y idx:out_idx count:out_idx", shape_type=3)
def unique_consecutive(x: Value, *, axis: int = _NO_AXIS, out_idx: DataType = INT64) -> list[Value]:
    if axis == _NO_AXIS:
        runs = x.shaped(found_at_run_time(0, x.elements))
        return [runs, _up_to(x), runs]
    runs = x.shaped(found_at_run_time(0, x.elements if x.dims is None else x.dims[checked_axis(axis, x.rank, "axis")]))
    return [_up_to(x), runs, runs]


def _up_to(x: Value) -> Value:
    return x.like() if x.dims is None else x.shaped(*(found_at_run_time(0, dim) for dim in x.dims))


@ge.rule("MaskedSelect", shape_type=3)
def masked_select(x: Value, mask: Value | None = None) -> Value:
    return x.shaped(found_at_run_time(0, (broadcast(x, mask) if mask else x).elements))


@ge.rule("NonMaxSuppressionV3", outputs="selected_indices:int32", shape_type=4)
def non_max_suppression(
    boxes: Value,
    scores: Value | None = None,
    max_output_size_: Value | None = None,
    *thresholds: Value,
    max_output_size: int | None = None,
) -> Value:
    count: Dim = boxes.shape[0] if boxes.dims else boxes.elements
    wanted = _input_or_attr(max_output_size_, max_output_size)
    return boxes.shaped(
        found_at_run_time(0, count if wanted is None or dims.low(wanted) < 0 else dims.minimum(count, wanted))
    )


@ge.rule("TopK", outputs="values indices:int32", shape_type=1)
def top_k(x: Value, k_: Value | None = None, *, dim: int = -1, k: int | None = None) -> list[Value]:
    return [indexing.top_k(x, _input_or_attr(k_, k), checked_axis(dim, x.rank, "dim"), k_ or "k")] * 2


def _input_or_attr(given: Value | None, attr: int | None) -> "Dim | None":
    number = given.as_dim() if given else None
    return attr if number is None else number
