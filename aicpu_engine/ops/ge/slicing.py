"""GE's ops that take a box, or evenly spaced elements, out of a tensor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aicpu_engine.ops.families import indexing
from aicpu_engine.ops.ge.array_parameters import check_list, has_known_length, items_of, shape_in, up_to
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.elements import computed
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.ALONG_AXES)

_OPEN: Any = "open"  # an end of a slice that is left out, where None is one that is not known
Bounds = tuple[Any, Any, Any]  # a begin, an end and a stride
_WHOLE: Bounds = (_OPEN, _OPEN, 1)


class Masks(NamedTuple):
    """Bit i of each speaks of item i of begin, end and strides."""

    begin: int
    end: int
    ellipsis: int
    new_axis: int
    shrink_axis: int


@family.rule("Slice", twin_inputs=slice(1))
def box(x: Value, offsets: Value, size: Value) -> Value:
    if x.dims is None and not has_known_length(size):
        return x.like()
    shape = x.with_rank(len(items_of(size))) if x.dims is None else x.dims
    starts, lengths = items_of(offsets, len(shape)), []
    for axis, (dim, start, length) in enumerate(zip(shape, starts, items_of(size, len(shape)), strict=True)):
        if start is not None and (dims.high(start) < 0 or dims.low(start) > dims.high(dim)):
            raise CannotRunError(f"the offset in dim {axis} is not from 0 to {dims.text(dim)}", offsets)
        room = dim if start is None else dims.maximum(dim - dims.maximum(start, 0), 0)
        if length is not None and (dims.high(length) < -1 or dims.low(length) > dims.high(room)):
            raise CannotRunError(f"the size in dim {axis} is not from -1 to the {dims.text(room)} left there", size)
        if length is not None and dims.low(length) >= 0:
            lengths.append(length if dims.high(length) <= dims.high(room) else dims.minimum(length, room))
        else:
            lengths.append(room if length == -1 and start is not None else found_at_run_time(0, room))
    output = Value(x.dtype, tuple(lengths), None, None if is_static(lengths) else x.max_elements)
    if not is_static([*starts, *lengths]):
        return output
    index = tuple(slice(start, start + length) for start, length in zip(starts, lengths, strict=True))
    return computed(output, lambda array: array[index], x)


@family.rule("StridedSlice", twin_inputs=slice(1))
def strided_slice(
    x: Value,
    begin: Value,
    end: Value,
    strides: Value,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return strided(x, begin, end, strides, masks)


@family.rule("StridedSliceV2 StridedSliceV3", shape_type=2, twin_inputs=slice(1), twin="StridedSliceD")
def strided_slice_of_axes(
    x: Value,
    begin: Value,
    end: Value,
    axes: Value | None = None,
    strides: Value | None = None,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    masks = Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    axes, strides = (None if value and value.elements == 0 else value for value in (axes, strides))
    if axes is None:
        return strided(x, begin, end, strides, masks)
    bounds = _bounds(begin, end, strides)
    if x.dims is None or bounds is None or any(masks) or not is_static(listed := items_of(axes, len(bounds))):
        return _some_part(x, masks)
    by_axis = dict(zip((checked_axis(axis, x.rank, axes) for axis in listed), bounds, strict=True))
    if len(by_axis) < len(bounds):
        raise CannotRunError("an axis is given twice", axes)
    return _sliced(x, [by_axis.get(axis, _WHOLE) for axis in range(x.rank)], masks, begin, strides)


@family.rule("StridedSliceGrad", outputs="output:dy", trait=Trait.UNCOMMON)
def strided_slice_gradient(shape: Value, begin: Value, end: Value, strides: Value, dy: Value) -> Value:
    return dy.shaped(*shape_in(shape))


def strided(x: Value, begin: Value, end: Value, strides: Value | None, masks: Masks) -> Value:
    if masks.ellipsis & (masks.ellipsis - 1):
        raise CannotRunError("a slice can have only one ellipsis", "ellipsis_mask")
    bounds = _bounds(begin, end, strides)
    return _some_part(x, masks) if x.dims is None or bounds is None else _sliced(x, bounds, masks, begin, strides)


def _some_part(x: Value, masks: Masks) -> Value:
    return x.of_unknown_rank(x.elements) if masks.new_axis or masks.shrink_axis else up_to(x)


def _bounds(begin: Value, end: Value, strides: Value | None) -> list[Bounds] | None:
    """Return None if not even their number is known."""
    given = [value for value in (begin, end, strides) if value]
    for value in given:
        check_list(value)
    count = next((len(items_of(value)) for value in given if has_known_length(value)), None)
    if count is None:
        return None
    steps = items_of(strides, count) if strides else [1] * count
    return list(zip(items_of(begin, count), items_of(end, count), steps, strict=True))


def _sliced(x: Value, bounds: Sequence[Bounds], masks: Masks, begin: Value, strides: Value | None) -> Value:
    """Where bits clash, an ellipsis wins over a new axis, and that over a shrunk one, as in TensorFlow."""
    used = sum(not (masks.ellipsis | masks.new_axis) >> at & 1 for at in range(len(bounds)))
    if used > x.rank:
        raise CannotRunError(f"the slice indexes {used} dims, but x has {x.rank}", begin)
    rest = iter(x.shape)
    shape: list[Dim] = []
    index: list[Any] = []  # the same slice for numpy
    for at, (first, last, step) in enumerate(bounds):
        if masks.ellipsis >> at & 1:
            shape += [next(rest) for _ in range(x.rank - used)]
            index.append(...)
        elif masks.new_axis >> at & 1:
            shape.append(1)
            index.append(None)
        elif step == 0:
            raise CannotRunError("a stride is 0", strides)
        elif masks.shrink_axis >> at & 1:
            _check_index(first, next(rest), begin)
            index.append(first if isinstance(first, int) else _OPEN)
        else:
            ends = (_OPEN if masks.begin >> at & 1 else first, _OPEN if masks.end >> at & 1 else last)
            shape.append(_length(next(rest), *ends, step))
            is_known = is_static([item for item in (*ends, step) if item is not _OPEN])
            start, stop = (None if end is _OPEN else end for end in ends)
            index.append(slice(start, stop, step) if is_known else _OPEN)
    shape += rest
    output = Value(x.dtype, tuple(shape), None, None if is_static(shape) else x.max_elements)
    return output if _OPEN in index else computed(output, lambda array: array[tuple(index)], x)


def _check_index(index: "Dim | None", dim: Dim, culprit: Value) -> None:
    if dim == 0 or (index is not None and (dims.low(index) >= dims.high(dim) or dims.high(index) < -dims.high(dim))):
        raise CannotRunError(f"an index lies outside its dim of {dims.text(dim)}", culprit)


def _length(dim: Dim, first: Any, last: Any, step: Any) -> Dim:
    if not isinstance(step, int):
        return found_at_run_time(0, dims.maximum(_length(dim, first, last, 1), _length(dim, first, last, -1)))
    ends = [
        None if end is not _OPEN and (end is None or dims.low(end) < 0 <= dims.high(end)) else end
        for end in (first, last)
    ]
    # A backward slice is a forward one of the reversed dim, where index i has become -1 - i.
    start, stop = (
        whole if end is None or end is _OPEN else end if step > 0 else -1 - end
        for end, whole in zip(ends, (0, dim), strict=True)
    )
    length = indexing.slice_length(dim, start, stop, abs(step))
    return found_at_run_time(0, dim if length is None else length) if length is None or None in ends else length
