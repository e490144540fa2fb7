"""ONNX's reductions and products of matrices."""

from collections.abc import Callable, Sequence

import numpy as np

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import matrices
from aicpu_engine.ops.families.elementwise import binary, divide, unary, unchanged
from aicpu_engine.ops.families.reductions import reduce_axes
from aicpu_engine.ops.onnx.shapes import parameter
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.shape_rules import RuleContext, RuleFunction
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import intervals, powers, reach, scalars
from aicpu_engine.symbolic.elements import holding, multiplied
from aicpu_engine.symbolic.values import Value

family = onnx.family(Trait.ALONG_AXES)

_GEMM_OF_ANY_RANK = 29  # the first opset in which A need not be a matrix


def _reduction(
    function: scalars.Binary | None,
    before: Callable[[Value], Value] = unchanged,
    after: Callable[[Value, Value], Value] = unchanged,
) -> RuleFunction:
    """`before` is applied to the input. `after` is given the output, and then the input."""

    def rule(
        data: Value,
        axes_: Value | None = None,
        *,
        axes: Sequence[int] = (),
        keepdims: bool = True,
        noop_with_empty_axes: bool = False,
    ) -> Value:
        listed = parameter(axes_, axes)
        if not listed and noop_with_empty_axes:
            return data.like()
        if not data.data and not data.limits and (before, after) != (unchanged, unchanged):
            return reduce_axes(data, listed or None, keepdims, None, axes_ or "axes")
        return after(reduce_axes(before(data), listed or None, keepdims, function, axes_ or "axes"), data)

    return rule


def _squares(x: Value) -> Value:
    return binary(scalars.multiply)(x, x)


def _root(total: Value, x: Value) -> Value:
    return unary(powers.square_root)(total)


def _mean(total: Value, x: Value) -> Value:
    """Runtimes round a mean of floats in their own ways."""
    if x.dtype not in scalars.INTEGER_RANGES or not x.data or not total.data:
        return total.like()
    return divide(total, holding(x.shaped(), [len(x.data) // len(total.data)]))


family.add("ReduceLogSum ReduceLogSumExp", _reduction(None), converted_inputs="1")
family.add("ReduceL1", _reduction(scalars.add, unary(scalars.absolute)), converted_inputs="1")
family.add("ReduceL2", _reduction(scalars.add, _squares, _root), converted_inputs="1")
family.add("ReduceSumSquare", _reduction(scalars.add, _squares), converted_inputs="1")
family.add("ReduceMean", _reduction(scalars.add, after=_mean), converted_inputs="1")
family.add("ReduceSum", _reduction(scalars.add), ge_types=SAME, converted_inputs="1")
family.add("ReduceProd", _reduction(scalars.multiply), ge_types=SAME, converted_inputs="1")
family.add("ReduceMax", _reduction(scalars.maximum), ge_types=SAME, converted_inputs="1")
family.add("ReduceMin", _reduction(scalars.minimum), ge_types=SAME, converted_inputs="1")


@family.rule("ArgMax ArgMin", outputs="y:int64", trait=Trait.PLAIN)
def arg_reduction(data: Value, *, axis: int = 0, keepdims: bool = True) -> Value:
    output = reduce_axes(data, [axis], keepdims, culprit="axis").like(DataType.DT_INT64)
    return reach.any_below(intervals.indexing(output, data.shape[axis], data), data.shape[axis])


@family.rule("MatMul", trait=Trait.MATMUL, ge_types="BatchMatMulV2")
def matmul(a: Value, b: Value) -> Value:
    return multiplied(matrices.matmul(a, b), np.matmul, a, b)


@family.rule("MatMulInteger", outputs="y:int32", trait=Trait.MATMUL)
def integer_matmul(a: Value, b: Value, *zero_points: Value) -> Value:
    return matrices.matmul(a, b)


@family.rule("QLinearMatMul", outputs="y:y_zero_point", trait=Trait.MATMUL, filter_port=3)
def quantised_matmul(
    a: Value,
    a_scale: Value,
    a_zero_point: Value,
    b: Value,
    b_scale: Value,
    b_zero_point: Value,
    y_scale: Value,
    y_zero_point: Value,
) -> Value:
    return matrices.matmul(a, b)


@family.rule("Gemm", trait=Trait.MATMUL, ge_types="MatMulV2")
def gemm(
    a: Value, b: Value, c: Value | None = None, *, transA: bool = False, transB: bool = False, context: RuleContext
) -> Value:
    if context.opset < _GEMM_OF_ANY_RANK:
        a = a.shaped(*a.with_rank(2))
    return matrices.matmul(a, b.shaped(*b.with_rank(2)), transA and a.rank > 1, transB)


@family.rule("Einsum", trait=Trait.PLAIN, ge_types=SAME, is_replaced=True)
def einsum(first: Value, *others: Value, equation: str) -> Value:
    return matrices.einsum([first, *others], equation)


family.describe("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceSumSquare", trait=Trait.PLAIN)
family.describe("ReduceL1 ReduceL2", ge_types="LpNormV2:0")
family.describe("ReduceSumSquare", ge_types="SquareSumV1:0")
family.describe("ReduceLogSum", ge_types="ReduceSum", converted_inputs="1")
family.describe("ReduceLogSumExp ReduceMean ArgMin", ge_types=SAME)
family.describe("ArgMax", ge_types="ArgMaxV2")
family.describe("ReduceMean ReduceSum ReduceProd ReduceSumSquare ReduceLogSum", needs_range=True)
