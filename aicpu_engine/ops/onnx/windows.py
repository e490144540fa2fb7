"""ONNX's convolutions and pools."""

from collections.abc import Sequence
from functools import wraps
from typing import Any

from aicpu_engine.ops.families.matrices import product_dtype
from aicpu_engine.ops.families.windows import check_stride, not_negative, same_count, window_count, window_span
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.requirements import demand, require
from aicpu_engine.symbolic.scalars import truncating_divide
from aicpu_engine.symbolic.values import Value, to_shape

family = onnx.family(Trait.WINDOW)

Ints = Sequence[int]

_SAME = ("SAME_UPPER", "SAME_LOWER")
_POOLING_FIXED = 22  # this opset drops a last window that starts in the padding; some runtimes always did


def per_axis(values: Ints, count: int, default: int, attr: str) -> Ints:
    if values and len(values) != count:
        raise CannotRunError(f"expected {count} values, found {len(values)}", attr)
    return values or [default] * count


def _windows(
    x: Value, kernel: Sequence[Dim], auto_pad: str, dilations: Ints, pads: Ints, strides: Ints
) -> list[tuple[Dim, Dim, int, int, int]]:
    """Return each spatial dim with its window's span, its stride, and the padding before and after it."""
    count = len(kernel)
    spans = map(window_span, kernel, per_axis(dilations, count, 1, "dilations"))
    pads = per_axis(pads if auto_pad in ("", "NOTSET") else (), 2 * count, 0, "pads")
    lengths = x.with_rank(count + 2)[2:]
    return list(zip(lengths, spans, per_axis(strides, count, 1, "strides"), pads[:count], pads[count:], strict=True))


def _check_filter(w: Value, bias: Value | None, filters: Dim, group: int, kernel_shape: Ints) -> None:
    if group < 1:
        raise CannotRunError(f"the number of groups is 1 or more, not {group}", "group")
    if isinstance(count := w.shape[0], int) and count % group:
        raise CannotRunError(f"dim 0 of the filter, {count}, does not divide into {group} groups", w)
    if bias:
        dims.merge(bias.with_rank(1)[0], filters, "the length of the bias and the output's channels", bias)
    if kernel_shape:
        for stated, real in zip(per_axis(kernel_shape, w.rank - 2, 1, "kernel_shape"), w.shape[2:], strict=True):
            dims.merge(stated, real, "this attr and the filter's dims", "kernel_shape")


def _whole_windows(padded: Dim, span: Dim, stride: int) -> Dim:
    """Unlike a pool, a convolution does not run unless one whole window fits."""
    if dims.high(padded - span) < 0:
        raise CannotRunError(f"a window of {dims.text(span)} does not fit in a dim of {dims.text(padded)}")
    if dims.low(padded - span) < 0:
        require(padded, "is at least", span, "the filter must fit in the padded input")
    return window_count(padded, span, stride)


