"""Evaluating dims and requirements where each input dim lies in a span. For spans of one value that is exact."""

from collections.abc import Callable

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.polynomials import Atom, Dim, End
from aicpu_engine.symbolic.requirements import Requirement
from aicpu_engine.symbolic.substitution import atoms_in

Span = tuple[End, End]


class Evaluation:
    """Where runtimes differ on a dim, it goes by the first of the atom's choices, which is onnxruntime's."""

    def __init__(self, span_of: Callable[[Atom], Span]) -> None:
        self._span_of = span_of
        self._spans: dict[Atom, Span] = {}

    @property
    def work(self) -> int:
        return len(self._spans)

    def never_holds(self, requirement: Requirement) -> bool:
        first, relation, second = requirement
        for atom in atoms_in((first, second), self._spans):
            if atom.function:
                self._spans[atom] = dims.span_for(atom, [self._span(operand) for operand in atom.operands])
            else:
                self._spans[atom] = self._span(atom.choices[0]) if atom.choices else self._span_of(atom)
        (low, high), (least, most) = self._span(first), self._span(second)
        if relation == "is at least":
            return high < least
        if relation == "is a multiple of":
            return high // most * most < low if least == most != 0 else 0 < low <= high < least
        may_be_one = relation != "equals" and low <= 1 <= high
        return (high < least or most < low) and not (
            may_be_one or (relation == "broadcasts with" and least <= 1 <= most)
        )

    def _span(self, dim: Dim) -> Span:
        if isinstance(dim, int):
            return dim, dim
        lower: End = 0
        upper: End = 0
        for monomial, factor in dim.terms.items():
            low: End = factor
            high: End = factor
            for atom in monomial:
                corners = [x * y if x and y else 0 for x in (low, high) for y in self._spans[atom]]
                low, high = min(corners), max(corners)
            lower, upper = lower + low, upper + high
        return lower, upper
