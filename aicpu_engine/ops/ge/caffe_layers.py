"""The ops that Caffe's layers become, other than convolutions and pools."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import broadcast, same_as_input
from aicpu_engine.ops.ge.window_axes import axes_of
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.PLAIN)

_MAX_LEVELS = 31  # Caffe counts the bins along a side in an int32

family.add("AbsVal BNLL Scale Bias Power Normalize ShuffleChannel", same_as_input, shape_type=1)
family.add("Eltwise", broadcast, shape_type=1, trait=Trait.EPILOGUE)


@family.rule("FullyConnection", shape_type=1, trait=Trait.CONVOLUTION)
def fully_connection(
    x: Value,
    w: Value,
    b: Value | None = None,
    offset_w: Value | None = None,
    *,
    transpose: bool = False,
    axis: int = 1,
) -> Value:
    """GE's inference spreads the weights' inner dim over three, and gives a batch of one the rank of an image."""
    weights = w.with_rank(2, or_more=True)
    outputs, inner = (weights[-1], weights[:-1]) if transpose else (weights[0], weights[1:])
    axis = checked_axis(axis, x.rank, "axis")
    dims.merge(dims.product(x.shape[axis:]), dims.product(inner), "the inner dims of the input and the weights", w)
    dtype = DataType.DT_INT32 if x.dtype in (DataType.DT_INT4, DataType.DT_INT8) else x.dtype
    kept = x.shape[:axis]
    return Value(dtype, (*kept, outputs, *((1, 1) if kept == (1,) else ())))


@family.rule("Crop", shape_type=1)
def crop(x: Value, size: Value, *, axis: int = 2) -> Value:
    """From `axis` on, the dims are those of the second input."""
    axis = checked_axis(axis, x.rank, "axis")
    wanted = size.with_rank(x.rank)[axis:]
    for have, want in zip(x.shape[axis:], wanted, strict=True):
        if dims.low(want) > dims.high(have):
            raise CannotRunError(f"a dim of {dims.text(have)} cannot be cropped to {dims.text(want)}", size)
    return x.shaped(*x.shape[:axis], *wanted)


@family.rule("PassThrough", shape_type=1)
def reorg(x: Value, filter: Value | None = None, *, stride: int = 2, reverse: bool = False) -> Value:
    """YOLO's Reorg, which moves squares of pixels into the channels, or back."""
    axes = axes_of(x, "NCHW")
    named, step = axes.of(x), positive(stride, "stride")
    for letter, factor in (("C", step * step), ("H", step), ("W", step)):
        grows = (letter == "C") != reverse
        named[letter] = named[letter] * factor if grows else dims.floor_div(named[letter], factor)
    return x.shaped(*axes.shape(named))


def _for_each_box(x: Value, rois: Value, height: tuple[int, str], width: tuple[int, str], channels: int = 0) -> Value:
    """The boxes are [batch, 5, boxes], or [boxes, 5]. Each length comes with its attr's name."""
    axes = axes_of(x, "NCHW")
    first, _, *rest = rois.with_rank(2, or_more=True)
    named = {"N": first * dims.product(rest), "C": channels or axes.of(x)["C"]}
    return x.shaped(*axes.shape(named | {"H": positive(*height), "W": positive(*width)}))


def positive(number: int, attr: str) -> int:
    if number < 1:
        raise CannotRunError(f"expected 1 or more, found {number}", attr)
    return number


@family.rule("ROIPooling", shape_type=1, trait=Trait.UNCOMMON)
def roi_pooling(x: Value, rois: Value, roi_actual_num: Value | None = None, *, pooled_h: int, pooled_w: int) -> Value:
    return _for_each_box(x, rois, (pooled_h, "pooled_h"), (pooled_w, "pooled_w"))


@family.rule("ROIAlign", shape_type=1, trait=Trait.UNCOMMON)
def roi_align(
    features: Value, rois: Value, rois_n: Value | None = None, *, pooled_height: int, pooled_width: int
) -> Value:
    return _for_each_box(features, rois, (pooled_height, "pooled_height"), (pooled_width, "pooled_width"))


@family.rule("PSROIPooling", shape_type=1, trait=Trait.UNCOMMON)
def position_sensitive_pooling(x: Value, rois: Value, *, output_dim: int, group_size: int) -> Value:
    side = (group_size, "group_size")
    return _for_each_box(x, rois, side, side, positive(output_dim, "output_dim"))


@family.rule("SPP", shape_type=1)
def pyramid_pooling(x: Value, *, pyramid_height: int) -> Value:
    """Each level has four times the bins of the one before."""
    if not 1 <= pyramid_height <= _MAX_LEVELS:
        raise CannotRunError(f"expected 1 to {_MAX_LEVELS}, found {pyramid_height}", "pyramid_height")
    axes = axes_of(x, "NCHW")
    named, bins = axes.of(x), sum(4**level for level in range(pyramid_height))
    return x.shaped(*axes.shape(named | {"C": named["C"] * bins, "H": 1, "W": 1}))


family.describe("AbsVal BNLL Power", trait=Trait.ELEMENTWISE)
family.describe("Scale", trait=Trait.NORMALISER)
family.describe("Bias", trait=Trait.EPILOGUE, is_bias_add=True)
family.describe("Power", needs_range=True)
family.describe("Copy", trait=Trait.NO_OP)
family.describe("Reduction")
family.describe("Normalize", ge_types="NormalizeScale")
family.describe("ArgMaxWithK", ge_types="ArgMaxWithKD")
family.describe("SPP LSTM RNN ContinuationIndicator", is_replaced=True)
