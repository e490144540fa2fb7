"""Arithmetic on one element of a small tensor that only GE's ops need. None stands for a result that is not known."""

import math
from typing import Any

from aicpu_engine.symbolic import dims, scalars
from aicpu_engine.symbolic.dims import is_dim

_MAX_EXPONENT = 64


def _is_finite(item: Any) -> bool:
    return isinstance(item, int) or (isinstance(item, float) and math.isfinite(item))


def _are_unsigned(a: Any, b: Any) -> bool:
    return is_dim(a) and is_dim(b) and min(dims.low(a), dims.low(b)) >= 0


def nearest(item: Any) -> Any:
    """Round halves to the even neighbour."""
    if isinstance(item, scalars.Real):
        lower, upper = (round(end) if math.isfinite(end) else end for end in (item.low, item.high))
        return dims.between(lower, upper, item.operands)
    return item if is_dim(item) else round(item) if _is_finite(item) else None


def square(item: Any) -> Any:
    return scalars.multiply(item, item)


def square_root(item: Any) -> Any:
    real = scalars.as_real(item)
    return scalars.Real(math.sqrt(real.low), math.sqrt(real.high), real.operands) if real.low >= 0 else None


def power(base: Any, exponent: Any) -> Any:
    """Only whole powers of whole numbers are followed, since kernels round the others in their own ways."""
    base, exponent = scalars.whole(base), scalars.whole(exponent)
    is_followed = isinstance(base, int) and isinstance(exponent, int) and 0 <= exponent <= _MAX_EXPONENT
    return base**exponent if is_followed and abs(base) ** exponent < 2**63 else None


def not_equal(a: Any, b: Any) -> Any:
    return scalars.logical_not(scalars.equal(a, b))


def clip(item: Any, lower: Any, upper: Any) -> Any:
    capped = scalars.minimum(item, upper)
    return None if capped is None else scalars.maximum(capped, lower)


def unsigned_divide(a: Any, b: Any) -> Any:
    """Divide integers where it does not matter whether a kernel rounds down or towards zero."""
    return scalars.floor_divide(a, b) if _are_unsigned(a, b) else None


def floor_divide_floats(a: Any, b: Any) -> Any:
    """Only whole numbers are followed: the rounded quotient of others can reach the next integer."""
    return scalars.floor_divide(scalars.whole(a), scalars.whole(b))


def floor_modulo(a: Any, b: Any) -> Any:
    if _is_finite(a) and _is_finite(b):
        return a % b if b else None
    return scalars.modulo(scalars.whole(a), scalars.whole(b))


def truncating_modulo(a: Any, b: Any) -> Any:
    if isinstance(a, int) and isinstance(b, int) and b:
        return a - b * scalars.truncating_divide(a, b)
    return scalars.modulo(a, b) if _are_unsigned(a, b) else None
