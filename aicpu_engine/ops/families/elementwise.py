"""Ops that work on each element alone."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.symbolic import dims, intervals, reach, scalars
from aicpu_engine.symbolic.elements import computed, folded, holding, mapped
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import broadcast_shapes
from aicpu_engine.symbolic.values import Value


def same_as_input(x: Value, *others: Value) -> Value:
    return x.like()


def unchanged(x: Value, *others: Value) -> Value:
    """The input itself, with its elements."""
    return x


def broadcast(first: Value, *others: Value) -> Value:
    inputs = (first, *others)
    if all(value.dims is not None and value.max_elements is None for value in inputs):
        return Value(first.dtype, broadcast_shapes(value.shape for value in inputs))
    shape = None if any(value.dims is None for value in inputs) else broadcast_shapes(v.shape for v in inputs)
    if whole := next((value for value in inputs if shape is not None and value.dims == shape), None):
        return whole.like(first.dtype)
    return Value(first.dtype, shape, None, dims.product(value.elements for value in inputs))


def unary(function: scalars.Unary) -> Callable[..., Value]:
    """The rule of an op that shapes are computed with, so that its elements are followed too."""
    return lambda x: reach.mapped(intervals.through(mapped(x.like(), function, x), function, x), function, x)


def binary(function: scalars.Binary, dtype: ElementType | None = None) -> Callable[..., Value]:
    """As `unary`, for inputs that broadcast."""

    def rule(first: Value, *others: Value) -> Value:
        output = broadcast(first, *others)
        output = folded(output.like(dtype) if dtype else output, function, first, *others)
        output = intervals.combined(output, function, first, *others)
        return reach.combined(output, function, first, others[0]) if len(others) == 1 else output

    return rule


def divide(first: Value, second: Value) -> Value:
    """Integers round towards zero."""
    is_integer = first.dtype in scalars.INTEGER_RANGES
    return binary(scalars.truncating_divide if is_integer else scalars.divide)(first, second)


def select(condition: Value, first: Value, second: Value) -> Value:
    output = broadcast(first, second, condition)
    output = computed(output, np.frompyfunc(scalars.select, 3, 1), condition, first, second)
    return reach.chosen(intervals.taken_from(output, first, second), condition, first, second)


def cast(x: Value, dtype: ElementType) -> Value:
    return reach.converted(intervals.through(holding(x.like(dtype), x.data), lambda interval: interval, x), x)


def may_wrap(output: Value) -> Value:
    """A dim with no limit is taken to fit in 32 bits, but a multiple or a product of it is not."""

    def held(item: Any) -> Any:
        if not isinstance(item, dims.Poly) or item.high < inf:
            return item
        is_plain = all(len(atoms) == 1 and abs(factor) == 1 for atoms, factor in item.terms.items() if atoms)
        return item if is_plain else dims.between(-inf, inf, [item])

    is_narrow = output.dtype in (DataType.DT_INT32, DataType.DT_UINT32)
    return output.replace(data=tuple(map(held, output.data))) if is_narrow and output.data else output


def check_same_dtype(first: Value, *others: Value) -> None:
    for other in others:
        if other.dtype != first.dtype and DataType.DT_UNDEFINED not in (first.dtype, other.dtype):
            raise CannotRunError(f"the inputs are {first.dtype} and {other.dtype}, but must share a dtype", other)
