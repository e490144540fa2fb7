"""What rules do with dims: make, divide, compare and merge them. They are held as polynomials."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from math import inf
from typing import Any
from weakref import WeakValueDictionary

from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.polynomials import (
    MAX_ATOMS_TRIED,
    Atom,
    Dim,
    DimSource,
    End,
    Monomial,
    Poly,
    between,
    blame,
    ends,
    from_terms,
    high,
    is_dim,
    low,
    newest_variable,
    product,
    sources,
    terms_of,
    text,
    total,
    variable,
)
from aicpu_engine.symbolic.requirements import require

__all__ = [
    "Atom",
    "Dim",
    "DimSource",
    "End",
    "Poly",
    "between",
    "blame",
    "broadcast",
    "ceil_div",
    "compare",
    "either",
    "ends",
    "floor_div",
    "found_at_run_time",
    "high",
    "is_dim",
    "low",
    "maximum",
    "merge",
    "minimum",
    "newest_variable",
    "product",
    "remainder",
    "sources",
    "text",
    "total",
    "unbounded",
    "variable",
    "without_remainders",
]


def found_at_run_time(lower: int = 0, upper: "Dim | None" = None, *, why: str = "") -> Dim:
    """A new dim that only the run decides, such as a count of found elements. With no `upper` it has no bound.

    `why` says what it depends on, as in "it is the width of the encoded image". The user can limit it with `--dim`.
    """
    top = inf if upper is None else max(ends(upper)[1], 0)
    source = DimSource("data", cause=why, upper_bound=top)
    own = frozenset([source])
    if isinstance(upper, Poly):
        source.atom = Atom(min(lower, max(upper.low, 0)), top, own | sources([upper]), blame([upper]) or own)
    else:
        source.atom = Atom(lower if lower <= top else top, top, own, own)
    newest_variable.id = source.atom.id
    return Poly.of_variable(source.atom)


def unbounded(why: str) -> Dim:
    """The number of elements of a tensor whose shape is not known. `why` continues the words "The op ..."."""
    source = frozenset([DimSource("failure", cause=why)])
    return variable(0, inf, source, source)


_derived: WeakValueDictionary[tuple[object, ...], Atom] = WeakValueDictionary()


def _derive(function: Callable[..., int], operands: tuple[Dim, ...], lower: End, upper: End) -> Dim:
    """The same function of the same operands is the same atom, so that equal dims compare equal."""
    if lower == upper:
        return int(lower)
    key = (function, operands if function in (_floor_div, _remainder) else frozenset(operands))
    if (atom := _derived.get(key)) is None:
        atom = _derived[key] = Atom(lower, upper, sources(operands), blame(operands))
        atom.function, atom.operands = function, operands
    return Poly({(atom,): 1})


def _floor_div(a: int, b: int) -> int:
    return a // max(b, 1)


def floor_div(a: Dim, b: Dim) -> Dim:
    """Divide by a positive dim."""
    if isinstance(a, int) and isinstance(b, int):
        return a // b
    if a == b:
        return 1
    if len(divisor := terms_of(b)) == 1 and (exact := _divided(a, *next(iter(divisor.items())))) is not None:
        return exact
    corners = [_quotient(x, max(y, 1)) for x in (low(a), high(a)) for y in (low(b), high(b))]
    return _derive(_floor_div, (a, b), min(corners), max(corners))


def _quotient(x: End, y: End) -> End:
    return x if isinstance(x, float) else -(x < 0) if isinstance(y, float) else x // y


def _divided(dim: Dim, atoms: Monomial, divisor: int) -> "Dim | None":
    terms = {}
    for monomial, factor in terms_of(dim).items():
        rest = list(monomial)
        for atom in atoms:
            if atom not in rest:
                return None
            rest.remove(atom)
        if factor % divisor and (monomial or atoms):
            return None
        terms[tuple(rest)] = factor // divisor
    return from_terms(terms)


def _remainder(a: int, b: int) -> int:
    return a % max(b, 1)


def remainder(a: Dim, b: Dim) -> Dim:
    """What is left after dividing by a positive dim."""
    if isinstance(b, int):  # within a remainder, an inner one by the same divisor changes nothing
        a = total(
            factor * (m[0].operands[0] if _is_remainder(m) and m[0].operands[1] == b else from_terms({m: 1}))
            for m, factor in terms_of(a).items()
        )
        a = from_terms({monomial: factor for monomial, factor in terms_of(a).items() if factor % b})
    rest = a - b * floor_div(a, b)
    if isinstance(rest, int) or (low(rest) >= 0 and high(rest) < low(b)):
        return rest
    return _derive(_remainder, (a, b), 0, high(b) - 1 if low(a) < 0 else min(high(a), high(b) - 1))


def _is_remainder(monomial: Monomial) -> bool:
    return len(monomial) == 1 and monomial[0].function is _remainder


def without_remainders(dim: Dim) -> Dim:
    """Write a sum such as n - n % 7 as the multiple that it is, if its interval is no wider that way."""
    for monomial, factor in terms_of(dim).items():
        if _is_remainder(monomial):
            a, b = monomial[0].operands
            other = dim + factor * (a - b * floor_div(a, b) - Poly({monomial: 1}))
            if len(terms_of(other)) < len(terms_of(dim)) and low(dim) <= low(other) and high(other) <= high(dim):
                dim = other
    return dim


def ceil_div(a: Dim, b: Dim) -> Dim:
    return floor_div(a + b - 1, b)


def minimum(a: Dim, b: Dim) -> Dim:
    gap = a - b
    if high(gap) <= 0 or low(gap) >= 0:
        return a if high(gap) <= 0 else b
    return _derive(min, (a, b), min(low(a), low(b)), min(high(a), high(b)))


def maximum(a: Dim, b: Dim) -> Dim:
    gap = a - b
    if high(gap) <= 0 or low(gap) >= 0:
        return b if high(gap) <= 0 else a
    return _derive(max, (a, b), max(low(a), low(b)), max(high(a), high(b)))


def either(a: Dim, b: Dim) -> Dim:
    return a if a == b else between(min(low(a), low(b)), max(high(a), high(b)), (a, b))


def one_of(a: Dim, b: Dim) -> Dim:
    """A dim on which runtimes differ, with onnxruntime's first. It is still known where they agree."""
    dim = either(a, b)
    if isinstance(dim, Poly) and a != b:
        (atom,) = dim.atoms
        atom.choices = (a, b)
    return dim


