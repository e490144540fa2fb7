"""GE's ops on ragged tensors: dense values, and for each ragged dim the offsets at which its rows start."""

import math
from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from operator import mul
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.ops.ge.sparse_inputs import Sparse
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims, scalars
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, to_shape
from aicpu_engine.text import quoted

family = ge.family(Trait.OPAQUE)

_MAX_RANK = 254  # TensorFlow's limit
_FIRST_DIM_SIZE, _ROW_SPLITS, _VALUE_ROWIDS = "FIRST_DIM_SIZE", "ROW_SPLITS", "VALUE_ROWIDS"


def _rows(splits: Value) -> Dim:
    return dims.maximum(splits.with_rank(1)[0] - 1, 0)


def _value_rows(values: Value) -> Dim:
    if values.dims is None:
        return found_at_run_time(why="it depends on an input of unknown rank")
    return values.with_rank(1, or_more=True)[0]


def _offsets(splits: Value, items: "Dim | None") -> list[int] | None:
    """Return the elements of splits that are a constant. `items` is the number that they share out, if known."""
    if not splits.is_constant:
        return None
    offsets = splits.integers()
    if any(a > b for a, b in pairwise([0, *offsets])):
        raise CannotRunError("the splits must start at 0 or more, and never fall", splits)
    if offsets and items is not None and offsets[-1] > dims.high(items):
        raise CannotRunError(f"the splits end at {offsets[-1]}, but there are {dims.text(items)} items", splits)
    return offsets


@family.rule("RaggedGather")
def gather(*inputs: Value, OUTPUT_RAGGED_RANK: int) -> list[Value]:
    """Every index may name one row that holds all the values, so the output can be larger than the input."""
    if len(inputs) < 3:
        raise CannotRunError(f"expected splits, values and indices, found {len(inputs)} inputs")
    *splits, values, indices = inputs
    rank = OUTPUT_RAGGED_RANK - len(splits) + 1 if indices.dims is None else indices.rank
    if OUTPUT_RAGGED_RANK not in (0, rank + len(splits) - 1) or not 0 <= rank <= _MAX_RANK:
        reason = f"expected the rank of the indices plus {len(splits) - 1}, found {OUTPUT_RAGGED_RANK}"
        raise CannotRunError(reason, "OUTPUT_RAGGED_RANK")
    rows = [*accumulate(indices.with_rank(rank), mul), *_gathered_counts(splits, values, indices)]
    count = rows.pop()
    if values.dims is None:
        gathered = values.of_unknown_rank(found_at_run_time(0, indices.elements * values.elements))
    else:
        gathered = values.shaped(count, *values.dims[1:])
    return [*(splits[0].shaped(length + 1) for length in rows), gathered]


def _gathered_counts(splits: Sequence[Value], values: Value, indices: Value) -> list[Dim]:
    """Return how many items the chosen rows hold at each depth."""
    rows = _rows(splits[0])
    chosen = indices.integers() if indices.is_constant else None
    if chosen and not 0 <= min(chosen) <= max(chosen) < dims.high(rows):
        raise CannotRunError(f"an index is outside the {dims.text(rows)} rows", indices)
    counts: list[Dim] = []
    starts: list[int] | None = None  # of the outermost rows, at the depth reached
    for depth, items in enumerate([*map(_rows, splits[1:]), _value_rows(values)]):
        offsets = _offsets(splits[depth], items)
        starts = offsets if not depth else [offsets[at] for at in starts] if offsets and starts else None
        lengths = [end - start for start, end in pairwise(starts or ())]
        if lengths and chosen is not None:
            counts.append(sum(lengths[index] for index in chosen))
        else:
            counts.append(found_at_run_time(0, indices.elements * (max(lengths) if lengths else items)))
    return counts


@family.rule("RaggedRange", outputs="rt_nested_splits:Tsplits rt_dense_values")
def ranges(starts: Value, limits: Value, deltas: Value, *, Tsplits: DataType) -> list[Value]:
    """A scalar input serves for every row."""
    inputs = (starts, limits, deltas)
    lists = [value for value in inputs if value.dims]
    rows = lists[0].shape[0] if lists else 1
    for value in lists:
        rows = dims.merge(rows, value.with_rank(1)[0], "the lengths of the lists", value)
    if not lists and any(value.dims is None for value in inputs):
        rows = found_at_run_time(0, dims.total(value.elements for value in inputs))
    if 0 in (deltas.data or ()) and dims.low(rows) > 0:
        raise CannotRunError("a delta is 0", deltas)
    count: Dim | None = 0 if rows == 0 else None
    if isinstance(rows, int) and all(value.data for value in inputs):
        columns = (value.numbers() * (1 if value.dims else rows) for value in inputs)
        lengths = [_range_length(starts.dtype, *row) for row in zip(*columns, strict=True)]
        count = None if None in lengths else dims.total(filter(is_dim, lengths))
    return [starts.shaped(rows + 1), starts.shaped(found_at_run_time() if count is None else count)]


