"""The interval that a tensor's elements lie in, which can be known where they are not, as for a mask or after a Clip.

A NaN lies in no interval. It can only reach a shape through a cast to an integer, which is undefined for it.
"""

from collections.abc import Iterable
from functools import reduce
from math import inf
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.symbolic import bits, dims, scalars
from aicpu_engine.symbolic.dims import Dim, Poly
from aicpu_engine.symbolic.scalars import FLOATS, FOLLOWED_DTYPES, INTEGER_RANGES, Binary, Real, Unary
from aicpu_engine.symbolic.values import Value

_REMAINDERS = (scalars.modulo, scalars.truncating_modulo)
_OF_INTEGERS = (
    *_REMAINDERS,
    scalars.truncating_divide,
    bits.both,
    bits.either,
    bits.one_of,
    bits.shift_left,
    bits.shift_right,
)


def limits_of(x: Value) -> Real:
    """Return an interval that holds every element, known or not."""
    unknown = x.limits or _range_of(x.dtype)
    if not x.data:
        return unknown
    found, widest = hull(unknown if item is None else _interval(item) for item in x.data), _range_of(x.dtype)
    return Real(max(found.low, widest.low), min(found.high, widest.high), found.operands)


def hull(intervals: Iterable[Real]) -> Real:
    parts = list(intervals)
    operands = {dim: None for part in parts for dim in part.operands}
    return Real(min(part.low for part in parts), max(part.high for part in parts), tuple(operands))


def within(output: Value, interval: Any) -> Value:
    """Return the output with its elements in an interval, unless the dtype may not hold all of that."""
    if interval is None or output.dtype not in FOLLOWED_DTYPES or output.dtype is DataType.DT_BOOL or _is_known(output):
        return output
    real, widest = _interval(interval), _range_of(output.dtype)
    if not real.low <= real.high:
        return output
    if output.dtype in FLOATS:
        real = scalars.rounded_ends(real, output.dtype)
    elif widest.low <= real.low and real.high <= widest.high:
        real = Real(int(real.low), int(real.high), real.operands)
    else:
        return output
    return output if (real.low, real.high) == (widest.low, widest.high) else output.replace(limits=real)


def taken_from(output: Value, *inputs: Value) -> Value:
    """Return an output whose elements are each one of the inputs' elements."""
    if output.dtype not in FOLLOWED_DTYPES or _is_known(output):
        return output
    if not all(value.limits or value.data or value.dims == (0,) for value in inputs):
        return output
    parts = [limits_of(value) for value in inputs if value.dims != (0,)]
    return within(output, hull(parts)) if parts else output


def through(output: Value, function: Unary, x: Value) -> Value:
    """Return the output of a function of one element."""
    if _is_known(output) or output.dtype is DataType.DT_BOOL or x.dtype not in FOLLOWED_DTYPES:
        return output
    return within(output, function(limits_of(x)))


def combined(output: Value, function: Binary, *inputs: Value) -> Value:
    """Return the output of a function of two elements, applied from the left across the inputs."""
    if _is_known(output) or output.dtype is DataType.DT_BOOL or not any(x.limits or x.data for x in inputs):
        return output
    if any(x.dtype not in FOLLOWED_DTYPES for x in inputs):
        return output
    if function not in (scalars.minimum, scalars.maximum):
        needed = inputs[1:] if function in _REMAINDERS else () if function is bits.both else inputs
        if len(inputs) > 2 or not all(x.limits or x.data for x in needed):
            return output
    if function in _OF_INTEGERS:
        if output.dtype not in INTEGER_RANGES or len(inputs) != 2:
            return output
        first, second = map(limits_of, inputs)
        return within(output, function(*(dims.between(x.low, x.high, x.operands) for x in (first, second))))
    return within(output, reduce(function, map(limits_of, inputs)))


def summed(output: Value, x: Value, count: Dim) -> Value:
    """Return an output whose elements are each the sum of up to `count` of the input's."""
    most = dims.ends(count)[1]
    if not (x.limits or x.data) or _is_known(output) or most == inf:
        return output
    each = limits_of(x)
    lower, upper = min(each.low, 0) * most, max(each.high, 0) * most
    if x.dtype in FLOATS:
        exact_up_to = FLOATS[x.dtype][1]
        if each.low % 1 or each.high % 1 or max(-lower, upper) > exact_up_to:
            if 2 * most > exact_up_to:
                return output
            slack = 1 + 2 * most / exact_up_to  # each addition rounds
            lower, upper = lower * slack, upper * slack
    return within(output, Real(lower, upper, (*each.operands, count)))


def indexing(output: Value, length: Dim, searched: Value | None = None) -> Value:
    """Return an output whose elements are positions in a dim. They vary with whatever the searched elements do."""
    operands = (length, *(limits_of(searched).operands if searched and (searched.data or searched.limits) else ()))
    return within(output, Real(0, max(dims.ends(length)[1] - 1, 0), operands))


def _is_known(value: Value) -> bool:
    return value.data is not None and not any(item is None for item in value.data)


def _interval(item: Any) -> Real:
    return Real(item.low, item.high, (item,)) if isinstance(item, Poly) else scalars.as_real(item)


def _range_of(dtype: ElementType) -> Real:
    lower, upper = (0, 1) if dtype is DataType.DT_BOOL else INTEGER_RANGES.get(dtype, (-inf, inf))
    return Real(lower, upper, ())
