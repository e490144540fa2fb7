"""A full disk, frozen processes and clients that stall, against real servers."""

import gzip
import http.client
import json
import select
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.api.held_jobs import MIB, children, has_ended, hold, limit_files, pids, posted, serving_hold, status_of
from tests.support import encode, op, serving, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets the limits of another process")

FILE = "/v1/size/file"
CHECK = "/v1/check?atc=--model=m.onnx --framework=5 --output=m --soc_version=Ascend310B4"


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    with serving_hold(tmp_path_factory.mktemp("hasty"), "--body-timeout", 1, "--job-timeout", 2) as service:
        yield service
        assert "Traceback" not in service.log()


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """It has room for 16 MiB of bodies and 8 MiB of answers."""
    with serving_hold(tmp_path_factory.mktemp("cramped"), "--max-body", "1MiB", "--max-upload", "8MiB") as service:
        yield service
        assert "Traceback" not in service.log()


def long_names(megabytes):
    """A batch whose answer is as large as itself, and costs next to nothing."""
    return encode([op(name="n" * 10**6)] * megabytes)


def answers_on_disk(service):
    """They are open, but have no name any more."""
    links = []
    for descriptor in Path(f"/proc/{service.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            links.append(descriptor.readlink())
    return [link for link in links if link.name.startswith("aicpu-engine-answer-")]


@pytest.mark.parametrize("url", [FILE, "/v1/size/batch", "/v1/memory", "/v1/check", CHECK])
@pytest.mark.parametrize(
    "body", [gzip.compress(b" " * MIB) * 40 + gzip.compress(b"[]"), b"[]".ljust(5 * MIB)], ids=["gzipped", "plain"]
)
def test_a_body_that_the_disk_cannot_hold_is_not_the_clients_fault(hasty, url, body):
    with limit_files(hasty, 4 * MIB):
        answer = hasty.post(url, content=body)
    assert (answer.status_code, answer.headers["retry-after"]) == (503, "1")
    assert "TMPDIR" in answer.json()["detail"]
    assert not any(hasty.temporary.iterdir())


def test_on_a_full_disk_a_plugin_can_print_and_a_large_answer_arrives(hasty, tmp_path):
    with limit_files(hasty, 0):
        assert hasty.post("/v1/size?resolve", content=hold(tmp_path, "print")).json()["output_memsize_vector"] == [24]
        answer = hasty.post("/v1/size/batch", json=[op()] * 10_000)
    assert len(answer.content) > MIB
    assert answer.json()["summary"]["total_size"] == 24 * 10_000
    assert not any(hasty.temporary.iterdir())


def test_workers_start_with_no_temporary_folder_at_all():
    def fill_disk():
        psutil.Process().rlimit(psutil.RLIMIT_FSIZE, (0, 0))

    with serving("--workers", 2, env={"PYTHONDONTWRITEBYTECODE": "1"}, preexec_fn=fill_disk) as service:
        assert service.post(FILE, json=op()).json()["summary"]["total_size"] == 24
        assert service.get("/metrics").is_success


def test_a_client_that_reads_nothing_loses_its_answer(hasty):
    with ExitStack() as stack:
        clients = [stack.enter_context(posted(hasty, FILE, long_names(12))) for _ in range(8)]
        assert [status_of(client) for client in clients] == [200] * 8
        clients.append(stack.enter_context(posted(hasty, FILE, encode(op(name="n" * 900_000)))))  # held in memory
        ports = {client.getsockname()[1] for client in clients}
        server = psutil.Process(hasty.process.pid)
        wait_for(lambda: not answers_on_disk(hasty), 10)
        wait_for(lambda: not ports & {link.raddr.port for link in server.net_connections() if link.raddr}, 10)
    assert hasty.log().count(f"{FILE} status=499") == 8


def test_a_client_that_reads_slowly_keeps_its_answer(hasty):
    with posted(hasty, FILE, long_names(6)) as client, http.client.HTTPResponse(client) as answer:
        answer.begin()
        start = b""
        for _ in range(15):  # longer than the timeout, for less than the kernel would buffer
            start += answer.read(2**16)
            time.sleep(0.1)
        assert json.loads(start + answer.read())["summary"]["sized"] == 6


def test_a_stalled_upload_gives_up_its_room(hasty):
    with ExitStack() as stack:
        clients = [
            stack.enter_context(posted(hasty, url, b" " * sent, 3_000_000))
            for url in ("/v1/size/batch", "/v1/check")
            for sent in (0, 10, 900_000, 2_000_000)
        ]
        assert {status_of(client) for client in clients} == {408}
    assert not any(hasty.temporary.iterdir())


def test_a_job_ends_at_its_deadline_with_what_its_plugin_started(hasty, tmp_path):
    problem = hasty.post("/v1/size?resolve", content=hold(tmp_path, "child orphan spin")).json()
    assert (problem["status"], problem["code"]) == (504, "JOB_TIMEOUT")
    assert "2 s; raise it with --job-timeout" in problem["detail"]
    wait_for(lambda: all(map(has_ended, pids(tmp_path) + pids(tmp_path, "child", 2))), 10)


def test_answers_that_wait_have_a_limit_in_total(cramped):
    with posted(cramped, FILE, long_names(5)) as unread:
        assert status_of(unread) == 200
        problem = cramped.post(FILE, content=long_names(5)).json()
        assert problem["status"] == 503
        assert "--max-body" in problem["detail"]
        assert len(answers_on_disk(cramped)) == 1
        assert cramped.post(FILE, content=long_names(2)).is_success
    wait_for(lambda: not answers_on_disk(cramped), 10)
    alone = cramped.post(FILE, json=[op(name="n" * 1000)] * 7700)
    assert len(alone.content) > 8 * MIB


@pytest.mark.parametrize("count", [4, 8])
def test_of_several_large_uploads_those_that_have_room_are_served(cramped, count):
    body, step = encode(op()).ljust(8 * MIB), 2**16
    with ExitStack() as stack:
        clients = [stack.enter_context(posted(cramped, FILE, b"", len(body))) for _ in range(count)]
        for start in range(0, len(body), step):
            for client in clients:
                if not select.select([client], [], [], 0)[0]:
                    client.sendall(body[start : start + step])
        statuses = sorted(map(status_of, clients))
    assert statuses[:2] == [200, 200]
    assert set(statuses) <= {200, 503}


def test_the_disk_that_waiting_bodies_take_is_bounded(cramped, tmp_path):
    url, body = f"{FILE}?resolve", hold(tmp_path).ljust(8 * MIB)
    with posted(cramped, url, body) as first, posted(cramped, url, body) as second:
        pids(tmp_path, count=2)
        assert "too many large bodies" in cramped.post("/v1/check", content=body).json()["detail"]
        (tmp_path / "release").touch()
        assert (status_of(first), status_of(second)) == (200, 200)
    assert cramped.post(url, content=body).is_success


def test_processes_that_froze_while_idle_are_replaced(cramped, tmp_path):
    url, body = "/v1/size?resolve", hold(tmp_path)
    with posted(cramped, url, body) as first, posted(cramped, url, body) as second:
        pids(tmp_path, count=2)
        (tmp_path / "release").touch()
        assert (status_of(first), status_of(second)) == (200, 200)
    frozen = children(cramped)
    for process in frozen:
        process.suspend()
    for _ in range(2):
        assert cramped.post(url, content=body, timeout=30).is_success
    assert all(has_ended(process.pid) for process in frozen)
