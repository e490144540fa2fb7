"""The server's CPU time and memory, read from outside the process. Linux only."""

import http.client
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.measure import Figure, mix, own_cpu, ratio, timed
from tests.large_files import onnx_file, tensorflow_file, write_sparse
from tests.support import ROOT, Service, encode, op, serving

BASELINE = (sys.executable, "-m", "uvicorn", "benchmarks.baseline_app:app", "--no-access-log", "--no-proxy-headers")
SPINNING_PLUGIN = """
from aicpu_engine.ops import register_op

@register_op("Spin")
class Spin:
    def infer(self, op):
        while True:
            pass
"""


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of all threads of a process, to the nanosecond."""
    return time.clock_gettime((~pid << 3) | 2)  # the id that clock_getcpuclockid(3) gives


def family(service: Service) -> list[psutil.Process]:
    server = psutil.Process(service.process.pid)
    return [server, *server.children(recursive=True)]


def family_cpu_seconds(service: Service) -> float:
    """Count the job processes too, those that have ended included."""
    ended = psutil.Process(service.process.pid).cpu_times()
    return ended.children_user + ended.children_system + sum(cpu_seconds(process.pid) for process in family(service))


def family_mb(service: Service, field: str) -> float:
    return sum(memory_mb(process.pid, field) for process in family(service))


def memory_mb(pid: int, field: str) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def server_cpu(service: Service, url: str, bodies: list[bytes]) -> Callable[[], float]:
    """Return a function that sends the bodies on one connection, and gives the server's CPU for each."""

    def measure() -> float:
        connection = http.client.HTTPConnection("127.0.0.1", service.port)
        before = family_cpu_seconds(service)
        for body in bodies:
            connection.request("POST", url, body)
            answer = connection.getresponse()
            assert answer.read()
            assert answer.status == 200
        connection.close()
        return (family_cpu_seconds(service) - before) / len(bodies)

    return measure


def _added_memory(body: bytes) -> float:
    with serving() as service:
        service.post("/v1/size/file", json=op()).raise_for_status()  # starts the job process
        before = family_mb(service, "VmRSS")
        service.post("/v1/size/batch", content=body).raise_for_status()
        return family_mb(service, "VmHWM") - before


def _growth(name: str, url: str, body: bytes, status: int) -> Figure:
    """Memory of all processes after eight posts, against that after the first two."""
    with serving() as service:
        after = []
        for _ in range(8):
            assert service.post(url, content=body).status_code == status
            after.append(family_mb(service, "VmRSS"))
    first = max(after[:2])
    detail = f"{after[-1]:.0f} MB / {first:.0f} MB"
    return Figure(f"RSS after 8 posts / after 2, {name}", after[-1] / first, at_most=1.2, detail=detail)


def _upload_memory(name: str, parts: list[bytes | int]) -> Figure:
    with tempfile.TemporaryDirectory() as folder, serving() as service:
        with write_sparse(Path(folder, "large"), parts).open("rb") as file:
            service.post("/v1/size/file?all", content=file).raise_for_status()
        server, job = (memory_mb(process.pid, "VmHWM") for process in family(service))
    detail = f"server {server:.0f} MB, job {job:.0f} MB"
    return Figure(f"peak RSS of a process, upload of 2 GiB of {name}", max(server, job), "MB", 200, detail=detail)


def _slowest_probe(large: bytes) -> Figure:
    """The longest wait for /healthz or one op, while a plugin spins and large and small batches arrive."""
    spinning = encode({"type": "Spin", "inputs": []})
    loads = [("/v1/size?resolve", spinning), ("/v1/size/batch", large), ("/v1/size/batch", encode(mix()))]
    with tempfile.NamedTemporaryFile("w", suffix=".py") as plugin:
        print(SPINNING_PLUGIN, file=plugin, flush=True)
        with serving("--plugin", plugin.name, "--job-timeout", 3) as service, ThreadPoolExecutor() as pool:
            end, waits = time.monotonic() + 6, []

            def send(url: str, body: bytes) -> None:
                connection = http.client.HTTPConnection("127.0.0.1", service.port)
                while time.monotonic() < end:
                    connection.request("POST", url, body)
                    connection.getresponse().read()
                    time.sleep(0.05)
                connection.close()

            senders = [pool.submit(send, *load) for load in loads]
            while not all(sender.done() for sender in senders):
                for method, url, body in (("GET", "/healthz", None), ("POST", "/v1/size", encode(op()))):
                    waits.append(service.request(method, url, content=body).raise_for_status().elapsed.total_seconds())
                time.sleep(0.005)
            for sender in senders:
                sender.result()
    detail = f"median {statistics.median(waits) * 1000:.1f} ms of {len(waits)}"
    return Figure("slowest /healthz or one op, under heavy jobs", max(waits) * 1000, "ms", at_most=100, detail=detail)


def figures() -> Iterator[Figure]:
    batch, small, large = (encode({"ops": mix(count)}) for count in (1000, 10_000, 100_000))
    singles = [encode(op) for op in mix()]
    with serving() as service, serving(command=BASELINE, cwd=ROOT) as baseline:
        yield Figure("idle RSS", family_mb(service, "VmRSS"), "MB", at_most=100)
        ours = server_cpu(service, "/v1/size/batch", [batch] * 5)
        loads = own_cpu(lambda: json.loads(batch), 5)
        yield ratio("server CPU, batch of 1,000 / json.loads", ours, loads, rounds=61, at_most=1.4)
        ours, constant = (server_cpu(server, "/v1/size", singles[::4]) for server in (service, baseline))
        yield ratio("server CPU, one op / constant FastAPI route", ours, constant, rounds=61, at_most=1.0)
        top, bottom = (timed(lambda body=body: service.post("/v1/size/batch", content=body)) for body in (large, small))
        yield ratio("time, batch of 100,000 / of 10,000", top, bottom, rounds=7, at_most=12)
    more, less = _added_memory(large), _added_memory(small)
    yield Figure(
        "added memory, batch of 100,000 / of 10,000", more / less, at_most=12, detail=f"{more:.0f} MB / {less:.0f} MB"
    )
    yield _slowest_probe(large)
    for name, build in (("ONNX", onnx_file), ("TensorFlow", tensorflow_file)):
        yield _upload_memory(name, build(1024, 2**21))
    yield _growth("batch over --max-ops", "/v1/size/batch", encode(mix(251_000)), 413)
    yield _growth("40 MB of no format", "/v1/size/file", b"x" * 40_000_000, 422)
    yield _growth("batch of 100,000", "/v1/size/batch", large, 200)
