"""GE's ops that put sparse tensors into strings or a map, and take them out again."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.ge.sparse_inputs import INT64, Sparse, first_length, sparse
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.OPAQUE)

_PARTS = 3  # the indices, the values and the dense shape


@family.rule("SerializeSparse")
def serialize(indices: Value, values: Value, shape: Value, *, out_type: DataType) -> Value:
    sparse(indices, values, shape)
    return Value(out_type, (_PARTS,))


@family.rule("SerializeManySparse")
def serialize_rows(indices: Value, values: Value, shape: Value, *, out_type: DataType) -> Value:
    return Value(out_type, (first_length(sparse(indices, values, shape)), _PARTS))


@family.rule("AddSparseToTensorsMap")
def add_to_map(indices: Value, values: Value, shape: Value) -> Value:
    sparse(indices, values, shape)
    return Value(INT64, ())


@family.rule("AddManySparseToTensorsMap")
def add_rows_to_map(indices: Value, values: Value, shape: Value) -> Value:
    return Value(INT64, (first_length(sparse(indices, values, shape)),))


def _stored(dtype: DataType, where: str) -> list[Value]:
    entries = found_at_run_time(why=f"it depends on the sparse tensors that {where}")
    rank = found_at_run_time(why=f"it depends on the rank of the sparse tensors that {where}")
    return Sparse(dtype, entries, rank).outputs()


@family.rule("DeserializeSparse")
def deserialize(serialized: Value, *, dtype: DataType) -> list[Value]:
    if serialized.dims is not None:
        last = serialized.with_rank(1, or_more=True)[-1]
        dims.merge(last, _PARTS, "the last dim and the parts of a sparse tensor", serialized)
    return _stored(dtype, "the input encodes")


@family.rule("DeserializeManySparse")
def deserialize_rows(serialized: Value, *, dtype: DataType) -> list[Value]:
    serialized.with_rank(2)
    return deserialize(serialized, dtype=dtype)


@family.rule("TakeManySparseFromTensorsMap")
def take_from_map(handles: Value, *, dtype: DataType) -> list[Value]:
    handles.with_rank(1)
    return _stored(dtype, "the map holds")
