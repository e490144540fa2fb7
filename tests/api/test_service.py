"""The routes, against a real server process."""

import gzip

import pytest

from tests.support import EXAMPLES, encode, golden, op


@pytest.mark.parametrize("dim", ["9007199254740993", 9007199254740993])
def test_int64_is_exact_and_any_content_type_works(service, dim):
    form = {"content-type": "application/x-www-form-urlencoded"}
    answer = service.post("/v1/size", content=encode(op("int8", [dim])), headers=form)
    assert answer.json()["output_memsize_vector"] == [9007199254740993]


@pytest.mark.parametrize(
    ("url", "body", "code", "ge_status", "pointer"),
    [
        ("/v1/size", op(shape=[2**64]), "INVALID_DESCRIPTOR", None, "/outputs/0/shape/0"),
        ("/v1/size", op(shape=[2**62]), "DATA_OVERFLOW", 20000008, "/outputs/0/shape"),
        ("/v1/size?strict=true", op(shape=[-1]), "UNSAFE_SIZE", None, "/outputs/0"),
        ("/v1/size?stirct=true", op(), "INVALID_OPTION", None, ""),
        ("/v1/size?strict=maybe", op(), "INVALID_OPTION", None, ""),
        ("/v1/size/batch", {"ops": 3}, "INVALID_DESCRIPTOR", None, "/ops"),
        ("/v1/size/file", {"a": 1}, "UNKNOWN_FORMAT", None, ""),
    ],
)
def test_errors_are_problems(service, url, body, code, ge_status, pointer):
    answer = service.post(url, json=body)
    assert (answer.status_code, answer.headers["content-type"]) == (422, "application/problem+json")
    assert [answer.json()[key] for key in ("code", "ge_status", "pointer")] == [code, ge_status, pointer]


@pytest.mark.parametrize(("url", "status"), [("/nowhere", 404), ("/v1/size", 405)])
def test_a_wrong_route_is_a_problem_too(service, url, status):
    assert service.get(url).json()["status"] == status


@pytest.mark.parametrize("query", ["", "?explain", "?resolve"])
def test_a_long_batch_keeps_its_order_and_a_late_refusal_names_its_place(service, query):
    ops = [*(op(shape=[dim]) for dim in range(1, 120)), op(shape=[-3]), op(shape=[7])]
    *sized, refused, last = service.post(f"/v1/size/batch{query}", json={"ops": ops}).json()["results"]
    assert [result["output_memsize_vector"] for result in sized] == [[4 * dim] for dim in range(1, 120)]
    assert (refused["error"]["pointer"], last["output_memsize_vector"]) == ("/ops/119/outputs/0/shape", [28])


def test_batch_matches_ge_and_a_malformed_op_fails_alone(service):
    cases = golden("ops.jsonl")
    results = service.post("/v1/size/batch", json={"ops": [*(case["op"] for case in cases), None]}).json()["results"]
    assert results.pop()["error"]["pointer"] == "/ops/1500"
    assert [r["error"]["code"] if "error" in r else r["output_memsize_vector"] for r in results] == [
        case["expect"].get("error") or case["expect"]["output_memsize_vector"] for case in cases
    ]


def test_file(service):
    body = gzip.compress((EXAMPLES / "msopst_case.json").read_bytes())
    report = service.post("/v1/size/file", content=body).json()
    assert (report["format"], report["summary"]["total_size"]) == ("msopst_case_json", 8400)


def test_dtypes(service):
    rows = service.get("/v1/dtypes").json()
    assert (len(rows), rows[0]["name"], rows[0]["aicpu_size"]) == (42, "DT_FLOAT", 4)


def test_each_request_example_gives_its_answer_example(service):
    posts = {url: item["post"] for url, item in service.get("/openapi.json").json()["paths"].items() if "post" in item}
    answers = {}
    for url, operation in posts.items():
        body = next(iter(operation["requestBody"]["content"].values()))["example"]
        answer = service.post(url, content=body if isinstance(body, str) else encode(body))
        assert answer.json() == operation["responses"]["200"]["content"]["application/json"]["example"]
        answers[url] = answer.json()

    where, pad, absolute = [8192 * 2 * 8], [4 * 4], [8 * 16 * 2]
    assert answers["/v1/size"]["output_memsize_vector"] == where
    assert [result["output_memsize_vector"] for result in answers["/v1/size/batch"]["results"]] == [where, pad]
    assert [result["output_memsize_vector"] for result in answers["/v1/size/file"]["results"]] == [absolute]
    assert [tensor["bytes"] for tensor in answers["/v1/memory"]["tensors"]] == absolute
    assert answers["/v1/memory"]["planned"] == 512
