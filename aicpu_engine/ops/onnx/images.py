"""ONNX's ops that sample images, rearrange their blocks or decode them."""

from aicpu_engine.ops.families.reshaping import divided
from aicpu_engine.ops.onnx.windows import Ints, per_axis
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.intervals import taken_from
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape

family = onnx.family(Trait.UNCOMMON)


@family.rule("AffineGrid", ge_types=SAME)
def affine_grid(theta: Value, size: Value) -> Value:
    shape = size.as_shape()
    if len(shape) not in (4, 5):
        raise CannotRunError(f"expected 4 or 5 elements, found {len(shape)}", size)
    batch = theta.with_rank(3)[0]
    if size.numbers()[0] is not None:
        batch = dims.merge(batch, shape[0], "the batches of theta and of size", size)
    return theta.shaped(batch, *shape[2:], len(shape) - 2)


@family.rule("CenterCropPad")
def crop_or_pad(x: Value, shape: Value, *, axes: Ints = ()) -> Value:
    listed, lengths = [checked_axis(axis, x.rank, "axes") for axis in axes] or range(x.rank), shape.as_shape()
    if len(lengths) != len(listed):
        raise CannotRunError(f"expected {len(listed)} elements, found {len(lengths)}", shape)
    changed = dict(zip(listed, lengths, strict=True))
    output = x.shaped(*(changed.get(axis, dim) for axis, dim in enumerate(x.shape)))
    return taken_from(output, x, Value(x.dtype, (), (0,)))


@family.rule("Col2Im", ge_types="Col2im:0", is_replaced=True)
def columns_to_image(x: Value, image_shape: Value, block_shape: Value) -> Value:
    (batch, rows, _), image, block = x.with_rank(3), image_shape.as_shape(), block_shape.numbers()
    if len(block) != len(image):
        raise CannotRunError(f"expected {len(image)} elements, found {len(block)}", block_shape)
    area = dims.product(to_shape(block, block_shape)) if None not in block else None
    if area == 0:
        raise CannotRunError("a block's dims are 1 or more", block_shape)
    return x.shaped(batch, found_at_run_time(0, rows) if area is None else dims.floor_div(rows, area), *image)


@family.rule("MaxRoiPool", ge_types="ROIPooling")
def region_pool(x: Value, rois: Value, *, pooled_shape: Ints) -> Value:
    lengths = to_shape(per_axis(pooled_shape, 2, 1, "pooled_shape"), "pooled_shape")
    return x.shaped(rois.with_rank(2)[0], x.with_rank(4)[1], *lengths)


@family.rule("com.microsoft::GridSample")
def grid_sample(x: Value, grid: Value) -> Value:
    return x.shaped(*x.with_rank(4)[:2], *grid.with_rank(4)[1:3])


@family.rule("SpaceToDepth", trait=Trait.PLAIN, ge_types=SAME)
def space_to_depth(input: Value, *, blocksize: int) -> Value:
    batch, channels, height, width = input.with_rank(4)
    area = _block_area(blocksize)
    sides = divided(height, blocksize, "the height", input), divided(width, blocksize, "the width", input)
    return taken_from(input.shaped(batch, channels * area, *sides), input)


@family.rule("DepthToSpace", trait=Trait.PLAIN, ge_types=SAME)
def depth_to_space(input: Value, *, blocksize: int) -> Value:
    batch, channels, height, width = input.with_rank(4)
    channels = divided(channels, _block_area(blocksize), "the number of channels", input)
    return taken_from(input.shaped(batch, channels, height * blocksize, width * blocksize), input)


def _block_area(blocksize: int) -> int:
    if blocksize < 1:
        raise CannotRunError("a block size is 1 or more", "blocksize")
    return blocksize * blocksize


@family.rule("ImageDecoder", outputs="image:uint8", trait=Trait.OPAQUE)
def decode_image(encoded_stream: Value, *, pixel_format: str = "RGB") -> Value:
    sides = (found_at_run_time(why=f"it is the {side} of the encoded image") for side in ("height", "width"))
    return encoded_stream.shaped(*sides, 1 if pixel_format == "Grayscale" else 3)