def _broadcast(*values: int) -> int:
    return max((value for value in values if value != 1), default=1)


def broadcast(a: Dim, b: Dim) -> Dim:
    """Two dims that are equal unless one is 1. Either may be that one. Raises CannotRunError if neither can be."""
    if a == b or b == 1:
        return a
    if a == 1:
        return b
    if (high(a) < low(b) or high(b) < low(a)) and not any(low(dim) <= 1 <= high(dim) for dim in (a, b)):
        raise CannotRunError(f"the dims {text(a)} and {text(b)} do not broadcast")
    require(a, "broadcasts with", b, "its inputs must broadcast")
    if never_one := [dim for dim in (a, b) if low(dim) > 1 or dim == 0]:
        return min(never_one, key=lambda dim: (isinstance(dim, Poly), high(dim)))
    operands = tuple({part: None for dim in (a, b) for part in _broadcast_parts(dim)})
    return _derive(_broadcast, operands, min(map(low, operands)), max(map(high, operands)))


def _broadcast_parts(dim: Dim) -> tuple[Dim, ...]:
    if isinstance(dim, Poly) and len(dim.atoms) == 1:
        (atom,) = dim.atoms
        if atom.function is _broadcast and dim.terms == {(atom,): 1} and len(atom.operands) < MAX_ATOMS_TRIED:
            return atom.operands
    return (dim,)


def merge(a: Dim, b: Dim, what: str = "the dims", culprit: object = None) -> Dim:
    """Two dims that must be equal, as one. Raises CannotRunError if they never are."""
    if a == b:
        return a
    gap = a - b
    if low(gap) > 0 or high(gap) < 0:
        raise CannotRunError(f"{what} must be equal, but are {text(a)} and {text(b)}", culprit)
    require(a, "equals", b, f"{what} must be equal")
    return min(a, b, key=lambda dim: (isinstance(dim, Poly), high(dim)))


def with_operands(atom: Atom, operands: Sequence[Dim]) -> Dim:
    """Return the function that gave an atom, of other operands."""
    assert atom.function is not None
    return reduce(_BUILDERS[atom.function], operands)


def span_for(atom: Atom, spans: Sequence[tuple[End, End]]) -> tuple[End, End]:
    """Return what an atom lies in, where its operands lie in these spans."""
    function: Any = atom.function
    lows, highs = zip(*spans, strict=True)
    if lows == highs:
        return (function(*lows),) * 2
    if function in (min, max):
        return function(*lows), function(*highs)
    if function is _broadcast:
        return max(lows) if min(lows) > 0 else 0, max(highs)
    if function is _floor_div:
        corners = [_quotient(x, max(y, 1)) for x in spans[0] for y in spans[1]]
        return min(corners), max(corners)
    if function is _remainder and lows[1] == highs[1] > 0 and lows[0] // lows[1] == highs[0] // lows[1]:
        return lows[0] % lows[1], highs[0] % lows[1]
    return atom.low, atom.high


_BUILDERS: dict[Callable[..., int], Callable[[Dim, Dim], Dim]] = {
    _floor_div: floor_div,
    _remainder: remainder,
    min: minimum,
    max: maximum,
    _broadcast: broadcast,
}


def compare(test: Callable[[End, End], bool], a: Dim, b: Dim) -> bool | None:
    """Return the outcome of a comparison if it is the same for every value, else None."""
    lower, upper = low(gap := a - b), high(gap)
    if test is operator.eq and lower < 0 < upper:
        return None
    return test(lower, 0) if test(lower, 0) == test(upper, 0) else None
