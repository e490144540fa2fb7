"""Ops that a catalogue lists under TensorFlow's name, with no prototype. Most have a twin of another name in GE."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.ge.axis_reductions import position
from aicpu_engine.ops.ge.image_warping import adjust_contrast, sample_box
from aicpu_engine.ops.ge.linear_algebra import self_adjoint_eig
from aicpu_engine.ops.ge.losses_and_updates import in_top_k
from aicpu_engine.ops.ge.normalising import fused_batch_norm
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import largest_dim, with_dim
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.UNCOMMON)

_BOX = "begin size bboxes:float32"

family.add("Softmax _UnaryOpsComposition", same_as_input, outputs="y")
family.add("AdjustContrastv2", adjust_contrast)
family.add("InTopKExt2", in_top_k, outputs="precision:bool")
family.add("SampleDistortedBoundingBoxV2", sample_box, outputs=_BOX, trait=Trait.OPAQUE)


@family.rule("StatelessSampleDistortedBoundingBox", outputs=_BOX, trait=Trait.OPAQUE)
def stateless_box(image_size: Value, bounding_boxes: Value, min_object_covered: Value, seed: Value) -> list[Value]:
    return sample_box(image_size, bounding_boxes)


@family.rule("ArgMax", outputs="output:output_type", trait=Trait.PLAIN)
def arg_max(input_: Value, dimension: Value, *, output_type: DataType = DataType.DT_INT64) -> Value:
    return position(input_, dimension, dtype=output_type)


@family.rule("SelfAdjointEigV2", outputs="e v")
def eigenvalues(input_: Value, *, compute_v: bool = True) -> list[Value]:
    return self_adjoint_eig(input_, compute_v=compute_v)


@family.rule(
    "FusedBatchNorm",
    outputs="y running_mean:scale running_variance:scale save_mean:scale save_inv_variance:scale "
    "save_inv_variance1:scale",
    trait=Trait.NORMALISER,
    ge_types="BatchNorm",
)
def batch_norm(
    x: Value, scale: Value, b: Value, *running: Value, data_format: str = "NHWC", context: RuleContext
) -> list[Value]:
    """The catalogue lists one output more than TensorFlow's op has."""
    outputs = fused_batch_norm(x, scale, b, data_format=data_format, is_training=True)
    return outputs if context.output_count == len(outputs) else [*outputs, outputs[-1]]


@family.rule("UniqueWithCountsV2", outputs="y idx:out_idx count:out_idx", trait=Trait.OPAQUE)
def unique_slices_with_counts(x: Value, axis: Value, *, out_idx: DataType = DataType.DT_INT32) -> list[Value]:
    """An empty list of axes stands for axis 0 of a vector."""
    axes = axis.numbers() if axis.dims is not None and isinstance(axis.elements, int) else [None]
    if len(axes) > 1 or any(isinstance(item, float) for item in axes):
        raise CannotRunError("expected one integer, or none", axis)
    shape = x.with_rank(1, or_more=bool(axes))
    if axes and isinstance(axes[0], int):
        at = checked_axis(axes[0], len(shape), axis)
    elif len(shape) == 1:
        at = 0
    else:
        slices = x.shaped(found_at_run_time(0, largest_dim(shape)))
        return [x.shaped(*(found_at_run_time(0, dim) for dim in shape)), slices, slices]
    count = found_at_run_time(1, shape[at])
    return [x.shaped(*with_dim(shape, at, count)), x.shaped(shape[at]), x.shaped(count)]


@family.rule("UniqueV2", outputs="y idx:out_idx", trait=Trait.OPAQUE)
def unique_slices(x: Value, axis: Value, *, out_idx: DataType = DataType.DT_INT32) -> list[Value]:
    return unique_slices_with_counts(x, axis)[:2]


family.describe("Softmax", trait=Trait.SOFTMAX, ge_types="SoftmaxV2")
