"""GE's ops on sparse tensors.

The bounds hold for a valid sparse tensor, whose indices are distinct and lie inside its dense shape.
"""

from collections.abc import Sequence
from typing import Any

from aicpu_engine.allowance import expect_outputs
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.reductions import reduce_axes
from aicpu_engine.ops.ge.sparse_inputs import INT64, Sparse, common_rank, first_length, sparse
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import is_static, merge_shapes, with_dim
from aicpu_engine.symbolic.values import Shape, Value, checked_axis, to_shape

family = ge.family(Trait.OPAQUE)

_MAX_SPLITS = 10_000


def _grouped(inputs: Sequence[Value]) -> list[Sparse]:
    """Read all the indices, then all the values, then all the shapes."""
    count = len(inputs) // 3
    return [sparse(*inputs[index::count]) for index in range(count)]


def _list_of(parameter: Value, length: Dim) -> Sequence[Any] | None:
    """Return the elements of a list with an item for each dim, if all are constants."""
    dims.merge(parameter.with_rank(1)[0], length, "the length of the list and the sparse tensor's rank", parameter)
    return parameter.integers() if parameter.is_constant else None


@family.rule("SparseDenseCwiseAdd SparseDenseCwiseDiv SparseDenseCwiseMul SparseSoftmax")
def same_entries(indices: Value, values: Value, shape: Value, dense: Value | None = None) -> Value:
    return values.shaped(sparse(indices, values, shape).entries)


@family.rule("SparseReorder")
def reorder(indices: Value, values: Value, shape: Value) -> list[Value]:
    return sparse(indices, values, shape).outputs()[:2]


@family.rule("SparseAdd")
def add(
    indices1: Value, values1: Value, shape1: Value, indices2: Value, values2: Value, shape2: Value, *thresh: Value
) -> list[Value]:
    first, second = sparse(indices1, values1, shape1), sparse(indices2, values2, shape2)
    return first._replace(rank=common_rank(first.rank, second)).with_at_most(first.entries + second.entries).outputs()


@family.rule("SparseSparseMaximum SparseSparseMinimum")
def extremum(
    indices1: Value, values1: Value, shape1: Value, indices2: Value, values2: Value, shape2: Value
) -> list[Value]:
    return add(indices1, values1, shape1, indices2, values2, shape2)[:2]


@family.rule("SparseAddGrad")
def add_grad(grad: Value, indices1: Value, indices2: Value, sum_indices: Value) -> list[Value]:
    return [grad.shaped(indices.with_rank(2)[0]) for indices in (indices1, indices2)]


@family.rule("SparseSliceGrad")
def slice_grad(grad: Value, indices: Value, start: Value, new_indices: Value) -> Value:
    return grad.shaped(indices.with_rank(2)[0])


@family.rule("SparseConcat")
def concat(*inputs: Value, concat_dim: int) -> list[Value]:
    if not inputs or len(inputs) % 3:
        raise CannotRunError(f"expected indices, values and a shape for each tensor, found {len(inputs)} inputs")
    parts = _grouped(inputs)
    rank = parts[0].rank
    for part in parts:
        rank = common_rank(rank, part)
    lengths = None
    if isinstance(rank, int):
        axis = checked_axis(concat_dim, rank, "concat_dim")
        known = [part.lengths for part in parts if part.lengths and part.lengths[axis] is not None]
        if len(known) == len(parts):
            lengths = with_dim(known[0], axis, dims.total(shape[axis] for shape in known))
    return Sparse(parts[0].dtype, dims.total(part.entries for part in parts), rank, lengths).outputs()


