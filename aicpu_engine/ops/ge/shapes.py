"""GE's ops that read or change a tensor's shape."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing, reshaping, sampling
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.values import Value

ge.add("Range", sampling.number_range, shape_type=2)


@ge.rule("Shape")
def shape_of(x: Value, *, dtype: DataType = DataType.DT_INT32) -> Value:
    return reshaping.shape_of(x, dtype)


@ge.rule("Size")
def size_of(x: Value, *, dtype: DataType = DataType.DT_INT32) -> Value:
    return reshaping.size_of(x, dtype)


@ge.rule("GatherV2", shape_type=1)
def gather(x: Value, indices: Value, axis: Value, *, batch_dims: int = 0) -> Value:
    batch = batch_dims + indices.rank if batch_dims < 0 else batch_dims
    return indexing.gather(x, indices, axis.integer(), batch, axis)
