"""Job processes and the queues for them, against real servers."""

import gzip
import os
import select
import signal
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from aicpu_engine.api import scratch
from tests.api.held_jobs import MIB, X, children, has_ended, hold, pids, posted, serving_hold, status_of
from tests.support import encode, op, serving, wait_for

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
LARGE = 2 * MIB

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="it rests on what only Linux offers")


@pytest.fixture(scope="module")
def narrow(tmp_path_factory):
    with serving_hold(tmp_path_factory.mktemp("narrow"), "--max-jobs", 1, "--max-waiting", 0) as service:
        yield service
        assert "Traceback" not in service.log()


def test_plain_requests_pass_while_every_job_is_held(narrow, tmp_path):
    with ThreadPoolExecutor() as pool:
        small = pool.submit(narrow.post, "/v1/size?resolve", content=hold(tmp_path))
        large = pool.submit(narrow.post, "/v1/size/file?resolve", content=hold(tmp_path).ljust(LARGE))
        assert narrow.process.pid not in pids(tmp_path, count=2)
        assert narrow.get("/healthz").is_success
        for body in (encode(op()), gzip.compress(encode(op())), encode(op()).ljust(100_000)):
            assert narrow.post("/v1/size", content=body).json()["output_memsize_vector"] == [24]
        assert narrow.post("/v1/size/batch", json=[op()] * 500 + [1]).json()["summary"]["sized"] == 500
        for url in ("/v1/size/file", "/v1/check"):
            assert "--max-waiting" in narrow.post(url, json=op()).json()["detail"]
        (tmp_path / "release").touch()
        assert small.result().json()["output_memsize_vector"] == [24]
        assert large.result().json()["summary"]["total_size"] == 24


def test_stalled_bodies_are_limited_and_keep_no_single_op_out(narrow):
    url, batch = "/v1/size/batch", b"[]".ljust(900_000)
    with posted(narrow, url, batch, LARGE) as first, posted(narrow, url, batch, LARGE) as second:
        refused, *_ = select.select([first, second], [], [], 60)[0]
        assert status_of(refused) == 503
        assert "--max-waiting" in narrow.post(url, content=batch).text
        assert narrow.post("/v1/size", json=op()).is_success
    wait_for(lambda: narrow.post(url, content=batch).is_success)


def test_a_process_loads_the_plugins_once(narrow, tmp_path):
    for _ in range(3):
        assert narrow.post("/v1/size?resolve", content=hold(tmp_path, "pass")).is_success
        assert narrow.get("/v1/ops/Hold").json()["source"] == "plugin"
    (pid,) = pids(tmp_path)
    loads = (narrow.folder / "loads").read_text().split()
    assert (loads.count(str(narrow.process.pid)), loads.count(str(pid))) == (1, 1)


def test_what_a_plugin_prints_goes_to_the_log(narrow, tmp_path):
    for _ in range(2):
        assert narrow.post("/v1/size?resolve", content=hold(tmp_path, "print")).json()["output_memsize_vector"] == [24]
    assert narrow.log().count(r"from Python\nfrom C\nfrom a child") == 2


def test_a_large_answer_arrives_whole_and_leaves_no_file(narrow):
    answer = narrow.post("/v1/size/batch", json=[op(shape=[count]) for count in range(10_000)])
    assert int(answer.headers["content-length"]) == len(answer.content) > MIB
    assert [result["output_memsize_vector"] for result in answer.json()["results"]] == [[4 * n] for n in range(10_000)]
    assert not any(narrow.temporary.iterdir())


def test_a_dead_process_costs_only_its_request_and_takes_its_fork_along(narrow, tmp_path):
    with posted(narrow, "/v1/size?resolve", hold(tmp_path).ljust(LARGE)) as other:
        pids(tmp_path)
        answer = narrow.post("/v1/size?resolve", content=hold(tmp_path, "fork crash"), timeout=30)
        assert "died" in answer.json()["detail"]
        wait_for(lambda: all(map(has_ended, pids(tmp_path, "child"))), 10)
        (tmp_path / "release").touch()
        assert status_of(other) == 200
    for idle in children(narrow):
        idle.kill()
    assert narrow.post("/v1/size?resolve", content=hold(tmp_path)).is_success


