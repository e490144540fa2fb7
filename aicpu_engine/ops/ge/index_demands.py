"""What GE's ops demand of their indices, for `--fit`."""

from aicpu_engine.ops.families import demands
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.demands import Counting, demand_indices
from aicpu_engine.symbolic.dims import is_dim
from aicpu_engine.symbolic.requirements import demand, remark
from aicpu_engine.symbolic.values import Value


@ge.demands("GatherNd")
def gather_slices(x: Value, indices: Value) -> None:
    demands.by_coordinates(x, indices)


@ge.demands(
    "ScatterNdAdd ScatterNdSub ScatterNdMax ScatterNdMin ScatterNdUpdate TensorScatterMax TensorScatterMin "
    "TensorScatterUpdate TensorScatterAdd TensorScatterSub ScatterNonAliasingAdd"
)
def scatter_slices(x: Value, indices: Value, updates: Value) -> None:
    if len(indices.dims or ()) > 1:
        demands.by_coordinates(x, indices)


@ge.demands("GatherElements")
def gather_elements(x: Value, index: Value, *, dim: int = 0) -> None:
    demands.along_axis(x, index, axis=dim)


@ge.demands("GatherD")
def gather_elements_by_input(x: Value, dim: Value, index: Value) -> None:
    demands.along_axis(x, index, axis=dim.integer())


@ge.demands("ScatterElements ScatterAddWithAxis")
def scatter_elements(data: Value, indices: Value, updates: Value, *, axis: int = 0) -> None:
    demands.along_axis(data, indices, axis=axis)


@ge.demands("ScatterAdd ScatterSub ScatterMul ScatterDiv ScatterMax ScatterMin ScatterUpdate")
def scatter_rows(var: Value, indices: Value, updates: Value) -> None:
    if var.dims:
        demand_indices(indices, var, 0)


@ge.demands("Slice")
def box(x: Value, offsets: Value, size: Value) -> None:
    for axis, (length, start, count) in enumerate(zip(x.dims or (), offsets.numbers(), size.numbers(), strict=False)):
        if is_dim(start) and is_dim(count):
            demand(
                length, "is at least", start + (0 if count == -1 else count), f"the slice must lie within dim {axis}"
            )


@ge.demands("Cumsum CumsumD")
def running_sum(x: Value, axis: Value | None = None) -> None:
    at = axis and axis.as_dim()
    remark(Counting(x.shape[at] if isinstance(at, int) and -x.rank <= at < x.rank else x.elements))