def _range_length(dtype: ElementType, start: Any, limit: Any, delta: Any) -> "Dim | None":
    if dtype not in (DataType.DT_FLOAT, DataType.DT_DOUBLE):
        if not is_dim(start) or not is_dim(limit) or not isinstance(delta, int):
            return None
        return dims.maximum(dims.ceil_div(limit - start if delta > 0 else start - limit, abs(delta)), 0)
    if not all(isinstance(item, int | float) for item in (start, limit, delta)):
        return None
    # The kernel divides in the inputs' own precision, which can add an element.
    start, limit, delta = (scalars.rounded_to(item, dtype) for item in (start, limit, delta))
    steps = scalars.rounded_to(scalars.rounded_to(limit - start, dtype) / delta, dtype) if delta else math.nan
    return max(math.ceil(steps), 0) if math.isfinite(steps) else None


@family.rule("RaggedTensorToSparse")
def to_sparse(*inputs: Value) -> list[Value]:
    if len(inputs) < 2:
        raise CannotRunError(f"expected splits and values, found {len(inputs)} inputs")
    *splits, values = inputs
    for value in splits:
        value.with_rank(1)
    if values.dims is None:
        rank = found_at_run_time(why="it depends on the rank of an input")
        return Sparse(values.dtype, 0, rank).with_at_most(values.elements).outputs()
    return Sparse(values.dtype, dims.product(values.with_rank(1, or_more=True)), len(splits) + values.rank).outputs()


@family.rule("RaggedTensorToTensor", outputs="result:values")
def to_tensor(
    shape: Value, values: Value, default_value: Value, *partitions: Value, row_partition_types: list[str]
) -> Value:
    """A dim that `shape` gives as -1 is as long as its longest row. A scalar `shape` leaves every dim so."""
    natural = _ragged_dims(row_partition_types, partitions, _value_rows(values))
    inner = values.shape[1:]
    rank = len(natural) + len(inner)
    wanted: Sequence[Any] = [-1] * rank
    if shape.dims != ():
        dims.merge(shape.with_rank(1)[0], rank, "the length of the shape and the ragged tensor's rank", shape)
        wanted = shape.data or [None] * rank
    for given, dim in zip(wanted[len(natural) :], inner, strict=True):
        if is_dim(given) and dims.low(given) >= 0:
            dims.merge(given, dim, "an inner dim of the shape and of the values", shape)
    outer = (
        own if given == -1 else None if is_dim(given) and dims.low(given) <= -1 <= dims.high(given) else given
        for given, own in zip(wanted, natural, strict=False)
    )
    return values.shaped(*to_shape(list(outer), shape), *inner)


def _ragged_dims(kinds: Sequence[str], partitions: Sequence[Value], value_rows: Dim) -> list[Dim]:
    """Return the number of rows, and then the length of the longest row at each depth."""
    if len(kinds) != len(partitions):
        raise CannotRunError(f"{len(kinds)} types are given for {len(partitions)} tensors", "row_partition_types")
    first = int(list(kinds[:1]) == [_FIRST_DIM_SIZE])
    if not kinds[first:] or kinds[0] == _VALUE_ROWIDS or not set(kinds[first:]) <= {_ROW_SPLITS, _VALUE_ROWIDS}:
        expected = f"{_ROW_SPLITS} for each ragged dim, or {_FIRST_DIM_SIZE} and then {_VALUE_ROWIDS} for each"
        raise CannotRunError(f"expected {expected}, found {quoted(kinds)}", "row_partition_types")
    lengths: list[Dim] = []
    items: Dim | None = value_rows
    for kind, partition in reversed(list(zip(kinds, partitions, strict=True))[first:]):
        if kind == _ROW_SPLITS:
            offsets = _offsets(partition, items)
            if offsets is None:
                lengths.append(found_at_run_time(0, items))
            else:
                lengths.append(max((end - start for start, end in pairwise(offsets)), default=0))
            items = _rows(partition)
        else:
            (count,) = partition.with_rank(1)
            runs = (len(list(run)) for _, run in groupby(partition.data or ()))
            lengths.append(max(runs, default=0) if partition.is_constant else found_at_run_time(0, count))
            items = None  # row ids pass over empty rows, so they do not tell how many rows there are
    rows = to_shape([partitions[0].as_dim()], partitions[0])[0] if first else _rows(partitions[0])
    return [rows, *reversed(lengths)]