@linux_only
def test_what_a_finished_job_leaves_running_is_ended(narrow, tmp_path):
    assert narrow.post("/v1/size?resolve", content=hold(tmp_path, "orphan")).json()["output_memsize_vector"] == [24]
    wait_for(lambda: all(map(has_ended, pids(tmp_path, "child"))), 10)


def test_a_job_ends_when_its_client_leaves(narrow, tmp_path):
    with posted(narrow, "/v1/memory?resolve", hold(tmp_path, "child spin").ljust(LARGE)):
        started = pids(tmp_path) + pids(tmp_path, "child")
    wait_for(lambda: all(map(has_ended, started)) and "/v1/memory status=499" in narrow.log(), 30)
    assert not any(narrow.temporary.iterdir())
    assert narrow.post("/v1/size/file", content=encode(op()).ljust(LARGE)).is_success


def test_clients_that_leave_at_once_leave_no_processes_behind(narrow, tmp_path):
    before = set(children(narrow))
    for count in range(1, 6):
        with posted(narrow, "/v1/size?resolve", hold(tmp_path)):
            narrow.get("/healthz")
        wait_for(lambda count=count: narrow.log().count("/v1/size status=499") == count)
    assert set(children(narrow)) <= before


@linux_only
def test_a_killed_server_takes_its_jobs_along_and_the_next_removes_its_files(tmp_path, monkeypatch):
    body = hold(tmp_path, "child spin").ljust(LARGE)
    with serving_hold(tmp_path) as service, posted(service, "/v1/size/file?resolve", body):
        started = pids(tmp_path) + pids(tmp_path, "child")
        monkeypatch.setattr(tempfile, "tempdir", str(service.temporary))
        scratch.remove_abandoned()
        monkeypatch.undo()
        assert len(list(service.temporary.iterdir())) == 1  # the file of a live server stays
        service.process.kill()
        wait_for(lambda: all(map(has_ended, started)), 10)
    with serving_hold(tmp_path) as service:
        assert not any(service.temporary.iterdir())


def test_sigterm_to_every_process_finishes_the_job_and_the_request_in_flight(tmp_path):
    body = encode(op())
    with (
        serving_hold(tmp_path) as service,
        posted(service, "/v1/size?resolve", hold(tmp_path)) as held,
        posted(service, "/v1/size", b"", len(body)) as arriving,
    ):
        (pid,) = pids(tmp_path)
        os.kill(pid, signal.SIGTERM)
        service.process.terminate()
        wait_for(lambda: "Waiting for connections to close" in service.log())
        (tmp_path / "release").touch()
        arriving.sendall(body)
        assert (status_of(held), status_of(arriving)) == (200, 200)
        assert service.process.wait(60) == 0
        wait_for(lambda: has_ended(pid))
        assert "Traceback" not in service.log()


def test_the_shutdown_timeout_ends_a_job_and_an_upload_with_a_problem(tmp_path):
    with (
        serving_hold(tmp_path, "--shutdown-timeout", 1) as service,
        posted(service, "/v1/size/file?resolve", hold(tmp_path, "child spin").ljust(LARGE)) as held,
        posted(service, "/v1/size/batch", b"[", LARGE) as arriving,
    ):
        started = pids(tmp_path) + pids(tmp_path, "child")
        service.process.terminate()
        assert (status_of(held), status_of(arriving)) == (503, 503)
        assert service.process.wait(60) == 0
        wait_for(lambda: all(map(has_ended, started)), 10)
        assert "Traceback" not in service.log()
        assert not any(service.temporary.iterdir())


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
