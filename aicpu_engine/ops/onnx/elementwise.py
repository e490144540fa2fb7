"""ONNX's ops that keep or broadcast their inputs' shapes."""

from collections.abc import Callable

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.families import elementwise
from aicpu_engine.ops.families.elementwise import binary, broadcast, same_as_input, unary, unchanged
from aicpu_engine.ops.shape_rules import RuleContext, RuleFunction
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import scalars
from aicpu_engine.symbolic.elements import folded
from aicpu_engine.symbolic.values import Value

BOOL = DataType.DT_BOOL

onnx.add(
    """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cos Cosh CumSum Elu Erf Exp Gelu HardSigmoid HardSwish Hardmax
    InstanceNormalization LRN LeakyRelu Log LogSoftmax LpNormalization MeanVarianceNormalization Mish Reciprocal Relu
    Round ScatterElements ScatterND Selu Shrink Sigmoid Sign Sin Sinh Softmax Softplus Softsign Sqrt Tan Tanh
    ThresholdedRelu Trilu""",
    same_as_input,
)
onnx.add("IsInf IsNaN", same_as_input, outputs="y:bool")
onnx.add("Identity", unchanged)
onnx.add("Where", elementwise.select)
for name, function in {
    "Neg": scalars.negate,
    "Abs": scalars.absolute,
    "Not": scalars.logical_not,
    "Floor": scalars.floor,
    "Ceil": scalars.ceil,
}.items():
    onnx.add(name, unary(function))


def _in_any_opset(rule: Callable[..., Value], dtype: DataType | None = None) -> RuleFunction:
    """Before opset 7, the attr `broadcast` stretched the second input to the first."""

    def apply(first: Value, *others: Value, broadcast: bool = False) -> Value:
        return first.like(dtype) if broadcast else rule(first, *others)

    return apply


onnx.add("BitShift BitwiseAnd BitwiseOr BitwiseXor Mean PRelu Pow StringConcat Xor", _in_any_opset(broadcast))
onnx.add("Div", _in_any_opset(elementwise.divide))
for names, operation in {
    "Add Sum": scalars.add,
    "Sub": scalars.subtract,
    "Mul": scalars.multiply,
    "Min": scalars.minimum,
    "Max": scalars.maximum,
    "And": scalars.both,
    "Or": scalars.either,
}.items():
    onnx.add(names, _in_any_opset(binary(operation)))
for name, operation in {
    "Equal": scalars.equal,
    "Less": scalars.less,
    "LessOrEqual": scalars.less_or_equal,
    "Greater": scalars.greater,
    "GreaterOrEqual": scalars.greater_or_equal,
}.items():
    onnx.add(name, _in_any_opset(binary(operation, BOOL), BOOL))


@onnx.rule("Mod")
def modulo(a: Value, b: Value, *, fmod: bool = False) -> Value:
    return broadcast(a, b) if fmod else binary(scalars.modulo)(a, b)


@onnx.rule("Cast")
def cast(x: Value, *, to: int) -> Value:
    return elementwise.cast(x, onnx_dtype(to))


@onnx.rule("CastLike")
def cast_like(x: Value, target: Value) -> Value:
    return elementwise.cast(x, target.dtype)


@onnx.rule("Clip")
def clip(x: Value, lower: Value | None = None, upper: Value | None = None, *, context: RuleContext) -> Value:
    if context.attrs:  # older opsets have the limits there
        return x.like()
    for limit, function in ((lower, scalars.maximum), (upper, scalars.minimum)):
        if limit is not None:
            x = folded(x.like(), function, x, limit) if limit.dims == () else x.like()
    return x


@onnx.rule("Dropout", outputs="output mask")
def dropout(x: Value, *parameters: Value, context: RuleContext) -> list[Value]:
    return [x.like(), x.like(BOOL if context.opset >= 10 else None)]
