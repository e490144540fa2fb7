"""Ranges of numbers, and resizing."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.symbolic import dims, intervals, reach
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.scalars import INTEGER_RANGES, as_real, rounded_to, whole
from aicpu_engine.symbolic.values import Value, is_small

_FLOAT = DataType.DT_FLOAT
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
    if start.dtype not in INTEGER_RANGES:
        return output
    output = intervals.taken_from(output, start, limit)
    return reach.ramp(output, first, step, count) if is_dim(first) and isinstance(step, int) else output


def _longest_range(start: Value, limit: Value, delta: Value) -> "Dim | None":
    """Return a limit on the length from the intervals that the three numbers lie in, if they give one."""
    if not all(value.limits or value.data for value in (start, limit, delta)):
        return None
    first, last, step = map(intervals.limits_of, (start, limit, delta))
    span, stride = (last.high - first.low, step.low) if step.low > 0 else (first.high - last.low, -step.high)
    if stride <= 0 or not -math.inf < span / stride < _NO_LIMIT:
        return None
    is_whole = not any(end % 1 for end in (span, stride)) and span <= _EXACT_IN_HALF
    slack = 0 if start.dtype in INTEGER_RANGES or is_whole else _ROUNDING_SLACK
    return dims.between(0, max(math.ceil(span / stride * (1 + slack)), 0), intervals.hull((first, last, step)).operands)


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
    if scale is None or not ((span := as_real(scale)).low >= 0 and 0 < span.high < math.inf):
        return None
    if isinstance(scale, int | float):
        ratio = Fraction(scale)
        odd_part = ratio.numerator // (ratio.numerator & -ratio.numerator)
        if ratio.denominator <= _MAX_EXACT_DENOMINATOR and not _EXACT_IN_FLOAT < dims.high(dim) * odd_part < math.inf:
            return dims.floor_div(dim * ratio.numerator, ratio.denominator)
    products = [*_products(dims.low(dim), span.low), *_products(dims.high(dim), span.high)]
    return _rounded_down(products, [dim, *span.operands])


def keeping_aspect(shape: Sequence[Dim], sizes: Sequence[Any], choose: Callable[..., float]) -> list["Dim | None"]:
    """Scale the dims alike, by the ratio to `sizes` that `choose` picks, and round each to the nearest.

    At a half, it depends on the runtime's precision which way a dim goes.
    """
    if not all(map(is_dim, sizes)):
        return [None] * len(sizes)
    pairs = list(zip(sizes, shape, strict=True))
    least = choose(max(dims.low(size), 0) / max(dims.high(dim), 1) for size, dim in pairs)
    most = choose(dims.high(size) / max(dims.low(dim), 1) for size, dim in pairs)
    if any(dims.low(dim) == 0 for dim in shape):  # onnxruntime takes 1 for the ratio of an empty dim
        least, most = min(least, 1), max(most, 1)
    found: list[Dim | None] = []
    for size, dim in pairs:
        tops, bottoms = _products(dims.high(dim), most), _products(dims.low(dim), least)
        if choose is min and dims.high(size) < _EXACT_IN_FLOAT // 4:
            tops = [min(top, dims.high(size)) for top in tops]
        products = [product * (1 + slack) + 0.5 for product in (*tops, *bottoms) for slack in (-(2**-50), 2**-50)]
        found.append(_rounded_down(products, [*shape, *sizes]))
    return found


def _products(length: float, scale: float) -> list[float]:
    """Return the product in each precision that a runtime may use."""
    if not length or not scale:
        return [0]
    products = [a * b for a in (length, rounded_to(length, _FLOAT)) for b in (scale, rounded_to(scale, _FLOAT))]
    return products + [rounded_to(product, _FLOAT) for product in products]


def _rounded_down(numbers: Sequence[float], operands: Sequence[Dim]) -> Dim:
    floors = [math.floor(number) if math.isfinite(number) else math.inf for number in numbers]
    return dims.between(min(floors) if min(floors) < math.inf else 0, max(floors), operands)
