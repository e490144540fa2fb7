"""What is known of a sparse tensor, which GE passes as three tensors: its indices, its values and its dense shape."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Shape, Value, is_small, to_shape

INT64 = DataType.DT_INT64


class Sparse(NamedTuple):
    dtype: ElementType
    entries: Dim
    rank: Dim
    lengths: Sequence[Any] | None = None  # the elements of the dense shape, if any is known
    source: Value | None = None  # the input that gives them

    def dense_dims(self) -> Shape | None:
        """Return None if the rank is not known. A length that is not known has no bound."""
        if self.lengths is not None:
            return to_shape(self.lengths, self.source)
        return Value(INT64, (self.rank,)).as_shape() if is_small([self.rank]) else None

    def dense(self) -> Value:
        shape = self.dense_dims()
        return Value(self.dtype, shape, None, found_at_run_time() if shape is None else None)

    def with_at_most(self, entries: Dim) -> "Sparse":
        return self._replace(entries=found_at_run_time(0, entries))

    def outputs(self) -> list[Value]:
        shape = holding(Value(INT64, (self.rank,)), self.lengths)
        return [Value(INT64, (self.entries, self.rank)), Value(self.dtype, (self.entries,)), shape]


def sparse(indices: Value, values: Value, shape: Value) -> Sparse:
    entries, rank = indices.with_rank(2)
    entries = dims.merge(entries, values.with_rank(1)[0], "the numbers of indices and of values", values)
    rank = dims.merge(rank, shape.with_rank(1)[0], "the lengths of an index and of the dense shape", shape)
    lengths = shape.data and [item if is_dim(item) else None for item in shape.data]
    return Sparse(values.dtype, entries, rank, lengths or None, shape)


def common_rank(first: Dim, other: Sparse) -> Dim:
    return dims.merge(first, other.rank, "the ranks of the two tensors", other.source)


def first_length(x: Sparse) -> Dim:
    if dims.high(x.rank) < 1:
        raise CannotRunError("the dense shape is empty, so the tensor has no rows", x.source)
    return to_shape(x.lengths[:1] if x.lengths else [None], x.source)[0]
