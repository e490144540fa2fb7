"""GE's ops that resize images and volumes, and their gradients."""

import math
from collections.abc import Sequence
from typing import Any

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.sampling import scaled
from aicpu_engine.ops.ge.image_layouts import checked_size, layouts_named, layouts_of, resized, size_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.scalars import INTEGER_RANGES
from aicpu_engine.symbolic.values import Shape, Value, to_shape
from aicpu_engine.text import counted

family = ge.family(Trait.UNCOMMON)

Ints = tuple[int, ...]
Floats = tuple[float, ...]


@family.rule("ResizeNearestNeighborV2 ResizeNearestNeighborV2Grad")
@family.rule("ResizeArea", outputs="y:float32")
def to_size(x: Value, size: Value) -> Value:
    return resized(x, size_input(size))


@family.rule("ResizeBilinearV2 ResizeBicubic", outputs="y:dtype")
def to_size_and_dtype(x: Value, size: Value, *, dtype: DataType = DataType.DT_FLOAT) -> Value:
    return to_size(x, size)


@family.rule("ResizeNearestNeighborV2D ResizeNearestNeighborV2GradD", shape_type=1)
@family.rule("ResizeBilinearV2D", outputs="y:float32", shape_type=1, trait=Trait.WINDOW)
def to_size_attr(x: Value, *, size: Ints) -> Value:
    return resized(x, checked_size(size, 2, "size"))


@family.rule("ScaleAndTranslate", outputs="y:float32")
def scale_and_translate(images: Value, size: Value, scale: Value, translation: Value) -> Value:
    return to_size(images, size)


@family.rule("QuantizedResizeBilinear", outputs="resized_images y_min:float32 y_max:float32")
def quantized_resize(images: Value, size: Value, min_: Value, max_: Value) -> list[Value]:
    return [to_size(images, size), min_.shaped(), max_.shaped()]


@family.rule("ResizeBilinearV2Grad ResizeBicubicGrad", outputs="y:original_image")
def resize_gradient(grads: Value, original_image: Value) -> Value:
    grads.with_rank(4)
    return original_image.shaped(*original_image.with_rank(4))


@family.rule("ScaleAndTranslateGrad", outputs="y:float32")
def scale_and_translate_gradient(grads: Value, original_image: Value, scale: Value, translation: Value) -> Value:
    return resize_gradient(grads, original_image)


@family.rule("ResizeTrilinear")
def resize_trilinear(x: Value, size: Value) -> Value:
    return resized(x, size_input(size, 3), layouts_of(x, ("NCDHW", "NDHWC")))


@family.rule("ResizeV2")
def resize_v2(x: Value, dst_size: Value, *, data_format: str = "HWC") -> Value:
    return resized(x, size_input(dst_size), layouts_named(x, data_format))


@family.rule("Resize", trait=Trait.WINDOW)
def resize(x: Value, roi: Value | None = None, scales: Value | None = None, sizes: Value | None = None) -> Value:
    """ONNX's op, with a size or a scale for every dim. An empty tensor stands for an input that is left out."""
    if scales and not sizes and scales.dtype in INTEGER_RANGES:  # the inputs are unnamed, and one before is left out
        scales, sizes = None, scales
    if sizes and sizes.numbers():
        return _with_shape(x, sizes)
    if not scales or not scales.numbers():
        raise CannotRunError("the op needs scales or sizes, but has neither")
    return x.shaped(
        *_scaled(x.with_rank(len(scales.numbers())) if x.dims is None else x.dims, scales.numbers(), scales)
    )


@family.rule("ResizeGrad")
def resize_to_original(grads: Value, *others: Value) -> Value:
    if not others:
        raise CannotRunError("the input original_size is left out, but the op needs it")
    return _with_shape(grads, others[-1])


def _with_shape(x: Value, sizes: Value) -> Value:
    if len(sizes.numbers()) == x.rank - 2:
        raise ShapeUnknownError("has sizes for only some of its dims")
    return x.shaped(*checked_size(sizes.numbers(), x.rank, sizes, least=0))


