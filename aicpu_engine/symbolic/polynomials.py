"""Dims that are not known numbers: polynomials over atoms, each of which lies in an interval.

sympy's expressions, as ONNX's tools use them, take every symbol to be positive. A count of found elements can be 0.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, prod
from operator import attrgetter
from typing import Literal, TypeAlias, TypeGuard

End: TypeAlias = int | float  # a float is infinite

_HUGE = 2**128
_MAX_TERMS, _MAX_DEGREE = 32, 16
_MAX_POINTS_TRIED, MAX_ATOMS_TRIED = 1024, 12
MAX_SOURCES = 32  # of each kind
_ids = itertools.count()


class _NewestVariable(threading.local):
    """The variable that this thread made last. A result that holds a new one belongs to one node alone."""

    id = -1


newest_variable = _NewestVariable()


@dataclass(eq=False, slots=True)
class DimSource:
    """Where a varying dim comes from. One that a rule has just made has no owner yet; the engine then names it."""

    kind: Literal["input", "data", "failure"]
    name: str = ""  # what `--dim` calls it
    owner: str = ""  # the node or the input dim
    cause: str = ""  # a sentence about it, with no full stop
    upper_bound: End = inf
    atom: Atom | None = None
    id: int = field(default_factory=_ids.__next__)


_NO_SOURCES: frozenset[DimSource] = frozenset()


def latest(found: frozenset[DimSource]) -> frozenset[DimSource]:
    """Keep the newest sources of each kind, or a chain of n ops would hold n * n. One with no name yet stays too."""
    if len(found) <= MAX_SOURCES:
        return found
    by_kind: dict[str, list[DimSource]] = {}
    for source in sorted(found, key=attrgetter("id")):
        by_kind.setdefault(source.kind, []).append(source)
    unnamed = frozenset(source for source in found if not source.owner)
    return unnamed.union(*(sources[-MAX_SOURCES:] for sources in by_kind.values()))


class Atom:
    """`sources` are what it varies with; `blame` are those for want of whose limit it has none."""

    __slots__ = (
        "__weakref__",
        "blame",
        "choices",
        "function",
        "high",
        "id",
        "latest_blame",
        "low",
        "operands",
        "sources",
    )

    def __init__(self, low: End, high: End, sources: frozenset[DimSource], blame: frozenset[DimSource]) -> None:
        self.id = next(_ids)
        self.low, self.high = low if low > -_HUGE else -inf, high if high < _HUGE else inf
        self.sources = latest(sources)
        self.blame = blame if self.high == inf or self.low == -inf else _NO_SOURCES
        self.latest_blame = self.blame and latest(self.blame)
        self.function: Callable[..., int] | None = None  # gives its value from those of `operands`
        self.operands: tuple[Dim, ...] = ()
        self.choices: tuple[Dim, ...] = ()  # if it has no function, but is known to equal one of these


Monomial = tuple[Atom, ...]


def _times(a: tuple[End, End], b: tuple[End, End]) -> tuple[End, End]:
    if a == (1, 1) and b[0] <= b[1]:  # most terms have no factor
        return _clamped(*b)
    corners = [x * y if x and y else 0 for x in a for y in b]
    return _clamped(min(corners), max(corners))


def _clamped(low: End, high: End) -> tuple[End, End]:
    if -_HUGE <= low <= high <= _HUGE:
        return low, high
    return -inf if low < -_HUGE else min(low, _HUGE), inf if high > _HUGE else max(high, -_HUGE)


class Poly:
    is_variable = False  # known to be one free atom, whose interval is tight as it stands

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

    @classmethod
    def of_variable(cls, atom: Atom) -> Poly:
        """Return `Poly({(atom,): 1})` for an atom with no function, without the arithmetic."""
        poly = object.__new__(cls)
        poly.terms, poly.atoms, poly.is_variable = {(atom,): 1}, {atom}, True
        poly._hash = hash(frozenset(poly.terms.items()))
        poly.low, poly.high = _times((1, 1), (atom.low, atom.high))
        return poly

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Poly) and self.terms == other.terms

    def __add__(self, other: Dim) -> Dim:
        if other == 0:
            return self
        terms = dict(self.terms)
        for monomial, factor in terms_of(other).items():
            terms[monomial] = terms.get(monomial, 0) + factor
        return from_terms(terms)

    def __mul__(self, other: Dim) -> Dim:
        if other == 1:
            return self
        terms: dict[Monomial, int] = {}
        for (first, a), (second, b) in itertools.product(self.terms.items(), terms_of(other).items()):
            monomial = tuple(sorted(first + second, key=lambda atom: atom.id))
            terms[monomial] = terms.get(monomial, 0) + a * b
        return from_terms(terms)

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
            if len(atoms) > MAX_ATOMS_TRIED:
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
                    values[atom] = atom.function(*(value_at(operand, values) for operand in atom.operands))
            found.append(value_at(self, values))
        return max(self.low, min(found)), min(self.high, max(found))


Dim: TypeAlias = int | Poly


def value_at(dim: Dim, values: Mapping[Atom, int]) -> int:
    """Return a dim's value where each of its atoms has the given one."""
    if isinstance(dim, int):
        return dim
    return sum(factor * prod(values[atom] for atom in monomial) for monomial, factor in dim.terms.items())


