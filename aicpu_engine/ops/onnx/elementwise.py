"""ONNX's ops that keep or broadcast their inputs' shapes."""

from collections.abc import Callable
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.families import elementwise
from aicpu_engine.ops.families.elementwise import binary, broadcast, may_wrap, same_as_input, unary, unchanged
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.shape_rules import RuleContext, RuleFunction
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import bits, intervals, powers, reach, scalars
from aicpu_engine.symbolic.elements import accumulated, folded, holding
from aicpu_engine.symbolic.values import Value

family = onnx.family(Trait.ELEMENTWISE)

BOOL = DataType.DT_BOOL
_ABOUT_ONE = 1 + 2**-20  # an approximated function can overshoot by a few float32 steps

family.add(
    """Acos Acosh Asin Asinh Atan Atanh Celu Cosh Elu Gelu HardSwish LRN LeakyRelu
    LogSoftmax LpNormalization MeanVarianceNormalization Mish Selu Sinh Softplus Tan ThresholdedRelu""",
    same_as_input,
)
family.add("IsInf IsNaN", same_as_input, outputs="y:bool")
family.add("Identity", unchanged, trait=Trait.NO_OP, ge_types=SAME)
family.add("Where", elementwise.select, ge_types="SelectV2")
for name, function in {
    "Neg": scalars.negate,
    "Abs": scalars.absolute,
    "Not": scalars.logical_not,
    "Floor": scalars.floor,
    "Ceil": scalars.ceil,
    "Round": scalars.nearest,
    "Relu": lambda item: scalars.maximum(item, 0),
    "Reciprocal": lambda item: scalars.divide(1, item),
    "Sqrt": powers.square_root,
    "Exp": powers.exponential,
    "Log": powers.logarithm,
}.items():
    family.add(name, unary(function))


def _between(lower: float, upper: float) -> RuleFunction:
    return lambda x: intervals.within(x.like(), scalars.Real(lower, upper, ()))


family.add("HardSigmoid Hardmax", _between(0, 1))
family.add("Sign", unary(scalars.sign), ge_types=SAME)
family.add("Sigmoid Softmax", _between(1 - _ABOUT_ONE, _ABOUT_ONE))
family.add("Cos Erf Sin Softsign Tanh", _between(-_ABOUT_ONE, _ABOUT_ONE), ge_types=SAME)


def _leaky(item: Any, slope: Any) -> Any:
    below = scalars.multiply(scalars.minimum(item, 0), slope)
    return None if below is None else scalars.add(scalars.maximum(item, 0), below)


def _in_any_opset(rule: Callable[..., Value], dtype: DataType | None = None) -> RuleFunction:
    """Before opset 7, the attr `broadcast` stretched the second input to the first."""

    def apply(first: Value, *others: Value, broadcast: bool = False) -> Value:
        return first.like(dtype) if broadcast else may_wrap(rule(first, *others))

    return apply


family.add("Mean StringConcat", _in_any_opset(broadcast))
family.add("Div", _in_any_opset(elementwise.divide), ge_types="RealDiv")
for names, operation in {
    "Add Sum": scalars.add,
    "Sub": scalars.subtract,
    "Mul": scalars.multiply,
    "Pow": powers.power,
    "Min": scalars.minimum,
    "Max": scalars.maximum,
    "And": scalars.both,
    "Or": scalars.either,
    "Xor": scalars.one_of,
    "BitwiseAnd": bits.both,
    "BitwiseOr": bits.either,
    "BitwiseXor": bits.one_of,
    "PRelu": _leaky,
}.items():
    family.add(names, _in_any_opset(binary(operation)))
for name, operation in {
    "Equal": scalars.equal,
    "Less": scalars.less,
    "LessOrEqual": scalars.less_or_equal,
    "Greater": scalars.greater,
    "GreaterOrEqual": scalars.greater_or_equal,
}.items():
    family.add(name, _in_any_opset(binary(operation, BOOL), BOOL))


@family.rule("Mod", ge_types=SAME)
def modulo(a: Value, b: Value, *, fmod: bool = False) -> Value:
    return binary(scalars.truncating_modulo if fmod else scalars.modulo)(a, b)


@family.rule("BitShift", trait=Trait.UNCOMMON)
def shift(x: Value, y: Value, *, direction: str = "") -> Value:
    function = {"LEFT": bits.shift_left, "RIGHT": bits.shift_right}.get(direction)
    return may_wrap(binary(function)(x, y)) if function else broadcast(x, y)


@family.rule("BitwiseNot")
def invert(x: Value) -> Value:
    all_ones = sum(scalars.INTEGER_RANGES.get(x.dtype, (0, 0)))
    return unary(lambda item: scalars.subtract(all_ones, item))(x)


