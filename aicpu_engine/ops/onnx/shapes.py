"""ONNX's ops that make, regroup, join and cut tensors. Older opsets have as attrs what newer ones take as inputs."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

from aicpu_engine.allowance import expect_outputs
from aicpu_engine.descriptors import MAX_CONSTANT
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing, moves, reshaping, sampling
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims, scalars
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.intervals import taken_from
from aicpu_engine.symbolic.requirements import demand, is_surveying, require
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape

family = onnx.family(Trait.PLAIN)

INT64 = DataType.DT_INT64
Ints = Sequence[int]

family.add("Expand", reshaping.expand, ge_types=SAME, converted_inputs="1")
family.add("Range", sampling.number_range, ge_types=SAME)


def parameter(given: Value | None, attr: Sequence[Any] | None) -> list[Any]:
    """Return a parameter's elements from its input, or else from its attr."""
    return list(attr or ()) if given is None else given.numbers()


@family.rule("Constant", trait=Trait.OPAQUE)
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


@family.rule("ConstantOfShape", ge_types="Fill", converted_inputs="0")
def constant_of_shape(shape: Value, *, value: Value | None = None) -> Value:
    value = value or Value(DataType.DT_FLOAT, (1,), (0.0,))
    if shape.dims is None or not is_static(shape.dims):
        return value.of_unknown_rank(dims.unbounded("takes a shape whose length is not known"))
    return reshaping.fill(shape.as_shape(), value)


@family.rule("Shape", trait=Trait.SHAPE, ge_types=SAME)
def shape_of(data: Value, *, start: int = 0, end: int | None = None) -> Value:
    return reshaping.shape_of(data, INT64, start, end)


@family.rule("Size", trait=Trait.SHAPE, ge_types=SAME)
def size_of(data: Value) -> Value:
    return reshaping.size_of(data, INT64)


@family.rule("Reshape", trait=Trait.VIEW, ge_types=SAME)
def reshape(data: Value, shape_: Value | None = None, *, shape: Ints = (), allowzero: bool = False) -> Value:
    return reshaping.reshape(data, shape_ or shape, zero_copies=not allowzero)


@family.rule("Flatten", trait=Trait.VIEW, ge_types=SAME)
def flatten(x: Value, *, axis: int = 1) -> Value:
    return reshaping.flatten(x, axis)


@family.rule("Squeeze", trait=Trait.VIEW, ge_types=SAME)
def squeeze(data: Value, axes_: Value | None = None, *, axes: Ints = ()) -> Value:
    if axes_ and not is_static(axes_.dims):
        return data.of_unknown_rank(data.elements)
    return reshaping.squeeze(data, parameter(axes_, axes), axes_ or "axes")


@family.rule("Unsqueeze", trait=Trait.VIEW, ge_types=SAME)
def unsqueeze(data: Value, axes_: Value | None = None, *, axes: Ints = ()) -> Value:
    if axes_ and not is_static(axes_.dims):
        return data.of_unknown_rank(data.elements)
    return reshaping.unsqueeze(data, parameter(axes_, axes), axes_ or "axes")


@family.rule("Transpose", ge_types=SAME)
def transpose(data: Value, *, perm: Ints | None = None) -> Value:
    return reshaping.transpose(data, perm, "perm")


@family.rule("Concat", trait=Trait.CONCAT, ge_types="ConcatD ConcatV2")
def concat(*inputs: Value, axis: int = 1, context: RuleContext) -> Value:
    return indexing.concat(inputs, axis, skips_empty=True, excuses_fixed=context.is_in_subgraph)


@family.rule("Gather", ge_types="GatherV2")
def gather(data: Value, indices: Value, *, axis: int = 0) -> Value:
    known = [index for index in indices.data or () if isinstance(index, int)]
    if known and data.dims is not None:
        length = data.dims[checked_axis(axis, data.rank, "axis")]
        # An index of 0 or -1 fails only on an empty tensor, which is not held against a model.
        if (needed := max(max(known) + 1, -min(known))) > 1:
            require(length, "is at least", needed, f"dim {axis} must be long enough for the indices")
    return indexing.gather(data, indices, axis)


@family.rule("GatherElements", ge_types=SAME)
def gather_elements(data: Value, indices: Value, *, axis: int = 0) -> Value:
    return moves.gathered_elements(taken_from(indices.like(data.dtype), data), data, indices, axis)


@family.rule("Tile", ge_types=SAME, converted_inputs="1")
def tile(x: Value, repeats: Value) -> Value:
    return reshaping.tile(x, repeats.numbers(), repeats, repeats.ceiling)


