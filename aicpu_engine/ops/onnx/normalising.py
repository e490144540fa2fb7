"""Normalisations and activations: ONNX's, and those that onnxruntime's optimiser fuses."""

from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import broadcast_shapes
from aicpu_engine.symbolic.values import Value, checked_axis

family = onnx.family(Trait.PLAIN)

family.add("Expm1 Log1p Swish", same_as_input, trait=Trait.ELEMENTWISE)
family.add("RegexFullMatch", same_as_input, outputs="y:bool", trait=Trait.OPAQUE)
for name in ("Gelu", "FastGelu", "QuickGelu", "BiasGelu", "BiasAdd", "BiasSoftmax", "GroupNorm", "Inverse", "Trilu"):
    family.add(f"com.microsoft::{name}", same_as_input)


def _check_channels(x: Value, *parameters: Value) -> None:
    if x.dims is None:
        return
    for parameter in parameters:
        if parameter.dims is not None and len(parameter.dims) == 1:
            channels = x.dims[1] if len(x.dims) > 1 else 1
            dims.merge(channels, parameter.dims[0], "the channels of the input and of this parameter", parameter)


@family.rule(
    "BatchNormalization", trait=Trait.NORMALISER, ge_types="BatchNorm BNInference:0", ge_types_3d="BatchNorm3D"
)
def batch_norm(x: Value, scale: Value, bias: Value, mean: Value, variance: Value) -> list[Value]:
    """Training gives two statistics, and four before opset 14."""
    _check_channels(x, scale, bias, mean, variance)
    return [x.like(), *[mean.like()] * 4]


@family.rule("InstanceNormalization", ge_types="InstanceNorm")
def instance_norm(x: Value, scale: Value, bias: Value) -> Value:
    _check_channels(x, scale, bias)
    return x.like()


@family.rule("GroupNormalization", ge_types="GroupNorm")
def group_norm(x: Value, scale: Value, bias: Value, *, num_groups: int, context: RuleContext) -> Value:
    """Before opset 21 there is a scale for each group."""
    if context.opset >= 21:
        _check_channels(x, scale, bias)
    channels = x.with_rank(2, or_more=True)[1] if x.dims is not None else None
    if num_groups < 1 or (isinstance(channels, int) and channels % num_groups):
        raise CannotRunError(f"the channels do not divide into {num_groups} groups", "num_groups")
    return x.like()


def _statistic(x: Value, axis: int, stash_type: int, *parameters: Value | None) -> Value:
    """Return a mean over the dims from `axis` on, after checking the scale and the bias against the input."""
    if x.dims is None:
        return Value(onnx_dtype(stash_type), None, None, dims.maximum(x.elements, 1))
    axis = checked_axis(axis, x.rank, "axis")
    for parameter in parameters:
        if parameter and parameter.dims and len(parameter.dims) >= x.rank - axis:
            broadcast_shapes([x.shape, parameter.dims])
    return Value(onnx_dtype(stash_type), (*x.shape[:axis], *[1] * (x.rank - axis)))


@family.rule("LayerNormalization", ge_types="LayerNorm")
def layer_norm(
    x: Value, scale: Value, bias: Value | None = None, *, axis: int = -1, stash_type: int = 1
) -> list[Value]:
    return [x.like(), *[_statistic(x, axis, stash_type, scale, bias)] * 2]


@family.rule("RMSNormalization SimplifiedLayerNormalization")
def rms_norm(x: Value, scale: Value, *, axis: int = -1, stash_type: int = 1) -> list[Value]:
    return [x.like(scale.dtype), _statistic(x, axis, stash_type, scale)]


@family.rule("com.microsoft::SkipLayerNormalization com.microsoft::SkipSimplifiedLayerNormalization")
def skip_layer_norm(x: Value, skip: Value, gamma: Value, *biases: Value) -> list[Value]:
    statistic = _statistic(x, -1, 1, skip, gamma, *biases)
    return [x.like(), statistic, statistic, x.like()]


@family.rule("com.microsoft::SkipGroupNorm")
def skip_group_norm(x: Value, *parameters: Value) -> list[Value]:
    return [x.like()] * 2


@family.rule("com.microsoft::BiasSplitGelu")
def split_gelu(x: Value, bias: Value) -> Value:
    batch, length, width = x.with_rank(3)
    return x.shaped(batch, length, dims.floor_div(width, 2))


@family.rule(
    "com.microsoft::EmbedLayerNormalization", outputs="output:word_embedding mask_index:int32 sum:word_embedding"
)
@family.rule("com.microsoft::QEmbedLayerNormalization", outputs="output:float32 mask_index:int32 sum:float32")
def embed_layer_norm(
    input_ids: Value, segment_ids: Value | None = None, word_embedding: Value | None = None, *others: Value
) -> list[Value]:
    if word_embedding is None:
        raise CannotRunError("the input word_embedding is left out, but the op needs it")
    batch, length = input_ids.with_rank(2)
    output = word_embedding.shaped(batch, length, word_embedding.with_rank(2)[1])
    return [output, input_ids.shaped(batch), output]


family.describe(
    "com.microsoft::Gelu com.microsoft::FastGelu com.microsoft::QuickGelu com.microsoft::BiasGelu "
    "com.microsoft::BiasAdd",
    trait=Trait.ELEMENTWISE,
)
family.describe("com.microsoft::BiasSoftmax", trait=Trait.SOFTMAX)
family.describe("com.microsoft::Inverse", trait=Trait.UNCOMMON)
family.describe("com.microsoft::BiasAdd", is_bias_add=True)
