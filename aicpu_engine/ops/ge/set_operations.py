"""GE's ops on sets. The last dim of a dense or a sparse tensor holds a set's members."""

from collections.abc import Callable

from aicpu_engine.ops.ge.sparse_inputs import Sparse, common_rank, sparse
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

family = ge.family(Trait.OPAQUE)

_MOST_MEMBERS: dict[str, Callable[[Dim, Dim], Dim]] = {
    "a-b": lambda a, b: a,
    "b-a": lambda a, b: b,
    "intersection": dims.minimum,
    "union": lambda a, b: a + b,
}


def _dense_sets(x: Value) -> Sparse:
    if x.dims is None:
        return Sparse(x.dtype, x.elements, found_at_run_time(why="it is the rank of an input"), None, x)
    return Sparse(x.dtype, x.elements, x.rank, None, x)


def _check_rank(x: Sparse) -> None:
    if dims.high(x.rank) < 2:
        raise CannotRunError(f"expected sets of rank 2 or more, found rank {dims.text(x.rank)}", x.source)


def _combined(a: Sparse, b: Sparse, operation: str) -> list[Value]:
    if (most := _MOST_MEMBERS.get(operation.lower())) is None:
        raise CannotRunError(f"expected one of {', '.join(_MOST_MEMBERS)}, found {quoted(operation)}", "set_operation")
    _check_rank(a)
    return Sparse(a.dtype, 0, common_rank(a.rank, b)).with_at_most(most(a.entries, b.entries)).outputs()


@family.rule("DenseToDenseSetOperation")
def dense_with_dense(x1: Value, x2: Value, *, set_operation: str) -> list[Value]:
    if x1.dims and x2.dims:
        merge_shapes((*x1.dims[:-1], x2.dims[-1]), x2.dims, x2)
    return _combined(_dense_sets(x1), _dense_sets(x2), set_operation)


@family.rule("DenseToSparseSetOperation")
def dense_with_sparse(x1: Value, indices: Value, values: Value, shape: Value, *, set_operation: str) -> list[Value]:
    return _combined(_dense_sets(x1), sparse(indices, values, shape), set_operation)


@family.rule("SparseToSparseSetOperation")
def sparse_with_sparse(
    indices1: Value,
    values1: Value,
    shape1: Value,
    indices2: Value,
    values2: Value,
    shape2: Value,
    *,
    set_operation: str,
) -> list[Value]:
    return _combined(sparse(indices1, values1, shape1), sparse(indices2, values2, shape2), set_operation)


@family.rule("SetSize", outputs="size:int32")
def set_size(indices: Value, values: Value, shape: Value) -> Value:
    x = sparse(indices, values, shape)
    _check_rank(x)
    dense = x.dense()
    return dense if dense.dims is None else dense.shaped(*dense.dims[:-1])
