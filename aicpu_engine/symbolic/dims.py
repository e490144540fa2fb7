"""Dims that are not known numbers: polynomials over atoms, each of which lies in an interval.

sympy's expressions, as ONNX's tools use them, take every symbol to be positive. A count of found elements can be 0.
"""

import itertools
import operator
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from math import inf, prod
from typing import Literal, TypeAlias, TypeGuard
from weakref import WeakValueDictionary

from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.requirements import require

End: TypeAlias = int | float  # a float is infinite
Dim: TypeAlias = "int | Poly"

_HUGE = 2**128
_MAX_TERMS, _MAX_DEGREE = 32, 16
_MAX_POINTS_TRIED, _MAX_ATOMS_TRIED = 1024, 12
_ids = itertools.count()


class _NewestVariable(threading.local):
    """The variable that this thread made last. A result that holds a new one belongs to one node alone."""

    id = -1


newest_variable = _NewestVariable()


@dataclass(eq=False)
class DimSource:
    """Where a varying dim comes from. One that a rule has just made has no owner yet; the engine then names it."""

    kind: Literal["input", "data", "failure"]
    name: str = ""  # what `--dim` calls it
    owner: str = ""  # the node or the input dim
    cause: str = ""  # a sentence about it, with no full stop
    upper_bound: End = inf
    atom: "Atom | None" = None


class Atom:
    """`sources` are all that it varies with; `blame` are those for want of whose limit it has none."""

    def __init__(self, low: End, high: End, sources: frozenset[DimSource], blame: frozenset[DimSource]) -> None:
        self.id = next(_ids)
        self.low, self.high = low if low > -_HUGE else -inf, high if high < _HUGE else inf
        self.sources = sources
        self.blame = blame if self.high == inf or self.low == -inf else frozenset()
        self.function: Callable[..., int] | None = None  # gives its value from those of `operands`
        self.operands: tuple[Dim, ...] = ()


Monomial = tuple[Atom, ...]


def _times(a: tuple[End, End], b: tuple[End, End]) -> tuple[End, End]:
    corners = [x * y if x and y else 0 for x in a for y in b]
    return _clamped(min(corners), max(corners))


def _clamped(low: End, high: End) -> tuple[End, End]:
    return -inf if low < -_HUGE else min(low, _HUGE), inf if high > _HUGE else max(high, -_HUGE)