def terms_of(dim: Dim) -> dict[Monomial, int]:
    return dim.terms if isinstance(dim, Poly) else {(): dim}


def from_terms(terms: dict[Monomial, int]) -> Dim:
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
    if not isinstance(dim, Poly):
        return dim, dim
    return (dim.low, dim.high) if dim.is_variable else dim.tight


def text(dim: Dim) -> str:
    """Write a dim for a message, as `8`, `1~8` or `1 or more`."""
    if low(dim) == high(dim):
        return str(low(dim))
    return f"{max(low(dim), 0)} or more" if high(dim) == inf else f"{max(low(dim), 0)}~{high(dim)}"


def is_dim(item: object) -> TypeGuard[Dim]:
    return isinstance(item, (int, Poly))


def sources(dims: Iterable[Dim]) -> frozenset[DimSource]:
    found = [atom.sources for dim in dims if isinstance(dim, Poly) for atom in dim.atoms]
    return found[0] if len(found) == 1 else _NO_SOURCES.union(*found)


def blame(dims: Iterable[Dim]) -> frozenset[DimSource]:
    """What a new atom inherits from these dims."""
    return _NO_SOURCES.union(*[atom.latest_blame for dim in dims if isinstance(dim, Poly) for atom in dim.atoms])


def whole_blame(dims: Iterable[Dim]) -> frozenset[DimSource]:
    """Tensors that owe all their blame to one atom share its set."""
    found = {atom.blame for dim in dims if isinstance(dim, Poly) for atom in dim.atoms if atom.blame}
    return found.pop() if len(found) == 1 else frozenset().union(*found)


def product(dims: Iterable[Dim]) -> Dim:
    result: Dim = 1
    for dim in dims:
        result = result * dim
    return result


def total(dims: Iterable[Dim]) -> Dim:
    """Add dims in one step, where `sum` would build a polynomial for each."""
    terms: dict[Monomial, int] = {}
    for dim in dims:
        for monomial, factor in terms_of(dim).items():
            terms[monomial] = terms.get(monomial, 0) + factor
    return from_terms(terms)


def variable(lower: End, upper: End, sources: frozenset[DimSource], blame: frozenset[DimSource]) -> Dim:
    if lower == upper:
        return int(lower)
    atom = Atom(lower, upper, sources, blame)
    newest_variable.id = atom.id
    return Poly.of_variable(atom)


def between(lower: End, upper: End, operands: Iterable[Dim]) -> Dim:
    """A new value in an interval, which varies with the operands."""
    operands = tuple(operands)
    return variable(lower, upper, sources(operands), blame(operands))
