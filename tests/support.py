"""Paths, data and real processes for the tests."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
GOLDEN = ROOT / "tests" / "golden"
SAMPLES = ROOT.parent / "shared" / "samples"
COMMAND = [sys.executable, "-m", "aicpu_engine"]

needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="the real sample files (../shared/samples) are absent")


def needs_program(name):
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")


def golden(name):
    return [json.loads(line) for line in (GOLDEN / name).read_bytes().splitlines()]


def sample_facts(folder):
    """Return a test parameter (path, facts) for each real file in a folder, or one that skips."""
    if not SAMPLES.is_dir():
        return [pytest.param(None, None, marks=needs_samples)]
    facts = json.loads((SAMPLES / "expected.json").read_text("utf-8"))
    return [pytest.param(SAMPLES / key, facts[key], id=key) for key in facts if key.startswith(folder)]


def shape_type(number, **more):
    return {"_aicpu_unknown_shape": True, "_unknown_shape_type": number, **more}


def op(dtype="float32", shape=(2, 3), attrs=None, name="n", **tensor):
    output = {"dtype": dtype, "shape": list(shape), **tensor}
    return {"name": name, "type": "T", "outputs": [output]} | ({"attrs": attrs} if attrs else {})


def encode(value):
    return json.dumps(value).encode()


def codes(result):
    return [warning.code for warning in result.warnings]


def run(*args, stdin=b"", env=None, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, args)], input=stdin, capture_output=True, env=os.environ | (env or {}), cwd=ROOT, **options
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr
    return done


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


class Service(httpx.Client):
    """A client of a running `aicpu-engine serve`, with its `process` and `log()`."""

    def log(self):
        return self.log_path.read_text("utf-8")

    def is_up(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(httpx.TransportError):
            return self.get("/healthz").is_success


@contextlib.contextmanager
def serving(*args, env=None, command=(*COMMAND, "serve"), uds=None, verify=True, **options):
    port = free_port()
    address = ["--uds", uds] if uds else ["--port", port]
    url = f"{'http' if verify is True else 'https'}://127.0.0.1:{port}"
    transport = httpx.HTTPTransport(uds=uds and str(uds), verify=verify)
    with (
        tempfile.NamedTemporaryFile() as log,
        Service(base_url=url, transport=transport, timeout=120, trust_env=False) as client,
    ):
        client.url, client.port, client.log_path = url, port, Path(log.name)
        client.process = subprocess.Popen(
            [*map(str, (*command, *address, *args))], stdout=log, stderr=log, env=os.environ | (env or {}), **options
        )
        try:
            wait_for(lambda: "listening on" in client.log() or not uds or client.process.poll())
            wait_for(client.is_up)
            yield client
        finally:
            client.process.terminate()
            client.process.wait(60)
            client.last_log = client.log()
