"""GE's pools, and the dilations of greyscale images."""

from math import floor, inf

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.windows import window_span
from aicpu_engine.ops.ge.window_axes import Axes, Ints, Pads, axes_of, slide, slide_all, without_window_in_padding
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.scalars import rounded_to
from aicpu_engine.symbolic.values import Value, to_shape

family = ge.family(Trait.WINDOW)

_CAFFE_CEIL, _CAFFE_FLOOR = 0, 1
_BLOCK = 16  # the channels that the AI Core takes at once


def _pooled(x: Value, axes: Axes, ksize: Ints, strides: Ints, pads: Pads, round_up: bool = False) -> Value:
    window, steps = axes.steps(ksize, "ksize"), axes.steps(strides, "strides")
    named = slide_all(x, axes, window, steps, pads, round_up)
    for letter in "NC":  # TensorFlow can pool across channels
        named[letter] = slide(x, named[letter], window[letter], steps[letter], (0, 0) if pads else None)
    return x.shaped(*axes.shape(named))


@family.rule("MaxPool AvgPool", is_pool=True)
def pool(
    x: Value, *, ksize: Ints, strides: Ints, padding: str, data_format: str = "NHWC", explicit_paddings: Ints = ()
) -> Value:
    axes = axes_of(x, data_format)
    return _pooled(x, axes, ksize, strides, axes.pads(padding, None, explicit_paddings))


@family.rule("MaxPoolV2", is_pool=True, ge_types="MaxPoolExt2")
def pool_by_inputs(x: Value, ksize: Value, strides: Value, *, padding: str, data_format: str) -> Value:
    """A window or a stride that is not known gives the most windows if it is 1."""
    axes = axes_of(x, data_format)
    window, steps = (value.integers() if value.is_constant else [1] * 4 for value in (ksize, strides))
    try:
        largest = _pooled(x, axes, window, steps, axes.pads(padding, None))
    except CannotRunError as error:
        culprit = ksize if error.culprit == "ksize" else strides if error.culprit == "strides" else error.culprit
        raise CannotRunError(error.reason, culprit) from None
    if strides.is_constant and (ksize.is_constant or padding == "SAME"):
        return largest
    batch, *rest = largest.shape
    return x.shaped(batch, *(dims.found_at_run_time(0, dim) for dim in rest))


@family.rule("MaxPoolWithArgmax", outputs="y argmax", trait=Trait.UNCOMMON)
def pool_with_argmax(x: Value, *, ksize: Ints, strides: Ints, padding: str, Targmax: DataType) -> list[Value]:
    """The default of `Targmax` is the AI Core's mask. The AICPU kernel gives int64 unless it is asked for int32."""
    y = pool(x, ksize=ksize, strides=strides, padding=padding)
    return [y, y.like(Targmax if Targmax is DataType.DT_INT32 else DataType.DT_INT64)]


@family.rule("MaxPoolV3 AvgPoolV2", shape_type=1, is_pool=True)
def padded_pool(
    x: Value,
    *,
    ksize: Ints,
    strides: Ints,
    padding_mode: str = "CALCULATED",
    pads: Ints = (0, 0, 0, 0),
    data_format: str = "NCHW",
    global_pooling: bool = False,
    ceil_mode: bool = False,
) -> Value:
    axes = axes_of(x, data_format)
    if global_pooling:
        return x.shaped(*axes.shape(axes.of(x) | {"H": 1, "W": 1}))
    listed = axes.pads(padding_mode, pads, mode_attr="padding_mode")
    return _pooled(x, axes, ksize, strides, listed, ceil_mode and padding_mode != "VALID")


