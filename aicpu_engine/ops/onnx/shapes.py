"""ONNX's ops that make, regroup, join and cut tensors. Older opsets have as attrs what newer ones take as inputs."""

import math
from collections.abc import Sequence
from typing import Any

from aicpu_engine.descriptors import MAX_CONSTANT
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing, reshaping, sampling
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.limits import taken_from
from aicpu_engine.symbolic.requirements import require
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape

INT64 = DataType.DT_INT64
Ints = Sequence[int]

onnx.add("Expand", reshaping.expand)
onnx.add("Range", sampling.number_range)


def parameter(given: Value | None, attr: Sequence[Any] | None) -> list[Any]:
    """Return a parameter's elements from its input, or else from its attr."""
    return list(attr or ()) if given is None else given.numbers()


@onnx.rule("Constant")
def constant(
    *,
    value: Value | None = None,
    sparse_value: Value | None = None,
    value_int: int | None = None,
    value_ints: Ints | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_string: str | None = None,
    value_strings: Sequence[str] | None = None,
) -> Value:
    if tensor := value or sparse_value:
        return tensor
    for dtype, one, several in (
        (INT64, value_int, value_ints),
        (DataType.DT_FLOAT, value_float, value_floats),
        (DataType.DT_STRING, value_string, value_strings),
    ):
        if one is not None or several is not None:
            items = (one,) if several is None else tuple(several)
            is_followed = dtype is not DataType.DT_STRING and len(items) <= MAX_CONSTANT
            return Value(dtype, () if several is None else (len(items),), items if is_followed else None)
    raise CannotRunError("a Constant needs a value, but this one has none", "value")


@onnx.rule("ConstantOfShape")
def constant_of_shape(shape: Value, *, value: Value | None = None) -> Value:
    value = value or Value(DataType.DT_FLOAT, (1,), (0.0,))
    if shape.dims is None or not is_static(shape.dims):
        return value.of_unknown_rank(dims.unbounded("takes a shape whose length is not known"))
    return reshaping.fill(shape.as_shape(), value)


@onnx.rule("Shape")
def shape_of(data: Value, *, start: int = 0, end: int | None = None) -> Value:
    return reshaping.shape_of(data, INT64, start, end)


@onnx.rule("Size")
def size_of(data: Value) -> Value:
    return reshaping.size_of(data, INT64)


@onnx.rule("Reshape")
def reshape(data: Value, shape_: Value | None = None, *, shape: Ints = (), allowzero: bool = False) -> Value:
    return reshaping.reshape(data, shape_ or shape, zero_copies=not allowzero)


@onnx.rule("Flatten")
def flatten(x: Value, *, axis: int = 1) -> Value:
    return reshaping.flatten(x, axis)


@onnx.rule("Squeeze")
def squeeze(data: Value, axes_: Value | None = None, *, axes: Ints = ()) -> Value:
    if axes_ and not is_static(axes_.dims):
        return data.of_unknown_rank(data.elements)
    return reshaping.squeeze(data, parameter(axes_, axes), axes_ or "axes")


@onnx.rule("Unsqueeze")
def unsqueeze(data: Value, axes_: Value | None = None, *, axes: Ints = ()) -> Value:
    if axes_ and not is_static(axes_.dims):
        return data.of_unknown_rank(data.elements)
    return reshaping.unsqueeze(data, parameter(axes_, axes), axes_ or "axes")


@onnx.rule("Transpose")
def transpose(data: Value, *, perm: Ints | None = None) -> Value:
    return reshaping.transpose(data, perm, "perm")


@onnx.rule("Concat")
def concat(*inputs: Value, axis: int = 1) -> Value:
    return indexing.concat(inputs, axis)


@onnx.rule("Gather")
def gather(data: Value, indices: Value, *, axis: int = 0) -> Value:
    known = [index for index in indices.data or () if isinstance(index, int)]
    if known and data.dims is not None:
        length = data.dims[checked_axis(axis, data.rank, "axis")]
        # An index of 0 or -1 fails only on an empty tensor, which is not held against a model.
        if (needed := max(max(known) + 1, -min(known))) > 1:
            require(length, "is at least", needed, f"dim {axis} must be long enough for the indices")
    return indexing.gather(data, indices, axis)


@onnx.rule("GatherElements")
def gather_elements(data: Value, indices: Value) -> Value:
    return taken_from(indices.like(data.dtype), data)


@onnx.rule("Tile")
def tile(x: Value, repeats: Value) -> Value:
    return reshaping.tile(x, repeats.numbers(), repeats, repeats.ceiling)


@onnx.rule("OneHot", outputs="y:values")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    return indexing.one_hot(indices, depth, values, axis)


