"""GE's ops that keep or broadcast their inputs' shapes."""

from collections.abc import Callable

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.ops.families import elementwise
from aicpu_engine.ops.families.elementwise import check_same_dtype, same_as_input, unary, unchanged
from aicpu_engine.ops.ge import element_arithmetic as arithmetic
from aicpu_engine.ops.ge.operands import FLOATS, NUMBERS, combined, same_shape, stretched
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims, scalars
from aicpu_engine.symbolic.elements import folded, holding, mapped
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.requirements import collecting
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, is_small, join

family = ge.family(Trait.ELEMENTWISE)

BOOL = DataType.DT_BOOL


def _pairwise(function: scalars.Binary | None, mixable: tuple[ElementType, ...] = FLOATS) -> Callable[..., Value]:
    def rule(x1: Value, x2: Value) -> Value:
        return combined(function, x1, x2, mixable=mixable)

    return rule


def _test(function: scalars.Binary) -> Callable[..., Value]:
    def rule(x1: Value, x2: Value) -> Value:
        return folded(combined(None, x1, x2).like(BOOL), function, x1, x2)

    return rule


def _like(x: Value) -> Value:
    return x.like()


family.add("Identity TensorMove", unchanged, shape_type=1)
family.add("SelectV2", elementwise.select, shape_type=1)
family.add(
    """Acos Acosh Asin Asinh Atan Atanh BesselI0e BesselI1e Conj Cos Cosh DataFormatDimMap Digamma Erf Erfc Exp Expm1
    Fills Inv Invert Lgamma Log Log1p Reciprocal Rsqrt Sign Sin Sinh Tan
    Celu CeluV2 Elu FastGelu FastGeluV2 Gelu GeluV2 HardShrink HardSigmoid HardSwish LeakyRelu LogSigmoid Mish Relu
    Relu6 Relu6D Selu Shrink Sigmoid SoftShrink Softplus SoftplusV2 Softsign Swish Tanh Threshold ThresholdV2D""",
    _like,
    shape_type=1,
)
family.add("IsFinite IsInf IsNan IsNegInf IsPosInf", _like, outputs="y:bool", shape_type=1)
family.add("PopulationCount", _like, outputs="y:uint8", trait=Trait.UNCOMMON)
family.add("DropOutDoMask DropOutDoMaskV3 DropOutDoMaskV3D MaskedScale ThresholdV2", same_as_input, shape_type=1)
for names, function in {
    "Abs": scalars.absolute,
    "Ceil": scalars.ceil,
    "Floor": scalars.floor,
    "LogicalNot": scalars.logical_not,
    "Neg": scalars.negate,
    "Rint": arithmetic.nearest,
    "Sqrt": arithmetic.square_root,
    "Square": arithmetic.square,
}.items():
    family.add(names, unary(function))

family.add(
    """Atan2 BitwiseAnd BitwiseOr BitwiseXor DivNoNan Igamma IgammaGradA Igammac LeftShift LogAddExp MulNoNan NextAfter
    RightShift SquaredDifference Xdivy Xlog1py Xlogy Zeta Axpy
    AbsGrad AcosGrad AcoshGrad AsinGrad AsinhGrad AtanGrad EluGrad EluGradV2 FastGeluGrad GeluGradV2 HardSigmoidGrad
    HardSwishGrad InvGrad LeakyReluGrad LogSigmoidGrad ReciprocalGrad Relu6Grad ReluGrad RsqrtGrad SeluGrad SigmoidGrad
    SiluGrad SoftplusGrad SoftplusV2Grad SqrtGrad TanhGrad""",
    _pairwise(None),
    shape_type=1,
)
family.add("Mul", _pairwise(scalars.multiply, NUMBERS))
family.add("Pow", _pairwise(arithmetic.power, NUMBERS))
family.add("Minimum", _pairwise(scalars.minimum, ()), shape_type=1)
family.add("Maximum", _pairwise(scalars.maximum, ()))
for names, operation in {
    "Add AddV2": scalars.add,
    "Sub": scalars.subtract,
    "FloorMod": arithmetic.floor_modulo,
    "Mod TruncateMod": arithmetic.truncating_modulo,
    "LogicalAnd": scalars.both,
    "LogicalOr": scalars.either,
}.items():
    family.add(names, _pairwise(operation))
for names, operation in {
    "Less": scalars.less,
    "LessEqual": scalars.less_or_equal,
    "Greater": scalars.greater,
    "GreaterEqual": scalars.greater_or_equal,
}.items():
    family.add(names, _test(operation), outputs="y:bool")
family.add("IsClose", _pairwise(None), outputs="y:bool")


def _equality(operation: scalars.Binary) -> Callable[..., Value]:
    compare = _test(operation)

    def rule(x1: Value, x2: Value, *, incompatible_shape_error: bool = True) -> Value:
        """TensorFlow's `==` turns the error off, and then shapes that do not broadcast give one answer."""
        if not incompatible_shape_error:
            try:
                with collecting():
                    output = stretched(x1, x2)
            except CannotRunError:
                return x1.shaped()
            if dims.high(output.elements) == 0 and not (is_static(x1.dims) and is_static(x2.dims)):
                return join(output, x1.shaped())
            with collecting():
                return compare(x1, x2)
        return compare(x1, x2)

    return rule


