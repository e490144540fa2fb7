"""GE's ops that reduce some axes of a tensor, to a value or to its position."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.reductions import reduce_axes
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims, scalars
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value, checked_axis, join

family = ge.family(Trait.ALONG_AXES)

_MAX_AXES_TRIED = 8


def _reduced(
    x: Value, axes: Sequence[Any] | None, keep_dims: bool, culprit: object, function: scalars.Binary | None = None
) -> Value:
    """As `reduce_axes`, with GE's leave to reduce a scalar, and the true maximum if the one axis is not known."""
    if axes is not None and not axes:
        return x
    if x.dims == () and all(not isinstance(axis, int) or axis in (0, -1) for axis in axes or ()):
        return x if function else x.like()
    if axes and len(axes) == 1 and not isinstance(axes[0], int) and x.rank <= _MAX_AXES_TRIED:
        return reduce(join, (reduce_axes(x, [axis], keep_dims) for axis in range(x.rank)))
    output = reduce_axes(x, axes, keep_dims, function, culprit)
    is_empty_product = function is scalars.multiply and x.dims == (0,)  # how a model counts a scalar's elements
    return holding(output, [1]) if is_empty_product else output


def _listed_axes(axes: Value) -> list[Any]:
    if axes.dtype not in scalars.INTEGER_RANGES and axes.dtype is not DataType.DT_UNDEFINED:
        raise CannotRunError(f"expected integers, found {axes.dtype}", axes)
    try:
        return axes.numbers()
    except ShapeUnknownError:
        return [None, None]  # two unknown axes already allow for any number of them


def _by_input(function: scalars.Binary | None) -> Callable[..., Value]:
    def rule(x: Value, axes: Value, *, keep_dims: bool = False, noop_with_empty_axes: bool = True) -> Value:
        listed = _listed_axes(axes)
        output = _reduced(x, listed if noop_with_empty_axes else listed or None, keep_dims, axes, function)
        return output if function else output.like()

    return rule


def _by_attr(function: scalars.Binary | None) -> Callable[..., Value]:
    def rule(x: Value, *, axes: Sequence[int], keep_dims: bool = False, noop_with_empty_axes: bool = False) -> Value:
        output = _reduced(x, axes if noop_with_empty_axes else axes or None, keep_dims, "axes", function)
        return output if function else output.like()

    return rule


for name, operation in {
    "ReduceSum": scalars.add,
    "ReduceProd": scalars.multiply,
    "ReduceMax": scalars.maximum,
    "ReduceMin": scalars.minimum,
    "ReduceAll": scalars.both,
    "ReduceAny": scalars.either,
    "ReduceMean": None,
    "EuclideanNorm": None,
}.items():
    family.add(name, _by_input(operation))
    family.add(f"{name}D", _by_attr(operation), shape_type=1)
family.add("ReduceJoin", _by_input(None), trait=Trait.OPAQUE)
family.add("ReduceLogSum ReduceLogSumExp ReduceNansum", _by_input(None), shape_type=1)


@family.rule("LpNorm LpNormV2 LpNormReduce LpNormReduceV2", shape_type=1, trait=Trait.PLAIN)
def lp_norm(x: Value, *, axes: Sequence[int] = (), keepdim: bool = False) -> Value:
    return _reduced(x, axes or None, keepdim, "axes")


@family.rule("ReduceStdWithMean ReduceStdV2Update", shape_type=1, trait=Trait.PLAIN)
def deviation(x: Value, mean: Value, *, dim: Sequence[int] = (), keepdim: bool = False) -> Value:
    return _reduced(x, dim or None, keepdim, "dim")


@family.rule("ReduceStd", outputs="y1 y2", shape_type=1, trait=Trait.PLAIN)
def deviation_and_mean(x: Value, *, dim: Sequence[int] = (), keepdim: bool = False) -> list[Value]:
    return [deviation(x, x, dim=dim, keepdim=keepdim)] * 2


@family.rule("SquareSumV1", outputs="output1", shape_type=1, trait=Trait.PLAIN)
def square_sum(input_x: Value, *, axis: Sequence[int], keep_dims: bool = False) -> Value:
    return _reduced(input_x, axis or None, keep_dims, "axis")


def _position(x: Value, axis: "dims.Dim | None", keep_dims: bool, culprit: object) -> Value:
    if isinstance(axis, int) and x.shape and x.shape[checked_axis(axis, x.rank, culprit)] == 0:
        raise CannotRunError(f"dim {axis} is empty, so it has no largest or smallest element", x)
    return _reduced(x, [axis], keep_dims, culprit)


@family.rule("ArgMaxV2 ArgMin", outputs="y:dtype", trait=Trait.PLAIN, twin_inputs=slice(1), converted_outputs="0")
def position(x: Value, dimension: Value, *, dtype: DataType) -> Value:
    return _position(x, dimension.as_dim(), False, dimension)


@family.rule("ArgMaxD ArgMinD", outputs="y:int32", shape_type=1, trait=Trait.PLAIN)
def position_by_attr(x: Value, *, dimension: int) -> Value:
    return _position(x, dimension, False, "dimension")


@family.rule("ArgMaxWithValue ArgMinWithValue", outputs="indice:indice_dtype values", shape_type=1, trait=Trait.PLAIN)
def position_and_value(
    x: Value, *, dimension: int, keep_dims: bool = False, indice_dtype: DataType = DataType.DT_INT32
) -> list[Value]:
    return [_position(x, dimension, keep_dims, "dimension")] * 2


family.describe("EuclideanNorm EuclideanNormD ReduceLogSum ReduceLogSumExp", trait=Trait.PLAIN)
family.describe("ReduceNansum", trait=Trait.UNCOMMON)
family.describe("ArgMaxV2", twin="ArgMaxD")
family.describe("ReduceSum ReduceProd ReduceMax ReduceMin ReduceAll ReduceAny ReduceMean", twin_inputs=slice(1))
family.describe("ReduceMean ReduceSum ReduceProd SquareSumV1", needs_range=True)