@family.rule("OneHot", outputs="y:values", ge_types="OneHot:0122", converted_inputs="01")
def one_hot(indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    return indexing.one_hot(indices, depth, values, axis)


@family.rule("Slice", trait=Trait.ALONG_AXES, ge_types="StridedSliceV3 StridedSliceV2")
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
        return data.of_unknown_rank(dims.between(0, dims.high(data.elements), [data.elements]))
    first, last = parameter(starts_, starts), parameter(ends_, ends)
    listed, strides = parameter(axes_, axes) or list(range(len(first))), parameter(steps, ()) or [1] * len(first)
    if not is_static(listed):
        return data.shaped(*(found_at_run_time(0, dim) for dim in data.dims))
    if not len(first) == len(last) == len(listed) == len(strides):
        raise CannotRunError("starts, ends, axes and steps must be equally long")
    checked = (checked_axis(axis, data.rank, axes_) for axis in listed)
    return indexing.sliced(data, dict(zip(checked, zip(first, last, strides, strict=True), strict=True)))


@family.rule("Split", outputs="outputs*", trait=Trait.SPLIT, ge_types="SplitV", converted_inputs="1")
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
    whole, count = x.shape[at], context.output_count or num_outputs or 0
    if lengths:
        return indexing.split(x, at, lengths, split_)
    if count < 1:
        raise CannotRunError("the op needs the parts' lengths, or their number", "num_outputs")
    expect_outputs(count, x.rank, context.output_count or 0)
    if num_outputs is None:
        return indexing.split(x, at, [dims.floor_div(whole, count)] * count, x)
    part = dims.ceil_div(whole, count)
    last = dims.minimum(dims.maximum(whole - part * (count - 1), 0), part)
    return indexing.split(x, at, [part] * (count - 1) + [last], x)


@family.rule("Pad", ge_types="PadV3:012", converted_inputs="1")
def pad(
    data: Value,
    pads_: Value | None = None,
    constant_value: Value | None = None,
    axes: Value | None = None,
    *,
    pads: Ints = (),
    paddings: Ints = (),
    mode: str = "constant",
    value: float = 0,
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
    output = reshaping.pad(data, before, after, pads_, pads_.ceiling if pads_ else None)
    return moves.padded(output, data, before, after, mode, constant_value or holding(data.shaped(), [value]))


@family.rule("Upsample", trait=Trait.WINDOW, ge_types="Resize:0")
def upsample(x: Value, scales_: Value | None = None, *, scales: Sequence[float] = ()) -> Value:
    return _resized(x, range(x.rank), parameter(scales_, scales), [], "stretch")


@family.rule("Resize", trait=Trait.WINDOW, ge_types=SAME, converted_inputs="123")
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
    wanted = parameter(sizes, ())
    if sizes and sizes.ceiling is not None:
        wanted = list(to_shape(wanted, sizes, sizes.ceiling))
    return _resized(x, listed, factors, wanted, keep_aspect_ratio_policy)


def _demand_scales_above_zero(lengths: list[Dim], scales: list[Any], sizes: list[Any], policy: str) -> None:
    for scale in scales:
        if scale is not None and is_dim(whole := scalars.whole(scalars.ceil(scale))):
            demand(whole, "is at least", 1, "a scale must be above 0")
    for length, size in zip(lengths, sizes if all(map(is_dim, sizes)) else (), strict=False):
        demand(length, "is at least", dims.minimum(dims.maximum(size, -size), 1), "an empty dim must stay empty")
        deciding = reduce(dims.maximum, sizes) if policy == "not_smaller" else size
        demand(deciding, "is at least", dims.minimum(length, 1), "a dim cannot be resized to 0")


def _resized(x: Value, axes: Sequence[int], scales: list[Any], sizes: list[Any], policy: str) -> Value:
    shape: list[Any] = list(x.shape)
    if len(sizes or scales) != len(axes):
        raise CannotRunError(f"expected {len(axes)} scales or sizes, found {len(sizes or scales)}")
    if is_surveying():
        _demand_scales_above_zero([shape[axis] for axis in axes], scales, sizes, policy)
    if not sizes:
        sizes = [sampling.scaled(shape[axis], scale) for axis, scale in zip(axes, scales, strict=True)]
    elif policy != "stretch":
        sizes = sampling.keeping_aspect([shape[axis] for axis in axes], sizes, min if policy == "not_larger" else max)
    for axis, size in zip(axes, sizes, strict=True):
        shape[axis] = size
    return x.shaped(*to_shape(shape))
