"""Limits, against a server whose memory is capped."""

import gzip
import itertools
import json
import sys
import threading

import pytest
from onnx import TensorProto, helper

from aicpu_engine import size_file
from aicpu_engine.limits import parse_size
from tests.support import encode, op, run, serving

BOMB = gzip.compress(b" " * 2**24, 6) * 128  # 2 GiB, in about 2 MB


def cap_memory():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)


CAPPED = {"preexec_fn": cap_memory} if sys.platform == "linux" else {}


@pytest.fixture(scope="module")
def limited():
    flags = ("--max-body", "3MiB", "--max-upload", "4MiB", "--max-unzipped", "40MiB", "--max-rank", 4)
    with serving(*flags, env={"AICPU_ENGINE_MAX_OPS": "3"}, **CAPPED) as service:
        service.timeout = 20
        yield service
        assert service.post("/v1/size", json=op()).is_success


def nested(depth):
    return b'{"type": "T", "outputs": [], "attrs": {"a": ' + b"[" * depth + b"]" * depth + b"}}"


@pytest.mark.parametrize(
    ("url", "body", "status", "setting"),
    [
        pytest.param("/v1/size", b" " * 2**22, 413, "MAX_BODY", id="declared-length"),
        pytest.param("/v1/size/batch", itertools.repeat(b" " * 2**20, 600), 413, "MAX_BODY", id="chunked"),
        pytest.param("/v1/size/file", itertools.repeat(b" " * 2**20, 5), 413, "MAX_UPLOAD", id="upload"),
        pytest.param("/v1/size/file", BOMB, 413, "MAX_UNZIPPED", id="gzip-bomb"),
        pytest.param("/v1/size", gzip.compress(b" " * 2**22), 413, "MAX_BODY", id="gzipped-body"),
        pytest.param("/v1/size/batch", BOMB, 413, "MAX_BODY", id="gzipped-batch-stops-at-the-lower-limit"),
        pytest.param("/v1/size/batch", encode([op()] * 4), 413, "MAX_OPS", id="ops"),
        pytest.param("/v1/size/batch", encode([1] * 4), 413, "MAX_OPS", id="malformed-ops"),
        pytest.param("/v1/size/file", b"\n".join([encode(op())] * 4), 413, "MAX_OPS", id="lines"),
        pytest.param("/v1/size", encode(op(shape=[1] * 5)), 422, "MAX_RANK", id="rank"),
        pytest.param("/v1/size", nested(70), 422, "MAX_NESTING", id="nesting"),
        pytest.param("/v1/size", nested(10**6), 422, "MAX_NESTING", id="nesting-past-the-stack"),
    ],
)
def test_past_a_limit(limited, url, body, status, setting):
    answer = limited.post(url, content=body)
    assert answer.status_code == status
    assert f"AICPU_ENGINE_{setting}" in answer.json()["detail"]


def test_at_the_limits(limited):
    body = encode([op(shape=[1] * 4)] * 3).ljust(3 * 2**20)
    assert limited.post("/v1/size/batch", content=body).json()["summary"]["sized"] == 3


def test_the_command_and_library_have_the_limits():
    done = run("size", "-", stdin=BOMB, timeout=60, **CAPPED)
    assert done.returncode == 2
    assert "--max-unzipped" in done.stderr
    assert "--max-ops" in run("size", "examples/ops.jsonl", "--max-ops", "2").stderr
    assert size_file(encode([op(), op(shape=[1])]), max_rank=1).summary.refused == 1


@pytest.mark.parametrize(
    ("text", "size"), [("4096", 4096), ("1.5GiB", 3 * 2**29), ("24g", 24 * 2**30), ("1 MB", 10**6)]
)
def test_sizes(text, size):
    assert parse_size(text) == size


def test_probes_are_answered_while_a_large_batch_is_worked_on(service):
    body, answers = encode([op(shape=[-1])] * 50_000), []
    worker = threading.Thread(target=lambda: answers.append(service.post("/v1/size/batch", content=body)))
    worker.start()
    probes = 0
    while worker.is_alive():
        probes += service.get("/healthz").is_success and service.post("/v1/size", json=op()).is_success
    assert json.loads(answers[0].content)["summary"]["sized"] == 50_000
    assert probes >= 10


def test_only_what_is_read_of_an_upload_counts_as_loaded():
    weights = helper.make_tensor("w", TensorProto.FLOAT, [2**21], bytes(2**23), raw=True)
    output = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    graph = helper.make_graph([helper.make_node("Relu", ["w"], ["y"])], "g", [], [output], [weights])
    with serving("--max-loaded", "1MiB") as service:
        report = service.post("/v1/size/file?all", content=helper.make_model(graph).SerializeToString()).json()
        assert report["results"][-1]["output_memsize_vector"] == [2**23]
        problem = service.post("/v1/size/file", content=encode(op()).ljust(2**21)).json()
        assert problem["status"] == 413
        assert "--max-loaded" in problem["detail"]