@family.rule("MaxPool3D AvgPool3D AvgPool3DD", shape_type=1, is_pool=True)
def pool_3d(
    x: Value,
    *helpers: Value,
    ksize: Ints,
    strides: Ints,
    padding: str = "",
    pads: Ints = (0, 0, 0, 0, 0, 0),
    dilation: Ints = (),
    ceil_mode: bool = False,
    data_format: str = "NDHWC",
) -> Value:
    axes = axes_of(x, data_format, 3)
    window, rates = axes.steps(ksize, "ksize"), axes.steps(dilation or [1], "dilation")
    spans = [(window[letter] - 1) * rates[letter] + 1 for letter in axes.layout]
    return _pooled(x, axes, spans, strides, axes.pads(padding, pads), ceil_mode and padding != "VALID")


@family.rule("Pooling", shape_type=1, is_pool=True)
def caffe_pooling(
    x: Value,
    *helpers: Value,
    global_pooling: bool = False,
    window: Ints = (1, 1),
    stride: Ints = (1, 1),
    pad: Ints = (0, 0, 0, 0),
    ceil_mode: int = _CAFFE_CEIL,
    data_format: str = "NCHW",
) -> Value:
    if ceil_mode not in (_CAFFE_CEIL, _CAFFE_FLOOR):
        raise CannotRunError(f"expected 0 to round up or 1 to round down, found {ceil_mode}", "ceil_mode")
    if len(pad) != 4 or min(pad) < 0:
        raise CannotRunError("expected 4 values, each 0 or more", "pad")
    axes = axes_of(x, data_format)
    named, steps, pads = axes.of(x), axes.steps(stride, "stride"), [(pad[0], pad[1]), (pad[2], pad[3])]
    spans = named if global_pooling else axes.steps(window, "window")
    counts = slide_all(x, axes, spans, steps, pads, ceil_mode == _CAFFE_CEIL)
    if pad[0] or pad[2]:
        for letter, (before, _) in zip("HW", pads, strict=True):
            counts[letter] = without_window_in_padding(counts[letter], named[letter], steps[letter], before)
    return x.shaped(*axes.shape(counts))


@family.rule("AvgPool1DAvgMatrix", trait=Trait.OPAQUE)
def average_matrix(x: Value, *, ksize: int, strides: int, pads: Ints, ceil_mode: bool) -> Value:
    """One block of factors for each window along W."""
    if len(pads) < 2 or min(pads) < 0:
        raise CannotRunError("expected 2 values, each 0 or more", "pads")
    axes = axes_of(x, "NCHW")
    length = axes.of(x)["W"]
    count = slide(x, length, axes.steps([ksize], "ksize")["W"], strides, (pads[0], pads[1]), ceil_mode)
    count = without_window_in_padding(count, length, strides, pads[0]) if pads[0] else count
    return x.shaped(*axes.shape({"N": 1, "C": _BLOCK, "H": 1, "W": count}))


@family.rule("AdaptiveAvgPool2d", shape_type=1, is_pool=True)
def adaptive_pool(x: Value, *, output_size: Ints) -> Value:
    if len(output_size) != 2:
        raise CannotRunError(f"expected 2 values, found {len(output_size)}", "output_size")
    shape = x.with_rank(3, or_more=True)
    at = len(shape) - (3 if x.layout in ("NHWC", "NC1HWC0") else 2)
    return x.shaped(*shape[:at], *to_shape(output_size, "output_size"), *shape[at + 2 :])


@family.rule("AdaptiveMaxPool2d", outputs="y argmax:int32", trait=Trait.UNCOMMON)
def adaptive_max_pool(x: Value, *, output_size: Ints) -> list[Value]:
    return [adaptive_pool(x, output_size=output_size)] * 2


@family.rule("GlobalAveragePool GlobalLpPool", shape_type=1, is_pool=True)
def global_pool(x: Value) -> Value:
    batch, *middle, last = x.with_rank(3, or_more=True)
    ones = [1] * len(middle)
    return x.shaped(batch, *ones, last) if x.layout in ("NHWC", "NDHWC") else x.shaped(batch, middle[0], *ones)


