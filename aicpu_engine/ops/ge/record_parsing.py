"""GE's ops that parse tensors out of strings."""

from collections.abc import Sequence
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.ge.stored_tensors import listed_dtypes
from aicpu_engine.ops.ge.string_tensors import found_in_strings
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Shape, Value, to_shape
from aicpu_engine.text import counted

family = ge.family(Trait.OPAQUE)

INT64 = DataType.DT_INT64


@family.rule("DecodeCSV")
def columns(records: Value, first_default: Value, *other_defaults: Value) -> list[Value]:
    return [records.like(default.dtype) for default in (first_default, *other_defaults)]


@family.rule("DecodeRaw", outputs="output:out_type")
def raw_numbers(strings: Value, *, out_type: DataType) -> Value:
    return strings.shaped(*strings.shape, found_in_strings("values"))


@family.rule("ParseTensor")
def parsed_tensor(serialized: Value, *, out_type: DataType) -> Value:
    serialized.with_rank(0)
    return Value(out_type, None, None, dims.unbounded("reads its output's shape from the string"))


@family.rule("ParseExample")
def examples(
    serialized: Value, *others: Value, sparse_types: list[Any], Tdense: list[Any], dense_shapes: list[list[int]]
) -> list[Value]:
    batch = serialized.with_rank(1)
    dtypes = _dense_dtypes(Tdense, "Tdense", others, len(dense_shapes))
    return [
        *_sparse(listed_dtypes(sparse_types, "sparse_types"), 2),
        *_dense(batch, dtypes, dense_shapes, "dense_shapes"),
    ]


@family.rule("ParseSingleExample")
def example(
    serialized: Value, *defaults: Value, sparse_types: list[Any], Tdense: list[Any], dense_shapes: list[list[int]]
) -> list[Value]:
    serialized.with_rank(0)
    dtypes = _dense_dtypes(Tdense, "Tdense", defaults, len(defaults))
    return [
        *_sparse(listed_dtypes(sparse_types, "sparse_types"), 1),
        *_dense((), dtypes, dense_shapes, "dense_shapes"),
    ]


@family.rule("ParseSingleSequenceExample")
def sequence_example(
    serialized: Value,
    *others: Value,
    context_sparse_types: list[Any],
    Tcontext_dense: list[Any],
    context_dense_shapes: list[list[int]],
    feature_list_sparse_types: list[Any],
    feature_list_dense_types: list[Any],
    feature_list_dense_shapes: list[list[int]],
) -> list[Value]:
    serialized.with_rank(0)
    context_dtypes = _dense_dtypes(Tcontext_dense, "Tcontext_dense", others[:-1], len(context_dense_shapes))
    list_dtypes = listed_dtypes(feature_list_dense_types, "feature_list_dense_types")
    list_shapes = [[-1, *shape] for shape in feature_list_dense_shapes]
    return [
        *_sparse(listed_dtypes(context_sparse_types, "context_sparse_types"), 1),
        *_dense((), context_dtypes, context_dense_shapes, "context_dense_shapes"),
        *_sparse(listed_dtypes(feature_list_sparse_types, "feature_list_sparse_types"), 2),
        *_dense((), list_dtypes, list_shapes, "feature_list_dense_shapes"),
    ]


def _dense_dtypes(names: Sequence[Any], attr: str, inputs: Sequence[Value], count: int) -> Sequence[Any]:
    """Without the attr, the dtypes are those of the defaults, which are the last inputs."""
    return listed_dtypes(names, attr) or [value.dtype for value in inputs[max(len(inputs) - count, 0) :]]


def _sparse(dtypes: Sequence[DataType], rank: int) -> list[Value]:
    """Return every feature's indices, then every feature's values, then every feature's shape."""
    counts = [found_in_strings("values") for _ in dtypes]
    return [
        *(Value(INT64, (count, rank)) for count in counts),
        *(Value(dtype, (count,)) for dtype, count in zip(dtypes, counts, strict=True)),
        *(Value(INT64, (rank,)) for _ in dtypes),
    ]


def _dense(batch: Shape, dtypes: Sequence[Any], shapes: list[list[int]], attr: str) -> list[Value]:
    """A first dim of -1 is as long as the longest feature that is read."""
    if len(shapes) != len(dtypes):
        raise CannotRunError(f"expected {counted(len(dtypes), 'shape')}, found {len(shapes)}", attr)
    outputs = []
    for dtype, shape in zip(dtypes, shapes, strict=True):
        steps = [found_in_strings("values")] if shape[:1] == [-1] else []
        outputs.append(Value(dtype, (*batch, *steps, *to_shape(shape[len(steps) :], attr))))
    return outputs