@family.rule("SparseCross")
def cross(*inputs: Value, N: int, out_type: DataType) -> list[Value]:
    """A row gives the product of its columns' counts, so the most comes when every sparse entry is in one row."""
    if not inputs or not 0 <= 3 * N <= len(inputs):
        raise CannotRunError(f"{len(inputs)} inputs cannot hold {N} sparse tensors and make a cross", "N")
    parts, dense = _grouped(inputs[: 3 * N]), inputs[3 * N :]
    for part in parts:
        dims.merge(part.rank, 2, "the rank of a sparse column and that of a matrix", part.source)
    widths = dims.product(value.with_rank(2)[1] for value in dense)
    if parts:
        return Sparse(out_type, 0, 2).with_at_most(dims.product(part.entries for part in parts) * widths).outputs()
    rows = dense[0].with_rank(2)[0]
    for value in dense:
        rows = dims.merge(rows, value.with_rank(2)[0], "the rows of the dense inputs", value)
    return Sparse(out_type, rows * widths, 2).outputs()


@family.rule("SparseFillEmptyRows")
def fill_empty_rows(indices: Value, values: Value, dense_shape: Value, default_value: Value) -> list[Value]:
    """The most is added when every entry is in one row."""
    x = sparse(indices, values, dense_shape)
    rows = first_length(x)
    filled = x.with_at_most(dims.maximum(x.entries - 1, 0) + rows)
    return [*filled.outputs()[:2], Value(DataType.DT_BOOL, (rows,)), Value(INT64, (x.entries,))]


@family.rule("SparseFillEmptyRowsGrad")
def fill_empty_rows_grad(reverse_index_map: Value, grad_values: Value) -> list[Value]:
    return [grad_values.shaped(*reverse_index_map.with_rank(1)), grad_values.shaped()]


def _axes(axes: Value) -> Sequence[Any]:
    """A list of unknown length is given as two unknown axes, which say as little."""
    if axes.is_constant:
        return axes.integers()
    return [None] if is_static(axes.dims) and axes.elements == 1 else [] if axes.elements == 0 else [None, None]


@family.rule("SparseReduceMax SparseReduceSum", outputs="y:values")
def reduce_to_dense(indices: Value, values: Value, shape: Value, axes: Value, *, keep_dims: bool) -> Value:
    dense = sparse(indices, values, shape).dense()
    return dense if dense.dims is None else reduce_axes(dense, _axes(axes), keep_dims, culprit=axes)


@family.rule("SparseReduceMaxSparse SparseReduceSumSparse")
def reduce_to_sparse(indices: Value, values: Value, shape: Value, axes: Value, *, keep_dims: bool) -> list[Value]:
    x = sparse(indices, values, shape)
    dense, gone = x.dense(), _axes(axes)
    if dense.dims is None or not is_static(gone):
        rank = x.rank
        if gone and not keep_dims:
            rank = dims.maximum(rank - 1, 0) if len(gone) == 1 else found_at_run_time(0, rank)
        return Sparse(x.dtype, 0, rank).with_at_most(x.entries).outputs()
    kept = reduce_axes(dense, gone, keep_dims, culprit=axes).shape
    return _within(x, kept).outputs()


def _within(x: Sparse, shape: Shape) -> Sparse:
    """Return a tensor of another dense shape, which has no more entries than `x`, nor than it has places."""
    lengths = [None if dims.blame([dim]) else dim for dim in shape]
    places = x.entries if None in lengths and 0 not in lengths else dims.product(shape)
    return Sparse(x.dtype, 0, len(shape), lengths).with_at_most(dims.minimum(x.entries, places))


@family.rule("SparseReshape")
def reshape(indices: Value, shape: Value, new_shape: Value) -> list[Value]:
    entries, rank = indices.with_rank(2)
    old = _list_of(shape, rank)
    (new_rank,) = new_shape.with_rank(1)
    lengths = [item if is_dim(item) and dims.low(item) >= 0 else None for item in new_shape.data or ()]
    if old is not None and new_shape.is_constant:
        new, count = new_shape.integers(), dims.product(to_shape(old, shape))
        stated = dims.product(length for length in new if length != -1)
        lengths = [dims.floor_div(count, stated) if length == -1 and stated else length for length in new]
        if new.count(-1) > 1 or dims.product(to_shape(lengths, new_shape)) != count:
            raise CannotRunError(f"the new shape cannot hold the {count} places of the old one", new_shape)
    return Sparse(INT64, entries, new_rank, lengths).outputs()[::2]


