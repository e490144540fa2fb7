"""GE's ops that make a tensor of a given shape, or repeat one."""

import math
from typing import Any

import numpy as np

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing, reshaping, sampling
from aicpu_engine.ops.ge.array_parameters import Ints, check_list, has_known_length, items_of, shape_in
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import End, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import computed
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import with_dim
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape

family = ge.family(Trait.PLAIN)


@family.rule("Range", shape_type=2)
def number_range(start: Value, limit: Value, delta: Value, *, is_closed: bool = False) -> Value:
    """A closed range also holds the limit, if a step lands on it."""
    last, step = limit.number(), delta.number()
    if is_closed and is_dim(start.number()) and is_dim(last) and isinstance(step, int):
        return sampling.number_range(start, limit.replace(data=(last + (1 if step > 0 else -1),)), delta)
    output = sampling.number_range(start, limit, delta)
    return output.shaped(output.shape[0] + found_at_run_time(0, 1)) if is_closed else output


@family.rule("Fill", outputs="y:value", twin_inputs=slice(1, None))
def fill(shape: Value, value: Value) -> Value:
    value.number()  # refuses more than one element
    return reshaping.fill(shape_in(shape), value)


@family.rule("Empty", outputs="y:dtype", trait=Trait.OPAQUE)
def empty(shape: Value, *, dtype: DataType) -> Value:
    return Value(dtype, shape_in(shape))


@family.rule("Eye", outputs="y:dtype", shape_type=1, trait=Trait.UNCOMMON)
def eye(*, num_rows: int, num_columns: int = 0, batch_shape: Ints = (), dtype: DataType = DataType.DT_FLOAT) -> Value:
    matrix = to_shape([num_rows, num_columns if num_columns > 0 else num_rows], "num_rows")
    return Value(dtype, (*to_shape(batch_shape, "batch_shape"), *matrix))


@family.rule("OneHot", outputs="y:on_value")
def one_hot(x: Value, depth: Value, on_value: Value, off_value: Value, *, axis: int = -1) -> Value:
    depth.as_dim()  # refuses a float, which ONNX's op takes
    return indexing.one_hot(x, depth, on_value, axis)


@family.rule("BroadcastTo", twin_inputs=slice(1))
def broadcast_to(x: Value, shape: Value) -> Value:
    check_list(shape)
    target = items_of(shape)
    if x.dims is not None and x.rank > len(target):
        raise CannotRunError(f"expected {x.rank} dims or more, found {len(target)}", shape)
    for back, dim in enumerate(reversed(x.dims or ()), 1):
        if dims.low(dim) > 1 or dim == 0:
            wanted = dim if target[-back] is None else target[-back]
            target[-back] = dims.merge(wanted, dim, f"dim {-back} of the shape and of x", shape)
    result: Any = to_shape(target, shape)
    return computed(x.shaped(*result), lambda array: np.broadcast_to(array, result), x)


@family.rule("Expand", twin_inputs=slice(1))
def expand(x: Value, shape: Value) -> Value:
    """The input and the shape broadcast against each other. As in PyTorch, -1 keeps a dim."""
    check_list(shape)
    given = [1 if dim == -1 else dim for dim in items_of(shape)]
    to_shape(given, shape)  # refuses any other negative dim
    target = [dim if dim is not None and dims.low(dim) >= 0 else None for dim in given]
    try:
        return reshaping.expand(x, shape.replace(data=tuple(target)))
    except CannotRunError as error:
        raise CannotRunError(error.reason, shape) from None


@family.rule("Tile", twin_inputs=slice(1))
def tile(x: Value, multiples: Value) -> Value:
    """GE also takes more multiples than dims, and then adds dims in front, as PyTorch's repeat does."""
    check_list(multiples)
    repeats = items_of(multiples, None if has_known_length(multiples) else x.rank)
    to_shape(repeats, multiples)  # refuses a negative one, even for an empty dim
    shape = x.with_rank(len(repeats)) if x.dims is None else x.dims
    return reshaping.tile(x.replace(dims=(1,) * (len(repeats) - len(shape)) + shape), repeats, multiples)


@family.rule("TileWithAxis")
def tile_with_axis(x: Value, *, axis: int = 1, tiles: int) -> Value:
    to_shape([tiles], "tiles")
    return reshaping.tile(x, with_dim([1] * x.rank, checked_axis(axis, x.rank, "axis"), tiles), "tiles")


@family.rule("Diag", trait=Trait.UNCOMMON)
def diagonal(x: Value) -> Value:
    return x.shaped(*x.with_rank(1, or_more=True) * 2)


@family.rule("AffineGrid", trait=Trait.UNCOMMON)
def affine_grid(theta: Value, output_size: Value) -> Value:
    batch, axes, _ = theta.with_rank(3)
    size = to_shape(items_of(output_size, axes + 2 if isinstance(axes, int) and axes < 4 else None), output_size)
    if len(size) not in (4, 5):
        raise CannotRunError(f"expected 4 or 5 dims, found {len(size)}", output_size)
    batch = dims.merge(batch, size[0], "the batch sizes", output_size)
    return theta.shaped(batch, dims.product(size[2:]), len(size) - 2)


@family.rule("Combinations", trait=Trait.UNCOMMON)
def combinations(x: Value, *, r: int = 2, with_replacement: bool = False) -> Value:
    (length,) = x.with_rank(1)
    to_shape([r], "r")
    if r == 0:
        return x.shaped(0)
    least, most = (_choices(end + (r - 1) * with_replacement, r) for end in dims.ends(length))
    if least > INT64_MAX:
        raise CannotRunError("there are more combinations than a dim can hold", "r")
    return x.shaped(dims.between(least, most, [length]), r)


def _choices(count: End, taken: int) -> End:
    """Infinite where the answer is surely beyond 64 bits, which spares computing it."""
    return math.inf if count == math.inf or min(taken, count - taken) > 64 else math.comb(max(int(count), 0), taken)
