"""ONNX's ops that read, write or rearrange elements by their indices."""

from collections.abc import Callable
from functools import partial

import numpy as np

from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.families import moves
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims, scalars
from aicpu_engine.symbolic.elements import Array, holding
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.intervals import taken_from, within
from aicpu_engine.symbolic.shapes import merge_shapes, with_dim
from aicpu_engine.symbolic.values import Value, checked_axis, is_small, to_shape

family = onnx.family(Trait.PLAIN)

_REDUCTIONS = {"add": scalars.add, "mul": scalars.multiply, "min": scalars.minimum, "max": scalars.maximum}


def _scattered(
    x: Value, indices: Value, updates: Value, places_of: Callable[[Array], moves.Places], reduction: str
) -> Value:
    if reduction != "none" and (reduction not in _REDUCTIONS or x.dtype not in scalars.INTEGER_RANGES):
        return x.like()
    return moves.scattered(x, indices, updates, places_of, _REDUCTIONS.get(reduction))


@family.rule("Scatter ScatterElements", ge_types="ScatterElements")
def scatter_elements(data: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none") -> Value:
    return _scattered(data, indices, updates, partial(moves.along_axis, axis=axis), reduction)


@family.rule("ScatterND", ge_types="ScatterNdUpdate TensorScatterUpdate", converted_inputs="1")
def scatter_nd(data: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    return _scattered(data, indices, updates, moves.by_last_dim, reduction)


@family.rule("GatherND", ge_types="GatherNd", converted_inputs="1")
def gather_nd(data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    *outer, depth = indices.with_rank(1, or_more=True)
    if not isinstance(depth, int):
        raise ShapeUnknownError("has indices whose last dim is not known")
    if not 0 <= batch_dims <= len(outer):
        raise CannotRunError(f"expected a number from 0 to {len(outer)}", "batch_dims")
    output = taken_from(
        data.shaped(*outer, *data.with_rank(batch_dims + depth, or_more=True)[batch_dims + depth :]), data
    )

    def gather(at: Array, array: Array) -> object:
        return array[(*np.indices(at.shape[:-1])[:batch_dims], *moves.by_last_dim(at))]

    return moves.by_indices(output, gather, indices, data)


@family.rule("ReverseSequence", trait=Trait.UNCOMMON, ge_types=SAME, converted_inputs="1")
def reverse_sequence(x: Value, sequence_lens: Value, *, batch_axis: int = 1, time_axis: int = 0) -> Value:
    if {batch_axis, time_axis} != {0, 1}:
        raise CannotRunError("of batch_axis and time_axis, one is 0 and the other 1", "batch_axis")
    if x.dims is not None:
        merge_shapes([x.with_rank(2, or_more=True)[batch_axis]], sequence_lens.with_rank(1), sequence_lens)

    def reverse(lengths: Array, array: Array) -> Array:
        rows = array.swapaxes(0, batch_axis).copy()
        for row, length in zip(rows, lengths, strict=True):
            row[:length] = row[:length][::-1].copy()
        return rows.swapaxes(0, batch_axis)

    return taken_from(moves.by_indices(x.like(), reverse, sequence_lens, x), x)


@family.rule("Trilu", ge_types="Triu:0", is_replaced=True, converted_inputs="1")
def triangle(x: Value, k: Value | None = None, *, upper: bool = True) -> Value:
    zero = Value(x.dtype, (), (0,))

    def kept(diagonal: Array, array: Array) -> Array:
        rows, columns = np.indices(array.shape[-2:])
        return np.where(columns - rows >= diagonal if upper else columns - rows <= diagonal, array, 0)

    return taken_from(moves.by_indices(x.like(), kept, k or zero, x), x, zero)


@family.rule("EyeLike", ge_types="MatrixDiagV2:_")
def eye_like(x: Value, *, dtype: int = 0, k: int = 0) -> Value:
    rows, columns = x.with_rank(2)
    output = Value(onnx_dtype(dtype) if dtype else x.dtype, (rows, columns), None, x.max_elements)
    if is_small(output.dims):
        places = np.ndindex(int(dims.low(rows)), int(dims.low(columns)))
        return holding(output, [int(column - row == k) for row, column in places])
    return within(output, scalars.Real(0, 1, ()))


@family.rule("Unpack", outputs="y:uint8", trait=Trait.UNCOMMON)
def unpack(x: Value, count: Value, *, axis: int = -1) -> Value:
    """A code takes at least one of a word's 32 bits."""
    at, length = checked_axis(axis, x.rank, "axis"), count.as_dim()
    return x.shaped(*with_dim(x.shape, at, *to_shape([length], count, 32 * x.shape[at])))
