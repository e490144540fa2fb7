"""GE's batch norms, and the other ops that keep a number for each channel."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

family = ge.family(Trait.PLAIN)

_UNUSED = Value(DataType.DT_FLOAT, ())  # GE gives a reserve space that it does not use one element
_CHANNELS_FIRST, _CHANNELS_LAST = ("NCHW", "NCDHW"), ("NHWC", "NDHWC")


def _channel_axis(data_format: str) -> int:
    if data_format not in _CHANNELS_FIRST + _CHANNELS_LAST:
        raise CannotRunError(f"expected NHWC or NCHW, found {quoted(data_format)}", "data_format")
    return 1 if data_format in _CHANNELS_FIRST else -1


def _check_channels(x: Value, scale: Value, data_format: str) -> None:
    """The input's format and the attr can disagree, and then either may be the one that GE goes by."""
    axis = _channel_axis(data_format)
    is_disputed = x.layout in (_CHANNELS_LAST if axis == 1 else _CHANNELS_FIRST) or "C0" in (x.layout or "")
    if x.dims is not None and scale.dims is not None and scale.rank == 1 and not is_disputed:
        dims.merge(x.with_rank(2, or_more=True)[axis], scale.dims[0], "the channels and the length of scale", scale)


@family.rule(
    "BatchNorm BatchNorm3D",
    shape_type=1,
    outputs=(
        "y batch_mean:scale batch_variance:scale reserve_space_1:scale reserve_space_2:scale reserve_space_3:float32"
    ),
    trait=Trait.NORMALISER,
)
def batch_norm(
    x: Value,
    scale: Value,
    offset: Value,
    mean: Value | None = None,
    variance: Value | None = None,
    *,
    data_format: str = "NCDHW",
) -> list[Value]:
    _check_channels(x, scale, data_format)
    return [x.like(), *[scale.like()] * 4, _UNUSED]


@family.rule(
    "BatchNormGrad",
    outputs="x_backprop:x scale_backprop:scale offset_backprop:scale reserve_space_4:float32 reserve_space_5:float32",
)
def batch_norm_grad(y_backprop: Value, x: Value, scale: Value, *reserves: Value, data_format: str) -> list[Value]:
    _check_channels(x, scale, data_format)
    return [x.like(), scale.like(), scale.like(), _UNUSED, _UNUSED]


family.add("BNInfer BNInference BNInferenceD BNInferGrad BNTrainingReduceGrad", same_as_input, shape_type=1)


@family.rule("BNTrainingReduce", outputs="sum:float32 square_sum:float32", shape_type=1)
def training_reduce(x: Value) -> list[Value]:
    return [x.shaped(x.with_rank(2, or_more=True)[-1 if x.layout in _CHANNELS_LAST else 1])] * 2


@family.rule(
    "BNTrainingUpdate",
    outputs="y mean:scale variance:scale batch_mean:scale batch_variance:scale",
    shape_type=1,
    trait=Trait.OPAQUE,
)
def training_update(
    x: Value, sum: Value, square_sum: Value, scale: Value, offset: Value, mean: Value, variance: Value
) -> list[Value]:
    return [x.like(), *[scale.like()] * 4]


@family.rule("BiasAddGrad")
def bias_grad(x: Value, *, data_format: str) -> Value:
    return x.shaped(x.with_rank(2, or_more=True)[_channel_axis(data_format)])


family.describe("BNInfer BNInference BNInferenceD", trait=Trait.NORMALISER)