@family.rule("SparseSlice")
def slice_(indices: Value, values: Value, shape: Value, start: Value, size: Value) -> list[Value]:
    x = sparse(indices, values, shape)
    starts, sizes = _list_of(start, x.rank), _list_of(size, x.rank)
    if sizes is None:
        return x._replace(lengths=None).with_at_most(x.entries).outputs()
    window = to_shape(sizes, size)
    if starts is None or (whole := x.dense_dims()) is None or min(starts, default=0) < 0:
        return _within(x, window)._replace(lengths=None).outputs()
    rests = (dims.maximum(length - first, 0) for length, first in zip(whole, starts, strict=True))
    return _within(x, tuple(map(dims.minimum, window, rests))).outputs()


@family.rule("SparseSplit")
def split(
    split_dim: Value, indices: Value, values: Value, shape: Value, *, num_split: int, context: RuleContext
) -> list[Value]:
    """Where the length does not divide, the first parts are longer by one."""
    if not 1 <= num_split <= _MAX_SPLITS:
        raise CannotRunError(f"expected 1 to {_MAX_SPLITS} parts, found {num_split}", "num_split")
    expect_outputs(3 * num_split, listed=context.output_count or 0)
    x, axis = sparse(indices, values, shape), split_dim.as_dim()
    if isinstance(axis, int) and isinstance(x.rank, int):
        axis = checked_axis(axis, x.rank, split_dim)
    if num_split == 1:
        return x.outputs()
    if isinstance(axis, int) and x.lengths and (whole := x.dense_dims()):
        if dims.high(whole[axis]) < num_split:
            raise CannotRunError(f"a dim of {dims.text(whole[axis])} cannot give {num_split} parts", "num_split")
        lengths = [dims.ceil_div(whole[axis] - index, num_split) for index in range(num_split)]
        by_length = {length: _within(x, with_dim(whole, axis, length)) for length in set(lengths)}
        parts = [by_length[length] for length in lengths]
    else:
        parts = [x._replace(lengths=None)] * num_split
    outputs = [part.with_at_most(part.entries).outputs() for part in parts]
    return [value for port in zip(*outputs, strict=True) for value in port]


@family.rule("SparseTensorDenseAdd")
def add_to_dense(indices: Value, values: Value, shape: Value, dense: Value) -> Value:
    x = sparse(indices, values, shape)
    if dense.dims is not None:
        dims.merge(x.rank, dense.rank, "the ranks of the two tensors", dense)
        merge_shapes(x.dense_dims() or dense.dims, dense.dims, dense)
    return dense.like()


@family.rule("SparseTensorDenseMatMul")
def matmul(indices: Value, values: Value, shape: Value, dense: Value, *, adjoint_a: bool, adjoint_b: bool) -> Value:
    x = sparse(indices, values, shape)
    dims.merge(x.rank, 2, "the rank of the sparse tensor and that of a matrix", shape)
    rows, inner = to_shape(x.lengths or [None, None], shape)[:: -1 if adjoint_a else 1]
    other, columns = dense.with_rank(2)[:: -1 if adjoint_b else 1]
    dims.merge(inner, other, "the inner dims of the two matrices", dense)
    return values.shaped(rows, columns)


@family.rule("SparseToDense", outputs="y:values")
def to_dense(indices: Value, output_shape: Value, values: Value, default_value: Value) -> Value:
    """Indices of rank 0 or 1 point into a list, and one value may serve for all."""
    (rank,) = output_shape.with_rank(1)
    if indices.dims is not None:
        entries, depth = indices.with_rank(2) if indices.rank > 1 else (dims.product(indices.dims), 1)
        rank = dims.merge(rank, depth, "the lengths of the dense shape and of an index", output_shape)
        if values.dims:
            dims.merge(entries, values.with_rank(1)[0], "the numbers of indices and of values", values)
    return Sparse(values.dtype, 0, rank, output_shape.data, output_shape).dense()
