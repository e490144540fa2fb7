"""Ranges of numbers, and resizing."""

import math
from fractions import Fraction
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.symbolic import dims, limits
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.scalars import INTEGER_RANGES, as_real, rounded_to, whole
from aicpu_engine.symbolic.values import Value, is_small

_ROUNDING_SLACK = 1e-3  # covers a quotient that is computed in half precision
_EXACT_IN_HALF, _EXACT_IN_FLOAT = 2**11, 2**24
_NO_LIMIT = 2**30  # a length this high comes from the ends of a dtype, not from the model
_MAX_EXACT_DENOMINATOR = 64  # a dim times such a fraction is exact in float32


def number_range(start: Value, limit: Value, delta: Value) -> Value:
    first, last, step = start.number(), limit.number(), delta.number()
    if step == 0:
        raise CannotRunError("the step is 0", delta)
    if any(item is None for item in (first, last, step)):
        output = start.shaped(found_at_run_time(0, _longest_range(start, limit, delta)))
    else:
        output = start.shaped(_range_length(first, last, step, start))
    count: Any = output.shape[0]
    if is_small(output.dims) and is_dim(first) and is_dim(step):
        return holding(output, [first + index * step for index in range(count)])
    return limits.taken_from(output, start, limit) if start.dtype in INTEGER_RANGES else output


def _longest_range(start: Value, limit: Value, delta: Value) -> "Dim | None":
    """Return a limit on the length from the intervals that the three numbers lie in, if they give one."""
    if not all(value.limits or value.data for value in (start, limit, delta)):
        return None
    first, last, step = map(limits.limits_of, (start, limit, delta))
    span, stride = (last.high - first.low, step.low) if step.low > 0 else (first.high - last.low, -step.high)
    if stride <= 0 or not -math.inf < span / stride < _NO_LIMIT:
        return None
    is_whole = not any(end % 1 for end in (span, stride)) and span <= _EXACT_IN_HALF
    slack = 0 if start.dtype in INTEGER_RANGES or is_whole else _ROUNDING_SLACK
    return dims.between(0, max(math.ceil(span / stride * (1 + slack)), 0), limits.hull((first, last, step)).operands)


def _range_length(start: Any, limit: Any, step: Any, like: Value) -> Dim:
    numbers = (start, limit, step)
    if isinstance(step, float) and all(isinstance(x, int | float) for x in numbers):
        dtype = like.dtype if like.dtype in (DataType.DT_FLOAT16, DataType.DT_FLOAT) else DataType.DT_DOUBLE
        a, b, c = (rounded_to(x, dtype) for x in numbers)  # runtimes divide in either precision
        quotients = [(limit - start) / step, rounded_to(rounded_to(b - a, dtype) / c, dtype) if c else math.inf]
        if not all(map(math.isfinite, quotients)):
            return found_at_run_time()
        counts = [max(math.ceil(quotient), 0) for quotient in quotients]
        return dims.between(min(counts), max(counts), ())
    start, limit, step = map(whole, numbers)
    if all(map(is_dim, (start, limit, step))):
        if dims.low(step) < 0 < dims.high(step):
            return found_at_run_time()
        span, stride = (limit - start, step) if dims.low(step) >= 0 else (start - limit, -step)
        return dims.maximum(dims.ceil_div(span, stride), 0)
    if start is None or limit is None or not isinstance(step, int | float):
        return found_at_run_time()
    first, last = as_real(start), as_real(limit)
    corners = [(b - a) / step * (1 + _ROUNDING_SLACK) for a in (first.low, first.high) for b in (last.low, last.high)]
    upper = max(math.ceil(max(corners)), 0) if all(map(math.isfinite, corners)) else math.inf
    return dims.between(0, upper, first.operands + last.operands)


def scaled(dim: Dim, scale: Any) -> "Dim | None":
    """Return a dim times a float, rounded down. Runtimes multiply in float32 or in double, which can differ by one."""
    if not isinstance(scale, int | float) or not 0 < scale < math.inf:
        return None
    ratio = Fraction(scale)
    odd_part = ratio.numerator // (ratio.numerator & -ratio.numerator)
    if ratio.denominator <= _MAX_EXACT_DENOMINATOR and not _EXACT_IN_FLOAT < dims.high(dim) * odd_part < math.inf:
        return dims.floor_div(dim * ratio.numerator, ratio.denominator)
    products = [end * scale for end in (dims.low(dim), dims.high(dim))]
    products += [rounded_to(end, DataType.DT_FLOAT) * scale for end in (dims.low(dim), dims.high(dim))]
    products += [rounded_to(product, DataType.DT_FLOAT) for product in products]
    floors = [math.floor(product) if math.isfinite(product) else product for product in products]
    return dims.between(min(floors), max(floors), [dim])
