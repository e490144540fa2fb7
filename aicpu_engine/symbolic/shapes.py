"""Operations on whole shapes."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Shape


def is_static(shape: Sequence[object] | None) -> bool:
    return shape is not None and all(isinstance(dim, int) for dim in shape)


def with_dim(shape: Sequence[Dim], axis: int, dim: Dim) -> Shape:
    return (*shape[:axis], dim, *shape[axis + 1 :])


def largest_dim(shape: Sequence[Dim]) -> Dim:
    """Return a dim that is at least 1, and at least each of the shape's."""
    largest: Dim = 1
    for dim in shape:
        largest = dims.maximum(largest, dim)
    return largest


def broadcast_shapes(shapes: Iterable[Sequence[Dim]]) -> Shape:
    result: list[Dim] = []
    for shape in shapes:
        result = [dims.broadcast(a, b) for a, b in zip_longest(result, reversed(shape), fillvalue=1)]
    return tuple(reversed(result))


def merge_shapes(first: Sequence[Dim], second: Sequence[Dim], culprit: object = None) -> Shape:
    """Two shapes that must be equal, as one. Raises CannotRunError if they never are."""
    if len(first) != len(second):
        raise CannotRunError(f"expected rank {len(first)}, found rank {len(second)}", culprit)
    pairs = enumerate(zip(first, second, strict=True))
    return tuple(dims.merge(a, b, f"the lengths of dim {axis}", culprit) for axis, (a, b) in pairs)
