"""ONNX's reductions and products of matrices."""

from collections.abc import Sequence

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import matrices
from aicpu_engine.ops.families.reductions import reduce_axes
from aicpu_engine.ops.onnx.shapes import parameter
from aicpu_engine.ops.shape_rules import RuleContext, RuleFunction
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import limits, scalars
from aicpu_engine.symbolic.values import Value

_GEMM_OF_ANY_RANK = 29  # the first opset in which A need not be a matrix


def _reduction(function: scalars.Binary | None) -> RuleFunction:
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
        return reduce_axes(data, listed or None, keepdims, function, axes_ or "axes")

    return rule


onnx.add("ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceSumSquare", _reduction(None))
onnx.add("ReduceSum", _reduction(scalars.add))
onnx.add("ReduceProd", _reduction(scalars.multiply))
onnx.add("ReduceMax", _reduction(scalars.maximum))
onnx.add("ReduceMin", _reduction(scalars.minimum))


@onnx.rule("ArgMax ArgMin", outputs="y:int64")
def arg_reduction(data: Value, *, axis: int = 0, keepdims: bool = True) -> Value:
    output = reduce_axes(data, [axis], keepdims, culprit="axis").like(DataType.DT_INT64)
    return limits.indexing(output, data.shape[axis])


@onnx.rule("MatMul")
def matmul(a: Value, b: Value) -> Value:
    return matrices.matmul(a, b)


@onnx.rule("MatMulInteger", outputs="y:int32")
def integer_matmul(a: Value, b: Value, *zero_points: Value) -> Value:
    return matrices.matmul(a, b)


@onnx.rule("QLinearMatMul", outputs="y:y_zero_point")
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


@onnx.rule("Gemm")
def gemm(
    a: Value, b: Value, c: Value | None = None, *, transA: bool = False, transB: bool = False, context: RuleContext
) -> Value:
    if context.opset < _GEMM_OF_ANY_RANK:
        a = a.shaped(*a.with_rank(2))
    return matrices.matmul(a, b.shaped(*b.with_rank(2)), transA and a.rank > 1, transB)


@onnx.rule("Einsum")
def einsum(first: Value, *others: Value, equation: str) -> Value:
    return matrices.einsum([first, *others], equation)
