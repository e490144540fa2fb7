"""GE's ops that pick, place or search for elements by index."""

from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing
from aicpu_engine.ops.ge.array_parameters import along, items_of, shape_in
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import is_static, merge_shapes
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape

family = ge.family(Trait.UNCOMMON)


def _batch_count(indices: Value, batch_dims: int) -> int:
    if not -indices.rank <= batch_dims <= indices.rank:
        raise CannotRunError(f"indices of rank {indices.rank} cannot have {batch_dims} batch dims", "batch_dims")
    return batch_dims + indices.rank if batch_dims < 0 else batch_dims


def _gathered(x: Value, indices: Value, axis: int, batch: int) -> Value:
    if axis < batch:
        raise CannotRunError(f"the axis, {axis}, is one of the {batch} batch dims", "batch_dims")
    merge_shapes(x.shape[:batch], indices.shape[:batch], indices)
    return indexing.gather(x, indices, axis, batch)


@family.rule("GatherV2", shape_type=1, trait=Trait.PLAIN, twin_inputs=slice(2))
def gather(x: Value, indices: Value, axis: Value, *, batch_dims: int = 0) -> Value:
    if x.dims is None or indices.dims is None:
        return indexing.gather(x, indices, 0)
    batch = _batch_count(indices, batch_dims)
    return along(axis, x.rank, lambda at: [_gathered(x, indices, at, batch)])[0]


@family.rule("Gather", trait=Trait.PLAIN)
def gather_rows(x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    if x.dims is None or indices.dims is None:
        return indexing.gather(x, indices, 0)
    batch = _batch_count(indices, batch_dims)
    x.with_rank(batch + 1, or_more=True)
    return _gathered(x, indices, batch, batch)


@family.rule("GatherNd", trait=Trait.PLAIN)
def gather_nd(x: Value, indices: Value) -> Value:
    *outer, depth = indices.with_rank(1, or_more=True)
    if x.dims is not None and dims.low(depth) > x.rank:
        raise CannotRunError(f"an index has {dims.text(depth)} parts, but x has rank {x.rank}", indices)
    if x.dims is not None and isinstance(depth, int):
        return x.shaped(*outer, *x.dims[depth:])
    return x.of_unknown_rank(dims.product(outer) * x.elements)


@family.rule("GatherElements", trait=Trait.PLAIN)
def gather_elements(x: Value, index: Value, *, dim: int = 0) -> Value:
    if x.dims:
        checked_axis(dim, x.rank, "dim")
    return index.like(x.dtype)


@family.rule("GatherD", trait=Trait.PLAIN)
def gather_elements_by_input(x: Value, dim: Value, index: Value) -> Value:
    return index.like(x.dtype)


@family.rule("ScatterNd", outputs="y:x")
def scatter_nd(indices: Value, x: Value, shape: Value) -> Value:
    """Dims that the indices do not address are those of the updates, even where the shape is not a constant."""
    target = shape_in(shape)
    if indices.dims is None or x.dims is None or indices.rank < 2 or not isinstance(depth := indices.dims[-1], int):
        return x.shaped(*target)
    if depth > len(target):
        raise CannotRunError(f"an index has {depth} parts, but the shape has {len(target)} dims", indices)
    if 0 in indices.dims:
        return x.shaped(*target)
    merged = merge_shapes((*indices.dims[:-1], *target[depth:]), x.dims, x)
    return x.shaped(*target[:depth], *merged[indices.rank - 1 :])


def _segment_dims(x: Value, segment_ids: Value) -> tuple[Dim, ...]:
    shape = x.with_rank(segment_ids.rank, or_more=True)
    merge_shapes(shape[: segment_ids.rank], segment_ids.shape, segment_ids)
    return shape[segment_ids.rank :]


@family.rule("UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum", twin_inputs=slice(2))
def unsorted_segments(x: Value, segment_ids: Value, num_segments: Value) -> Value:
    return x.shaped(*to_shape([num_segments.as_dim()], num_segments), *_segment_dims(x, segment_ids))


@family.rule("SegmentMax SegmentSum", shape_type=1)
def sorted_segments(x: Value, segment_ids: Value) -> Value:
    (length,) = segment_ids.with_rank(1)
    rest = _segment_dims(x, segment_ids)
    ids: list[Any] = items_of(segment_ids) if segment_ids.data or length == 0 else [None]
    if not is_static(ids):
        return x.shaped(found_at_run_time(why="its first dim is the largest segment id plus one"), *rest)
    if min(ids, default=0) < 0:
        raise CannotRunError("a segment id is negative", segment_ids)
    return x.shaped(max(ids, default=-1) + 1, *rest)


@family.rule("TopK TopKV2", outputs="values indices:indices_dtype", shape_type=1)
def top_k(
    x: Value,
    k_: Value | None = None,
    *,
    dim: int = -1,
    k: int | None = None,
    indices_dtype: DataType = DataType.DT_INT32,
) -> list[Value]:
    if x.dims is None:
        return [x.like()] * 2
    given = k_.as_dim() if k_ else None
    return [indexing.top_k(x, k if given is None else given, checked_axis(dim, x.rank, "dim"), k_ or "k")] * 2


@family.rule("TopKV2D", outputs="values indices:int32")
def top_k_with_assist(x: Value, k: Value, assist_seq: Value | None = None, *, dim: int = -1) -> list[Value]:
    return top_k(x, k, dim=dim)


@family.rule("InTopK", outputs="y:bool")
def in_top_k(x1: Value, x2: Value, k: Value | None = None) -> Value:
    return x1.shaped(dims.merge(x1.with_rank(2)[0], x2.with_rank(1)[0], "the batch sizes", x2))


@family.rule("LowerBound UpperBound", outputs="y:out_type")
def insertion_points(sorted_x: Value, values: Value, *, out_type: DataType = DataType.DT_INT32) -> Value:
    rows, columns = values.with_rank(2)
    return values.shaped(dims.merge(sorted_x.with_rank(2)[0], rows, "the numbers of rows", values), columns)


@family.rule("SearchSorted")
def search_sorted(sorted_sequence: Value, values: Value, sorter: Value | None = None, *, dtype: DataType) -> Value:
    return values.like(dtype)


@family.rule("UnravelIndex")
def unravel_index(indices: Value, dims_: Value) -> Value:
    return indices.shaped(*dims_.with_rank(1), *(indices.with_rank(1) if indices.shape else ()))


@family.rule("EmbeddingRankId", outputs="rank_id:uint64")
def embedding_rank_id(addr_table: Value, index: Value) -> Value:
    return index.shaped(index.with_rank(1, or_more=True)[0], 3)


family.describe("TopK", ge_types="TopKV2")
family.describe("TopKV2", twin="TopKD", twin_inputs=slice(1))
family.describe("UnsortedSegmentSum", needs_range=True)
