"""The search for the largest value of a dim that fits, and with which the model can run."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.inference.shape_options import OPEN, ShapeLimits, Span, bad_option
from aicpu_engine.ir.needs import WHOLE_MODEL, Need, Survey
from aicpu_engine.memory.estimate import Growth
from aicpu_engine.memory.forecast import Change
from aicpu_engine.memory.records import Fit, Plan, Stop
from aicpu_engine.memory.verdicts import passes
from aicpu_engine.pipeline.fit_words import cause_of, warnings_of
from aicpu_engine.pipeline.running import Running, RunSearch, merged
from aicpu_engine.pipeline.sieve import Fault
from aicpu_engine.text import quoted

_ENDLESS, _LARGEST_WINDOW = 2**40, 2**16
_NEAR_THE_END = 2**20  # a dim that gets this close to endless is held back only by having to be a multiple
_SECANTS = 8
_FIRST_TRY = 4096  # large, so that the shapes are not simplified in ways that hold for small values only

Probe = Callable[[ShapeLimits], list[Survey]]


class Attempt(NamedTuple):
    """The plans of some files under one set of limits, and what their ops need of the dims."""

    plans: list[Plan]
    surveys: list[Survey]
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


def largest_fit(
    attempt_with: Callable[[ShapeLimits], Attempt], probe: Probe, shapes: ShapeLimits, dim: str, stated: Iterable[Span]
) -> list[Plan]:
    """Return the plans for the dim from its lower limit up to the value found. `stated` are the files' own limits."""
    if dim in shapes.ties:
        raise bad_option("--fit", f"{quoted(dim)} follows from other dims; fit one of those")
    beyond = Fault(Need(None, ""), {})
    for least, most in stated:
        low, high = shapes.dims.get(dim, OPEN)
        span = low or least, high if most < 0 else most if high < 0 else max(min(high, most), low)
        shapes = shapes if span == OPEN else shapes._replace(dims={**shapes.dims, dim: span})
        if most == span[1] >= 0:
            beyond = Fault(Need(WHOLE_MODEL, f"it was exported for at most {most}"), {})
    return _Search(attempt_with, probe, shapes, dim, beyond).run()


