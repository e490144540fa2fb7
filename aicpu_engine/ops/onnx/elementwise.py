"""ONNX's ops that keep or broadcast their inputs' shapes."""

from collections.abc import Callable
from math import inf
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.families import elementwise
from aicpu_engine.ops.families.elementwise import binary, broadcast, same_as_input, unary, unchanged
from aicpu_engine.ops.shape_rules import RuleContext, RuleFunction
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims, limits, powers, scalars
from aicpu_engine.symbolic.elements import folded, holding
from aicpu_engine.symbolic.values import Value

BOOL = DataType.DT_BOOL
_ABOUT_ONE = 1 + 2**-20  # an approximated function can overshoot by a few float32 steps

onnx.add(
    """Acos Acosh Asin Asinh Atan Atanh BitwiseNot Celu Cosh Elu Gelu HardSwish LRN LeakyRelu
    LogSoftmax LpNormalization MeanVarianceNormalization Mish ScatterElements ScatterND Selu Shrink Sinh Softplus Tan
    ThresholdedRelu""",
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
    "Round": scalars.nearest,
    "Relu": lambda item: scalars.maximum(item, 0),
    "Reciprocal": lambda item: scalars.divide(1, item),
    "Sqrt": powers.square_root,
    "Exp": powers.exponential,
    "Log": powers.logarithm,
}.items():
    onnx.add(name, unary(function))


def _between(lower: float, upper: float) -> RuleFunction:
    return lambda x: limits.within(x.like(), scalars.Real(lower, upper, ()))


onnx.add("HardSigmoid Hardmax", _between(0, 1))
onnx.add("Sign", _between(-1, 1))
onnx.add("Sigmoid Softmax", _between(1 - _ABOUT_ONE, _ABOUT_ONE))
onnx.add("Cos Erf Sin Softsign Tanh", _between(-_ABOUT_ONE, _ABOUT_ONE))


def _may_wrap(output: Value) -> Value:
    """A dim with no limit is taken to fit in 32 bits, but a multiple or a product of it is not."""

    def held(item: Any) -> Any:
        if not isinstance(item, dims.Poly) or item.high < inf:
            return item
        is_plain = all(len(atoms) == 1 and abs(factor) == 1 for atoms, factor in item.terms.items() if atoms)
        return item if is_plain else dims.between(-inf, inf, [item])

    is_narrow = output.dtype in (DataType.DT_INT32, DataType.DT_UINT32)
    return output.replace(data=tuple(map(held, output.data))) if is_narrow and output.data else output


def _in_any_opset(rule: Callable[..., Value], dtype: DataType | None = None) -> RuleFunction:
    """Before opset 7, the attr `broadcast` stretched the second input to the first."""

    def apply(first: Value, *others: Value, broadcast: bool = False) -> Value:
        return first.like(dtype) if broadcast else _may_wrap(rule(first, *others))

    return apply


onnx.add("BitShift BitwiseAnd BitwiseOr BitwiseXor Mean PRelu StringConcat Xor", _in_any_opset(broadcast))
onnx.add("Div", _in_any_opset(elementwise.divide))
for names, operation in {
    "Add Sum": scalars.add,
    "Sub": scalars.subtract,
    "Mul": scalars.multiply,
    "Pow": powers.power,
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
    return _may_wrap(elementwise.cast(x, onnx_dtype(to)))


@onnx.rule("CastLike")
def cast_like(x: Value, target: Value) -> Value:
    return _may_wrap(elementwise.cast(x, target.dtype))


@onnx.rule("Clip")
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
            output = folded(x.like(), function, x, limit) if limit.dims == () else x.like()
            x = limits.combined(output, function, x, limit)
    return x


@onnx.rule("CumSum")
def running_sum(x: Value, axis: Value) -> Value:
    if x.dims is None:
        return x.like()
    at = axis.data[0] if axis.data else None
    is_known = isinstance(at, int) and -x.rank <= at < x.rank
    return limits.summed(x.like(), x, x.dims[at or 0] if is_known else x.elements)


@onnx.rule("Trilu")
def triangle(x: Value, *diagonal: Value) -> Value:
    return limits.taken_from(x.like(), x, Value(x.dtype, (), (0,)))


@onnx.rule("Dropout", outputs="output mask")
def dropout(x: Value, *parameters: Value, context: RuleContext) -> list[Value]:
    return [x.like(), x.like(BOOL if context.opset >= 10 else None)]
