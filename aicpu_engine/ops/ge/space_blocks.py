"""GE's ops that move blocks of an image into its batch or its channels, and back."""

from math import prod
from typing import Any

from aicpu_engine.ops.families import windows
from aicpu_engine.ops.families.reshaping import divided
from aicpu_engine.ops.ge.array_parameters import Ints, check_list, has_known_length, items_of
from aicpu_engine.ops.ge.padding import amounts_of, cropped
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.PLAIN)

# For each format: its rank, the axis of the channels, and that of the height, which the width follows.
_FORMATS = {"NHWC": (4, 3, 1), "NCHW": (4, 1, 2), "NCHW_VECT_C": (5, 1, 2)}


def _checked_blocks(blocks: list[Any], culprit: object) -> list[Any]:
    """Return the block sizes, with None for those that are not constants."""
    if any(block is not None and dims.high(block) < 1 for block in blocks):
        raise CannotRunError("a block size is 1 or more", culprit)
    return [block if isinstance(block, int) else None for block in blocks]


def _axes(x: Value, data_format: str, block_size: int) -> tuple[list[Dim], int, int]:
    _checked_blocks([block_size], "block_size")
    if data_format not in _FORMATS:
        raise CannotRunError(f"the format is one of {', '.join(_FORMATS)}", "data_format")
    rank, channels, height = _FORMATS[data_format]
    return list(x.with_rank(rank)), channels, height


@family.rule("SpaceToDepth")
def space_to_depth(x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    shape, channels, height = _axes(x, data_format, block_size)
    shape[channels] *= block_size**2
    for axis in (height, height + 1):
        shape[axis] = divided(shape[axis], block_size, f"dim {axis}", x)
    return Value(x.dtype, tuple(shape), None, x.max_elements)


@family.rule("DepthToSpace")
def depth_to_space(x: Value, *, block_size: int, data_format: str = "NHWC") -> Value:
    shape, channels, height = _axes(x, data_format, block_size)
    shape[channels] = divided(shape[channels], block_size**2, "the number of channels", x)
    for axis in (height, height + 1):
        shape[axis] *= block_size
    return Value(x.dtype, tuple(shape), None, x.max_elements)


def _blocks_of(x: Value, block_shape: Value) -> list[Any]:
    check_list(block_shape)
    blocks = _checked_blocks(items_of(block_shape), block_shape)
    x.with_rank(len(blocks) + 1, or_more=True)
    return blocks


def _to_batch(x: Value, shape: list[Dim], first: int, blocks: list[Any], paddings: Value) -> Value:
    """`first` is the axis of the first block. Blocks of any size keep the padded number of elements."""
    rows = zip(blocks, *amounts_of(paddings, len(blocks)), strict=True)
    padded = list(shape)
    for axis, (block, before, after) in enumerate(rows, first):
        whole = padded[axis] = found_at_run_time() if before is None or after is None else shape[axis] + before + after
        if block is None:
            shape[0] *= found_at_run_time(1, whole if dims.low(whole) > 0 else None)
            shape[axis] = found_at_run_time(0, whole)
        else:
            shape[0] *= block
            shape[axis] = divided(whole, block, f"dim {axis} with its padding", paddings)
    return Value(x.dtype, tuple(shape), None, None if is_static(blocks) else dims.product(padded))


def _to_space(x: Value, shape: list[Dim], first: int, blocks: list[Any], crops: Value) -> Value:
    batch = divided(shape[0], prod(filter(None, blocks)), "the batch", x)
    rows = zip(blocks, *amounts_of(crops, len(blocks)), strict=True)
    for axis, (block, before, after) in enumerate(rows, first):
        factor = block or found_at_run_time(1, batch if dims.low(batch) > 0 else None)
        shape[axis] = cropped(shape[axis] * factor, before, after, crops)
    if is_static(blocks):
        return x.shaped(batch, *shape[1:])
    return Value(x.dtype, (found_at_run_time(0, batch), *shape[1:]), None, x.elements)


@family.rule("SpaceToBatchND", twin_inputs=slice(1))
def space_to_batch_nd(x: Value, block_shape: Value, paddings: Value) -> Value:
    return _to_batch(x, list(x.shape), 1, _blocks_of(x, block_shape), paddings)


@family.rule("BatchToSpaceND", twin_inputs=slice(1))
def batch_to_space_nd(x: Value, block_shape: Value, crops: Value) -> Value:
    if x.dims is None or not has_known_length(block_shape):
        return x.of_unknown_rank(x.elements)
    return _to_space(x, list(x.shape), 1, _blocks_of(x, block_shape), crops)


@family.rule("SpaceToBatch", twin_inputs=slice(1))
def space_to_batch(x: Value, paddings: Value, *, block_size: int) -> Value:
    shape, _, height = _axes(x, "NCHW" if x.layout == "NCHW" else "NHWC", block_size)
    return _to_batch(x, shape, height, [block_size] * 2, paddings)


@family.rule("BatchToSpace", twin_inputs=slice(1))
def batch_to_space(x: Value, crops: Value, *, block_size: int) -> Value:
    shape, _, height = _axes(x, "NCHW" if x.layout == "NCHW" else "NHWC", block_size)
    return _to_space(x, shape, height, [block_size] * 2, crops)


@family.rule("ExtractImagePatches", trait=Trait.UNCOMMON)
def image_patches(x: Value, *, ksizes: Ints, strides: Ints, rates: Ints, padding: str) -> Value:
    shape = list(x.with_rank(4))
    _, channels, height = _FORMATS["NCHW" if x.layout == "NCHW" else "NHWC"]
    for name, sizes in (("ksizes", ksizes), ("strides", strides), ("rates", rates)):
        if len(sizes) != 4 or min(sizes) < 1 or sizes[0] != 1 or sizes[channels] != 1:
            raise CannotRunError("expected 4 positive numbers, with 1 for the batch and the channels", name)
    if padding not in ("SAME", "VALID"):
        raise CannotRunError("the padding is SAME or VALID", "padding")
    for axis in (height, height + 1):
        span = windows.window_span(ksizes[axis], rates[axis])
        shape[channels] *= ksizes[axis]
        if padding == "SAME":
            shape[axis] = windows.same_count(shape[axis], strides[axis])
        else:  # TensorFlow's division rounds towards zero, so that a window may overhang by nearly two strides
            overhangs = -2 * strides[axis] < dims.high(shape[axis] - span) < 0
            shape[axis] = 0 if overhangs else windows.window_count(shape[axis], span, strides[axis])
    return x.shaped(*shape)
