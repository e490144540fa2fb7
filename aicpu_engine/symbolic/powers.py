"""Roots, powers and logarithms of one element of a small tensor."""

import math
from typing import Any

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Poly
from aicpu_engine.symbolic.scalars import Real, as_real, whole

_SLACK = 2**-20  # maths libraries are a few float32 steps from the true result
_MAX_EXPANDED = 4
_EXACT_IN_DOUBLE = 2**53  # runtimes raise integers to a power as doubles


def square_root(item: Any) -> Any:
    real = as_real(item)
    return Real(math.sqrt(real.low), math.sqrt(real.high), real.operands) if real.low >= 0 else None


def power(base: Any, exponent: Any) -> Any:
    base, exponent = whole(base), whole(exponent)
    if dims.is_dim(base) and isinstance(exponent, int) and 0 <= exponent <= _MAX_EXPANDED:
        result = dims.product([base] * exponent)
        largest = max(-dims.low(result), dims.high(result))
        return result if largest <= _EXACT_IN_DOUBLE or (isinstance(result, Poly) and largest == math.inf) else None
    a, b = as_real(base), as_real(exponent)
    if a.low < 0 or (a.low == 0 and b.low < 0):
        return None
    try:
        corners = [math.pow(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
    except OverflowError:
        return None
    lower, upper = min(corners), max(corners)
    real = _widened(lower, upper, a.operands + b.operands)
    # A whole result is one that a float holds, and pow() gives those exactly.
    return Real(lower if _is_exact(lower) else real.low, upper if _is_exact(upper) else real.high, real.operands)


def exponential(item: Any) -> Any:
    real = as_real(item)
    try:
        return _widened(math.exp(real.low), math.exp(real.high), real.operands)
    except OverflowError:
        return None


def logarithm(item: Any) -> Any:
    real = as_real(item)
    return _widened(math.log(real.low), math.log(real.high), real.operands) if real.low > 0 else None


def _is_exact(number: float) -> bool:
    return number.is_integer() and number <= 1 / _SLACK


def _widened(lower: float, upper: float, operands: tuple[dims.Dim, ...]) -> Real:
    factors = (1 - _SLACK, 1 + _SLACK)
    return Real(min(lower * factor for factor in factors), max(upper * factor for factor in factors), operands)