class Poly:
    def __init__(self, terms: dict[Monomial, int]) -> None:
        self.terms = terms
        self._hash = hash(frozenset(terms.items()))
        self.atoms = {atom for monomial in terms for atom in monomial}
        self.low: End = 0
        self.high: End = 0
        for monomial, factor in terms.items():
            span = _clamped(factor, factor)
            for atom in monomial:
                span = _times(span, (atom.low, atom.high))
            self.low, self.high = self.low + span[0], self.high + span[1]

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __add__(self, other: Dim) -> Dim:
        if other == 0:
            return self
        terms = dict(self.terms)
        for monomial, factor in _terms(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return _dim(terms)

    def __mul__(self, other: Dim) -> Dim:
        if other == 1:
            return self
        terms: dict[Monomial, int] = {}
        for (first, a), (second, b) in itertools.product(self.terms.items(), _terms(other).items()):
            monomial = tuple(sorted(first + second, key=lambda atom: atom.id))
            terms[monomial] = terms.get(monomial, 0) + a * b
        return _dim(terms)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Dim:
        return self * -1

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __repr__(self) -> str:
        return text(self)

    @cached_property
    def tight(self) -> tuple[End, End]:
        """An interval is loose where a variable counts twice, as in n - n // 2. If there are few points, try all."""
        atoms, uses = list(self.atoms), sum(map(len, self.terms))
        for atom in atoms:
            operands = [operand for operand in atom.operands if isinstance(operand, Poly) and atom.function]
            uses += sum(len(monomial) for operand in operands for monomial in operand.terms)
            atoms += {inner for operand in operands for inner in operand.atoms}.difference(atoms)
            if len(atoms) > _MAX_ATOMS_TRIED:
                return self.low, self.high
        atoms.sort(key=lambda atom: atom.id)
        free = [atom for atom in atoms if not atom.function]
        if uses == len(atoms) or prod(atom.high - atom.low + 1 for atom in free) > _MAX_POINTS_TRIED:
            return self.low, self.high
        found = []
        for point in itertools.product(*(range(int(atom.low), int(atom.high) + 1) for atom in free)):
            values = dict(zip(free, point, strict=True))
            for atom in atoms:
                if atom.function:
                    values[atom] = atom.function(*(_at(operand, values) for operand in atom.operands))
            found.append(_at(self, values))
        return max(self.low, min(found)), min(self.high, max(found))


def _at(dim: Dim, values: dict[Atom, int]) -> int:
    return sum(factor * prod(values[atom] for atom in monomial) for monomial, factor in _terms(dim).items())


def _terms(dim: Dim) -> dict[Monomial, int]:
    return dim.terms if isinstance(dim, Poly) else {(): dim}


def _dim(terms: dict[Monomial, int]) -> Dim:
    terms = {monomial: factor for monomial, factor in terms.items() if factor}
    if not any(terms):
        return terms.get((), 0)
    poly = Poly(terms)
    if len(terms) > _MAX_TERMS or any(len(m) > _MAX_DEGREE or abs(f) > _HUGE for m, f in terms.items()):
        return between(poly.low, poly.high, [poly])
    return poly


def low(dim: Dim) -> End:
    return dim.low if isinstance(dim, Poly) else dim


def high(dim: Dim) -> End:
    return dim.high if isinstance(dim, Poly) else dim


def ends(dim: Dim) -> tuple[End, End]:
    """Return the tightest interval that is known, which costs more than `low` and `high`."""
    return dim.tight if isinstance(dim, Poly) else (dim, dim)


def text(dim: Dim) -> str:
    """Write a dim for a message, as `8`, `1~8` or `1 or more`."""
    if low(dim) == high(dim):
        return str(low(dim))
    return f"{max(low(dim), 0)} or more" if high(dim) == inf else f"{max(low(dim), 0)}~{high(dim)}"


def is_dim(item: object) -> TypeGuard[Dim]:
    return isinstance(item, int | Poly)


def sources(dims: Iterable[Dim]) -> frozenset[DimSource]:
    return frozenset().union(*(atom.sources for dim in dims if isinstance(dim, Poly) for atom in dim.atoms))


def blame(dims: Iterable[Dim]) -> frozenset[DimSource]:
    return frozenset().union(*(atom.blame for dim in dims if isinstance(dim, Poly) for atom in dim.atoms))


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return result


def total(dims: Iterable[Dim]) -> Dim:
    """Add dims in one step, where `sum` would build a polynomial for each."""
    terms: dict[Monomial, int] = {}
    for dim in dims:
        for monomial, factor in _terms(dim).items():
            terms[monomial] = terms.get(monomial, 0) + factor
    return _dim(terms)


def variable(lower: End, upper: End, sources: frozenset[DimSource], blame: frozenset[DimSource]) -> Dim:
    if lower == upper:
        return int(lower)
    atom = Atom(lower, upper, sources, blame)
    newest_variable.id = atom.id
    return Poly({(atom,): 1})


def between(lower: End, upper: End, operands: Iterable[Dim]) -> Dim:
    """A new value in an interval, which varies with the operands."""
    operands = tuple(operands)
    return variable(lower, upper, sources(operands), blame(operands))


def found_at_run_time(lower: int = 0, upper: "Dim | None" = None, *, why: str = "") -> Dim:
    """A new dim that only the run decides, such as a count of found elements. With no `upper` it has no bound.

    `why` says what it depends on, as in "it is the width of the encoded image". The user can limit it with `--dim`.
    """
    top = inf if upper is None else max(ends(upper)[1], 0)
    source = DimSource("data", cause=why, upper_bound=top)
    own, limits = frozenset([source]), [] if upper is None else [upper]
    bottom = lower if upper is None else min(lower, max(low(upper), 0))
    source.atom = Atom(bottom, top, own | sources(limits), blame(limits) or own)
    newest_variable.id = source.atom.id
    return Poly({(source.atom,): 1})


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
    if len(divisor := _terms(b)) == 1 and (exact := _divided(a, *next(iter(divisor.items())))) is not None:
        return exact
    corners = [_quotient(x, max(y, 1)) for x in (low(a), high(a)) for y in (low(b), high(b))]
    return _derive(_floor_div, (a, b), min(corners), max(corners))


def _quotient(x: End, y: End) -> End:
    return x if isinstance(x, float) else -(x < 0) if isinstance(y, float) else x // y


def _divided(dim: Dim, atoms: Monomial, divisor: int) -> "Dim | None":
    terms = {}
    for monomial, factor in _terms(dim).items():
        rest = list(monomial)
        for atom in atoms:
            if atom not in rest:
                return None
            rest.remove(atom)
        if factor % divisor and (monomial or atoms):
            return None
        terms[tuple(rest)] = factor // divisor
    return _dim(terms)


def _remainder(a: int, b: int) -> int:
    return a % max(b, 1)


def remainder(a: Dim, b: Dim) -> Dim:
    """What is left after dividing by a positive dim."""
    if isinstance(b, int):  # within a remainder, an inner one by the same divisor changes nothing
        a = total(
            factor * (m[0].operands[0] if _is_remainder(m) and m[0].operands[1] == b else _dim({m: 1}))
            for m, factor in _terms(a).items()
        )
        a = _dim({monomial: factor for monomial, factor in _terms(a).items() if factor % b})
    rest = a - b * floor_div(a, b)
    if isinstance(rest, int) or (low(rest) >= 0 and high(rest) < low(b)):
        return rest
    return _derive(_remainder, (a, b), 0, high(b) - 1 if low(a) < 0 else min(high(a), high(b) - 1))


def _is_remainder(monomial: Monomial) -> bool:
    return len(monomial) == 1 and monomial[0].function is _remainder


def without_remainders(dim: Dim) -> Dim:
    """Write a sum such as n - n % 7 as the multiple that it is, if its interval is no wider that way."""
    for monomial, factor in _terms(dim).items():
        if _is_remainder(monomial):
            a, b = monomial[0].operands
            other = dim + factor * (a - b * floor_div(a, b) - Poly({monomial: 1}))
            if len(_terms(other)) < len(_terms(dim)) and low(dim) <= low(other) and high(other) <= high(dim):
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
        if atom.function is _broadcast and dim.terms == {(atom,): 1} and len(atom.operands) < _MAX_ATOMS_TRIED:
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


def substitute(dim: Dim, replacements: Mapping[Atom, Dim]) -> Dim:
    """Put dims in place of variables. A variable that only varies with one of them keeps its interval."""
    oldest = min(atom.id for atom in replacements)

    def replaced(atom: Atom) -> Dim:
        if atom in replacements:
            return replacements[atom]
        if atom.function is None or atom.id < oldest:
            return Poly({(atom,): 1})
        return reduce(_BUILDERS[atom.function], (substitute(operand, replacements) for operand in atom.operands))

    return sum((factor * product(map(replaced, monomial)) for monomial, factor in _terms(dim).items()), 0)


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
