"""Job processes, against a real server. The op `Hold` says which process has it, and waits to be released."""

import gzip
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psutil
import pytest

from tests.support import encode, op, serving, wait_for

PLUGIN = """
import ctypes, os, pathlib, re, subprocess, time
from aicpu_engine.ops import register_op, rule

here = pathlib.Path(__file__).parent
with open(here / "loads", "a") as loads:
    print(os.getpid(), file=loads)

@rule("Hold")
def hold(x, *, how: str = "wait"):
    (here / f"held-{os.getpid()}").touch()
    if how == "crash":
        os._exit(1)
    if how == "print":
        print("more than a pipe holds" * 50_000, "from Python")
        ctypes.CDLL(None).puts(b"from C")
        subprocess.run("cat; echo from a child", shell=True)
        return x
    if how == "spin":  # in C, where no other thread gets a turn
        re.match("(a+)+b", "a" * 99)
    while not (here / "release").exists():
        time.sleep(0.01)
    return x
"""
PROGRAM = """
import sys, threading, uvicorn
from aicpu_engine import TensorDesc
from aicpu_engine.ops import register_op, rule
import imported_ops

def of_length(length):
    class Rules:
        def infer(self, op):
            return [TensorDesc("int8", [length])]
    return Rules

@rule("InMain")
def in_main(x):
    return x

register_op("Closure")(of_length(7))
register_op("Lambda")(lambda: of_length(9)())
lock = threading.Lock()
register_op("Locked")(lambda: lock and of_length(1)())
print("the program ran", flush=True)
{guard}uvicorn.run("aicpu_engine.api:app", port=int(sys.argv[2]))
"""
X = [{"dtype": "float32", "shape": [2, 3]}]
LARGE = 2**21


def hold(how="wait"):
    return encode({"type": "Hold", "inputs": X, "attrs": {"how": how}})


@pytest.fixture
def start(tmp_path):
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "tmp").mkdir()
    with ExitStack() as stack:
        yield lambda *flags, **options: stack.enter_context(
            serving("--plugin", tmp_path / "plugin.py", *flags, env={"TMPDIR": str(tmp_path / "tmp")}, **options)
        )
        (tmp_path / "release").touch()


