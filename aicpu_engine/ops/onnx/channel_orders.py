"""The convolutions and pools that onnxruntime's optimiser moves to channels last, or to blocks of channels."""

from functools import wraps
from typing import Any

from aicpu_engine.ops.onnx.windows import (
    Ints,
    convolution,
    per_axis,
    pool,
    to_channels_first,
    to_channels_last,
)
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.shapes import with_dim
from aicpu_engine.symbolic.values import Value, to_shape

family = onnx.family(Trait.UNCOMMON)

_LARGEST_BLOCK = 16  # the CPU that runs the model chooses the block


@family.rule("com.microsoft::NhwcConv com.microsoft::NhwcFusedConv", trait=Trait.CONVOLUTION, is_channels_last=True)
@wraps(convolution)
def channels_last_convolution(x: Value, w: Value, *others: Value | None, **attrs: Any) -> Value:
    return to_channels_last(convolution(to_channels_first(x), to_channels_first(w), *others, **attrs))


@family.rule("com.microsoft::NhwcMaxPool", trait=Trait.WINDOW, is_pool=True, is_channels_last=True)
@wraps(pool)
def channels_last_pool(x: Value, **attrs: Any) -> Value:
    return to_channels_last(pool(to_channels_first(x), **attrs))


@family.rule("com.microsoft.nchwc::ReorderInput")
def to_blocks(x: Value, *, channels_last: bool = False) -> Value:
    shape = (to_channels_first(x) if channels_last else x).with_rank(3, or_more=True)
    padded = dims.ceil_div(shape[1], _LARGEST_BLOCK) * _LARGEST_BLOCK
    return x.shaped(*with_dim(shape, 1, dims.either(shape[1], padded)))


@family.rule("com.microsoft.nchwc::ReorderOutput")
def from_blocks(x: Value, *, channels: int, channels_last: bool = False) -> Value:
    y = x.shaped(*to_shape(with_dim(x.with_rank(3, or_more=True), 1, channels), "channels"))
    return to_channels_last(y) if channels_last else y


family.add("com.microsoft.nchwc::Conv", convolution)


@family.rule("com.microsoft.nchwc::Upsample")
def upsample(x: Value, *, scales: Ints) -> Value:
    factors = to_shape(per_axis(scales, 4, 1, "scales"), "scales")
    return x.shaped(*(dim * factor for dim, factor in zip(x.with_rank(4), factors, strict=True)))
