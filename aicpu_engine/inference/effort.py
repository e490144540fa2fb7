"""A limit on the work of inference, which goes through a loop's body several times for each loop around it."""

from collections import Counter
from collections.abc import Sequence

from aicpu_engine.limits import Limits

_VISITS_PER_OP = 4
_USUAL_PASSES = 64  # enough for one loop that is tried trip by trip, or for three plain ones inside each other


class Visits:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._passes: Counter[object] = Counter()
        self._count = 0

    def add(self, steps: Sequence[object]) -> None:
        """Count one pass through a graph or a loop's body. Raises AicpuError if it would pass the limit."""
        if not steps:
            return
        self._passes[steps[0]] += 1
        passes = self._passes[steps[0]]
        # Passes multiply with every further loop, so the later ones weigh more and end a hopeless nest early.
        self._count += len(steps) * (1 if passes <= _USUAL_PASSES else passes // 2)
        if self._count > _VISITS_PER_OP * self._limits.max_ops:
            raise self._limits.exceeded("max_ops", "the number of ops, with every function call and loop followed,")
