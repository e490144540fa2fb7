"""The search for the largest value of a dim that fits."""

from collections.abc import Callable

from aicpu_engine.memory.records import Fit, Plan
from aicpu_engine.memory.verdicts import passes
from aicpu_engine.passes.shape_options import ShapeLimits

_ENDLESS, _LARGEST_WINDOW = 2**40, 2**16


def largest_fit(plans_for: Callable[[ShapeLimits], list[Plan]], shapes: ShapeLimits, dim: str) -> list[Plan]:
    """Return the plans for the dim from its lower limit up to a value that fits, where one more does not."""
    low = max(shapes.dims.get(dim, (1, 1))[0], 1)

    def attempt(value: int) -> tuple[list[Plan], bool]:
        plans = plans_for(shapes._replace(dims={**shapes.dims, dim: (low, value)}))
        return plans, all(map(passes, plans))

    # A window can need more than the smallest input, so a model that fails there may yet fit further up.
    good = low
    best, fits = smallest, _ = attempt(good)
    while _is_refused(best) and good < _LARGEST_WINDOW:
        good *= 2
        best, fits = attempt(good)
    if not fits:
        return _with(smallest if _is_refused(best) else best, Fit(dim, None, False))
    endless, fits = attempt(max(_ENDLESS, good))
    if fits:
        return _with(endless, Fit(dim, None, True))
    bad = _ENDLESS
    while good + 1 < bad:
        value = min(good * 16, (good + bad) // 2)
        plans, fits = attempt(value)
        good, bad, best = (value, bad, plans) if fits else (good, value, best)
    return _with(best, Fit(dim, good, False))


def _is_refused(plans: list[Plan]) -> bool:
    return any(plan.refused for plan in plans)


def _with(plans: list[Plan], fit: Fit) -> list[Plan]:
    for plan in plans:
        plan.fit = fit
    return plans
