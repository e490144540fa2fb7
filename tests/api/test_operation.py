"""Access, signals, workers, metrics and logs of a real server."""

import json
import socket
import ssl
import subprocess
import sys
import time

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from aicpu_engine.api import server
from aicpu_engine.api.settings import Settings
from aicpu_engine.limits import Limits
from tests.api.held_jobs import children, limit_files, posted
from tests.support import encode, needs_program, op, run, serving, wait_for

CLOSE = {"connection": "close"}


@pytest.fixture(scope="module")
def secured():
    with serving("--log-format", "json", env={"AICPU_ENGINE_TOKEN": "s3cret\n"}) as service:
        yield service


def test_a_token_guards_all_but_the_probe_and_the_pages(secured):
    for header in (None, "Bearer s3cre", "Basic s3cret", "s3cret", b"Bearer \xff"):
        answer = secured.post("/v1/size", json=op(), headers={"authorization": header} if header else {})
        assert (answer.status_code, answer.headers["www-authenticate"]) == (401, "Bearer")
    assert [secured.get(url).status_code for url in ("/metrics", "/v1/dtypes", "/docs")] == [401, 401, 200]
    assert secured.post("/v1/size", json=op(), headers={"authorization": "bearer s3cret"}).is_success
    assert "s3cret" not in secured.log()


def test_loopback_is_the_default(service):
    listening = [c.laddr.ip for c in psutil.Process(service.process.pid).net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert "TOKEN" not in service.log()


@pytest.mark.parametrize(("token", "warned"), [("", True), ("t", False)])
def test_another_address_without_a_token_is_warned_of(token, warned, capfd):
    with socket.socket() as unbound:  # its address is 0.0.0.0, and it serves nothing
        server._announce(Settings(Limits(), token=token), unbound)
    assert ("set AICPU_ENGINE_TOKEN" in capfd.readouterr().err) == warned


@needs_program("openssl")
def test_tls(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", cert, "-keyout", key], check=True, capture_output=True)
    with serving("--tls-cert", cert, "--tls-key", key, verify=ssl.create_default_context(cafile=cert)) as service:
        assert service.post("/v1/size", json=op()).json()["output_memsize_vector"] == [24]
    assert "timeout graceful shutdown exceeded" not in service.last_log


def samples(service):
    families = text_string_to_metric_families(service.get("/metrics", headers=CLOSE).text)
    return {(s.name.removeprefix("aicpu_engine_"), *s.labels.values()): s.value for f in families for s in f.samples}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets the limits of another process")
def test_workers_are_replaced_even_on_a_full_disk_and_their_metrics_add_up_until_sigterm():
    with serving("--workers", 2, env={"PYTHONDONTWRITEBYTECODE": "1"}) as service:

        def workers():
            return {child for child in children(service) if "spawn_main" in str(child.cmdline())}

        def send():
            for index in range(10):
                service.post("/v1/size/batch", json=[op(), op(), op("int4")], headers=CLOSE)
                service.get(f"/nowhere/{index}", headers=CLOSE)
            service.get("/healthz", headers=CLOSE)

        wait_for(lambda: service.log().count("startup complete") == 2)
        send()
        wait_for(lambda: samples(service)["requests_total", "other", "404"] == 10)
        first = workers()
        with limit_files(service, 1024):
            for worker in first:
                worker.kill()
            wait_for(lambda: not first & set(children(service)) and len(workers()) == 2)
            assert service.post("/v1/size", json=op(), headers=CLOSE).json()["output_memsize_vector"] == [24]
            assert service.get("/healthz", headers=CLOSE).is_success
            assert samples(service)[("ops_sized_total",)] == 20
        time.sleep(1)  # a worker looks for room once a second
        send()
        wait_for(lambda: samples(service)["requests_total", "other", "404"] == 20)
        found = samples(service)
        assert (found[("ops_sized_total",)], found["refusals_total", "DATA_TYPE_UNDEFILED"]) == (40, 20)
        assert found["request_seconds_count", "/v1/size/batch"] == 20
        assert "nowhere" not in str(found)

        body = encode(op())
        with posted(service, "/v1/size", b"", len(body)) as client, client.makefile("rb") as answer:
            service.process.terminate()
            wait_for(lambda: "Waiting for connections to close" in service.log())
            client.sendall(body)
            assert b'"output_memsize_vector":[24]' in answer.read()
        assert service.process.wait(30) == 0


def test_json_log_and_request_ids(secured):
    headers = {"X-Request-ID": "build-7", "authorization": "Bearer s3cret"}
    assert secured.post("/v1/size", headers=headers).headers["x-request-id"] == "build-7"
    assert len(secured.get("/healthz", headers={"X-Request-ID": "x" * 300}).headers["x-request-id"]) == 16
    lines = [json.loads(line) for line in secured.log().splitlines()]
    assert [(line["status"], line["code"]) for line in lines if line.get("request_id") == "build-7"] == [
        (422, "EMPTY_INPUT")
    ]


def test_a_path_stays_text_in_the_log(service):
    service.get("/a%0Aforged%1B[31m")
    wait_for(lambda: r"GET /a\nforged\x1b[31m status=404" in service.log())
    assert "\x1b" not in service.log()


def test_a_unix_socket_replaces_a_stale_one_and_is_removed(tmp_path):
    path = tmp_path / "s"
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(path))
    with serving(uds=path) as service:
        assert "already in use" in run("serve", "--uds", path, timeout=60).stderr
        assert service.post("/v1/size", json=op()).is_success
    assert not path.exists()


@pytest.mark.parametrize(
    ("args", "env", "words"),
    [
        (["--port", "BUSY"], {}, "already in use"),
        (["--port", "99999"], {}, "--port or AICPU_ENGINE_PORT: expected a port"),
        ([], {"AICPU_ENGINE_WORKERS": "two"}, "AICPU_ENGINE_WORKERS"),
        ([], {"AICPU_ENGINE_MAX_BODY": "-1"}, "AICPU_ENGINE_MAX_BODY"),
        (["--tls-cert", "README.md"], {}, "expected a PEM certificate"),
        (["--uds", "no/such/folder/s"], {}, "cannot listen on no/such/folder/s"),
    ],
)
def test_a_failed_start_is_one_line(service, args, env, words):
    done = run("serve", *(service.port if arg == "BUSY" else arg for arg in args), env=env, timeout=60)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert words in done.stderr


def test_workers_stop_with_a_killed_supervisor(tmp_path):
    with serving("--workers", 2, env={"TMPDIR": str(tmp_path)}) as service:
        wait_for(lambda: service.log().count("startup complete") == 2)
        service.process.kill()
        wait_for(lambda: service.log().count("Finished server process") == 2)
        with socket.socket() as probe:
            wait_for(lambda: probe.connect_ex(("127.0.0.1", service.port)) != 0)
        wait_for(lambda: not any(tmp_path.iterdir()))


def test_a_blank_token_stops_the_start():
    done = run("serve", env={"AICPU_ENGINE_TOKEN": " "})
    assert done.returncode == 2
    assert "only blanks" in done.stderr
