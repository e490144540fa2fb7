"""The fused and quantised products of matrices that onnxruntime writes."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.families.matrices import matmul
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic.values import Value, to_shape

family = onnx.family(Trait.MATMUL)

family.add("com.microsoft::MoE com.microsoft::QMoE", same_as_input, trait=Trait.UNCOMMON)


@family.rule("com.microsoft::FusedGemm")
def gemm(a: Value, b: Value, c: Value | None = None, *, transA: bool = False, transB: bool = False) -> Value:
    return matmul(a.shaped(*a.with_rank(2)), b.shaped(*b.with_rank(2)), transA, transB)


@family.rule("com.microsoft::QGemm", filter_port=3)
def quantised_gemm(
    a: Value,
    a_scale: Value,
    a_zero_point: Value,
    b: Value,
    b_scale: Value,
    b_zero_point: Value,
    c: Value | None = None,
    y_scale: Value | None = None,
    y_zero_point: Value | None = None,
    *,
    transA: bool = False,
    transB: bool = False,
) -> Value:
    return gemm(a, b, transA=transA, transB=transB).like(y_zero_point.dtype if y_zero_point else DataType.DT_FLOAT)


def _batch_first(x: Value) -> Value:
    """Move dim 0, which holds the matrix's rows, behind the batch."""
    rows, *batch, columns = x.with_rank(3, or_more=True)
    return x.shaped(*batch, rows, columns)


@family.rule("com.microsoft::FusedMatMul com.microsoft::FusedMatMulActivation com.microsoft::TransposeMatMul")
def fused_matmul(
    a: Value,
    b: Value,
    *,
    transA: bool = False,
    transB: bool = False,
    transBatchA: bool = False,
    transBatchB: bool = False,
) -> Value:
    return matmul(_batch_first(a) if transBatchA else a, _batch_first(b) if transBatchB else b, transA, transB)


@family.rule("com.microsoft::DynamicQuantizeMatMul com.microsoft::GemmFastGelu")
@family.rule("com.microsoft::MatMulInteger16", outputs="y:int32")
def matmul_with_parameters(a: Value, b: Value, *parameters: Value) -> Value:
    return matmul(a, b)


@family.rule("com.microsoft::MatMulIntegerToFloat", outputs="y:a_scale")
def integer_matmul_to_float(a: Value, b: Value, a_scale: Value, *parameters: Value) -> Value:
    return matmul(a, b)


@family.rule("com.microsoft::MatMulNBits", trait=Trait.PLAIN)
def packed_matmul(a: Value, b: Value, *parameters: Value, K: int, N: int) -> Value:
    """The weights are packed, so only the attrs give their dims."""
    return matmul(a, b.shaped(*to_shape([K, N])))


@family.rule("com.microsoft::MatMulBnb4", trait=Trait.PLAIN)
def bnb_matmul(a: Value, b: Value, absmax: Value, *, K: int, N: int, transB: bool = True) -> Value:
    return matmul(a, b.shaped(*to_shape([N, K])), transpose_b=transB)
