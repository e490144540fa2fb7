"""Ops that join tensors, or take parts of them."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.symbolic import dims, reach
from aicpu_engine.symbolic.demands import demand_indices
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import computed
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.intervals import taken_from
from aicpu_engine.symbolic.requirements import demand, require
from aicpu_engine.symbolic.shapes import is_static, merge_shapes, with_dim
from aicpu_engine.symbolic.values import Shape, Value, checked_axis, to_shape

TO_THE_END = 2**31 - 1  # exporters write an open end as this index, or a larger one


def concat(
    inputs: Sequence[Value],
    axis: int,
    culprit: object = "axis",
    *,
    skips_empty: bool = False,
    excuses_fixed: bool = False,
) -> Value:
    """With `skips_empty` only the axis of an empty input counts, and its other dims may differ, as in onnxruntime.

    Fixed dims that differ are still taken for a mistake, though the op runs on an empty input, unless `excuses_fixed`.
    """
    if not inputs:
        raise CannotRunError("there is nothing to join")
    if any(value.dims is None for value in inputs):
        count = dims.total(value.elements for value in inputs)
        if skips_empty and dims.high(count) < math.inf and any(v.may_be_empty and v.dims != (0,) for v in inputs):
            count = dims.unbounded("has an input of unknown rank, and one that may be empty")
        return inputs[0].of_unknown_rank(count)
    filled = [value for value in inputs if value.dims != (0,)] or inputs[:1]  # runtimes pass over an empty list
    at = checked_axis(axis, filled[0].rank, culprit)
    shapes = [(with_dim(value.with_rank(filled[0].rank), at, 0), value) for value in filled]
    may_skip = skips_empty and any(value.may_be_empty for value in filled)
    shape = _shared_if_filled(shapes, excuses_fixed) if may_skip else _shared(shapes)
    output = inputs[0].shaped(*with_dim(shape, at, dims.total(value.shape[at] for value in filled)))
    held = [value for value in filled if value.elements != 0]
    output = taken_from(computed(output, lambda *arrays: np.concatenate(arrays, at), *held), *filled)
    return reach.joined(output, filled, at)


def _shared(shapes: Sequence[tuple[Shape, Value]]) -> Shape:
    shape = shapes[0][0]
    for other, value in shapes[1:]:
        shape = merge_shapes(shape, other, value)
    return shape


def _shared_if_filled(shapes: Sequence[tuple[Shape, Value]], excuses_fixed: bool) -> Shape:
    """Return the shape of the first input that has elements, or of the very first if none has."""
    filled = [pair for pair in shapes if not pair[1].may_be_empty]
    doubtful = [pair for pair in shapes if pair[1].may_be_empty and dims.high(pair[1].elements) > 0]
    shape = _shared(filled or doubtful[:1] or shapes[:1])
    for other, value in doubtful:
        for axis, (a, b) in enumerate(zip(shape, other, strict=True)):
            if (is_static((a, b)) and not excuses_fixed) or dims.compare(operator.eq, a, b) is not False:
                dims.merge(a, b, f"the lengths of dim {axis}", value)
            elif filled:
                require(value.elements, "equals", 0, f"an input that differs in dim {axis} must be empty")
            else:
                fewer = dims.minimum(value.elements, doubtful[0][1].elements)
                demand(fewer, "equals", 0, f"the lengths of dim {axis} must be equal")
    if filled:
        return shape
    columns = zip(*(other for other, _ in (shapes[0], *doubtful)), strict=True)
    return tuple(reduce(dims.one_of, dict.fromkeys(column)) for column in columns)


def split(x: Value, axis: int, lengths: Sequence[Any], culprit: object = None) -> list[Value]:
    """Return a part for each length along an axis that is checked already. A length is None where it is not known."""
    whole = x.shape[axis]
    parts = to_shape([dim if dim is not None else found_at_run_time(0, whole) for dim in lengths], culprit)
    dims.merge(dims.total(parts), whole, f"the sum of the parts and dim {axis}", culprit)
    outputs = [x.shaped(*with_dim(x.shape, axis, part)) for part in parts]
    if not x.data or not is_static(parts):
        return [taken_from(output, x) for output in outputs]
    starts: Any = np.cumsum([0, *parts])
    return [
        taken_from(computed(output, lambda array, at=index: array.take(range(starts[at], starts[at + 1]), axis), x), x)
        for index, output in enumerate(outputs)
    ]


def sliced(x: Value, bounds: dict[int, tuple[Any, Any, Any]]) -> Value:
    """Slice as Python does, by a start, an end and a step for some axes. Each is None where it is not known."""
    shape = list(x.shape)
    for axis, (start, end, step) in bounds.items():
        if step == 0:
            raise CannotRunError("a step is 0")
        length = slice_length(shape[axis], start, end, step)
        shape[axis] = found_at_run_time(0, shape[axis]) if length is None else length
    if not all(map(is_static, bounds.values())):
        return reach.cut(taken_from(x.shaped(*shape), x), x, bounds)
    index = tuple(slice(*bounds.get(axis, (None,))) for axis in range(x.rank))
    return reach.cut(taken_from(computed(x.shaped(*shape), lambda array: array[index], x), x), x, bounds)


def slice_length(size: Dim, start: Any, end: Any, step: Any) -> "Dim | None":
    """Return None where only the run can tell."""

    def position(index: Any, first: int, last: Dim) -> "Dim | None":
        if not is_dim(index) or dims.low(index) < 0 <= dims.high(index):
            return None
        if isinstance(index, int) and abs(index) >= TO_THE_END and not abs(index) < dims.high(size) < math.inf:
            return last if index > 0 else dims.minimum(first, last)
        return dims.minimum(dims.maximum(index + size if dims.low(index) < 0 else index, first), last)

    if not isinstance(step, int):
        return None
    if step < 0 and isinstance(end, int) and end >= TO_THE_END:
        # Backwards to a dtype's largest index, ONNX's specification gives nothing and onnxruntime everything.
        everything = slice_length(size, start, -end, step) if end in (TO_THE_END, INT64_MAX) else None
        return None if everything is None else dims.one_of(everything, 0)
    if step > 0:
        lower, upper = position(start, 0, size), position(end, 0, size)
    else:
        lower, upper = position(end, -1, size - 1), position(start, 0, size - 1)
    if lower is None or upper is None:
        return None
    length = dims.maximum(dims.ceil_div(upper - lower, abs(step)), 0)
    if (dims.low(start) < 0) == (dims.low(end) < 0):
        width = dims.maximum(dims.ceil_div(end - start if step > 0 else start - end, abs(step)), int(step < 0))
        if dims.high(width) < min(dims.high(length), TO_THE_END // 2 // abs(step)):
            length = dims.minimum(length, width)
    return dims.minimum(length, size) if dims.high(length) > dims.high(size) else length


def gather(x: Value, indices: Value, axis: int, batch_dims: int = 0, culprit: object = "axis") -> Value:
    if x.dims is None or indices.dims is None:
        return x.of_unknown_rank(x.elements * indices.elements)
    at = checked_axis(axis, x.rank, culprit)
    output = x.shaped(*x.dims[:at], *indices.dims[batch_dims:], *x.dims[at + 1 :])
    length: Any = x.dims[at]
    demand_indices(indices, x, at)
    if batch_dims or not x.data or not indices.is_constant or not is_static(indices.data):
        return taken_from(output, x)
    if not all(-length <= index < length for index in indices.data or ()):
        return output
    return taken_from(computed(output, lambda array, taken: array.take(taken.astype(np.int64), at), x, indices), x)


def top_k(x: Value, k: "Dim | None", axis: int, culprit: object = None) -> Value:
    """Return the values of the k largest elements along an axis. `k` is None where it is not known."""
    whole = x.shape[axis]
    if k is not None and (dims.high(k) < 0 or dims.low(k) > dims.high(whole)):
        raise CannotRunError(f"k is {dims.text(k)}, which is not from 0 to the length of dim {axis}", culprit)
    if k is not None:
        require(whole, "is at least", k, f"k must be at most the length of dim {axis}")
        demand(k, "is at least", 0, "k must not be negative")
    length = found_at_run_time(0, whole) if k is None else k if isinstance(k, int) else dims.minimum(k, whole)
    return x.shaped(*with_dim(x.shape, axis, length))


def one_hot(indices: Value, depth: Value, values: Value, axis: int) -> Value:
    at, count = checked_axis(axis, indices.rank + 1, "axis"), depth.number()
    count = int(count) if isinstance(count, float) and math.isfinite(count) else count
    output = values.shaped(*to_shape([*indices.shape[:at], count, *indices.shape[at:]], depth, depth.ceiling))

    def spread(places: Any, pair: Any) -> Any:
        is_on = (places[..., None] == np.arange(count)) | (places[..., None] == np.arange(-count, 0))
        return np.moveaxis(np.where(is_on, pair[1:], pair[:1]), -1, at)

    is_followed = indices.data and is_static((*indices.data, count)) and values.dims == (2,)
    return taken_from(computed(output, spread, indices, values) if is_followed else output, values)


def non_zero_count(x: Value) -> tuple[Dim, Dim]:
    """Return how many elements may be found, and how many indexes each has.

    For a scalar, ONNX's specification gives 0 indexes and onnxruntime 1.
    """
    return found_at_run_time(0, x.elements), x.rank or dims.between(0, 1, ())
