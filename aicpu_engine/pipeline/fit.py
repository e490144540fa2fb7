"""The search for the largest value of a dim that fits, and with which the model can run."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from aicpu_engine.memory.records import Fit, Plan
from aicpu_engine.memory.verdicts import passes
from aicpu_engine.passes.shape_options import ShapeLimits, bad_option
from aicpu_engine.symbolic.constraints import Constraint
from aicpu_engine.text import quoted

_ENDLESS, _LARGEST_WINDOW = 2**40, 2**16
_MAX_STEPS_DOWN = 4096


class Attempt(NamedTuple):
    """The plans of some files under one set of limits, and what their ops require of the dims."""

    plans: list[Plan]
    constraints: list[Constraint]

    @property
    def fits(self) -> bool:
        return all(map(passes, self.plans))

    @property
    def is_refused(self) -> bool:
        return any(plan.refused for plan in self.plans)


def largest_fit(attempt_with: Callable[[ShapeLimits], Attempt], shapes: ShapeLimits, dim: str) -> list[Plan]:
    """Return the plans for the dim from its lower limit up to the value found."""
    if dim in shapes.ties:
        raise bad_option("--fit", f"{quoted(dim)} follows from other dims; fit one of those")
    low, limit = shapes.dims.get(dim, (1, -1))
    top = _ENDLESS if limit < 0 else limit
    low = min(max(low, 1), top) if limit >= 0 else max(low, 1)
    top = max(top, low)
    tried: dict[int, Attempt] = {}

    def attempt(value: int) -> Attempt:
        if value not in tried:
            tried[value] = attempt_with(shapes._replace(dims={**shapes.dims, dim: (low, value)}))
        return tried[value]

    def answer(value: int, fit: int | None, is_unlimited: bool = False) -> list[Plan]:
        for plan in attempt(value).plans:
            plan.fit = Fit(dim, fit, is_unlimited)
        return attempt(value).plans

    # A window can need more than the smallest input, so a model that fails there may yet fit further up.
    too_small, good = low - 1, low
    while attempt(good).is_refused and good < min(top, _LARGEST_WINDOW):
        too_small, good = good, min(good * 2, top)
    if attempt(good).is_refused:
        return answer(low, None)
    if not attempt(good).fits:
        good = too_small + 1 + bisect_left(range(too_small + 1, good), True, key=lambda v: not attempt(v).is_refused)
        if not attempt(good).fits:
            return answer(good, None)
    largest = _largest(lambda value: attempt(value).fits, good, top)
    value = _largest_that_runs(attempt(largest).constraints, dim, low, largest)
    if value is None or not attempt(value).fits:
        return answer(good, None)
    if limit < 0 and largest == top and value > top - _MAX_STEPS_DOWN:
        return answer(value, None, is_unlimited=True)
    return answer(value, value)


def _largest(fits: Callable[[int], bool], good: int, top: int) -> int:
    """Return a value that fits where one more does not, or the top."""
    if fits(top):
        return top
    bad = top
    while good + 1 < bad:
        value = min(good * 16, (good + bad) // 2)
        good, bad = (value, bad) if fits(value) else (good, value)
    return good


def _largest_that_runs(constraints: list[Constraint], dim: str, low: int, high: int) -> int | None:
    constraints = [constraint for constraint in constraints if dim in constraint.names.values()]

    def none_runs(first: int, last: int) -> bool:
        return not all(constraint.can_hold(dim, first, last) for constraint in constraints)

    if not none_runs(high, high):
        return high
    start = low - 1 + bisect_left(range(low, high + 1), True, key=lambda first: none_runs(first, high))
    candidates = range(start, max(low - 1, start - _MAX_STEPS_DOWN), -1)
    return next((value for value in candidates if not none_runs(value, value)), None)