class _Search:
    def __init__(
        self, attempt_with: Callable[[ShapeLimits], Attempt], probe: Probe, shapes: ShapeLimits, dim: str, beyond: Fault
    ) -> None:
        self._beyond = beyond  # what rules out the values above the dim's limit
        self._attempt_with, self._probe_with, self._shapes, self._dim = attempt_with, probe, shapes, dim
        low, limit = shapes.dims.get(dim, (1, -1))
        self._is_limited = limit >= 0
        self._top = limit if self._is_limited else max(_ENDLESS, low)
        self._low = min(max(low, 1), self._top)
        self._tried: dict[int, Attempt] = {}
        self._is_device_short = False  # by the forecast, at one more than the guess

    def run(self) -> list[Plan]:
        good, is_largest = self._guess()
        step = 1
        while good > self._low and not self._fits(good):  # the forecast is seldom far off
            good, is_largest, step = max(good - step, self._low), False, step * 8
        if not self._fits(good) and not self._fits(good := self._smallest_that_runs()):
            refusal = merged(self._attempt(good).surveys).refusal
            if refusal:
                return self._answer(good, None, "model", Running(None, Fault(refusal, {})))
            return self._answer(good, None, self._shortage(good))
        if not is_largest and good < self._top and self._fits(good + 1):
            too_large = (value for value, tried in self._tried.items() if value > good and not tried.fits)
            good = _largest(self._fits, good + 1, min(too_large, default=self._top))
        return self._largest_that_runs(good)

    def _largest_that_runs(self, good: int) -> list[Plan]:
        """The survey is from the narrowest range that holds `good`. At one value, nothing varies with the dim."""
        wider = (value for value, tried in self._tried.items() if value > good and not tried.is_refused)
        attempt = self._attempt(good if good > self._low else min(wider, default=good))
        op_count = sum(len(plan.ops) + len(plan.removed_ops) for plan in attempt.plans)
        search = RunSearch(merged(attempt.surveys), self._dim, self._probe, op_count)
        running = search.largest(self._low, good)
        while running.value is not None and not self._fits(running.value):  # memory need not grow with the dim
            good = running.value - 1
            running = search.largest(self._low, good)
        value, stop = running.value, running.stop
        if value is not None and not self._is_limited and value > self._top - _NEAR_THE_END and good == self._top:
            return self._answer(value, None, None, running)
        if value == self._top:
            running = running._replace(stop=(stop := self._beyond))
        if (beyond := self._tried.get(good + 1)) and any(plan.at_least for plan in beyond.plans):
            running = running._replace(is_cut_short=True)  # a tensor has no bound there, so it may yet fit
        if stop or (running.is_cut_short and value != good):
            return self._answer(value or good, value, "limit" if stop and not stop.need.op else "model", running)
        planned = self._low if value is None else value
        return self._answer(planned, value, self._shortage(good + 1), running)

    def _guess(self) -> tuple[int, bool]:
        """Infer once, and search the forecast. Where a real plan matches it to the byte, it is trusted to end there."""
        first = min(max(_FIRST_TRY, 2 * self._low), self._top)
        attempt = self._plan(first)
        if first == self._low or attempt.is_refused or any(plan.at_least for plan in attempt.plans):
            return self._low, False
        if first == self._top and attempt.fits:
            return first, True
        spare = cache(lambda value: attempt.spare(None if value == first else Change(self._dim, first, value)))
        guess = _last_with_room(lambda value: min(spare(value)), self._low, self._top, first)
        self._is_device_short = guess < self._top and spare(guess + 1)[-1] < 0
        return guess, guess != first and spare(guess) == self._attempt(guess).spare()

    def _shortage(self, value: int) -> Stop:
        """Return which of the two a value does not fit. If it fits neither, that is the device.

        Where a tensor has no bound, no amount of memory would do, so it is the model.
        """
        if value in self._tried and any(plan.at_least for plan in self._tried[value].plans):
            return "model"
        plan = self._tried.get(value, next(iter(self._tried.values()))).plans[0]
        if not plan.device or not plan.budget:
            return "device" if plan.device else "budget"
        return "device" if (not plan.device.fits if value in self._tried else self._is_device_short) else "budget"

    def _probe(self, spans: Mapping[str, Span]) -> Survey:
        try:
            return merged(self._probe_with(self._shapes._replace(dims={**self._shapes.dims, **spans})))
        except AicpuError as error:
            if error.code != ErrorCode.INVALID_OPTION:
                raise
            return Survey([], {}, {}, Need(WHOLE_MODEL, error.reason))  # a tie or an export rules these values out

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

    def _answer(self, planned: int, value: int | None, stop: Stop | None, running: Running | None = None) -> list[Plan]:
        fault = running.stop if running and stop == "model" else None
        cause = fault and cause_of(fault, self._dim, None if value is None else value + 1)
        for plan in (plans := self._attempt(planned).plans):
            plan.fit = Fit(self._dim, value, stop is None, stop, cause)
            plan.warnings += warnings_of(running, self._dim) if running else ()
        return plans


def _last_with_room(room: Callable[[int], int], good: int, top: int, first: int) -> int:
    """As `_largest`. Memory is nearly a straight line in a dim, so a few secants come before any halving."""
    bad, before, value = top + 1, good, first
    for _ in range(_SECANTS):
        good, bad = (value, bad) if room(value) >= 0 else (good, value)
        if good + 1 >= bad:
            return good
        if not (fall := room(before) - room(value)):
            break
        before, value = value, min(max(value + room(value) * (value - before) // fall, good + 1), bad - 1)
    return _largest(lambda value: room(value) >= 0, good, bad - 1)


def _largest(fits: Callable[[int], bool], good: int, top: int) -> int:
    """Return a value from `good` up that fits where one more does not, or the top."""
    if fits(top):
        return top
    bad = top
    while good + 1 < bad:
        value = min(good * 16, (good + bad) // 2)
        good, bad = (value, bad) if fits(value) else (good, value)
    return good
