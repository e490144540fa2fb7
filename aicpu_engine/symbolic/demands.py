"""The words in which an op tells `--fit` what it demands of its inputs' shapes and indices, or that it cannot say."""

from collections.abc import Sequence
from typing import NamedTuple

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.reach import reach_of
from aicpu_engine.symbolic.requirements import Demand, Requirement, demand, is_surveying, remark
from aicpu_engine.symbolic.values import Value


class LooseIndices(NamedTuple):
    """Indices into a dim of a table, whose least and greatest are not known."""

    indices: Value
    table: Value
    length: Dim


class Unchecked(NamedTuple):
    """The op may require something of these dims, but we do not know what."""

    dims: tuple[Dim, ...]


class Counting(NamedTuple):
    """The op's elements grow with this dim, as a running sum's do."""

    length: Dim


class Sweep(NamedTuple):
    """A loop's counter, which takes every value from the first to the last."""

    counter: Dim
    first: Dim
    last: Dim


def demand_shape(value: Value | None, name: str, *expected: "Dim | None") -> None:
    """An expected dim of None may be any. An input that is left out, or that has another rank, is passed over."""
    if value and value.dims is not None and len(value.dims) == len(expected):
        for axis, (dim, other) in enumerate(zip(value.dims, expected, strict=True)):
            if other is not None:
                demand(dim, "equals", other, f"dim {axis} of {name} must match the other inputs")


def demand_stretch(value: Value | None, name: str, target: Sequence["Dim | None"]) -> None:
    """Each dim, counted from the last, is 1 or the target's."""
    for dim, other in zip(reversed((value and value.dims) or ()), reversed(target), strict=False):
        if other is not None:
            demand(dim, "stretches to", other, f"{name} must broadcast to the other inputs")


def demand_known(dim: Dim, words: str) -> None:
    """For what holds wherever the dim is one number that follows from the inputs' dims."""
    demand(dim, "is a multiple of", 1, words)


def demand_indices(indices: Value, table: Value, axis: int, part: int | None = None) -> None:
    """The indices, or those at one place of their last dim, lie within a dim. They may count from its end."""
    if not is_surveying() or table.dims is None or 0 in (indices.dims or ()):
        return
    length = table.dims[axis]
    if not (reach := reach_of(indices, part)):
        remark(LooseIndices(indices, table, length))
        return
    for needed in (reach.most + 1, -reach.least):
        if dims.low(length - needed) < 0 < dims.high(needed):
            words = f"its indices must lie within dim {axis} of the tensor that they index"
            count = dims.product(indices.dims or ())
            if dims.low(count) == 0 and all(source.kind == "input" for source in dims.sources([count])):
                needed *= dims.minimum(count, 1)  # the dims may leave no indices, which need no table
            remark(Demand(Requirement(length, "is at least", needed), words, is_on_indices=True))


def leave_unchecked(*values: Value | None, axes: slice = slice(None)) -> None:
    """Say that we do not know what the op requires of these inputs, or of some of their dims."""
    if is_surveying():
        shapes = ((value.elements,) if value.dims is None else value.dims[axes] for value in values if value)
        remark(Unchecked(tuple(dim for shape in shapes for dim in shape)))