def holders(folder, count=1):
    wait_for(lambda: len(list(folder.glob("held-*"))) >= count)
    return [int(path.name.removeprefix("held-")) for path in folder.glob("held-*")]


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def posted(service, url, body):
    with socket.create_connection(("127.0.0.1", service.port), 60) as client:
        client.sendall(f"POST {url} HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
        yield client


def test_plain_requests_pass_while_every_job_is_held(start, tmp_path):
    service = start("--max-jobs", 1, "--max-waiting", 0)
    with ThreadPoolExecutor() as pool:
        small = pool.submit(service.post, "/v1/size?resolve", content=hold())
        large = pool.submit(service.post, "/v1/size/file?resolve", content=hold().ljust(LARGE))
        assert service.process.pid not in holders(tmp_path, 2)
        assert service.get("/healthz").is_success
        for body in (encode(op()), gzip.compress(encode(op())), encode(op()).ljust(100_000)):
            assert service.post("/v1/size", content=body).json()["output_memsize_vector"] == [24]
        assert service.post("/v1/size/batch", json=[op()] * 500 + [1]).json()["summary"]["sized"] == 500
        assert "--max-waiting" in service.post("/v1/size/file", json=op()).json()["detail"]
        (tmp_path / "release").touch()
        assert small.result().json()["output_memsize_vector"] == [24]
        assert large.result().json()["summary"]["total_size"] == 24


def test_a_job_ends_when_its_client_leaves(start, tmp_path):
    service = start("--max-jobs", 1)
    with posted(service, "/v1/memory?resolve", hold("spin").ljust(LARGE)):
        (pid,) = holders(tmp_path)
    wait_for(lambda: has_ended(pid) and "status=499" in service.log())
    assert not any((tmp_path / "tmp").iterdir())
    assert service.post("/v1/size/file", content=encode(op()).ljust(LARGE)).is_success


def test_clients_that_leave_at_once_leave_no_processes_behind(start):
    service = start("--max-jobs", 1)
    for count in range(1, 6):
        with posted(service, "/v1/size?resolve", hold()):
            service.get("/healthz")
        wait_for(lambda count=count: service.log().count("status=499") == count)
    wait_for(lambda: len(psutil.Process(service.process.pid).children()) <= 1)


def test_a_job_ends_at_its_deadline(start):
    service = start("--job-timeout", 1)
    problem = service.post("/v1/size?resolve", content=hold("spin")).json()
    assert (problem["status"], problem["code"]) == (504, "JOB_TIMEOUT")
    assert "1 s; raise it with --job-timeout" in problem["detail"]
    wait_for(lambda: not psutil.Process(service.process.pid).children())


def test_a_dead_process_costs_only_its_request(start, tmp_path):
    service = start()
    with posted(service, "/v1/size?resolve", hold()) as other:
        holders(tmp_path)
        assert "died" in service.post("/v1/size?resolve", content=hold("crash")).json()["detail"]
        (tmp_path / "release").touch()
        assert other.recv(100).startswith(b"HTTP/1.1 200")
    for idle in psutil.Process(service.process.pid).children():
        idle.kill()
        wait_for(lambda idle=idle: has_ended(idle.pid))
    assert service.post("/v1/size?resolve", content=hold()).is_success


def test_a_process_loads_the_plugins_once(start, tmp_path):
    service = start()
    (tmp_path / "release").touch()
    for _ in range(3):
        assert service.post("/v1/size?resolve", content=hold()).is_success
        assert service.get("/v1/ops/Hold").json()["source"] == "plugin"
    assert (tmp_path / "loads").read_text().split() == [str(service.process.pid), *map(str, holders(tmp_path))]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a busy child with its parent")
def test_a_killed_server_takes_its_jobs_along_and_the_next_removes_its_files(start, tmp_path):
    service = start()
    with posted(service, "/v1/size/file?resolve", hold("spin").ljust(LARGE)):
        (pid,) = holders(tmp_path)
        start()
        assert len(list((tmp_path / "tmp").iterdir())) == 1  # the file of a live server stays
        service.process.kill()
        wait_for(lambda: has_ended(pid))
    start()
    assert not any((tmp_path / "tmp").iterdir())


def test_a_signal_to_the_whole_group_lets_a_job_finish(start, tmp_path):
    service = start(start_new_session=True)
    with posted(service, "/v1/size?resolve", hold()) as client:
        (pid,) = holders(tmp_path)
        os.killpg(service.process.pid, signal.SIGTERM)
        wait_for(lambda: "Waiting for connections to close" in service.log())
        (tmp_path / "release").touch()
        assert client.recv(100).startswith(b"HTTP/1.1 200")
    assert service.process.wait(60) == 0
    wait_for(lambda: has_ended(pid))
    assert "Traceback" not in service.log()


def test_what_a_plugin_prints_goes_to_the_log(start):
    service = start("--job-timeout", 20)
    for _ in range(2):
        assert service.post("/v1/size?resolve", content=hold("print")).json()["output_memsize_vector"] == [24]
    assert service.log().count(r"from Python\nfrom C\nfrom a child") == 2


def test_the_shutdown_timeout_ends_a_job(start, tmp_path):
    service = start("--shutdown-timeout", 1)
    with posted(service, "/v1/size/file?resolve", hold("spin").ljust(LARGE)) as client:
        (pid,) = holders(tmp_path)
        service.process.terminate()
        assert client.recv(100).startswith(b"HTTP/1.1 503")
    assert service.process.wait(60) == 0
    wait_for(lambda: has_ended(pid))
    assert "Traceback" not in service.log()
    assert not any((tmp_path / "tmp").iterdir())


def test_the_disk_that_waiting_bodies_take_is_bounded(start, tmp_path):
    service = start("--max-body", LARGE, "--max-upload", LARGE)
    body = hold().ljust(LARGE)
    with posted(service, "/v1/size/file?resolve", body), posted(service, "/v1/size/file?resolve", body):
        holders(tmp_path, 2)
        assert "too many large bodies" in service.post("/v1/size/file", content=body).json()["detail"]
    wait_for(lambda: service.post("/v1/size/file", content=encode(op()).ljust(LARGE)).is_success)


@pytest.mark.parametrize("guard", ["", "if __name__ == '__main__': "], ids=["no-main-guard", "main-guard"])
def test_a_program_that_serves_the_app_keeps_its_ops(tmp_path, guard):
    (tmp_path / "program.py").write_text(PROGRAM.replace("{guard}", guard))
    (tmp_path / "imported_ops.py").write_text("from aicpu_engine.ops import rule\n@rule('Same')\ndef same(x): return x")
    with serving(command=(sys.executable, tmp_path / "program.py")) as service:
        ops = [{"type": name, "inputs": X} for name in ("Closure", "Lambda", "Same", "InMain", "Locked")]
        *sized, locked = service.post("/v1/size/batch?resolve", json=ops).json()["results"]
        assert [result["output_memsize_vector"] for result in sized] == [[7], [9], [24], [24]]
        assert "cannot be copied to a job process" in locked["error"]["detail"]
        assert service.log().count("the program ran") == 1


def test_a_large_answer_arrives_whole_and_leaves_no_file(start, tmp_path):
    answer = start().post("/v1/size/batch", json=[op(shape=[count]) for count in range(10_000)])
    assert int(answer.headers["content-length"]) == len(answer.content) > 2**20
    assert [result["output_memsize_vector"] for result in answer.json()["results"]] == [[4 * n] for n in range(10_000)]
    assert not any((tmp_path / "tmp").iterdir())