family.add("Equal", _equality(scalars.equal), outputs="y:bool")
family.add("NotEqual", _equality(arithmetic.not_equal), outputs="y:bool")


def _division(of_integers: scalars.Binary, of_floats: scalars.Binary | None) -> Callable[..., Value]:
    def rule(x1: Value, x2: Value) -> Value:
        return combined(of_integers if x1.dtype in scalars.INTEGER_RANGES else of_floats, x1, x2)

    return rule


family.add("Div RealDiv", _division(arithmetic.unsigned_divide, scalars.divide))
family.add("FloorDiv", _division(scalars.floor_divide, arithmetic.floor_divide_floats))
family.add("TruncateDiv", _division(scalars.truncating_divide, None))


@family.rule("AddN AccumulateNV2", shape_type=1)
def add_all(*x: Value) -> Value:
    if not x:
        raise CannotRunError("the op needs 1 input or more, but has none")
    return combined(scalars.add, *x, mixable=())


@family.rule("AxpyV2 Betainc FusedMulAdd FusedMulAddN GeluGrad Lerp SwishGrad", shape_type=1)
def of_three(x1: Value, x2: Value, x3: Value) -> Value:
    return combined(None, x1, x2, x3, mixable=NUMBERS)


@family.rule("Addcdiv Addcmul FusedMulAddAdd", shape_type=1)
def of_four(x1: Value, x2: Value, x3: Value, x4: Value) -> Value:
    return stretched(x1, x2, x3, x4)


@family.rule("ApproximateEqual", outputs="y:bool")
def approximately_equal(x1: Value, x2: Value) -> Value:
    check_same_dtype(x1, x2)
    return same_shape(x1, x2)


@family.rule("TensorEqual", outputs="output_z:bool", trait=Trait.UNCOMMON)
def tensors_equal(input_x: Value, input_y: Value) -> Value:
    return input_x.shaped(1)


def _with_number(function: scalars.Binary) -> Callable[..., Value]:
    def rule(x: Value, *, value: float | None = None) -> Value:
        number = scalars.stored(value, x.dtype) if x.data else None
        if number is None or (x.dtype in scalars.INTEGER_RANGES and number != value):
            return x.like()
        return mapped(x.like(), lambda item: function(item, number), x)

    return rule


family.add("Adds", _with_number(scalars.add), shape_type=1)
family.add("Muls", _with_number(scalars.multiply), shape_type=1)


def _filled_with(number: int) -> Callable[..., Value]:
    def rule(x: Value) -> Value:
        count = dims.product(x.shape) if is_small(x.dims) else None
        return holding(x.like(), [number] * count if isinstance(count, int) else None)

    return rule


family.add("ZerosLike", _filled_with(0))
family.add("OnesLike", _filled_with(1))


@family.rule("Round")
def rounded(x: Value, *, decimals: int = 0) -> Value:
    return x.like() if decimals else mapped(x.like(), arithmetic.nearest, x)


@family.rule("Cast", outputs="y:dst_type", trait=Trait.CAST)
def cast(x: Value, *, dst_type: DataType) -> Value:
    return elementwise.cast(x, dst_type)


@family.rule("ClipByValue ClipByValueV2")
def clip(x: Value, lower: Value, upper: Value) -> Value:
    output = stretched(x, lower, upper)
    return mapped(output, arithmetic.clip, x, lower, upper)


@family.rule("Select")
def select_rows(condition: Value, x1: Value, x2: Value) -> Value:
    """Unlike SelectV2's, a condition that is a vector picks whole rows."""
    rank = len(combined(None, x1, x2).dims or ())
    rows = condition
    if condition.dims is not None and condition.rank == 1 and rank > 1:
        rows = condition.replace(dims=condition.dims + (1,) * (rank - 1))
    try:
        return elementwise.select(rows, x1, x2)
    except CannotRunError as error:
        raise CannotRunError(error.reason, condition) from None


@family.rule("Complex", outputs="out:Tout", trait=Trait.UNCOMMON)
def complex_of(real: Value, imag: Value, *, Tout: DataType) -> Value:
    return combined(None, real, imag)


def _real_part(x: Value, *, Tout: DataType) -> Value:
    return x.like()


family.add("Angle Imag Real", _real_part, outputs="output:Tout", trait=Trait.UNCOMMON)
family.add("ComplexAbs", _real_part, outputs="y:Tout", trait=Trait.UNCOMMON)


@family.rule("Bucketize", outputs="y:dtype", trait=Trait.UNCOMMON)
def bucketize(x: Value, *, dtype: DataType) -> Value:
    return x.like()


family.describe("Identity", trait=Trait.NO_OP)
family.describe("TensorMove", trait=Trait.OPAQUE)
family.describe(
    "Conj DataFormatDimMap Digamma Lgamma Igamma IgammaGradA Igammac LeftShift NextAfter RightShift Zeta Betainc",
    trait=Trait.UNCOMMON,
)
family.describe("LeakyRelu Relu Relu6 Add AddV2 ClipByValue", trait=Trait.EPILOGUE)
family.describe("DropOutDoMask DropOutDoMaskV3 DropOutDoMaskV3D", trait=Trait.PLAIN)
family.describe("Add AddV2", is_bias_add=True)
family.describe("Log Log1p LogSigmoid Pow Xlogy Xlog1py", needs_range=True)
