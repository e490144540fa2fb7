"""Counting and adding up results."""

from collections import Counter
from collections.abc import Iterable

from aicpu_engine.results import OpResult, Refusal, Summary


class Tally:
    def __init__(self, results: Iterable[OpResult | Refusal] = ()) -> None:
        self.sized = 0
        self.refusals: Counter[str] = Counter()  # by error code
        self._total = self._total_max = 0
        self._bounded = True
        self.add(results)

    def add(self, results: Iterable[OpResult | Refusal]) -> None:
        sized = total = total_max = 0
        for result in results:
            if not isinstance(result, OpResult):
                self.refusals[result.error.code] += 1
                continue
            sized += 1
            for output in result.outputs:
                total += output.size
                if output.max_size is None:
                    self._bounded = False
                else:
                    total_max += output.max_size
        self.sized += sized
        self._total += total
        self._total_max += total_max

    def summary(self, ops: int) -> Summary:
        safe = self._total_max if self._bounded and not self.refusals else None
        return Summary(ops, self.sized, self.refusals.total(), self._total, safe)
