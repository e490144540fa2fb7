"""Prometheus metrics. Every label comes from a fixed set: route templates, statuses and error codes."""

import os

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from aicpu_engine.pipeline.tally import Tally

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_SECONDS = (0.00025, 0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)


class Metrics:
    def __init__(self) -> None:
        self._registry = own = CollectorRegistry()
        self._requests = Counter("aicpu_engine_requests", "Requests answered.", ["route", "status"], registry=own)
        self._latency = Histogram(
            "aicpu_engine_request_seconds", "Time to answer a request.", ["route"], buckets=_SECONDS, registry=own
        )
        self._refusals = Counter("aicpu_engine_refusals", "Ops and requests refused.", ["code"], registry=own)
        self.sized = Counter("aicpu_engine_ops_sized", "Ops sized.", registry=own)
        self._series: dict[tuple[str, int], tuple[Counter, Histogram]] = {}  # `labels` is slow for every request
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # several workers: sum the files that they all write
            self._registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(self._registry)  # type: ignore[no-untyped-call]

    def count_request(self, route: str, status: int, seconds: float) -> None:
        series = self._series.get((route, status))
        if series is None:
            series = self._series[route, status] = self._requests.labels(route, status), self._latency.labels(route)
        series[0].inc()
        series[1].observe(seconds)

    def count_refusal(self, code: str, count: int = 1) -> None:
        self._refusals.labels(code).inc(count)

    def count_ops(self, tally: Tally) -> None:
        self.sized.inc(tally.sized)
        for code, count in tally.refusals.items():
            self.count_refusal(code, count)

    def render(self) -> bytes:
        return generate_latest(self._registry)
