"""Requests per second and latency under wrk, on this machine only."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Figure, mix
from tests.support import encode, serving

HERE = Path(__file__).parent


def figures() -> Iterator[Figure]:
    if not (shutil.which("wrk") and shutil.which("cc")):
        print("load: skipped, as it needs wrk and a C compiler")
        return
    with tempfile.TemporaryDirectory() as scratch:
        bodies, shim, uds = (Path(scratch, name) for name in ("bodies", "shim.so", "socket"))
        bodies.write_bytes(b"\n".join(map(encode, mix())))
        subprocess.run(["cc", "-shared", "-fPIC", "-o", shim, HERE / "wrk_unix.c", "-ldl"], check=True)
        for workers in (1, 2):
            for socket in (None, uds):
                with serving("--workers", workers, uds=socket) as service:
                    time.sleep(2)  # until every worker accepts
                    env = os.environ | ({"LD_PRELOAD": str(shim), "WRK_SOCKET": str(uds)} if socket else {})
                    url = f"{service.url}/v1/size"
                    command = ["wrk", "-t1", "-c32", "-d5s", "-s", HERE / "wrk.lua", url, "--", bodies]
                    rate, p50, p99, errors = map(float, subprocess.check_output(command, env=env).split()[-4:])
                assert errors == 0
                name = f"wrk, {workers} worker(s), {'Unix socket' if socket else 'TCP'}"
                yield Figure(name, rate, "req/s", detail=f"p50 {p50:.2f} ms, p99 {p99:.2f} ms")
