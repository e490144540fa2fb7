"""The twins of GE's array ops, named with a D, that have as attrs what the others take as constant inputs."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.ge import array_updates, filling, gathering, joining, padding, shapes, slicing, space_blocks
from aicpu_engine.ops.ge.array_parameters import MAX_LISTED, Ints
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, to_shape

family = ge.family(Trait.PLAIN)

T = TypeVar("T")
Pairs = Sequence[list[int] | int]  # as a list of pairs, or as one flat list

twin = partial(family.rule, shape_type=1)

family.add("InplaceAddD InplaceSubD InplaceUpdateD StridedSliceAssignD RangeD", same_as_input, shape_type=1)


def _as_inputs(rule: Callable[..., T], **attrs: Any) -> T:
    """Call a rule with the attrs as constants, in their order, and blame the attr where the rule blames one."""
    constants = {name: _constant(name, attr) for name, attr in attrs.items()}
    try:
        return rule(*constants.values())
    except CannotRunError as error:
        culprit = next((name for name, value in constants.items() if value is error.culprit), error.culprit)
        raise CannotRunError(error.reason, culprit) from None


def _constant(name: str, attr: int | Pairs) -> Value:
    if isinstance(attr, int):
        return Value(DataType.DT_INT64, (), (attr,))
    items = tuple(number for item in attr for number in ([item] if isinstance(item, int) else item))
    if len(items) > MAX_LISTED:
        raise CannotRunError(f"expected {MAX_LISTED} numbers at most, found {len(items)}", name)
    return Value(DataType.DT_INT64, (len(items),), items)


@twin("TransposeD")
def transpose(x: Value, *, perm: Ints) -> Value:
    return _as_inputs(partial(shapes.transpose, x), perm=perm)


@twin("ConfusionTransposeD")
def transpose_and_reshape(x: Value, *, perm: Ints, shape: Ints, transpose_first: bool) -> Value:
    if transpose_first:
        return shapes.reshape(transpose(x, perm=perm), shape=shape)
    return transpose(shapes.reshape(x, shape=shape), perm=perm)


@twin("ConcatD ConcatV2D")
def concat(*x: Value, concat_dim: int) -> Value:
    return _as_inputs(partial(joining.concat, *x), concat_dim=concat_dim)


@twin("ConcatOffsetD", outputs="y*")
def concat_offsets(*x: Value, concat_dim: int) -> list[Value]:
    return _as_inputs(lambda axis: joining.concat_offsets(axis, *x), concat_dim=concat_dim)


@twin("SplitD", outputs="y*")
def split(x: Value, *, split_dim: int, num_split: int, context: RuleContext) -> list[Value]:
    return _as_inputs(partial(joining.split, x=x, num_split=num_split, context=context), split_dim=split_dim)


@twin("SplitVD", outputs="y*")
def split_by_sizes(
    x: Value, *, size_splits: Ints = (), split_dim: int, num_split: int, context: RuleContext
) -> list[Value]:
    """With no sizes the parts are equal, and with one too few the last takes what is left."""
    if not size_splits:
        return split(x, split_dim=split_dim, num_split=num_split, context=context)
    sizes = [*size_splits, -1] if len(size_splits) == num_split - 1 else size_splits
    rule = partial(joining.split_by_sizes, x, num_split=num_split, context=context)
    return _as_inputs(rule, size_splits=sizes, split_dim=split_dim)


@twin("SliceD")
def box(x: Value, *, offsets: Ints, size: Ints) -> Value:
    return _as_inputs(partial(slicing.box, x), offsets=offsets, size=size)


@twin("StridedSliceD")
def strided_slice(
    x: Value,
    *,
    begin: Ints,
    end: Ints,
    strides: Ints,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    masks = slicing.Masks(begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return _as_inputs(partial(slicing.strided, x, masks=masks), begin=begin, end=end, strides=strides)


@twin("PadD")
def pad(x: Value, *, paddings: Pairs) -> Value:
    return _as_inputs(partial(padding.pad, x), paddings=paddings)


@twin("PadV3D")
def pad_or_crop(x: Value, *, paddings: Pairs, paddings_contiguous: bool = True) -> Value:
    return _as_inputs(partial(padding.pad_or_crop, x, paddings_contiguous=paddings_contiguous), paddings=paddings)


@twin("TileD")
def tile(x: Value, *, multiples: Ints) -> Value:
    return _as_inputs(partial(filling.tile, x), multiples=multiples)


@twin("FillD")
def fill(value: Value, *, dims: Ints) -> Value:
    return _as_inputs(partial(filling.fill, value=value), dims=dims)


@twin("FillV2D", outputs="y:float32")
def fill_with_attr(*, dims: Ints) -> Value:
    return Value(DataType.DT_FLOAT, to_shape(dims, "dims"))


@twin("BroadcastToD")
def broadcast_to(x: Value, *, shape: Ints) -> Value:
    return _as_inputs(partial(filling.broadcast_to, x), shape=shape)


@twin("ExpandD")
def expand(x: Value, *, shape: Ints) -> Value:
    return _as_inputs(partial(filling.expand, x), shape=shape)


@twin("OneHotD", outputs="y:on_value")
def one_hot(x: Value, on_value: Value, off_value: Value, *, depth: int, axis: int = -1) -> Value:
    return _as_inputs(partial(filling.one_hot, x, on_value=on_value, off_value=off_value, axis=axis), depth=depth)


@twin("DiagD")
def diagonal(x: Value, assist: Value | None = None) -> Value:
    return filling.diagonal(x)


@twin("GatherV2D")
def gather(x: Value, indices: Value, *, axis: int, batch_dims: int = 0) -> Value:
    return _as_inputs(partial(gathering.gather, x, indices, batch_dims=batch_dims), axis=axis)


@twin("ScatterNdD", outputs="y:x")
def scatter_nd(indices: Value, x: Value, *, shape: Ints) -> Value:
    return _as_inputs(partial(gathering.scatter_nd, indices, x), shape=shape)


@twin("UnsortedSegmentMaxD UnsortedSegmentMinD UnsortedSegmentProdD UnsortedSegmentSumD")
def unsorted_segments(x: Value, segment_ids: Value, *, num_segments: int) -> Value:
    return _as_inputs(partial(gathering.unsorted_segments, x, segment_ids), num_segments=num_segments)


@twin("TopKD", outputs="values indices:int32")
def top_k(x: Value, assist_seq: Value | None = None, *, k: int, dim: int = -1) -> list[Value]:
    return gathering.top_k(x, dim=dim, k=k)


@twin("InTopKD", outputs="y:bool")
def in_top_k(x1: Value, x2: Value) -> Value:
    return gathering.in_top_k(x1, x2)


@twin("ReverseV2D")
def reverse(x: Value, *, axis: Ints) -> Value:
    return _as_inputs(partial(array_updates.reverse, x), axis=axis)


@twin("SpaceToBatchD")
def space_to_batch(x: Value, *, block_size: int, paddings: Pairs) -> Value:
    return _as_inputs(partial(space_blocks.space_to_batch, x, block_size=block_size), paddings=paddings)


@twin("BatchToSpaceD")
def batch_to_space(x: Value, *, block_size: int, crops: Pairs) -> Value:
    return _as_inputs(partial(space_blocks.batch_to_space, x, block_size=block_size), crops=crops)


@twin("SpaceToBatchNDD")
def space_to_batch_nd(x: Value, *, block_shape: Ints, paddings: Pairs) -> Value:
    return _as_inputs(partial(space_blocks.space_to_batch_nd, x), block_shape=block_shape, paddings=paddings)


@twin("BatchToSpaceNDD")
def batch_to_space_nd(x: Value, *, block_shape: Ints, crops: Pairs) -> Value:
    return _as_inputs(partial(space_blocks.batch_to_space_nd, x), block_shape=block_shape, crops=crops)


family.describe("ConcatD ConcatV2D", trait=Trait.CONCAT)
family.describe("SplitD SplitVD", trait=Trait.SPLIT)
family.describe("SliceD StridedSliceD", trait=Trait.ALONG_AXES)
family.describe("InplaceAddD InplaceSubD InplaceUpdateD StridedSliceAssignD", trait=Trait.OPAQUE)
