"""GE's ops that count values into bins, or sum chosen rows into segments."""

from functools import reduce

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.OPAQUE)

_SPARSE_COUNTS = "output_indices:int64 output_values:weights output_dense_shape:int64"


def stated_length(parameter: Value, name: str, least: int = 0) -> Dim:
    """Return the length that a scalar input gives, which has no bound unless its value is known."""
    length = parameter.as_dim()
    if length is None:
        return found_at_run_time(least, why=f"it is the value of the input {name}, which is not a constant")
    if dims.high(length) < least:
        raise CannotRunError(f"expected {least} or more, found {dims.text(length)}", parameter)
    return dims.maximum(length, least)


def _ragged_rows(splits: Value) -> Dim:
    length = splits.with_rank(1)[0]
    if length == 0:
        raise CannotRunError("expected 1 element or more, found none", splits)
    return dims.maximum(length - 1, 0)


@family.rule("Bincount", outputs="bins:weights")
def bincount(array: Value, size: Value, weights: Value) -> Value:
    return weights.shaped(stated_length(size, "size"))


@family.rule("DenseBincount", outputs="output:weights", shape_type=2)
def dense_bincount(input_: Value, size: Value, weights: Value) -> Value:
    if input_.rank > 2:
        raise CannotRunError(f"expected rank 2 at most, found rank {input_.rank}", input_)
    return weights.shaped(*input_.shape[:-1], stated_length(size, "size"))


@family.rule("RaggedBincount", outputs="output:weights")
def ragged_bincount(splits: Value, values: Value, size: Value, weights: Value) -> Value:
    return weights.shaped(_ragged_rows(splits), stated_length(size, "size"))


@family.rule("HistogramFixedWidth", outputs="y:dtype")
def fixed_width_histogram(x: Value, range_: Value, nbins: Value, *, dtype: DataType) -> Value:
    dims.merge(range_.with_rank(1)[0], 2, "its length and a pair's", range_)
    return x.shaped(stated_length(nbins, "nbins", 1))


@family.rule("Histogram")
def histogram(x: Value, *, bins: int) -> Value:
    if bins < 1:
        raise CannotRunError(f"expected 1 or more, found {bins}", "bins")
    return Value(DataType.DT_FLOAT if x.dtype is DataType.DT_FLOAT16 else x.dtype, (bins,))


def _sparse_counts(values: Value, rows: "Dim | None", rank: Dim, maxlength: int) -> list[Value]:
    """There is an entry for each distinct value of each row, and values from `maxlength` up are dropped."""
    most = values.elements
    if maxlength > 0 and rows is not None:
        most = dims.minimum(most, rows * maxlength)
    entries = found_at_run_time(0, most)
    return [values.shaped(entries, rank), values.shaped(entries), values.shaped(rank)]


@family.rule("DenseCountSparseOutput", outputs=_SPARSE_COUNTS)
def dense_counts(values: Value, weights: Value, *, maxlength: int) -> list[Value]:
    if values.rank not in (1, 2):
        raise CannotRunError(f"expected rank 1 or 2, found rank {values.rank}", values)
    return _sparse_counts(values, dims.product(values.shape[:-1]), values.rank, maxlength)


@family.rule("RaggedCountSparseOutput", outputs=_SPARSE_COUNTS)
def ragged_counts(splits: Value, values: Value, weights: Value, *, maxlength: int) -> list[Value]:
    return _sparse_counts(values, _ragged_rows(splits), 2, maxlength)


@family.rule("SparseCountSparseOutput", outputs=_SPARSE_COUNTS)
def sparse_counts(indices: Value, values: Value, dense_shape: Value, weights: Value, *, maxlength: int) -> list[Value]:
    entries, rank = indices.with_rank(2)
    entries = dims.merge(entries, values.with_rank(1)[0], "the numbers of indices and of values", values)
    rank = dims.merge(rank, dense_shape.with_rank(1)[0], "the width of indices and this length", dense_shape)
    if rank == 0:
        raise CannotRunError("expected 1 element or more, found none", dense_shape)
    first = dense_shape.data[0] if dense_shape.data else None
    rows = 1 if rank == 1 else dims.maximum(first, 0) if is_dim(first) else None
    return _sparse_counts(values.shaped(entries), rows, dims.minimum(rank, 2), maxlength)


def _chosen_rows(indices: Value, segment_ids: Value) -> Dim:
    count, ids = indices.with_rank(1)[0], segment_ids.with_rank(1)[0]
    return dims.merge(count, ids, "the numbers of indices and of segment ids", segment_ids)


@family.rule("SparseSegmentSum SparseSegmentMean")
@family.rule("SparseSegmentSqrtN", shape_type=2)
def sparse_segments(x: Value, indices: Value, segment_ids: Value) -> Value:
    rest, ids = x.with_rank(1, or_more=True)[1:], segment_ids.data
    if _chosen_rows(indices, segment_ids) == 0:
        return x.shaped(0, *rest)
    if not ids or not all(map(is_dim, ids)):
        return x.shaped(found_at_run_time(why="it is the largest segment id plus 1, and those are not constant"), *rest)
    if any(dims.high(item) < 0 for item in ids):
        raise CannotRunError("a segment id is negative", segment_ids)
    return x.shaped(dims.maximum(reduce(dims.maximum, ids), 0) + 1, *rest)


@family.rule(
    "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments", shape_type=2
)
def counted_sparse_segments(x: Value, indices: Value, segment_ids: Value, num_segments: Value) -> Value:
    _chosen_rows(indices, segment_ids)
    return x.shaped(stated_length(num_segments, "num_segments"), *x.with_rank(1, or_more=True)[1:])


@family.rule("SparseSegmentMeanGrad")
def sparse_segments_gradient(x: Value, indices: Value, segment_ids: Value, output_dim0: Value) -> Value:
    _chosen_rows(indices, segment_ids)
    return x.shaped(stated_length(output_dim0, "output_dim0"), *x.with_rank(1, or_more=True)[1:])
