"""ONNX's ops that sample images, rearrange their blocks or decode them."""

from aicpu_engine.ops.families.reshaping import divided
from aicpu_engine.ops.onnx.windows import Ints, per_axis
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, to_shape


@onnx.rule("AffineGrid")
def affine_grid(theta: Value, size: Value) -> Value:
    shape = size.as_shape()
    if len(shape) not in (4, 5):
        raise CannotRunError(f"expected 4 or 5 elements, found {len(shape)}", size)
    batch = theta.with_rank(3)[0]
    if size.numbers()[0] is not None:
        batch = dims.merge(batch, shape[0], "the batches of theta and of size", size)
    return theta.shaped(batch, *shape[2:], len(shape) - 2)


@onnx.rule("MaxRoiPool")
def region_pool(x: Value, rois: Value, *, pooled_shape: Ints) -> Value:
    lengths = to_shape(per_axis(pooled_shape, 2, 1, "pooled_shape"), "pooled_shape")
    return x.shaped(rois.with_rank(2)[0], x.with_rank(4)[1], *lengths)


@onnx.rule("com.microsoft::GridSample")
def grid_sample(x: Value, grid: Value) -> Value:
    return x.shaped(*x.with_rank(4)[:2], *grid.with_rank(4)[1:3])


@onnx.rule("SpaceToDepth")
def space_to_depth(input: Value, *, blocksize: int) -> Value:
    batch, channels, height, width = input.with_rank(4)
    area = _block_area(blocksize)
    sides = divided(height, blocksize, "the height", input), divided(width, blocksize, "the width", input)
    return input.shaped(batch, channels * area, *sides)


@onnx.rule("DepthToSpace")
def depth_to_space(input: Value, *, blocksize: int) -> Value:
    batch, channels, height, width = input.with_rank(4)
    channels = divided(channels, _block_area(blocksize), "the number of channels", input)
    return input.shaped(batch, channels, height * blocksize, width * blocksize)


def _block_area(blocksize: int) -> int:
    if blocksize < 1:
        raise CannotRunError("a block size is 1 or more", "blocksize")
    return blocksize * blocksize


@onnx.rule("ImageDecoder", outputs="image:uint8")
def decode_image(encoded_stream: Value, *, pixel_format: str = "RGB") -> Value:
    sides = (found_at_run_time(why=f"it is the {side} of the encoded image") for side in ("height", "width"))
    return encoded_stream.shaped(*sides, 1 if pixel_format == "Grayscale" else 3)
