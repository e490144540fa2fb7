"""For which values of a model's input dims an op's requirement holds."""

import itertools
import random
from collections.abc import Iterator, Mapping
from math import gcd, inf, prod

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Atom, Dim, End, Poly
from aicpu_engine.symbolic.polynomials import value_at
from aicpu_engine.symbolic.requirements import Relation, Requirement

Point = dict[Atom, int]

_MAX_ATOMS, _MAX_POINTS, _SAMPLES = 64, 4096, 24
_FAR = 2**16  # how far above its lower limit an open dim is sampled


class Constraint:
    """A requirement that depends on nothing but input dims, each of which has its name in `names`."""

    def __init__(self, requirement: Requirement, atoms: list[Atom], names: Mapping[Atom, str]) -> None:
        self._requirement = requirement
        self._derived = [atom for atom in atoms if _is_derived(atom)]
        self.names = {atom: names[atom] for atom in atoms if not _is_derived(atom)}

    @classmethod
    def of(cls, requirement: Requirement, names: Mapping[Atom, str]) -> "Constraint | None":
        """Return None if the requirement depends on anything else, such as data."""
        found: set[Atom] = set()
        pending: list[Dim] = [requirement.first, requirement.second]
        for dim in pending:
            for atom in dim.atoms - found if isinstance(dim, Poly) else ():
                if len(found) == _MAX_ATOMS or not (_is_derived(atom) or atom in names):
                    return None
                found.add(atom)
                pending += atom.operands + atom.choices
        return cls(requirement, sorted(found, key=lambda atom: atom.id), names)

    def counterexample(self) -> dict[str, int] | None:
        """Return values for which it fails, if a sample finds some. An empty tensor is not held against a model."""
        for point in self._samples({atom: (max(atom.low, min(atom.high, 1)), atom.high) for atom in self.names}):
            if not self._holds(point):
                return {self.names[atom]: value for atom, value in point.items()}
        return None

    def can_hold(self) -> bool:
        """Return False only where it is proved never to hold."""
        spans = {atom: (atom.low, atom.high) for atom in self.names}
        if any(map(self._holds, self._samples(spans))):
            return True
        if _is_impossible(*self._requirement):
            return False
        if prod(top - bottom + 1 for bottom, top in spans.values()) > _MAX_POINTS:
            return True
        values = (range(int(bottom), int(top) + 1) for bottom, top in spans.values())
        return any(self._holds(dict(zip(spans, point, strict=True))) for point in itertools.product(*values))

    def _samples(self, spans: Mapping[Atom, tuple[End, End]]) -> Iterator[Point]:
        ends = {atom: (int(low), int(low + _FAR if high == inf else high)) for atom, (low, high) in spans.items()}
        yield {atom: high for atom, (_, high) in ends.items()}
        if any(low < high for low, high in ends.values()):
            yield {atom: low for atom, (low, _) in ends.items()}
            rng = random.Random(0)
            yield from ({atom: rng.randint(*span) for atom, span in ends.items()} for _ in range(_SAMPLES))

    def _holds(self, point: Point) -> bool:
        values = dict(point)
        for atom in self._derived:
            if atom.function:
                values[atom] = atom.function(*(value_at(operand, values) for operand in atom.operands))
            else:
                values[atom], *others = {value_at(choice, values) for choice in atom.choices}
                if others:  # it depends on the runtime, so nothing is proved
                    return True
        first, relation, second = self._requirement
        return not _is_impossible(value_at(first, values), relation, value_at(second, values))


def _is_derived(atom: Atom) -> bool:
    return bool(atom.function or atom.choices)


def _is_impossible(first: Dim, relation: Relation, second: Dim) -> bool:
    """For two numbers this is exact."""
    if relation == "is at least":
        return dims.high(first - second) < 0
    if relation == "broadcasts with":
        return all(_is_never_zero(gap) for gap in (first - second, first - 1, second - 1))
    if relation == "equals":
        return _is_never_zero(first - second)
    is_too_small = dims.low(first) > 0 and dims.high(first) < dims.low(second)
    return is_too_small or (isinstance(second, int) and second != 0 and _leaves_remainder(first, second))


def _is_never_zero(dim: Dim) -> bool:
    return dims.low(dim) > 0 or dims.high(dim) < 0 or (isinstance(dim, Poly) and _leaves_remainder(dim, 0))


def _leaves_remainder(dim: Dim, divisor: int) -> bool:
    """Whether no values make the dim a multiple of the divisor, as none make 2n + 1 even."""
    terms = dim.terms if isinstance(dim, Poly) else {(): dim}
    return terms.get((), 0) % gcd(divisor, *(factor for monomial, factor in terms.items() if monomial)) != 0
