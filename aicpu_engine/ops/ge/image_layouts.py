"""Giving an image another height and width, in whichever format its dims are."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Shape, Value, join, to_shape
from aicpu_engine.text import counted, quoted

NewSize = Sequence[Dim] | Callable[[Shape], Sequence[Dim]]  # a function takes the old size


def layouts_of(x: Value, common: Sequence[str] = ("NCHW", "NHWC")) -> Sequence[str]:
    """Return the input's format if that places its dims, or else all that it may be."""
    layout = (x.layout or "").upper()
    return [layout] if sorted(layout) == sorted(common[0]) else common


def resized(x: Value, size: NewSize, layouts: Sequence[str] = (), batch: "Dim | None" = None) -> Value:
    """Replace the spatial dims, and the batch if one is given. The result covers each format that `x` may have."""
    if not layouts and (x.layout or "").upper() == "NC1HWC0" and len(x.dims or ()) == 5:
        layouts = ["NCHWC"]
    return reduce(join, (_resized_as(layout, x, size, batch) for layout in layouts or layouts_of(x)))


def _resized_as(layout: str, x: Value, size: NewSize, batch: "Dim | None") -> Value:
    shape = list(x.with_rank(len(layout)))
    axes = [layout.index(letter) for letter in "DHW" if letter in layout]
    for axis, dim in zip(axes, size(tuple(shape[axis] for axis in axes)) if callable(size) else size, strict=True):
        shape[axis] = dim
    if batch is not None:
        shape[layout.index("N")] = batch
    return x.shaped(*shape)


def layouts_named(x: Value, data_format: str) -> list[str]:
    """For an op whose attr orders the last three dims. If the input's own format contradicts it, either may hold."""
    named = "N" * (len(x.with_rank(3, or_more=True)) - 3) + ("CHW" if is_channels_first(data_format) else "HWC")
    return [named, *layouts_of(x, [named])]


def is_channels_first(data_format: str, attr: str = "data_format") -> bool:
    if data_format not in ("CHW", "HWC", "NCHW", "NHWC"):
        raise CannotRunError(f"expected CHW, HWC, NCHW or NHWC, found {quoted(data_format)}", attr)
    return data_format.endswith("CHW")


def size_input(size: Value, count: int = 2, least: int = 1) -> Shape:
    """Return the dims that an input lists. Those that are not known have no bound."""
    if size.dims is not None:
        dims.merge(dims.product(size.dims), count, "its length and the number of dims to set", size)
    return checked_size(size.data or [None] * count, count, size, least)


def checked_size(items: Sequence[Any], count: int, culprit: object, least: int = 1) -> Shape:
    if len(items) != count:
        raise CannotRunError(f"expected {counted(count, 'number')}, found {len(items)}", culprit)
    for item in items:
        if dims.is_dim(item) and dims.high(item) < least:
            raise CannotRunError(f"expected {least} or more, found {dims.high(item)}", culprit)
    return to_shape(items, culprit)