@family.rule("Shrink")
def shrink(x: Value, *, bias: float = 0, lambd: float = 0.5) -> Value:
    """With no bias, each element stays or becomes 0."""
    return x.like() if bias else intervals.taken_from(x.like(), x, Value(x.dtype, (), (0,)))


@family.rule("Cast", trait=Trait.CAST, ge_types=SAME)
def cast(x: Value, *, to: int) -> Value:
    return may_wrap(elementwise.cast(x, onnx_dtype(to)))


@family.rule("CastLike", trait=Trait.PLAIN, ge_types="Cast:0", is_replaced=True)
def cast_like(x: Value, target: Value) -> Value:
    return may_wrap(elementwise.cast(x, target.dtype))


@family.rule("Clip", trait=Trait.EPILOGUE, ge_types="ClipByValue ClipByValueV2")
def clip(
    x: Value,
    lower: Value | None = None,
    upper: Value | None = None,
    *,
    min: float | None = None,
    max: float | None = None,
) -> Value:
    """Older opsets have the limits as attrs."""
    for given, attr, function in ((lower, min, scalars.maximum), (upper, max, scalars.minimum)):
        if limit := given or (attr is not None and holding(x.shaped(), [attr])):
            output = (
                folded(x.like(), function, x, limit)
                if limit.dims == () or (limit.dims == (1,) and x.dims)
                else x.like()
            )
            x = reach.combined(intervals.combined(output, function, x, limit), function, x, limit)
    return x


def _constant_axis(x: Value, axis: Value) -> int | None:
    at = axis.data[0] if axis.data else None
    return at if isinstance(at, int) and x.dims is not None and -x.rank <= at < x.rank else None


@family.rule("CumSum", trait=Trait.PLAIN, ge_types="Cumsum")
def running_sum(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Value:
    if (at := _constant_axis(x, axis)) is None:
        return intervals.summed(x.like(), x, x.elements)
    output = intervals.summed(may_wrap(accumulated(x, scalars.add, 0, at, exclusive, reverse)), x, x.shape[at])
    return reach.accumulated(output, x, x.shape[at] - int(exclusive))


@family.rule("CumProd", trait=Trait.UNCOMMON)
def running_product(x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False) -> Value:
    at = _constant_axis(x, axis)
    return x.like() if at is None else may_wrap(accumulated(x, scalars.multiply, 1, at, exclusive, reverse))


@family.rule("Dropout", outputs="output mask", trait=Trait.NO_OP, ge_types="Identity:0", is_replaced=True)
def dropout(x: Value, *parameters: Value, context: RuleContext) -> list[Value]:
    return [x.like(), x.like(BOOL if context.opset >= 10 else None)]


family.describe("LRN", trait=Trait.WINDOW)
family.describe("LeakyRelu Relu PRelu Add", trait=Trait.EPILOGUE)
family.describe("LogSoftmax Softmax", trait=Trait.SOFTMAX)
family.describe("LpNormalization MeanVarianceNormalization Hardmax", trait=Trait.PLAIN)
family.describe("StringConcat", trait=Trait.OPAQUE)
family.describe("Pow", converted_inputs="1")
family.describe(
    "Acos Acosh Asin Asinh Atan Atanh Celu Cosh Elu HardSwish LRN LeakyRelu Mish Selu Shrink "
    "Sinh Softplus Tan IsInf Neg Abs Floor Ceil Round Relu Reciprocal Sqrt Exp Log HardSigmoid Sigmoid BitwiseAnd "
    "BitwiseOr BitwiseXor PRelu Add Sub Mul Pow Equal Less Greater",
    ge_types=SAME,
)
family.describe("BitwiseNot", ge_types="Invert")
family.describe("LogSoftmax", ge_types="LogSoftmaxV2")
family.describe("LpNormalization", ge_types="LpNormV2")
family.describe("MeanVarianceNormalization", ge_types="MVNV2")
family.describe("ThresholdedRelu", ge_types="Threshold")
family.describe("IsNaN", ge_types="IsNan")
family.describe("Not", ge_types="LogicalNot")
family.describe("Softmax", ge_types="SoftmaxV2")
family.describe("Mean Sum", ge_types="AccumulateNV2 AddN")
family.describe("Xor", ge_types="BitwiseXor")
family.describe("Hardmax", ge_types="HardMax", is_replaced=True)
family.describe("Min", ge_types="Minimum")
family.describe("Max", ge_types="Maximum")
family.describe("And", ge_types="LogicalAnd")
family.describe("Or", ge_types="LogicalOr")
family.describe("LessOrEqual", ge_types="LessEqual")
family.describe("GreaterOrEqual", ge_types="GreaterEqual")
family.describe("Add", is_bias_add=True)
family.describe("Log LogSoftmax Pow", needs_range=True)
