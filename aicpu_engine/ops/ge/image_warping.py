"""GE's ops that crop images, warp them, or change their colours."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.ge.image_layouts import (
    checked_size,
    is_channels_first,
    layouts_named,
    layouts_of,
    resized,
    size_input,
)
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.values import Shape, Value

family = ge.family(Trait.UNCOMMON)


def _box_count(boxes: Value, box_index: Value) -> Dim:
    """TensorFlow takes two empty tensors of any shape as no boxes."""
    if boxes.elements == 0 and box_index.elements == 0:
        return 0
    count, corners = boxes.with_rank(2)
    dims.merge(corners, 4, "the last dim and a box's 4 coordinates", boxes)
    return dims.merge(count, box_index.with_rank(1)[0], "the numbers of boxes and of indexes", box_index)


@family.rule("CropAndResize", outputs="y:float32")
def crop_and_resize(x: Value, boxes: Value, box_index: Value, crop_size: Value) -> Value:
    return resized(x, size_input(crop_size), batch=_box_count(boxes, box_index))


@family.rule("CropAndResizeD", outputs="y:float32", shape_type=1)
def crop_and_resize_to_attr(x: Value, boxes: Value, box_index: Value, *, crop_size: tuple[int, ...]) -> Value:
    return resized(x, checked_size(crop_size, 2, "crop_size"), batch=_box_count(boxes, box_index))


@family.rule("CropAndResizeGradBoxes", outputs="y:float32")
def crop_gradient_of_boxes(grads: Value, images: Value, boxes: Value, box_index: Value) -> Value:
    images.with_rank(4)
    return boxes.shaped(_crop_count(grads, boxes, box_index), 4)


@family.rule("CropAndResizeGradImage", outputs="y:T")
def crop_gradient_of_image(grads: Value, boxes: Value, box_index: Value, image_size: Value, *, T: DataType) -> Value:
    _crop_count(grads, boxes, box_index)
    return grads.shaped(*size_input(image_size, 4, least=0))


def _crop_count(grads: Value, boxes: Value, box_index: Value) -> Dim:
    return dims.merge(_box_count(boxes, box_index), grads.with_rank(4)[0], "the numbers of boxes and of crops", grads)


@family.rule("ExtractGlimpse", outputs="y:float32", trait=Trait.OPAQUE)
def extract_glimpse(x: Value, size: Value, offsets: Value) -> Value:
    count, coordinates = offsets.with_rank(2)
    dims.merge(coordinates, 2, "the last dim and a point's 2 coordinates", offsets)
    return resized(x, size_input(size, least=0), batch=_batch(x.with_rank(4)[0], count, offsets))


def _batch(first: Dim, second: Dim, culprit: Value) -> Dim:
    return dims.merge(first, second, "the batches", culprit)


@family.rule(
    "SampleDistortedBoundingBox SampleDistortedBoundingBoxExt2", outputs="begin size bboxes:float32", trait=Trait.OPAQUE
)
def sample_box(image_size: Value, bounding_boxes: Value, min_object_covered: Value | None = None) -> list[Value]:
    dims.merge(image_size.with_rank(1)[0], 3, "its length and an image's rank", image_size)
    return [image_size.shaped(3), image_size.shaped(3), bounding_boxes.shaped(1, 1, 4)]


@family.rule("ImageProjectiveTransform")
def projective_transform(
    images: Value, transforms: Value, output_shape: Value, fill_value: Value | None = None
) -> Value:
    """GE reads the images as NHWC whatever their format, so the result covers that too."""
    dims.merge(transforms.with_rank(2)[1], 8, "the last dim and a transform's 8 numbers", transforms)
    return resized(images, size_input(output_shape), ["NHWC", *layouts_of(images, ["NHWC"])])


@family.rule("WarpAffine")
def warp_affine(x: Value, matrix: Value, *, out_height: int, out_width: int) -> Value:
    return resized(x, _out_size(out_height, out_width))


@family.rule("WarpPerspective")
def warp_perspective(x: Value, matrix: Value, *, out_height: int, out_width: int, data_format: str = "CHW") -> Value:
    return resized(x, _out_size(out_height, out_width), layouts_named(x, data_format))


def _out_size(height: int, width: int) -> Shape:
    return checked_size([height], 1, "out_height") + checked_size([width], 1, "out_width")


@family.rule("WarpAffineV2")
def warp_affine_v2(x: Value, matrix: Value, dst_size: Value, *, data_format: str = "HWC") -> Value:
    return resized(x, size_input(dst_size), layouts_named(x, data_format))


@family.rule("SpatialTransformer")
@family.rule("SpatialTransformerD", shape_type=1)
def spatial_transformer(x: Value, theta: Value | None = None, *, output_size: tuple[int, ...] = ()) -> Value:
    """A size of -1 keeps the input's."""
    batch, channels, *old = x.with_rank(4)
    new = [old[axis % 2] if size == -1 else size for axis, size in enumerate(output_size)]
    return x.shaped(batch, channels, *checked_size(new or old, 2, "output_size", least=0))


@family.rule("GridSampler2D")
def grid_sampler_2d(x: Value, grid: Value) -> Value:
    return _sampled(x, grid, "NCHW")


@family.rule("GridSampler3D")
def grid_sampler_3d(x: Value, grid: Value, *, data_format: str = "NCDHW") -> Value:
    return _sampled(x, grid, "NDHWC" if data_format == "NDHWC" else "NCDHW")


def _sampled(x: Value, grid: Value, layout: str) -> Value:
    batch, *size, coordinates = grid.with_rank(len(layout))
    dims.merge(coordinates, len(size), "the last dim and the number of spatial dims", grid)
    return resized(x, size, [layout], _batch(x.with_rank(len(layout))[0], batch, grid))


@family.rule("GridSampler2DGrad GridSampler3DGrad", outputs="dx:x dgrid:grid")
@family.rule("DenseImageWarpGrad", outputs="grad_image:image grad_flow:flow")
def warp_gradients(grad: Value, x: Value, grid: Value) -> list[Value]:
    return [x.like(), grid.like()]


@family.rule("IMGWarpOffsets")
def warp_offsets(images: Value, offsets: Value) -> Value:
    batch, _, _, channels = images.with_rank(4)
    count, *points = offsets.with_rank(4)
    return images.shaped(_batch(batch, count, offsets), *points, channels)


@family.rule("DenseImageWarp DrawBoundingBoxes DrawBoundingBoxesV2")
def same_batch_of_images(images: Value, other: Value, colors: Value | None = None) -> Value:
    batch, *rest = images.with_rank(4)
    return images.shaped(_batch(batch, other.dims[0], other) if other.dims else batch, *rest)


@family.rule("AdjustContrast")
def adjust_contrast(images: Value, contrast_factor: Value) -> Value:
    if images.dims is not None:
        images.with_rank(3, or_more=True)
    return images.like()


@family.rule("AdjustHue AdjustSaturation")
def adjust_colours(images: Value, amount: Value, *, data_format: str = "HWC") -> Value:
    if images.dims is not None and not is_channels_first(data_format) and images.layout != "NCHW":
        convert_colours(images)
    return adjust_contrast(images, amount)


@family.rule("RGBToHSV HSVToRGB")
def convert_colours(images: Value) -> Value:
    if images.dims is not None:
        dims.merge(images.with_rank(1, or_more=True)[-1], 3, "the last dim and a colour's 3 channels", images)
    return images.like()
