"""Arithmetic on one element of a small tensor: a number, a dim that varies, a float that varies, or None if unknown."""

import math
import operator
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, Poly, is_dim

Unary = Callable[[Any], Any]
Binary = Callable[[Any, Any], Any]

# For each float: how `struct` packs it, and the integers up to which it is exact.
FLOATS: dict[ElementType, tuple[str, int]] = {
    DataType.DT_FLOAT16: ("e", 2**11),
    DataType.DT_FLOAT: ("f", 2**24),
    DataType.DT_DOUBLE: ("d", 2**53),
}
INTEGER_RANGES: dict[ElementType, tuple[int, int]] = {
    DataType(f"{sign}int{bits}"): (0, 2**bits - 1) if sign else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}
_INT32_MAX = 2**31 - 1
FOLLOWED_DTYPES = frozenset({DataType.DT_BOOL, *FLOATS, *INTEGER_RANGES})


class Reach(NamedTuple):
    """The least and the greatest element of a tensor of integers. See `symbolic.reach`."""

    least: Dim
    most: Dim
    step: int = 0  # from each element to the next in row order, if that is always the same
    is_worst_case: bool = False  # the data decide whether the ends are met
    parts: "tuple[Any, ...]" = ()  # the Reach at each place of the last dim


@dataclass(frozen=True)
class Real:
    """A number in an interval, which varies with some dims. Its ends are rounded as it is."""

    low: float
    high: float
    operands: tuple[Dim, ...]
    reach: Reach | None = None


def as_real(item: Any) -> Real:
    if isinstance(item, Poly):
        return Real(float(item.low), float(item.high), (item,))
    return item if isinstance(item, Real) else Real(item, item, ())


def whole(item: Any) -> Any:
    """Return a float that is a whole number as an int, and anything else as it is."""
    return int(item) if isinstance(item, float) and item.is_integer() else item


def _is_number(item: Any) -> bool:
    return isinstance(item, int | float)


