"""Bitwise arithmetic on one element of a small tensor. None stands for a result that is not known."""

from math import inf
from typing import Any

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, is_dim

_MAX_SHIFT = 63
_MAX_RUNS = 4


def both(a: Any, b: Any) -> Any:
    if not is_dim(a) or not is_dim(b):
        return None
    if isinstance(a, int) and isinstance(b, int):
        return a & b
    if a == b:
        return a
    a, b = (b, a) if isinstance(a, int) else (a, b)
    if isinstance(b, int) and (b ^ (b << 1)).bit_count() <= 2 * _MAX_RUNS:
        return _masked(a, b) if b >= 0 else dims.without_remainders(a - _masked(a, ~b))
    highs = [dims.high(dim) for dim in (a, b) if dims.low(dim) >= 0]
    return dims.between(0, min(highs), (a, b)) if highs else None


def _masked(dim: Dim, mask: int) -> Dim:
    """Each run of ones in the mask keeps a remainder of a quotient."""
    parts, unit = [], 1
    while mask:
        zeros = mask & -mask
        mask, unit = mask // zeros, unit * zeros
        ones = (mask + 1) & -(mask + 1)
        parts.append(dims.remainder(dims.floor_div(dim, unit), ones) * unit)
        mask, unit = mask // ones, unit * ones
    return dims.total(parts)


def either(a: Any, b: Any) -> Any:
    if (shared := both(a, b)) is None:
        return None
    result = dims.without_remainders(a + b - shared)
    return _no_wider(dims.maximum(result, 0), a, b) if _are_unsigned(a, b) else result


def one_of(a: Any, b: Any) -> Any:
    if (shared := both(a, b)) is None:
        return None
    result = a + b - 2 * shared
    return _no_wider(dims.maximum(result, 0), a, b) if _are_unsigned(a, b) else result


def _are_unsigned(a: Dim, b: Dim) -> bool:
    return min(dims.low(a), dims.low(b)) >= 0


def _no_wider(result: Dim, a: Dim, b: Dim) -> Dim:
    most = max(dims.high(a), dims.high(b))
    return result if most == inf else dims.minimum(result, 2 ** int(most).bit_length() - 1)


def shift_left(a: Any, b: Any) -> Any:
    return None if not is_dim(a) or (factor := _power_of_two(b)) is None else a * factor


def shift_right(a: Any, b: Any) -> Any:
    return None if not is_dim(a) or (factor := _power_of_two(b)) is None else dims.floor_div(a, factor)


def _power_of_two(exponent: Any) -> "Dim | None":
    if not is_dim(exponent) or dims.low(exponent) < 0 or dims.high(exponent) > _MAX_SHIFT:
        return None
    return dims.between(2 ** dims.low(exponent), 2 ** dims.high(exponent), [exponent])
