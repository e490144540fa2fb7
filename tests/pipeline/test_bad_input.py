"""Odd and hostile input, through the service and the command."""

import csv
import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from aicpu_engine.errors import SeveralOpsError
from aicpu_engine.frontends.descriptors.descriptor_json import read_batch, read_one
from aicpu_engine.limits import Limits
from tests.support import EXAMPLES, encode, op, run


@pytest.mark.parametrize(
    "options",
    [
        pytest.param("--exclude-path /v1/diff --max-examples 25 --phases examples,coverage,fuzzing", id="most-routes"),
        pytest.param("--include-path /v1/diff --max-examples 5 --phases examples,fuzzing", id="plans-are-slow-to-make"),
    ],
)
def test_schemathesis(service, tmp_path, options):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json", "--checks", checks]
    done = subprocess.run([*command, "--seed", "1", *options.split()], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("member", "pointer", "words"),
    [
        ('"shape": [NaN]', "/outputs/0/shape/0", "found NaN"),
        ('"shape": [1e3]', "/outputs/0/shape/0", "found 1000.0"),
        ('"shape": [18446744073709551616]', "/outputs/0/shape/0", "18446744073709551616 does not fit"),
        ('"shape": [1], "name": "\\ud800"', "/outputs/0/name", "lone surrogate"),
        ('"shape": [1], "\\ud800/": 1', "/outputs/0/\\ud800~1", "unknown key"),
    ],
)
def test_a_precise_answer_that_spares_other_ops(service, member, pointer, words):
    bad = f'{{"type": "T", "outputs": [{{"dtype": "int8", {member}}}]}}'
    problem = service.post("/v1/size", content=bad).json()
    assert (problem["status"], problem["pointer"]) == (422, pointer)
    assert words in problem["detail"]
    refused, sized = service.post("/v1/size/batch", content=f"[{bad}, {json.dumps(op())}]").json()["results"]
    assert (refused["error"]["pointer"], sized["output_memsize_vector"]) == (f"/0{pointer}", [24])


@pytest.mark.parametrize(
    "members",
    [
        pytest.param('"shape": [1], "shape": [9]', id="plain"),
        pytest.param('"shape": [1], "sh\\u0061pe": [9]', id="escaped-key"),
        pytest.param('"shape": "wrong", "shape": [9]', id="first-value-is-malformed"),
    ],
)
def test_a_repeated_key_keeps_its_last_value(service, members):
    body = f'{{"type": "T", "outputs": [{{"dtype": "DT_INT8", {members}}}]}}'
    assert service.post("/v1/size", content=body).json()["output_memsize_vector"] == [9]
    for url in ("/v1/size/batch", "/v1/size/file"):
        (result,) = service.post(url, content=f'{{"ops": [], "ops": [{body}]}}').json()["results"]
        assert result["output_memsize_vector"] == [9]


@pytest.mark.parametrize("url", ["/v1/size", "/v1/size/batch", "/v1/size/file"])
@pytest.mark.parametrize(
    ("body", "code"), [(b"", "EMPTY_INPUT"), (b"[" + b"9" * 5000 + b"]", "SYNTAX_ERROR")], ids=["empty", "huge-number"]
)
def test_no_document(service, url, body, code):
    assert service.post(url, content=body).json()["code"] == code


@pytest.mark.parametrize(
    ("read", "url", "body", "route"),
    [
        pytest.param(read_one, "/v1/size", encode([op()]), "/v1/size/batch", id="list-as-one"),
        pytest.param(read_one, "/v1/size", encode({"ops": [op()]}), "/v1/size/batch", id="batch-as-one"),
        pytest.param(read_one, "/v1/size", encode(op()) * 2, "/v1/size/file", id="lines-as-one"),
        pytest.param(read_batch, "/v1/size/batch", encode(op()) * 2, "/v1/size/file", id="lines-as-batch"),
    ],
)
def test_only_the_service_names_the_right_route(service, read, url, body, route):
    with pytest.raises(SeveralOpsError) as caught:
        read(body, Limits())
    assert "/v1/" not in caught.value.detail
    problem = service.post(url, content=body).json()
    assert problem["code"] == "INVALID_DESCRIPTOR"
    assert route in problem["detail"]


def test_an_error_keeps_its_type_when_it_is_placed_or_pickled():
    error = pickle.loads(pickle.dumps(SeveralOpsError("two ops", ("type",)).under(3).within("ops.json")))
    assert isinstance(error, SeveralOpsError)
    assert error.detail == "ops.json: [3].type: two ops"


@pytest.mark.parametrize("name", ["where.json", "ops.jsonl", "single_op.json", "msopst_case.json"])
def test_a_file_as_an_editor_saves_it(service, name):
    text = (EXAMPLES / name).read_text()
    saved = text.replace("\n", "\r\n\r\n").replace("int64", "INT64").replace('"ND"', '"nd"').encode("utf-16")
    clean = service.post("/v1/size/file", content=text).json()
    assert service.post("/v1/size/file", content=saved).json() == clean
    assert json.loads(run("size", "--json", "-", stdin=saved).stdout) == clean


HOSTILE = "=cmd|\x1b[2J[bold]x[/bold]\n\u202e"
SHOWN = r"=cmd|\x1b[2J[bold]x[/bold]\n\u202e"


def test_a_hostile_name_stays_text():
    body = encode([op(name=HOSTILE, shape=[-1]), op("int4", name=HOSTILE)])
    assert run("size", "-", stdin=body).stdout.count(SHOWN) == 4
    rows = csv.DictReader(run("size", "--csv", "-", stdin=body).stdout.splitlines())
    assert [row["op"] for row in rows] == [f"'{SHOWN}"] * 2
    assert json.loads(run("size", "--json", "-", stdin=body).stdout)["results"][0]["name"] == HOSTILE
