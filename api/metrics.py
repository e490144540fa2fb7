"""Prometheus metrics. Every label comes from a fixed set: route templates, statuses and error codes."""

import os
import time
from contextlib import suppress
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from aicpu_engine.pipeline.tally import Tally

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_SECONDS = (0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)
_FILE_BYTES = 2**17  # holds a series for every route, status and code
_RETRY_SECONDS = 1


class _Instruments:
    def __init__(self, registry: CollectorRegistry) -> None:
        self.requests = Counter("aicpu_engine_requests", "Requests answered.", ["route", "status"], registry=registry)
        self.latency = Histogram(
            "aicpu_engine_request_seconds", "Time to answer a request.", ["route"], buckets=_SECONDS, registry=registry
        )
        self.refusals = Counter("aicpu_engine_refusals", "Ops and requests refused.", ["code"], registry=registry)
        self.sized = Counter("aicpu_engine_ops_sized", "Ops sized.", registry=registry)


class Metrics:
    """Several workers each write files, which are summed. One that has no room for them counts nothing until it has."""

    def __init__(self) -> None:
        self._folder = os.environ.get(FOLDER_VARIABLE)
        self._registry = CollectorRegistry()
        self._instruments: _Instruments | None = None
        self._next_try = 0.0
        self._series: dict[tuple[str, int], tuple[Counter, Histogram]] = {}  # `labels` is slow for every request
        if self._folder:
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]
        self._open()

    def _open(self) -> _Instruments | None:
        if not self._instruments and time.monotonic() >= self._next_try:
            self._next_try = time.monotonic() + _RETRY_SECONDS
            with suppress(OSError):
                if self._folder:
                    _reserve_files(self._folder)
                self._instruments = _Instruments(CollectorRegistry() if self._folder else self._registry)
        return self._instruments

    def count_request(self, route: str, status: int, seconds: float) -> None:
        series = self._series.get((route, status))
        if series is None:
            if not (own := self._open()):
                return
            series = self._series[route, status] = own.requests.labels(route, status), own.latency.labels(route)
        series[0].inc()
        series[1].observe(seconds)

    def count_refusal(self, code: str, count: int = 1) -> None:
        if own := self._open():
            own.refusals.labels(code).inc(count)

    def count_sized(self, count: int = 1) -> None:
        if own := self._open():
            own.sized.inc(count)

    def count_ops(self, tally: Tally) -> None:
        self.count_sized(tally.sized)
        for code, count in tally.refusals.items():
            self.count_refusal(code, count)

    def render(self) -> bytes:
        return generate_latest(self._registry)


def _reserve_files(folder: str) -> None:
    """prometheus_client would map sparse files, and on a full disk a write to one kills the process with SIGBUS."""
    for kind in ("counter", "histogram"):
        with Path(folder, f"{kind}_{os.getpid()}.db").open("ab") as file:
            file.write(bytes(max(_FILE_BYTES - file.tell(), 0)))
