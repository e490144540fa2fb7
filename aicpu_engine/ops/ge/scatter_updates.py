"""GE's ops that write updates into a tensor at some indices. The output has that tensor's shape."""

from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.OPAQUE)

family.add("IndexPut", same_as_input)


@family.rule("ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMax ScatterMin ScatterUpdate")
def scatter_rows(var: Value, indices: Value, updates: Value) -> Value:
    """A scalar update goes to every element of the rows."""
    if var.dims is not None:
        row = var.with_rank(1, or_more=True)[1:]
        if indices.dims is not None and updates.dims:
            merge_shapes((*indices.dims, *row), updates.dims, updates)
    return var.like()


@family.rule("ScatterNdAdd ScatterNdSub ScatterNdMax ScatterNdMin ScatterNdUpdate")
@family.rule("TensorScatterMax TensorScatterMin TensorScatterUpdate", trait=Trait.UNCOMMON)
@family.rule("TensorScatterAdd TensorScatterSub ScatterNonAliasingAdd", shape_type=1, trait=Trait.UNCOMMON)
def scatter_slices(x: Value, indices: Value, updates: Value) -> Value:
    """Indices of rank 1 are not checked: some kernels read them as one index, and others as a list of rows."""
    if x.dims is not None and indices.dims is not None and indices.rank > 1:
        depth = indices.dims[-1]
        if dims.low(depth) > x.rank:
            raise CannotRunError(f"an index has {dims.text(depth)} parts, but the tensor has rank {x.rank}", indices)
        if isinstance(depth, int) and updates.dims is not None:
            merge_shapes((*indices.dims[:-1], *x.dims[depth:]), updates.dims, updates)
    return x.like()


@family.rule("ScatterElements ScatterAddWithAxis")
def scatter_along_axis(data: Value, indices: Value, updates: Value, *, axis: int) -> Value:
    """As in PyTorch, a scalar counts as a list of one."""
    if data.dims is not None:
        checked_axis(axis, max(data.rank, 1), "axis")
    return data.like()


family.describe("ScatterElements", trait=Trait.PLAIN)
