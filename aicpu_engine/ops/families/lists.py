"""What is known of the tensors in a TensorList or a TensorArray, as they are written and read."""

from collections.abc import Sequence
from functools import reduce

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.control import stacked
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.values import Contents, Value

ANY_SHAPE = (-2,)
NOT_FOLLOWED = "reads from a list or an array whose tensors have no known shape"


def as_length(number: Value, what: str = "it is the length of a list") -> Dim:
    given = number.as_dim()
    return found_at_run_time(why=what) if given is None else dims.maximum(given, 0)


def length_of(held: Contents | None) -> Dim:
    return held.length if held else found_at_run_time(why="it is the length of a list")


def _reach(indices: Value) -> Dim:
    """The length that a list needs to have these indices."""
    if indices.data is None or not all(map(is_dim, indices.data)):
        return found_at_run_time(why="it is the highest index that is written")
    lengths: list[Dim] = [0, *(index + 1 for index in indices.data)]
    return reduce(dims.maximum, lengths)


def grown(length: Dim, indices: Value) -> Dim:
    return dims.maximum(length, _reach(indices))


def stated_item(dtype: DataType, shape: Value | Sequence[int]) -> Value | None:
    """Return the item that an `element_shape` describes, if it gives every dim."""
    items = (shape.data if shape.dims else None) if isinstance(shape, Value) else shape
    if items is None or not all(is_dim(item) and dims.low(item) >= 0 for item in items):
        return Value(dtype, ()) if isinstance(shape, Value) and shape.dims == (0,) else None
    return Value(dtype, tuple(items))


def item_of(held: Contents | None, dtype: DataType, shape: Value | Sequence[int] = ANY_SHAPE) -> Value:
    if stated := stated_item(dtype, shape):
        return stated
    if held is None or held.item is None:
        return Value(dtype, None, None, dims.unbounded(NOT_FOLLOWED))
    if not held.is_ragged or held.item.dims is None:
        return held.item.like(dtype)
    return Value(dtype, tuple(dims.between(*dims.ends(dim), [dim]) for dim in held.item.dims))


def rows_of(x: Value) -> tuple[Dim, Value]:
    if x.dims is None:
        return dims.between(0, float("inf"), [x.elements]), x.like()
    length, *shape = x.with_rank(1, or_more=True)
    return length, x.shaped(*shape)


def pieces_of(x: Value, lengths: Value) -> Contents:
    rows, row = rows_of(x)
    return Contents(lengths.elements, stacked(row, found_at_run_time(0, rows)), is_ragged=True)


def concatenated(held: Contents | None, item: Value) -> list[Value]:
    length, (rows, row) = length_of(held), rows_of(item)
    total = length * rows
    if held is None or held.is_ragged:
        total = dims.between(0, dims.high(total), [total])
    return [stacked(row, total), Value(DataType.DT_INT64, (length,))]


def with_item(holder: Value, item: Value, length: "Dim | None" = None) -> Contents | None:
    held = holder.contents
    return held and held.joined(Contents(held.length, item.like()))._replace(
        length=held.length if length is None else length
    )
