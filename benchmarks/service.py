"""The server's CPU time and memory, read from outside the process. Linux only."""

import http.client
import json
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Figure, mix, ratio, timed
from tests.support import ROOT, Service, encode, serving

BASELINE = (sys.executable, "-m", "uvicorn", "benchmarks.baseline_app:app", "--no-access-log", "--no-proxy-headers")


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of all threads of a process, to the nanosecond."""
    return time.clock_gettime((~pid << 3) | 2)  # the id that clock_getcpuclockid(3) gives


def memory_mb(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def server_cpu(service: Service, url: str, bodies: list[bytes]) -> Callable[[], float]:
    """Return a function that sends the bodies on one connection, and gives the server's CPU for each."""

    def measure() -> float:
        connection = http.client.HTTPConnection("127.0.0.1", service.port)
        before = cpu_seconds(service.process.pid)
        for body in bodies:
            connection.request("POST", url, body)
            answer = connection.getresponse()
            assert answer.read()
            assert answer.status == 200
        connection.close()
        return (cpu_seconds(service.process.pid) - before) / len(bodies)

    return measure


def _added_memory(body: bytes) -> float:
    with serving() as service:
        before = memory_mb(service.process.pid, "VmRSS")
        service.post("/v1/size/batch", content=body).raise_for_status()
        return memory_mb(service.process.pid, "VmHWM") - before


def figures() -> Iterator[Figure]:
    batch, small, large = (encode({"ops": mix(count)}) for count in (1000, 10_000, 100_000))
    singles = [encode(op) for op in mix()]
    with serving() as service, serving(command=BASELINE, cwd=ROOT) as baseline:
        yield Figure("idle RSS", memory_mb(service.process.pid, "VmRSS"), "MB", at_most=100)
        ours = server_cpu(service, "/v1/size/batch", [batch] * 5)
        yield ratio(
            "server CPU, batch of 1,000 / json.loads", ours, timed(lambda: json.loads(batch), 5), rounds=61, at_most=2.0
        )
        ours, constant = (server_cpu(server, "/v1/size", singles[::4]) for server in (service, baseline))
        yield ratio("server CPU, one op / constant FastAPI route", ours, constant, rounds=61, at_most=1.0)
        top, bottom = (timed(lambda body=body: service.post("/v1/size/batch", content=body)) for body in (large, small))
        yield ratio("time, batch of 100,000 / of 10,000", top, bottom, rounds=7, at_most=12)
    more, less = _added_memory(large), _added_memory(small)
    yield Figure(
        "added memory, batch of 100,000 / of 10,000", more / less, at_most=12, detail=f"{more:.0f} MB / {less:.0f} MB"
    )