def _shrunk(length: Dim, ratio: float) -> Dim:
    """The kernel divides in float32."""

    def at(end: float) -> float:
        quotient = rounded_to(rounded_to(end, DataType.DT_FLOAT) / ratio, DataType.DT_FLOAT)
        return quotient if quotient == inf else floor(quotient)

    return length if ratio == 1 else dims.between(at(max(dims.low(length), 0)), at(dims.high(length)), [length])


@family.rule(
    "FractionalAvgPool FractionalMaxPool",
    outputs="y row_pooling_sequence:int64 col_pooling_sequence:int64",
    trait=Trait.OPAQUE,
)
def fractional_pool(x: Value, *, pooling_ratio: list[float]) -> list[Value]:
    ratios = [rounded_to(ratio, DataType.DT_FLOAT) for ratio in pooling_ratio]
    if len(ratios) != 4 or not all(1 <= ratio < inf for ratio in ratios):
        raise CannotRunError("expected 4 numbers, each 1 or more", "pooling_ratio")
    shape = list(map(_shrunk, x.with_rank(4), ratios))
    return [x.shaped(*shape), x.shaped(shape[1] + 1), x.shaped(shape[2] + 1)]


@family.rule("FractionalAvgPoolGrad", outputs="y:out_backprop", trait=Trait.UNCOMMON)
def fractional_pool_grad(orig_input_tensor_shape: Value, out_backprop: Value, *sequences: Value) -> Value:
    shape = orig_input_tensor_shape.as_shape()
    if len(shape) != 4:
        raise CannotRunError(f"expected 4 values, found {len(shape)}", orig_input_tensor_shape)
    return out_backprop.shaped(*shape)


@family.rule("MaxPoolGrad MaxPoolGradWithArgmax FractionalMaxPoolGrad Dilation2DBackpropInput", trait=Trait.UNCOMMON)
def input_grad(x: Value, *others: Value) -> Value:
    return x.shaped(*x.with_rank(4))


@family.rule("MaxPool3DGrad", shape_type=1, trait=Trait.UNCOMMON)
def max_pool_3d_gradient(orig_x: Value, *others: Value) -> Value:
    """Its float16 kernel writes float32."""
    return orig_x.like(DataType.DT_FLOAT if orig_x.dtype is DataType.DT_FLOAT16 else None)


@family.rule(
    "AvgPoolGrad AvgPoolV2Grad AvgPool3DGrad", outputs="out_grad:input_grad", shape_type=1, trait=Trait.UNCOMMON
)
def average_pool_grad(orig_input_shape: Value, input_grad: Value) -> Value:
    return input_grad.shaped(*orig_input_shape.as_shape())


@family.rule("Dilation2D", trait=Trait.UNCOMMON)
def dilation(
    x: Value,
    filter: Value,
    *,
    strides: Ints,
    rates: Ints,
    padding_mode: str,
    pads: Ints,
    ceil_mode: bool,
    data_format: str,
    padding: str = "",
) -> Value:
    """`padding` is TensorFlow's name for `padding_mode`."""
    axes = axes_of(x, data_format)
    window, gaps = dict(zip(axes.layout[1:], filter.with_rank(3), strict=True)), axes.steps(rates, "rates")
    channels = dims.merge(axes.of(x)["C"], window["C"], "the channels of the input and of the filter", filter)
    spans = {letter: window_span(window[letter], gaps[letter]) for letter in "HW"}
    mode = padding or padding_mode
    listed = axes.pads(mode, pads, mode_attr="padding" if padding else "padding_mode")
    named = slide_all(x, axes, spans, axes.steps(strides, "strides"), listed, ceil_mode and mode != "VALID")
    return x.shaped(*axes.shape(named | {"C": channels}))


@family.rule("Dilation2DBackpropFilter", trait=Trait.UNCOMMON)
def dilation_filter_grad(x: Value, filter: Value, out_backprop: Value) -> Value:
    return x.shaped(*filter.with_rank(3))


family.describe("AvgPool3D", twin_inputs=slice(1))
