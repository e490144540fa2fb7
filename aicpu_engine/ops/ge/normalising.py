"""GE's softmaxes, its norms, and the activations that have weights or halve an axis."""

from collections.abc import Sequence

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.ge.operands import same_shape
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import with_dim
from aicpu_engine.symbolic.values import Value, checked_axis
from aicpu_engine.text import quoted

family = ge.family(Trait.PLAIN)

_CHANNEL_AXES = {"NHWC": -1, "NDHWC": -1, "NCHW": 1, "NCDHW": 1}


def _channel_axis(data_format: str) -> int:
    if data_format not in _CHANNEL_AXES:
        raise CannotRunError(f"expected one of {', '.join(_CHANNEL_AXES)}, found {quoted(data_format)}", "data_format")
    return _CHANNEL_AXES[data_format]


def _check_axes(x: Value, axes: Sequence[int], attr: str) -> None:
    """GE treats a scalar as a vector of one element."""
    for axis in axes if x.dims is not None else ():
        checked_axis(axis, max(x.rank, 1), attr)


@family.rule("BiasAdd", trait=Trait.EPILOGUE, is_bias_add=True)
def bias_add(x: Value, bias: Value, *, data_format: str) -> Value:
    axis, (length,) = _channel_axis(data_format), bias.with_rank(1)
    if x.dims is None:
        return x.like()
    shape = x.with_rank(2, or_more=True)
    channels = dims.merge(shape[axis], length, "the channels of x and the length of the bias", bias)
    return x.like().replace(dims=with_dim(shape, axis % x.rank, channels))


@family.rule("SoftmaxV2 LogSoftmaxV2", trait=Trait.SOFTMAX)
def softmax(x: Value, *, axes: Sequence[int], half_to_float: bool = False) -> Value:
    _check_axes(x, axes, "axes")
    return x.like(DataType.DT_FLOAT if half_to_float and x.dtype in (DataType.DT_FLOAT16, DataType.DT_BF16) else None)


family.add("LRN MVN MVNV2 LpNormUpdate LpNormUpdateV2 Renorm", same_as_input, shape_type=1)


@family.rule("PRelu", shape_type=1, trait=Trait.EPILOGUE)
def weighted_relu(x: Value, weight: Value) -> Value:
    return x.like()


@family.rule("L2Normalize", shape_type=1)
def l2_normalize(x: Value, *, axis: Sequence[int] = ()) -> Value:
    _check_axes(x, axis, "axis")
    return x.like()


@family.rule("GLU SwiGlu", shape_type=1)
def gated(x: Value, *, dim: int = -1) -> Value:
    axis = checked_axis(dim, x.rank, "dim")
    length = x.shape[axis]
    if isinstance(length, int) and length % 2:
        raise CannotRunError(f"dim {axis} is cut in halves, but its length is {length}", x)
    return x.shaped(*with_dim(x.shape, axis, dims.floor_div(length, 2)))


def _statistic(x: Value, first_axis: int) -> Value:
    """Return a tensor with one element for each slice of `x` that starts at the axis."""
    return x.shaped(*x.shape[:first_axis], *[1] * (x.rank - first_axis))


def _layer_norm(x: Value, gamma: Value, beta: Value, *, begin_norm_axis: int = 0) -> list[Value]:
    mean = _statistic(x, checked_axis(begin_norm_axis, x.rank, "begin_norm_axis"))
    return [x.like(), mean, mean]


family.add("LayerNorm", _layer_norm, outputs="y mean:gamma variance:gamma", shape_type=1)
family.add("LayerNormV3", _layer_norm, outputs="y mean:gamma rstd:gamma", shape_type=1)


def _trailing_statistic(x: Value, count: int, culprit: Value) -> Value:
    if count > x.rank:
        raise CannotRunError(f"it spans {count} dims, but x has rank {x.rank}", culprit)
    return _statistic(x, x.rank - count)


@family.rule("LayerNormV4", outputs="y mean:float32 rstd:float32", shape_type=1)
def layer_norm_by_shape(
    x: Value, normalized_shape: Value, gamma: Value | None = None, beta: Value | None = None
) -> list[Value]:
    mean = _trailing_statistic(x, len(normalized_shape.numbers()), normalized_shape)
    return [x.like(), mean, mean]


@family.rule("RmsNorm", outputs="y rstd:float32", shape_type=1)
def rms_norm(x: Value, gamma: Value) -> list[Value]:
    return [x.like(), _trailing_statistic(x, gamma.rank, gamma)]


@family.rule("AddRmsNorm", outputs="y rstd:float32 x", shape_type=1)
def add_rms_norm(x1: Value, x2: Value, gamma: Value) -> list[Value]:
    total = same_shape(x1, x2)
    return [*rms_norm(total, gamma), total]


@family.rule("InstanceNorm InstanceNormV3", outputs="y mean variance", shape_type=1)
def instance_norm(x: Value, gamma: Value, beta: Value, *, data_format: str = "NDHWC") -> list[Value]:
    """GE takes any format but NCHW and NCDHW to have its channels last."""
    shape = x.with_rank(2, or_more=True)
    kept = (0, _CHANNEL_AXES.get(data_format, -1) % x.rank)
    mean = x.shaped(*(dim if axis in kept else 1 for axis, dim in enumerate(shape)))
    return [x.like(), mean, mean]


def _group_norm(x: Value, gamma: Value | None = None, beta: Value | None = None, *, num_groups: int) -> list[Value]:
    if num_groups < 1:
        raise CannotRunError(f"expected 1 or more, found {num_groups}", "num_groups")
    mean = x.shaped(x.with_rank(2, or_more=True)[0], num_groups)
    return [x.like(), mean, mean]


family.add("GroupNorm", _group_norm, outputs="y mean variance", shape_type=1)
family.add("GroupNormV2 GroupNormSilu", _group_norm, outputs="y mean rstd", shape_type=1)


@family.rule(
    "FusedBatchNormV2",
    outputs="y batch_mean:scale batch_variance:scale reserve_space_1:scale reserve_space_2:scale",
    trait=Trait.NORMALISER,
    ge_types="BatchNorm",
)
def fused_batch_norm(
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value | None = None,
    variance: Value | None = None,
    *,
    data_format: str,
    is_training: bool,
) -> list[Value]:
    """While training, the running mean and variance may be empty."""
    axis = _channel_axis(data_format)
    if x.dims is not None and x.rank not in (4, 5):
        raise CannotRunError(f"expected rank 4 or 5, found rank {x.rank}", x)
    channels = scale.with_rank(1)[0] if x.dims is None else x.dims[axis]
    for vector in filter(None, (scale, offset) if is_training else (scale, offset, mean, variance)):
        channels = dims.merge(channels, vector.with_rank(1)[0], "the channels of x and this length", vector)
    return [x.like(), *[scale.shaped(channels)] * 4]


family.describe("LRN", trait=Trait.WINDOW)
family.describe("LogSoftmaxV2", needs_range=True)
