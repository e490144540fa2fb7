"""Following the elements of small tensors, so that a shape which a model computes from its dims is known."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.scalars import FLOATS, FOLLOWED_DTYPES, Binary, stored
from aicpu_engine.symbolic.values import Value, is_small

Array = np.ndarray[Any, Any]

_MAX_RANK = 32  # numpy's own limit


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


def reduced(output: Value, function: Binary, x: Value) -> Value:
    """Return an output of one element, which a function of two makes of all the input's."""
    is_one = x.data and is_small(output.dims) and dims.product(output.shape) == 1
    items = x.data or ()
    return holding(output, [reduce(_step(function, output, len(items)), items)]) if is_one else output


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