def _scaled(shape: Sequence[Dim], scales: Sequence[Any], culprit: object) -> Shape:
    if len(scales) != len(shape):
        raise CannotRunError(f"expected {counted(len(shape), 'scale')}, found {len(scales)}", culprit)
    for scale in scales:
        if isinstance(scale, int | float) and not 0 < scale < math.inf:
            raise CannotRunError(f"a scale is a finite number above 0, not {scale}", culprit)
        if isinstance(scale, int | float) and scale > INT64_MAX:
            raise CannotRunError(f"a scale of {scale} makes a dim pass int64", culprit)
    return to_shape([scaled(dim, scale) for dim, scale in zip(shape, scales, strict=True)], culprit)


@family.rule("ResizeD", shape_type=1, trait=Trait.WINDOW)
def resize_to_attr(x: Value, *, sizes: Ints, data_format: str = "NCHW") -> Value:
    """Linear resizing has one size, the width. With HWNC, the input may already have been transposed."""
    size = checked_size(sizes, 1 if len(sizes) == 1 else 2, "sizes")
    layouts = ["NCHW", *layouts_of(x, ["NCHW"]), *(["HWNC"] if data_format == "HWNC" else [])]
    return resized(x, lambda old: (*old[: 2 - len(size)], *size), layouts)


@family.rule("Upsample", shape_type=1, trait=Trait.WINDOW)
def upsample(x: Value, *, stride_h: int = 2, stride_w: int = 2) -> Value:
    """Caffe's op. Its attr `scale` multiplies the values, not the dims."""
    _check_factors(stride_h=stride_h, stride_w=stride_w)
    return resized(x, lambda old: (old[0] * stride_h, old[1] * stride_w))


@family.rule("Interp", outputs="y:float32", shape_type=1, trait=Trait.WINDOW)
def interp(images: Value, *, height: int = 0, width: int = 0, zoom_factor: int = 1, shrink_factor: int = 1) -> Value:
    """Caffe's op. One factor alone wins over the height and width, which win over two factors. GE ignores the pads."""
    _check_factors(zoom_factor=zoom_factor, shrink_factor=shrink_factor)
    if height and width and (zoom_factor == 1) == (shrink_factor == 1):
        return resized(images, checked_size([height], 1, "height") + checked_size([width], 1, "width"))
    return resized(
        images, lambda old: [dims.maximum(dims.floor_div(dim - 1, shrink_factor) * zoom_factor + 1, 0) for dim in old]
    )


def _check_factors(**factors: int) -> None:
    for name, factor in factors.items():
        checked_size([factor], 1, name)


@family.rule("UpsampleBicubic2d", outputs="output", shape_type=1)
def upsample_bicubic(input_: Value, *, output_size: Ints) -> Value:
    return _upsampled(input_, 2, output_size, ())


@family.rule("UpsampleNearest1d")
def upsample_1d(x: Value, *, output_size: Ints = (), scales: Floats = ()) -> Value:
    return _upsampled(x, 1, output_size, scales)


@family.rule("UpsampleNearest3d UpsampleTrilinear3d")
def upsample_3d(x: Value, *, output_size: Ints = (), scales: Floats = ()) -> Value:
    return _upsampled(x, 3, output_size, scales)


def _upsampled(x: Value, count: int, output_size: Ints, scales: Floats) -> Value:
    """PyTorch's ops, whose channels always come first."""
    batch, channels, *old = x.with_rank(count + 2)
    by_scales = scales and not output_size
    new = _scaled(old, scales, "scales") if by_scales else checked_size(output_size, count, "output_size")
    return x.shaped(batch, channels, *new)


@family.rule("UpsampleNearest1dGrad")
def upsample_1d_gradient(grad_output: Value, *, input_size: Ints) -> Value:
    return grad_output.shaped(*checked_size(input_size, len(grad_output.with_rank(3)), "input_size", least=0))


@family.rule("UpsampleNearest3dGrad UpsampleTrilinear3dGrad")
def upsample_3d_gradient(grad_output: Value, *, input_size: Ints) -> Value:
    return grad_output.shaped(*checked_size(input_size, len(grad_output.with_rank(5)), "input_size", least=0))


family.describe("ResizeNearestNeighborV2 ResizeBilinearV2 ResizeNearestNeighborV2D", trait=Trait.WINDOW)
family.describe("ResizeNearestNeighborV2 ResizeBilinearV2", twin_inputs=slice(1))
