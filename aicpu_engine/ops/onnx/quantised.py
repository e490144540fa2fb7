"""The quantised ops that onnxruntime's quantiser and Ascend's write, but for convolutions and matmuls."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.families.reductions import reduce_axes
from aicpu_engine.ops.onnx.windows import Ints, global_pool, pool, to_channels_first, to_channels_last
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import broadcast_shapes
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape

family = onnx.family(Trait.ELEMENTWISE)

family.add("AscendRequant AscendWeightQuant", same_as_input, outputs="y:int8")
family.add("AscendDequant AscendAntiQuant", same_as_input, outputs="y:float32")
family.add("com.microsoft::QLinearLeakyRelu com.microsoft::QLinearSigmoid com.microsoft::QLinearSoftmax", same_as_input)


@family.rule("AscendQuant", outputs="y:dst_type", trait=Trait.QUANTISE)
def ascend_quantise(x: Value, *, dst_type: DataType = DataType.DT_INT8) -> Value:
    return x.like()


@family.rule("com.microsoft::QuantizeLinear")
def quantise(x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    return x.like(zero_point.dtype if zero_point else DataType.DT_UINT8)


@family.rule("com.microsoft::DequantizeLinear")
def dequantise(x: Value, scale: Value, zero_point: Value | None = None) -> Value:
    return x.like(scale.dtype)


@family.rule("com.microsoft::QLinearAdd com.microsoft::QLinearMul")
def arithmetic(
    a: Value, a_scale: Value, a_zero_point: Value | None = None, b: Value | None = None, *parameters: Value
) -> Value:
    if b is None:
        raise CannotRunError("the input b is left out, but the op needs it")
    return a.shaped(*broadcast_shapes([a.shape, b.shape]))


@family.rule("com.microsoft::QLinearWhere", outputs="z:x")
def where(condition: Value, x: Value, x_scale: Value, x_zero_point: Value, y: Value, *parameters: Value) -> Value:
    return x.shaped(*broadcast_shapes([condition.shape, x.shape, y.shape]))


@family.rule("com.microsoft::QLinearConcat", outputs="y:y_zero_point", trait=Trait.CONCAT)
def concat(y_scale: Value, y_zero_point: Value, first: Value, *others: Value, axis: int, context: RuleContext) -> Value:
    """Each tensor is followed by its scale and its zero point."""
    if len(others) % 3 != 2:
        raise CannotRunError("each tensor needs a scale and a zero point")
    tensors = [first, *others[2::3]]
    return indexing.concat(tensors, axis, skips_empty=True, excuses_fixed=context.is_in_subgraph).like()


@family.rule("com.microsoft::QLinearReduceMean", trait=Trait.ALONG_AXES)
def mean(data: Value, *parameters: Value, axes: Ints = (), keepdims: bool = True) -> Value:
    return reduce_axes(data, list(axes) or None, keepdims, culprit="axes")


@family.rule("com.microsoft::QLinearAveragePool", trait=Trait.WINDOW, is_pool=True)
def average_pool(
    x: Value,
    *parameters: Value,
    kernel_shape: Ints,
    auto_pad: str = "NOTSET",
    ceil_mode: bool = False,
    channels_last: bool = False,
    pads: Ints = (),
    strides: Ints = (),
    context: RuleContext,
) -> Value:
    x = to_channels_first(x) if channels_last else x
    y = pool(
        x,
        kernel_shape=kernel_shape,
        auto_pad=auto_pad,
        ceil_mode=ceil_mode,
        pads=pads,
        strides=strides,
        context=context,
    )
    return to_channels_last(y) if channels_last else y


@family.rule("com.microsoft::QLinearGlobalAveragePool", trait=Trait.WINDOW, is_pool=True)
def global_average_pool(x: Value, *parameters: Value, channels_last: bool = False) -> Value:
    return to_channels_last(global_pool(to_channels_first(x))) if channels_last else global_pool(x)


@family.rule("com.microsoft::GatherBlockQuantized", outputs="output:scales", trait=Trait.PLAIN)
def gather_blocks(
    data: Value, indices: Value, scales: Value, zero_points: Value | None = None, *, bits: int = 4, gather_axis: int = 0
) -> Value:
    """A uint8 packs several elements along the last dim."""
    if bits not in (2, 4, 8):
        raise CannotRunError(f"expected 2, 4 or 8, found {bits}", "bits")
    axis = checked_axis(gather_axis, data.rank, "gather_axis")
    shape = (*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :])
    if data.dtype is DataType.DT_UINT8 and shape:
        shape = (*shape[:-1], shape[-1] * (8 // bits))
    return scales.shaped(*shape)


@family.rule("com.microsoft::DynamicQuantizeLSTM", trait=Trait.UNCOMMON)
def lstm(x: Value, *weights: Value, hidden_size: int, direction: str = "forward") -> list[Value]:
    length, batch, _ = x.with_rank(3)
    state = to_shape([2 if direction == "bidirectional" else 1, batch, hidden_size], "hidden_size")
    return [x.shaped(length, *state), x.shaped(*state), x.shaped(*state)]


family.describe("AscendRequant AscendDequant", trait=Trait.DEQUANTISE)
family.describe("AscendWeightQuant", trait=Trait.PLAIN)
family.describe("com.microsoft::QLinearLeakyRelu com.microsoft::QLinearAdd", trait=Trait.EPILOGUE)
family.describe("com.microsoft::QLinearSoftmax", trait=Trait.SOFTMAX)
