"""What the ops that gather and scatter demand of their indices, for `--fit`."""

from aicpu_engine.symbolic.demands import demand_indices, demand_shape, leave_unchecked
from aicpu_engine.symbolic.requirements import demand
from aicpu_engine.symbolic.values import Value, checked_axis


def nothing(*inputs: Value) -> None:
    """The op runs on any dims."""


def unknown(*inputs: Value) -> None:
    leave_unchecked(*inputs)


def along_axis(data: Value, indices: Value, updates: Value | None = None, *, axis: int = 0) -> None:
    """Each index stands for an element in its own place, but for one axis."""
    if not data.dims or indices.dims is None or data.rank != indices.rank:
        return
    at = checked_axis(axis, data.rank, "axis")
    for place, (length, count) in enumerate(zip(data.dims, indices.dims, strict=True)):
        if place != at:
            demand(length, "is at least", count, f"dim {place} of the indices must be no longer than the data's")
    demand_shape(updates, "the updates", *indices.dims)
    demand_indices(indices, data, at)


def by_coordinates(data: Value, indices: Value, updates: Value | None = None, *, batch_dims: int = 0) -> None:
    """The last dim of the indices holds a place in each of the data's first dims, after those of the batch."""
    if data.dims is None or not indices.dims:
        return
    *outer, depth = indices.dims
    if not isinstance(depth, int) or not 0 <= batch_dims <= data.rank - depth:
        leave_unchecked(indices)
        return
    for length, count in zip(data.dims[:batch_dims], outer, strict=False):
        demand(length, "equals", count, "the batches of the data and of the indices must be equal")
    demand_shape(updates, "the updates", *outer, *data.dims[depth:])
    for part in range(depth):
        demand_indices(indices, data, batch_dims + part, part)
