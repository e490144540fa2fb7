"""Limits, against a server whose memory is capped."""

import gzip
import io
import itertools
import json
import random
import sys
import threading
import zipfile

import msgspec
import pytest
from onnx import TensorProto, helper

from aicpu_engine import size_file
from aicpu_engine.limits import parse_size
from tests.large_files import tensorflow_file
from tests.support import GOLDEN, encode, op, run, serving

BOMB = gzip.compress(b" " * 2**24, 6) * 128  # 2 GiB, in about 2 MB
CHECK = "/v1/check?atc=--model=m.onnx --framework=5 --output=m --soc_version=Ascend310B4"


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
        pytest.param(CHECK, itertools.repeat(b" " * 2**20, 5), 413, "MAX_UPLOAD", id="upload-to-check"),
        pytest.param(CHECK, BOMB, 413, "MAX_UNZIPPED", id="gzip-bomb-to-check"),
        pytest.param(CHECK, encode([op()] * 4), 413, "MAX_OPS", id="ops-to-check"),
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


@pytest.fixture(scope="module")
def loading_little():
    with serving("--max-loaded", "1MiB") as service:
        yield service


def onnx_with(weights):
    tensor = helper.make_tensor("w", TensorProto.UINT8, [len(weights)], weights, raw=True)
    output = helper.make_tensor_value_info("y", TensorProto.UINT8, None)
    graph = helper.make_graph([helper.make_node("Abs", ["w"], ["y"])], "g", [], [output], [tensor])
    return helper.make_model(graph).SerializeToString()


def tensorflow_with(weights):
    return b"".join(weights if isinstance(part, int) else part for part in tensorflow_file(1, len(weights)))


def pt2_with(weights, padding=0):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(gzip.decompress((GOLDEN / "pt2" / "derived.pt2.gz").read_bytes()))) as old,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        (graph,) = (name for name in old.namelist() if name.endswith("models/model.json"))
        new.writestr(graph.replace("models/model.json", "data/weights/weight_0"), weights, zipfile.ZIP_STORED)
        new.writestr(graph, old.read(graph) + b" " * padding)
    return packed.getvalue()


def gzipped(content):
    return gzip.compress(content, 0)


@pytest.mark.parametrize("pack", [bytes, gzipped])
@pytest.mark.parametrize(
    ("build", "size"), [(onnx_with, 2**21), (onnx_with, 2**23), (tensorflow_with, 2**21), (pt2_with, 2**21)]
)
def test_weights_do_not_count_as_loaded(loading_little, build, size, pack):
    model = build(random.Random(0).randbytes(size))
    answer = loading_little.post("/v1/size/file?all", content=pack(model))
    assert answer.content == msgspec.json.encode(size_file(model, all=True))
    assert loading_little.post("/v1/check", content=pack(model)).is_success


DESCRIPTORS = encode([op(name="n" * 1000)] * 4000)


@pytest.mark.parametrize("url", ["/v1/size/file", "/v1/size/batch", "/v1/memory", "/v1/info", "/v1/check", CHECK])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_rest_of_an_upload_counts_as_unpacked(loading_little, url, pack):
    problem = loading_little.post(url, content=pack(DESCRIPTORS)).json()
    assert problem["status"] == 413
    assert "--max-loaded" in problem["detail"]


def test_a_deflated_graph_in_a_pt2_counts_as_unpacked(loading_little):
    assert "--max-loaded" in loading_little.post("/v1/size/file", content=pt2_with(b"", 2**21)).json()["detail"]