@onnx.rule("Slice")
def slice_of(
    data: Value,
    starts_: Value | None = None,
    ends_: Value | None = None,
    axes_: Value | None = None,
    steps: Value | None = None,
    *,
    starts: Ints = (),
    ends: Ints = (),
    axes: Ints = (),
) -> Value:
    if data.dims is None:
        return data.like()
    first, last = parameter(starts_, starts), parameter(ends_, ends)
    listed, strides = parameter(axes_, axes) or list(range(len(first))), parameter(steps, ()) or [1] * len(first)
    if not is_static(listed):
        return data.shaped(*(found_at_run_time(0, dim) for dim in data.dims))
    if not len(first) == len(last) == len(listed) == len(strides):
        raise CannotRunError("starts, ends, axes and steps must be equally long")
    checked = (checked_axis(axis, data.rank, axes_) for axis in listed)
    return indexing.sliced(data, dict(zip(checked, zip(first, last, strides, strict=True), strict=True)))


@onnx.rule("Split", outputs="outputs*")
def split_of(
    x: Value,
    split_: Value | None = None,
    *,
    axis: int = 0,
    split: Ints = (),
    num_outputs: int | None = None,
    context: RuleContext,
) -> list[Value]:
    at, lengths = checked_axis(axis, x.rank, "axis"), parameter(split_, split)
    whole, count = x.shape[at], context.output_count or min(num_outputs or 0, MAX_CONSTANT)
    if lengths:
        return indexing.split(x, at, lengths, split_)
    if count < 1:
        raise CannotRunError("the op needs the parts' lengths, or their number", "num_outputs")
    if num_outputs is None:
        return indexing.split(x, at, [dims.floor_div(whole, count)] * count, x)
    part = dims.ceil_div(whole, count)
    last = dims.minimum(dims.maximum(whole - part * (count - 1), 0), part)
    return indexing.split(x, at, [part] * (count - 1) + [last], x)


@onnx.rule("Pad")
def pad(
    data: Value,
    pads_: Value | None = None,
    constant_value: Value | None = None,
    axes: Value | None = None,
    *,
    pads: Ints = (),
    paddings: Ints = (),
) -> Value:
    amounts, listed = parameter(pads_, pads or paddings), parameter(axes, range(data.rank))
    if not is_static(listed):
        return data.shaped(*to_shape([None] * data.rank))
    if len(amounts) != 2 * len(listed):
        raise CannotRunError(f"expected {2 * len(listed)} amounts, found {len(amounts)}", pads_ or "pads")
    before, after = [0] * data.rank, [0] * data.rank
    for index, axis in enumerate(listed):
        at = checked_axis(axis, data.rank, axes)
        before[at], after[at] = amounts[index], amounts[len(listed) + index]
    return reshaping.pad(data, before, after, pads_, pads_.ceiling if pads_ else None)


@onnx.rule("Upsample")
def upsample(x: Value, scales_: Value | None = None, *, scales: Sequence[float] = ()) -> Value:
    return _resized(x, range(x.rank), parameter(scales_, scales), [], "stretch")


@onnx.rule("Resize")
def resize(
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    axes: Ints = (),
    keep_aspect_ratio_policy: str = "stretch",
    context: RuleContext,
) -> Value:
    listed = [checked_axis(axis, x.rank, "axes") for axis in axes] or range(x.rank)
    factors = parameter(scales if context.opset > 10 else roi, ())
    return _resized(x, listed, factors, parameter(sizes, ()), keep_aspect_ratio_policy)


def _resized(x: Value, axes: Sequence[int], scales: list[Any], sizes: list[Any], policy: str) -> Value:
    shape: list[Any] = list(x.shape)
    if len(sizes or scales) != len(axes):
        raise CannotRunError(f"expected {len(axes)} scales or sizes, found {len(sizes or scales)}")
    if not sizes:
        sizes = [sampling.scaled(shape[axis], scale) for axis, scale in zip(axes, scales, strict=True)]
    elif policy != "stretch":
        sizes = _keeping_aspect([shape[axis] for axis in axes], sizes, policy)
    for axis, size in zip(axes, sizes, strict=True):
        shape[axis] = size
    return x.shaped(*to_shape(shape))


def _keeping_aspect(shape: list[Dim], sizes: list[Any], policy: str) -> list["Dim | None"]:
    if not all(map(is_dim, sizes)):
        return [None] * len(sizes)
    choose = min if policy == "not_larger" else max
    pairs = list(zip(sizes, shape, strict=True))
    least_scale = choose(dims.low(size) / max(dims.high(dim), 1) for size, dim in pairs)
    most_scale = choose(dims.high(size) / max(dims.low(dim), 1) for size, dim in pairs)
    found: list[Dim | None] = []
    for size, dim in pairs:
        top, bottom = most_scale * dims.high(dim) + 0.5, least_scale * dims.low(dim) + 0.5
        top = min(math.floor(top) if math.isfinite(top) else math.inf, dims.high(size) if choose is min else math.inf)
        found.append(dims.between(math.floor(bottom) if math.isfinite(bottom) else 0, top, [*shape, *sizes]))
    return found
