"""The search for the largest value of a dim that fits, and with which the model can run."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

from aicpu_engine.memory.estimate import Growth
from aicpu_engine.memory.forecast import Change
from aicpu_engine.memory.records import Fit, Plan
from aicpu_engine.memory.verdicts import passes
from aicpu_engine.passes.shape_options import ShapeLimits, bad_option
from aicpu_engine.symbolic.constraints import Constraint
from aicpu_engine.text import quoted

_ENDLESS, _LARGEST_WINDOW = 2**40, 2**16
_MAX_STEPS_DOWN = 4096
_FIRST_TRY = 4096  # large, so that the shapes are not simplified in ways that hold for small values only


class Attempt(NamedTuple):
    """The plans of some files under one set of limits, and what their ops require of the dims."""

    plans: list[Plan]
    constraints: list[Constraint]
    growths: list[tuple[Plan, Callable[[Change], Growth]]]

    @property
    def fits(self) -> bool:
        return all(map(passes, self.plans))

    @property
    def is_refused(self) -> bool:
        return any(plan.refused for plan in self.plans)

    def spare(self, change: Change | None = None) -> list[int]:
        """Return the bytes that each budget and the device have left, or are forecast to have after a change."""
        more = {id(plan): growth(change) for plan, growth in self.growths} if change else {}
        budgets = ((plan.budget, more.get(id(plan), Growth(0, 0))) for plan in self.plans)
        spare = [budget.bytes - budget.needed - growth.work for budget, growth in budgets if budget]
        if device := self.plans[0].device:
            spare.append(device.capacity - device.needed - sum(growth.total for growth in more.values()))
        return spare


def largest_fit(attempt_with: Callable[[ShapeLimits], Attempt], shapes: ShapeLimits, dim: str) -> list[Plan]:
    """Return the plans for the dim from its lower limit up to the value found."""
    if dim in shapes.ties:
        raise bad_option("--fit", f"{quoted(dim)} follows from other dims; fit one of those")
    return _Search(attempt_with, shapes, dim).run()


class _Search:
    def __init__(self, attempt_with: Callable[[ShapeLimits], Attempt], shapes: ShapeLimits, dim: str) -> None:
        self._attempt_with, self._shapes, self._dim = attempt_with, shapes, dim
        low, limit = shapes.dims.get(dim, (1, -1))
        self._is_limited = limit >= 0
        self._top = limit if self._is_limited else max(_ENDLESS, low)
        self._low = min(max(low, 1), self._top)
        self._tried: dict[int, Attempt] = {}

    def run(self) -> list[Plan]:
        good, is_largest = self._guess()
        if not self._fits(good):
            good, is_largest = max(good - 1, self._low), False
        if not self._fits(good) and not self._fits(good := self._smallest_that_runs()):
            return self._answer(good, None)
        if not is_largest and good < self._top and self._fits(good + 1):
            too_large = (value for value, tried in self._tried.items() if value > good and not tried.fits)
            good = _largest(self._fits, good + 1, min(too_large, default=self._top))
        value = _largest_that_runs(self._attempt(good).constraints, self._dim, self._low, good)
        if value is None or not self._fits(value):
            return self._answer(good, None)
        if not self._is_limited and good == self._top and value > good - _MAX_STEPS_DOWN:
            return self._answer(value, None, is_unlimited=True)
        return self._answer(value, value)

    def _guess(self) -> tuple[int, bool]:
        """Infer once, and search the forecast. Where a real plan matches it to the byte, it is trusted to end there."""
        first = min(max(_FIRST_TRY, 2 * self._low), self._top)
        attempt = self._plan(first)
        if first == self._low or attempt.is_refused or any(plan.at_least for plan in attempt.plans):
            return self._low, False
        if first == self._top and attempt.fits:
            return first, True
        guess = _largest(lambda v: min(attempt.spare(Change(self._dim, first, v))) >= 0, self._low, self._top)
        return guess, guess != first and attempt.spare(Change(self._dim, first, guess)) == self._attempt(guess).spare()

    def _smallest_that_runs(self) -> int:
        """A window can need more than the smallest input, so a model that fails there may yet fit further up."""
        first = last = self._low
        while self._attempt(last).is_refused:
            if last >= min(self._top, _LARGEST_WINDOW):
                return self._low
            first, last = last + 1, min(last * 2, self._top)
        return first + bisect_left(range(first, last), True, key=lambda value: not self._attempt(value).is_refused)

    def _plan(self, value: int) -> Attempt:
        attempt = self._attempt_with(self._shapes._replace(dims={**self._shapes.dims, self._dim: (self._low, value)}))
        self._tried[value] = attempt._replace(growths=[])  # they hold whole graphs
        return attempt

    def _attempt(self, value: int) -> Attempt:
        return self._tried.get(value) or self._plan(value)

    def _fits(self, value: int) -> bool:
        return self._attempt(value).fits

    def _answer(self, value: int, fit: int | None, is_unlimited: bool = False) -> list[Plan]:
        for plan in (plans := self._attempt(value).plans):
            plan.fit = Fit(self._dim, fit, is_unlimited)
        return plans


def _largest(fits: Callable[[int], bool], good: int, top: int) -> int:
    """Return a value from `good` up that fits where one more does not, or the top."""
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
