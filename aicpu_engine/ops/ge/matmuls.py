"""GE's products of matrices."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.ops.families import matrices
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import unknown_count
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import broadcast_shapes
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.MATMUL)

_QUANTISED = (DataType.DT_INT4, DataType.DT_INT8)


def _sum_dtype(x: Value) -> ElementType:
    return DataType.DT_INT32 if x.dtype in _QUANTISED else x.dtype


def _as_matrix(x: Value) -> Value:
    return x if x.dims is not None and x.rank == 2 else x.shaped(*x.with_rank(2))


@family.rule("MatMul MatMulV2 MatMulV3", shape_type=1)
def matmul(
    x1: Value,
    x2: Value,
    bias: Value | None = None,
    offset_w: Value | None = None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
) -> Value:
    rows, columns = matrices.matmul(_as_matrix(x1), _as_matrix(x2), transpose_x1, transpose_x2).shape
    if bias and bias.dims and bias.rank == 1 and dims.low(bias.dims[0]) > 1:
        columns = dims.merge(columns, bias.dims[0], "the product's columns and the length of the bias", bias)
    return Value(_sum_dtype(x1), (rows, columns))


@family.rule("BatchMatMul BatchMatMulV2", shape_type=1)
def batch_matmul(
    x1: Value,
    x2: Value,
    bias: Value | None = None,
    offset_w: Value | None = None,
    *,
    adj_x1: bool = False,
    adj_x2: bool = False,
) -> Value:
    if x1.dims is None or x2.dims is None:
        return Value(_sum_dtype(x1), None, None, unknown_count([x1, x2], "has an input of unknown rank"))
    try:
        shape = matrices.matmul(x1, x2, adj_x1, adj_x2).shape
    except CannotRunError as error:
        raise CannotRunError(error.reason, error.culprit or x2) from None
    if bias and bias.dims and min(x1.rank, x2.rank) > 1:
        try:
            shape = broadcast_shapes([shape, bias.dims])
        except CannotRunError as error:
            raise CannotRunError(error.reason, bias) from None
    return Value(_sum_dtype(x1), shape)


@family.rule("BatchMatMulV3", shape_type=1)
def typed_batch_matmul(
    x1: Value, x2: Value, *others: Value, adj_x1: bool = False, adj_x2: bool = False, Tout: DataType | None = None
) -> Value:
    """TensorFlow's op of this name states the result's dtype."""
    return batch_matmul(x1, x2, *others[:1], adj_x1=adj_x1, adj_x2=adj_x2).like(Tout)


@family.rule("GEMM", shape_type=1)
def gemm(
    a: Value, b: Value, c: Value | None = None, *factors: Value, transpose_a: bool = False, transpose_b: bool = False
) -> Value:
    """The result has the dtype of `c`, to which the product is added."""
    return matmul(a, b, transpose_x1=transpose_a, transpose_x2=transpose_b).like(_sum_dtype(c or a))


@family.rule("Einsum", shape_type=1, trait=Trait.PLAIN)
def einsum(*x: Value, equation: str) -> Value:
    return matrices.einsum(x, equation)
