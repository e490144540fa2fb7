"""Following the elements of small tensors, so that a shape which a model computes from its dims is known."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import prod
from typing import Any

import numpy as np

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.scalars import FLOATS, FOLLOWED_DTYPES, INTEGER_RANGES, Binary, stored
from aicpu_engine.symbolic.values import Value, is_small

Array = np.ndarray[Any, Any]

_MAX_RANK = 32  # numpy's own limit
_MAX_PRODUCTS = 1024


def holding(output: Value, items: Sequence[Any] | None) -> Value:
    """Return the output with these elements, in row order, if it is small and any of them is known."""
    if items is None or output.dtype not in FOLLOWED_DTYPES or not is_small(output.dims):
        return output
    data = tuple([stored(item, output.dtype) for item in items])
    if len(data) != dims.product(output.shape) or (data and all(item is None for item in data)):
        return output
    return Value(output.dtype, output.dims, data)


def computed(output: Value, function: Callable[..., Any], *inputs: Value) -> Value:
    """Return the output with the elements that a numpy function makes of the inputs' elements, if those are known."""
    if not any(value.data for value in inputs) or not all(map(_fits_an_array, (output, *inputs))):
        return output
    with np.errstate(all="ignore"):
        result = function(*map(_array, inputs))
    return holding(output, np.asarray(result, dtype=object).ravel().tolist())


def mapped(output: Value, function: Callable[..., Any], *inputs: Value) -> Value:
    """As `computed`, for a function of one element of each input. Unknown elements give an unknown one."""
    return computed(output, np.frompyfunc(_if_known(function), len(inputs), 1), *inputs)


def folded(output: Value, function: Binary, *inputs: Value) -> Value:
    """As `mapped`, for a function of two elements that is applied from the left across any number of inputs."""
    step = _step(function, output, len(inputs))
    return computed(output, lambda *arrays: reduce(np.frompyfunc(step, 2, 1), arrays), *inputs)


def reduced(output: Value, function: Binary, x: Value, axes: Iterable[int] | None = None) -> Value:
    """Return the output with what a function of two makes of the elements along some axes, or along all."""
    if not x.data:
        return output
    gone = list(range(x.rank) if axes is None else axes)

    def fold(array: Array) -> list[Any]:
        count = prod(array.shape[axis] for axis in gone)
        rows = np.moveaxis(array, gone, range(-len(gone), 0)).reshape(-1, count).tolist()
        return [reduce(_step(function, output, count), row) for row in rows]

    return computed(output, fold, x)


def accumulated(x: Value, function: Binary, neutral: int, axis: int, exclusive: bool, reverse: bool) -> Value:
    """Return the running results of a function along an axis. `neutral` is its result for no elements."""
    step = np.frompyfunc(_step(function, x, 3), 2, 1)

    def run(array: Array) -> Array:
        rows = np.moveaxis(array, axis, 0)[:: -1 if reverse else 1]
        totals = step.accumulate(np.concatenate([np.full_like(rows[:1], neutral), rows]))
        return np.moveaxis((totals[:-1] if exclusive else totals[1:])[:: -1 if reverse else 1], 0, axis)

    return computed(x.like(), run, x)


def multiplied(output: Value, function: Callable[..., Any], *inputs: Value) -> Value:
    """As `computed`, for a function that only adds and multiplies, and whose inputs must all be known integers."""
    if output.dtype not in INTEGER_RANGES or not all(x.data and all(map(dims.is_dim, x.data)) for x in inputs):
        return output
    return computed(output, function, *inputs) if prod(len(x.data or ()) for x in inputs) <= _MAX_PRODUCTS else output


def _step(function: Binary, output: Value, count: int) -> Binary:
    """Runtimes round after each step, in an order of their own, so a chain of floats is known only if none rounds."""

    def exactly(a: Any, b: Any) -> Any:
        result = function(a, b)
        return result if stored(result, output.dtype) == result else None

    return _if_known(exactly if count > 2 and output.dtype in FLOATS else function)


def _if_known(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *items: None if any(item is None for item in items) else function(*items)


def _fits_an_array(value: Value) -> bool:
    return is_small(value.dims) and value.rank <= _MAX_RANK


def _array(value: Value) -> Array:
    shape: Any = value.dims
    return np.array(value.numbers(), dtype=object).reshape(shape)
