"""Figures, and timing two things in turns so that a noisy machine slows both alike."""

import gc
import itertools
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from tests.support import golden


@dataclass
class Figure:
    name: str
    value: float
    unit: str = "x"
    at_most: float | None = None
    at_least: float | None = None
    detail: str = ""

    @property
    def met(self) -> bool:
        return (self.at_least or 0) <= self.value <= (self.at_most or self.value)

    def __str__(self) -> str:
        target = f"<= {self.at_most}" if self.at_most else f">= {self.at_least}" if self.at_least else ""
        verdict = "" if not target else "met" if self.met else "MISSED"
        return f"{self.name:<58}{self.value:>10.3f} {self.unit:<6}{target:<8}{verdict:<7}{self.detail}"


def mix(count: int = 1000) -> list[dict[str, Any]]:
    return list(itertools.islice(itertools.cycle(case["op"] for case in golden("mix.jsonl")), count))


def timed(
    work: Callable[[], object], repeat: int = 1, clock: Callable[[], float] = time.perf_counter
) -> Callable[[], float]:
    """Return a function that gives the seconds of one run of `work`."""

    def measure() -> float:
        gc.freeze()  # the benchmark's own objects must not slow the collector
        return timeit.timeit(work, setup=gc.enable, timer=clock, number=repeat) / repeat

    return measure


def own_cpu(work: Callable[[], object], repeat: int = 1) -> Callable[[], float]:
    """`timed`, for work in this process. The time that other processes take does not count."""
    return timed(work, repeat, time.process_time)


def ratio(name: str, top: Callable[[], float], bottom: Callable[[], float], rounds: int = 15, **target: Any) -> Figure:
    """Measure both in turns, after a round to warm up, and take the median of the rounds' ratios."""
    pairs = [(top(), bottom()) for _ in range(rounds + 1)][1:]
    detail = " / ".join(f"{statistics.median(side) * 1000:.3f} ms" for side in zip(*pairs, strict=True))
    return Figure(name, statistics.median(a / b for a, b in pairs), detail=detail, **target)