def _arithmetic(function: Binary) -> Binary:
    def apply(a: Any, b: Any) -> Any:
        if function is operator.truediv and as_real(b).low <= 0 <= as_real(b).high:
            return None
        if _is_number(a) and _is_number(b):
            return function(a, b)
        if function is not operator.truediv and is_dim(whole(a)) and is_dim(whole(b)):
            return dims.without_remainders(function(whole(a), whole(b)))
        a, b = as_real(a), as_real(b)
        corners = [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        if any(map(math.isnan, corners)):
            return None
        return Real(min(corners), max(corners), tuple({*a.operands, *b.operands}))

    return apply


def _on_dims(function: Binary, on_numbers: Binary) -> Binary:
    def apply(a: Any, b: Any) -> Any:
        if _is_number(a) and _is_number(b):
            return on_numbers(a, b)
        return function(whole(a), whole(b)) if is_dim(whole(a)) and is_dim(whole(b)) else None

    return apply


def _extreme(function: Binary, on_numbers: Binary) -> Binary:
    exact = _on_dims(function, on_numbers)

    def apply(a: Any, b: Any) -> Any:
        if (result := exact(a, b)) is not None:
            return result
        a, b = as_real(a), as_real(b)
        return Real(on_numbers(a.low, b.low), on_numbers(a.high, b.high), tuple({*a.operands, *b.operands}))

    return apply


def _comparison(test: Callable[[Any, Any], bool]) -> Binary:
    return _on_dims(lambda a, b: dims.compare(test, a, b), test)


def _rounding(function: Callable[[float], int]) -> Unary:
    def apply(item: Any) -> Any:
        if isinstance(item, Real):
            lower, upper = (function(end) if math.isfinite(end) else end for end in (item.low, item.high))
            return None if lower == upper and math.isinf(lower) else dims.between(lower, upper, item.operands)
        return item if not isinstance(item, float) else function(item) if math.isfinite(item) else None

    return apply


add, subtract = _arithmetic(operator.add), _arithmetic(operator.sub)
multiply, divide = _arithmetic(operator.mul), _arithmetic(operator.truediv)
minimum, maximum = _extreme(dims.minimum, min), _extreme(dims.maximum, max)
equal, less, less_or_equal = _comparison(operator.eq), _comparison(operator.lt), _comparison(operator.le)
greater, greater_or_equal = _comparison(operator.gt), _comparison(operator.ge)
floor, ceil, truncate = _rounding(math.floor), _rounding(math.ceil), _rounding(math.trunc)
nearest = _rounding(round)


def both(a: Any, b: Any) -> Any:
    return bool(a and b) if _is_number(a) and _is_number(b) else None


def either(a: Any, b: Any) -> Any:
    return bool(a or b) if _is_number(a) and _is_number(b) else None


def one_of(a: Any, b: Any) -> Any:
    return bool(a) != bool(b) if _is_number(a) and _is_number(b) else None


def logical_not(item: Any) -> Any:
    return not item if _is_number(item) else None


def negate(item: Any) -> Any:
    return subtract(0, item)


def absolute(item: Any) -> Any:
    if isinstance(item, Real):
        return Real(max(item.low, -item.high, 0), max(-item.low, item.high), item.operands)
    return maximum(maximum(item, negate(item)), 0) if isinstance(item, Poly) else abs(item)


def floor_divide(a: Any, b: Any) -> Any:
    if not is_dim(a) or not is_dim(b) or b == 0 or (dims.low(b) < 0 and not isinstance(b, int)):
        return None
    return dims.floor_div(-a, -b) if dims.low(b) < 0 else dims.floor_div(a, b)


def truncating_divide(a: Any, b: Any) -> Any:
    """Divide integers and round towards zero, as C and ONNX do."""
    if isinstance(a, int) and isinstance(b, int) and b:
        return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
    if not is_dim(a) or not is_dim(b) or b == 0 or dims.low(b) < 0 <= dims.high(b):
        return None
    if dims.low(b) < 0:
        a, b = -a, -b
    return dims.floor_div(dims.maximum(a, 0), b) - dims.floor_div(dims.maximum(-a, 0), b)


def modulo(a: Any, b: Any) -> Any:
    """The remainder with the sign of the divisor. Where that is 0, the op does not run."""
    if not is_dim(a) or not is_dim(b) or b == 0 or dims.low(b) < 0 < dims.high(b):
        return None
    return dims.remainder(a, dims.maximum(b, 1)) if dims.low(b) >= 0 else -dims.remainder(-a, dims.maximum(-b, 1))


def truncating_modulo(a: Any, b: Any) -> Any:
    """The remainder with the sign of the dividend, as in C."""
    a, b = whole(a), whole(b)
    if _is_number(a) and _is_number(b) and float in (type(a), type(b)):
        return math.fmod(a, b) if b and math.isfinite(a) else None
    if not is_dim(a) or not is_dim(b) or b == 0:
        return None
    divisor = dims.maximum(absolute(b), 1)
    return dims.remainder(dims.maximum(a, 0), divisor) - dims.remainder(dims.maximum(-a, 0), divisor)


def sign(item: Any) -> Any:
    if is_dim(whole(item)):
        return dims.minimum(dims.maximum(whole(item), -1), 1)
    lower, upper = ((end > 0) - (end < 0) for end in (as_real(item).low, as_real(item).high))
    return Real(lower, upper, as_real(item).operands)


def select(condition: Any, a: Any, b: Any) -> Any:
    if _is_number(condition):
        return a if condition else b
    return dims.either(a, b) if is_dim(a) and is_dim(b) else None


def rounded_to(number: float, dtype: ElementType) -> float:
    """Return the nearest value of a float dtype."""
    code = FLOATS[dtype][0]
    try:
        return float(struct.unpack(f"<{code}", struct.pack(f"<{code}", float(number)))[0])
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def rounded_ends(real: Real, dtype: ElementType) -> Real:
    """Runtimes may keep a float16 in float32 from one op to the next, so the result covers both."""
    dtypes = (dtype, DataType.DT_FLOAT) if dtype is DataType.DT_FLOAT16 else (dtype,)
    lower, upper = ([rounded_to(end, each) for each in dtypes] for end in (real.low, real.high))
    return Real(min(lower), max(upper), real.operands)


def stored(item: Any, dtype: ElementType) -> Any:
    """Return an element as the dtype holds it, or None if it may not fit."""
    if item is None:
        return None
    if dtype is DataType.DT_BOOL:
        is_zero = equal(item, 0)
        return None if is_zero is None else not is_zero
    if dtype in FLOATS:
        if isinstance(item, Poly) and max(-item.low, item.high) <= FLOATS[dtype][1]:
            return item
        real = rounded_ends(as_real(item), dtype)
        return None if math.isnan(real.low) else real if real.operands or real.low != real.high else real.low
    item = truncate(item)
    lower, upper = INTEGER_RANGES[dtype]
    if isinstance(item, Poly) and item.high == math.inf and upper >= _INT32_MAX:  # such a dtype holds any real dim
        is_signed_right = item.low >= lower or (lower < 0 and item.low == -math.inf)
        return item if is_signed_right and max(map(abs, item.terms.values())) <= _INT32_MAX else None
    return item + 0 if item is not None and lower <= dims.low(item) and dims.high(item) <= upper else None