@family.rule("Conv com.microsoft::FusedConv", trait=Trait.CONVOLUTION)
def convolution(
    x: Value,
    w: Value,
    bias: Value | None = None,
    addend: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    filters, channels, *kernel = w.with_rank(3, or_more=True)
    shape = x.with_rank(w.rank)
    _check_filter(w, bias, filters, group, kernel_shape)
    dims.merge(shape[1], channels * group, "the channels of the input and of the filter", x)
    for length in shape[2:] if auto_pad in _SAME else ():
        demand(length, "is at least", 1, "its input must not be empty")
    lengths = [
        same_count(length, stride) if auto_pad in _SAME else _whole_windows(length + before + after, span, stride)
        for length, span, stride, before, after in _windows(x, kernel, auto_pad, dilations, pads, strides)
    ]
    return Value(product_dtype(x, w), (shape[0], filters, *lengths))


@family.rule("ConvInteger", outputs="y:int32", trait=Trait.CONVOLUTION)
@wraps(convolution)
def integer_convolution(x: Value, w: Value, *zero_points: Value | None, **attrs: Any) -> Value:
    return convolution(x, w, **attrs)


def to_channels_first(x: Value) -> Value:
    batch, *lengths, channels = x.with_rank(3, or_more=True)
    return x.shaped(batch, channels, *lengths)


def to_channels_last(x: Value) -> Value:
    batch, channels, *lengths = x.shape
    return x.shaped(batch, *lengths, channels)


@family.rule("QLinearConv com.microsoft::QLinearConv", outputs="y:y_zero_point", trait=Trait.CONVOLUTION, filter_port=3)
def quantised_convolution(
    x: Value,
    x_scale: Value,
    x_zero_point: Value,
    w: Value,
    w_scale: Value,
    w_zero_point: Value,
    y_scale: Value,
    y_zero_point: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    channels_last: bool = False,
    dilations: Ints = (),
    group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    x = to_channels_first(x) if channels_last else x
    y = convolution(x, w, bias, auto_pad=auto_pad, dilations=dilations, group=group, pads=pads, strides=strides)
    return to_channels_last(y) if channels_last else y


@family.rule(
    "ConvTranspose", trait=Trait.CONVOLUTION, ge_types="Conv2DTranspose:_012", ge_types_3d="Conv3DTranspose:_012"
)
def transposed_convolution(
    x: Value,
    w: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    channels, filters, *kernel = w.with_rank(3, or_more=True)
    shape = x.with_rank(w.rank)
    _check_filter(w, bias, filters * group, group, kernel_shape)
    dims.merge(shape[1], channels, "the channels of the input and of the filter", x)
    lengths: list[Dim] = []
    extras = per_axis(output_padding, len(kernel), 0, "output_padding")
    windows = _windows(x, kernel, auto_pad, dilations, pads, strides)
    for (length, span, stride, before, after), extra in zip(windows, extras, strict=True):
        full = (length - 1) * stride + span + extra
        if auto_pad in _SAME:  # onnxruntime adds nothing where a kernel is shorter than its stride
            lengths.append(dims.one_of(dims.minimum(full, length * stride), length * stride))
        else:
            lengths.append(full - before - after)
        demand(dims.minimum(length, lengths[-1]), "is at least", 1, "neither its input nor its output may be empty")
    if output_shape:
        lengths = list(per_axis(output_shape[-len(kernel) :], len(kernel), 0, "output_shape"))
    return Value(product_dtype(x, w), (shape[0], filters * group, *to_shape(lengths)))


def _pooled(room: Dim, stride: int, ceil_mode: bool) -> Dim:
    """Count a pool's windows as onnxruntime does, which rounds a negative quotient towards zero."""
    count: Dim = dims.ceil_div(room, stride) if ceil_mode else truncating_divide(room, stride)
    return count + 1


@family.rule("LpPool com.microsoft.nchwc::AveragePool com.microsoft.nchwc::MaxPool")
def pool(
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
    context: RuleContext,
) -> Value:
    lengths = []
    windows = _windows(x, kernel_shape, auto_pad, dilations, pads, strides)
    for kernel, (length, span, stride, before, after) in zip(kernel_shape, windows, strict=True):
        demand(length, "is at least", 1, "its input must not be empty")
        if auto_pad in _SAME:
            count = same_count(length, stride)
            if span != kernel:  # onnxruntime pads as if there were no dilation
                room = (count - 1) * stride + kernel - span
                count = dims.one_of(not_negative(_pooled(room, stride, ceil_mode)), count)
            lengths.append(count)
            continue
        check_stride(stride)
        room = length + before + after - span
        if dims.high(count := _pooled(room, stride, ceil_mode)) < 0:
            raise CannotRunError(f"a window of {dims.text(span)} does not fit in a dim of {dims.text(room + span)}")
        count = not_negative(count)
        if ceil_mode:
            inside = dims.minimum(count, same_count(length + before, stride))
            count = inside if context.opset >= _POOLING_FIXED else dims.one_of(inside, count)
        elif dims.low(room) < 0:
            count = dims.one_of(count, dims.maximum(dims.floor_div(room, stride) + 1, 0))
        lengths.append(count)
    return x.shaped(*x.with_rank(len(kernel_shape) + 2)[:2], *lengths)


@family.rule("AveragePool", is_pool=True, ge_types="AvgPoolV2", ge_types_3d="AvgPool3D")
@wraps(pool)
def average_pool(x: Value, **attrs: Any) -> Value:
    """ONNX has no pool of this kind on int8. One that Ascend's quantiser wrote is sized as its convolution is."""
    return pool(x, **attrs).like(product_dtype(x, x))


@family.rule(
    "MaxPool",
    outputs="y indices:int64",
    is_pool=True,
    ge_types="MaxPoolV3",
    ge_types_3d="MaxPool3D",
    converted_outputs="1",
)
@wraps(pool)
def max_pool(x: Value, **attrs: Any) -> list[Value]:
    return [pool(x, **attrs)] * 2


@family.rule("MaxUnpool", trait=Trait.UNCOMMON)
def max_unpool(
    x: Value,
    indices: Value,
    output_shape: Value | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    windows, shape = _windows(x, kernel_shape, "", (), pads, strides), x.with_rank(len(kernel_shape) + 2)
    lengths = to_shape([(dim - 1) * stride + span - before - after for dim, span, stride, before, after in windows])
    if output_shape is None:
        return x.shaped(*shape[:2], *lengths)
    if len(wanted := output_shape.numbers()) != len(shape):
        raise CannotRunError(f"expected {len(shape)} elements, found {len(wanted)}", output_shape)
    leading = (dim if given is None else given for dim, given in zip(shape[:2], wanted, strict=False))
    return x.shaped(*to_shape([*leading, *wanted[2:]], output_shape, output_shape.ceiling))


@family.rule("GlobalAveragePool GlobalLpPool GlobalMaxPool", is_pool=True)
@family.rule("com.microsoft.nchwc::GlobalAveragePool com.microsoft.nchwc::GlobalMaxPool", trait=Trait.UNCOMMON)
def global_pool(x: Value) -> Value:
    shape = x.with_rank(2, or_more=True)
    return x.shaped(*shape[:2], *[1] * (len(shape) - 2))


family.describe("com.microsoft.nchwc::AveragePool com.microsoft.nchwc::MaxPool", trait=Trait.UNCOMMON)
family.describe("Conv", ge_types="Conv2D", ge_types_3d="Conv3D")
family.describe("GlobalAveragePool", ge_types="ReduceMean", is_replaced=True)
family.describe("GlobalLpPool", ge_types=SAME)
family.describe("GlobalMaxPool", ge_types="ReduceMax")
family.describe("LpPool", is_pool=True)
