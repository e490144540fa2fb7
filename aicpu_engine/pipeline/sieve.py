"""Sifting the values of a dim by the requirements that can be evaluated, with no new inference."""

import itertools
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf, prod
from typing import NamedTuple

from aicpu_engine.ir.needs import Need
from aicpu_engine.symbolic.dims import Atom
from aicpu_engine.symbolic.spans import Evaluation, Span

Others = Mapping[str, int]  # values for some other dims. Those left out may take whichever suits

_MAX_EXHAUSTIVE, _MAX_CORNERS, _SAMPLES = 256, 64, 32
_SPANS_IN_FULL = 8
_FAR = 2**16  # how far above its lower limit an open dim is tried
_MAX_WORK = 300_000  # requirements and atoms evaluated, which takes a few seconds


class OutOfEffortError(Exception):
    """The search has done all the work that it may."""


class Fault(NamedTuple):
    need: Need
    others: Others


class Descent(NamedTuple):
    value: int | None
    fault: Fault | None  # of the values just above it


def descend(low: int, high: int, fault_in: Callable[[int, int], Fault | None]) -> Descent:
    """Find the largest value with no fault. For a longer span, `fault_in` gives only one that all its values have."""
    width, last = 1, None
    while high >= low:
        first = max(high - width + 1, low)
        if fault := fault_in(first, high):
            high, width, last = first - 1, width * 2, fault
        elif first == high:
            return Descent(high, last)
        else:
            width //= 2
    return Descent(None, last)


class Sieve:
    """Each trial is a need, with values of the other dims at which it must be met."""

    def __init__(self, dim: str, names: Mapping[Atom, str], trials: Sequence[tuple[Others, Sequence[Need]]]) -> None:
        self._dim, self._names, self._trials = dim, names, trials
        self._last: Fault | None = None
        self._work = self._spans_tried = 0

    def largest(self, low: int, high: int) -> Descent:
        return descend(low, high, self.fault_in)

    def fault_in(self, first: int, last: int) -> Fault | None:
        """Raises OutOfEffortError. What failed last is the likeliest to again, and soon only that is tried on spans."""
        if self._last and self._fault(first, last, self._last.others, [self._last.need]):
            return self._last
        self._spans_tried += first < last
        for others, needs in self._trials if first == last or self._spans_tried <= _SPANS_IN_FULL else ():
            if fault := self._fault(first, last, others, needs):
                self._last = fault
                return fault
        return None

    def _fault(self, first: int, last: int, others: Others, needs: Sequence[Need]) -> Fault | None:
        if self._work > _MAX_WORK:
            raise OutOfEffortError
        evaluation = evaluation_at(self._names, others, {self._dim: (first, last)})
        failed = first_unmet(evaluation, needs)
        self._work += evaluation.work + len(needs) + 10
        return failed and Fault(failed, others)


def evaluation_at(names: Mapping[Atom, str], others: Others, spans: Mapping[str, Span]) -> Evaluation:
    def span_of(atom: Atom) -> Span:
        if (name := names.get(atom, "")) in others:
            return (min(max(others[name], atom.low), atom.high),) * 2
        return spans.get(name, (atom.low, atom.high))

    return Evaluation(span_of)


def first_unmet(evaluation: Evaluation, needs: Sequence[Need]) -> Need | None:
    return next((need for need in needs if need.requirement and evaluation.never_holds(need.requirement)), None)


def settings(names: Mapping[Atom, str], wanted: frozenset[str]) -> list[Others]:
    """Return values for some dims, the highest first: all if they are few, or else their ends and a sample."""
    spans: dict[str, tuple[int, int]] = {}
    for atom, name in names.items():
        if name in wanted:
            low, high = int(atom.low), int(atom.low + _FAR if atom.high == inf else atom.high)
            least, most = spans.get(name, (low, high))
            spans[name] = min(low, least), max(high, most)
    points = sorted(set(_points(list(spans.values()))), reverse=True)
    return [dict(zip(spans, point, strict=True)) for point in points]


def _points(spans: list[tuple[int, int]]) -> Iterator[tuple[int, ...]]:
    if prod(high - low + 1 for low, high in spans) <= _MAX_EXHAUSTIVE:
        yield from itertools.product(*(range(low, high + 1) for low, high in spans))
        return
    yield from itertools.islice(itertools.product(*((high, low) for low, high in spans)), _MAX_CORNERS)
    yield tuple(low for low, _ in spans)
    rng = random.Random(0)
    yield from (tuple(rng.randint(*span) for span in spans) for _ in range(_SAMPLES))
