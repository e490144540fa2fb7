"""The elements of ops that move them by index. Each function is given the output, whose shape its rule has found."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aicpu_engine.descriptors import MAX_CONSTANT
from aicpu_engine.symbolic.elements import Array, computed
from aicpu_engine.symbolic.intervals import taken_from
from aicpu_engine.symbolic.scalars import Binary
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value

Places = tuple[Array, ...]  # numpy's index: an array for each of a tensor's first dims


def along_axis(indices: Array, axis: int) -> Places:
    places: list[Any] = list(np.indices(indices.shape))
    places[axis] = indices
    return tuple(places)


def by_last_dim(indices: Array) -> Places:
    return tuple(np.moveaxis(indices, -1, 0))


def by_indices(output: Value, function: Callable[..., Any], indices: Value, *inputs: Value) -> Value:
    """As `computed`, if the indices are constants. With one that is out of place, the elements stay unknown."""
    if indices.data is None or not is_static(indices.data):
        return output
    try:
        return computed(output, lambda at, *arrays: function(at.astype(np.int64), *arrays), indices, *inputs)
    except (IndexError, ValueError, OverflowError):
        return output


def gathered_elements(output: Value, x: Value, indices: Value, axis: int) -> Value:
    return by_indices(output, lambda at, array: array[along_axis(at, axis)], indices, x)


def scattered(
    x: Value, indices: Value, updates: Value, places_of: Callable[[Array], Places], function: Binary | None
) -> Value:
    """`function` combines an element with its update. Without one the update replaces it."""

    def scatter(at: Array, array: Array, new: Array) -> Array:
        targets = np.arange(array.size).reshape(array.shape)[places_of(at)].ravel().tolist()
        items, seen = array.ravel().tolist(), set()
        for target, item in zip(targets, new.ravel().tolist(), strict=True):
            if function is None:
                items[target] = None if target in seen else item  # runtimes differ in which update comes last
            else:
                items[target] = None if item is None or items[target] is None else function(items[target], item)
            seen.add(target)
        return np.array(items, dtype=object)

    output = by_indices(x.like(), scatter, indices, x, updates)
    return output if function else taken_from(output, x, updates)


def padded(output: Value, x: Value, before: Sequence[Any], after: Sequence[Any], mode: str, filler: Value) -> Value:
    if mode != "constant":
        return taken_from(output, x)

    def pad(array: Array, item: Array) -> Array:
        widths = [(max(first, 0), max(last, 0)) for first, last in zip(before, after, strict=True)]
        kept = tuple(slice(max(-first, 0), min(last, 0) or None) for first, last in zip(before, after, strict=True))
        items = np.array([*item.ravel(), *array.ravel()], dtype=object)
        return items[np.pad(np.arange(1, array.size + 1).reshape(array.shape)[kept], widths)]

    amounts = (*before, *after)
    if amounts and is_static(amounts) and max(amounts) <= MAX_CONSTANT and filler.elements == 1:
        output = computed(output, pad, x, filler)
    return taken_from(output, x, filler)
