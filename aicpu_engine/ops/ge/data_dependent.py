"""GE's ops whose output shapes depend on data, and the most that each can give."""

from itertools import accumulate
from operator import mul

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing
from aicpu_engine.ops.families.elementwise import broadcast
from aicpu_engine.ops.ge.array_parameters import along, checked_count, up_to
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import with_dim
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.OPAQUE)

INT32, INT64 = DataType.DT_INT32, DataType.DT_INT64
_NO_AXIS = 1000  # GE's default for UniqueConsecutive


@family.rule("Where", outputs="y:int64", shape_type=3)
def where(x: Value, *others: Value) -> Value:
    if others:
        raise CannotRunError("GE's Where takes 1 input; the op that picks between two tensors is SelectV2")
    return x.shaped(found_at_run_time(0, x.elements), found_at_run_time() if x.dims is None else x.rank)


@family.rule("NonZero", outputs="y:dtype", shape_type=3)
def non_zero(x: Value, *, transpose: bool = False, dtype: DataType = INT64) -> Value:
    count, rank = indexing.non_zero_count(x)
    return x.shaped(rank, count) if transpose else x.shaped(count, rank)


@family.rule("Unique", outputs="y idx:out_idx", shape_type=3)
def unique(x: Value, *, out_idx: DataType = INT32) -> list[Value]:
    return [x.shaped(found_at_run_time(1, x.elements)), x.like()]


@family.rule("UniqueWithCounts", outputs="y idx:out_idx count:out_idx", shape_type=3)
def unique_with_counts(x: Value, *, out_idx: DataType = INT32) -> list[Value]:
    values, indexes = unique(x)
    return [values, indexes, values]


@family.rule("UniqueConsecutive", outputs="y idx:out_idx count:out_idx", shape_type=3)
def unique_consecutive(x: Value, *, axis: int = _NO_AXIS, out_idx: DataType = INT64) -> list[Value]:
    if axis == _NO_AXIS:
        runs = x.shaped(found_at_run_time(0, x.elements))
        return [runs, up_to(x), runs]
    runs = x.shaped(found_at_run_time(0, x.elements if x.dims is None else x.dims[checked_axis(axis, x.rank, "axis")]))
    return [up_to(x), runs, runs]


@family.rule("UniqueExt2", outputs="y idx:out_idx")
def unique_slices(x: Value, axis: Value, *, out_idx: DataType = INT32) -> list[Value]:
    """The axis is a list of one, or an empty list to compare single elements."""
    if x.dims is None:
        return [x.like(), x.shaped(found_at_run_time(0, x.elements if dims.low(x.elements) else None))]
    if axis.elements == 0:
        return [x.shaped(found_at_run_time(1, x.elements)), x.shaped(dims.product(x.dims))]

    def slices(at: int) -> list[Value]:
        return [x.shaped(*with_dim(x.shape, at, found_at_run_time(1, x.shape[at]))), x.shaped(x.shape[at])]

    return along(axis, x.rank, slices)


@family.rule("UniqueWithCountsExt2", outputs="y idx:out_idx count:out_idx inverse_idx:out_idx")
def unique_slices_with_counts(x: Value, axis: Value, *, out_idx: DataType = INT64) -> list[Value]:
    values, inverse = unique_slices(x, axis)
    found = up_to(inverse)
    return [values, found, found, inverse]


@family.rule("UniqueWithCountsAndSorting", outputs="y indices:out_idx counts:out_idx")
def unique_sorted(x: Value, *, out_idx: DataType = INT64) -> list[Value]:
    return unique_with_counts(x)


@family.rule("ListDiff", outputs="out idx:out_idx")
def list_difference(x: Value, y: Value, *, out_idx: DataType = INT32) -> list[Value]:
    y.with_rank(1)
    return [x.shaped(found_at_run_time(0, x.with_rank(1)[0]))] * 2


@family.rule("NonZeroWithValueShape NonZeroWithValueShapeV2")
def found_part(value: Value, index: Value, count: Value) -> list[Value]:
    return [buffer.shaped(found_at_run_time(0, buffer.elements)) for buffer in (value, index)]


@family.rule("RaggedTensorFromVariant")
def ragged_from_variant(
    encoded_ragged: Value,
    *,
    input_ragged_rank: int,
    output_ragged_rank: int,
    Tvalues: DataType,
    Tsplits: DataType = INT64,
    context: RuleContext,
) -> list[Value]:
    """Each dim of the input gives one list of row splits. The other lists and the values are inside the variants."""
    count = checked_count(output_ragged_rank, "output_ragged_rank", context, least=0)
    outer = encoded_ragged.dims or ()
    if len(outer) > count or (encoded_ragged.dims is not None and input_ragged_rank not in (-1, count - len(outer))):
        raise CannotRunError("it must be input_ragged_rank plus the rank of the input", "output_ragged_rank")
    lengths = [rows + 1 for rows in accumulate(outer, mul)]
    for axis in range(1, len(outer) - 1):  # TensorFlow sizes these by their own dim alone
        lengths[axis] = found_at_run_time(0, dims.maximum(lengths[axis], outer[axis] + 1))
    lengths += [found_at_run_time(why="the variants hold any number of rows") for _ in range(count - len(outer))]
    values = Value(Tvalues, None, None, found_at_run_time(why="the variants hold any number of values"))
    return [*(Value(Tsplits, (length,)) for length in lengths), values]


@family.rule("MaskedSelect", shape_type=3)
def masked_select(x: Value, mask: Value | None = None) -> Value:
    return x.shaped(found_at_run_time(0, (broadcast(x, mask) if mask else x).elements))


@family.rule("NonMaxSuppressionV3", outputs="selected_indices:int32", shape_type=4)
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


def _input_or_attr(given: Value | None, attr: int | None) -> "Dim | None":
    number = given.as_dim() if given else None
    return attr if number is None else number
