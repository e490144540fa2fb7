"""What rules make of one request is limited, by every door."""

import json

import pytest

from aicpu_engine import Refusal, plan_memory, size_file
from tests import tensorflow_graphs as tf
from tests.onnx_models import parse, report_of
from tests.support import encode, run, serving


def partition(count, rank=2):
    inputs = [{"dtype": "float32", "shape": [8] + [1] * (rank - 1)}, {"dtype": "int32", "shape": [8]}]
    return {"type": "DynamicPartition", "inputs": inputs, "attrs": {"num_partitions": count}}


def outcomes(report):
    for result in report.results:
        assert not isinstance(result, Refusal) or "--max-outputs" in result.error.detail
    return [None if isinstance(result, Refusal) else len(result.outputs) for result in report.results]


def test_many_outputs_of_a_high_rank_are_refused_and_cost_ordinary_ops_nothing():
    ops = [partition(10_000, 251), partition(16), *[partition(10_000, 251)] * 23, partition(8)]
    assert outcomes(size_file(encode(ops), resolve=True)) == [None, 16, *[None] * 23, 8]


def test_a_thousand_ops_of_sixteen_outputs_are_answered():
    assert outcomes(size_file(encode([partition(16)] * 1000), resolve=True)) == [16] * 1000


@pytest.mark.parametrize(("limit", "sized"), [(23, 1), (24, 2), (36, 3)])
def test_the_outputs_past_eight_are_summed_over_a_batch(limit, sized):
    batch = encode([partition(20)] * 3)
    assert outcomes(size_file(batch, resolve=True, max_outputs=limit)) == [20] * sized + [None] * (3 - sized)
    assert plan_memory(batch, resolve=True, max_outputs=limit).refused == 3 - sized


def test_sixteen_dims_count_as_an_output():
    assert outcomes(size_file(encode([partition(2, 48), partition(2, 47)]), resolve=True, max_outputs=4)) == [None, 2]


def test_a_descriptor_that_states_its_outputs_is_sized_past_the_limit():
    op = partition(100) | {"outputs": [{"dtype": "float32", "shape": [-1, 1]}]}
    assert outcomes(size_file(encode(op), resolve=True, max_outputs=1)) == [1]


def test_the_outputs_are_summed_over_a_graph():
    nodes = [tf.node(f"p{index}", "DynamicPartition", "x", "i", num_partitions="i: 20") for index in range(3)]
    report = tf.sized(tf.placeholder("x", 8), tf.placeholder("i", 8, dtype="INT32"), *nodes, max_outputs=24)
    assert list(tf.refusals(report)) == ["p2"]
    assert "--max-outputs" in tf.refusals(report)["p2"]


def test_a_node_that_repeats_another_pays_for_its_dims_too():
    shape = ",".join(["1"] * 32)
    model = parse(f"g (float[{shape}] x) => (float c) {{ a = Relu(x) b = Relu(x) c = Relu(x) }}")
    assert outcomes(report_of(model, max_outputs=4)) == [1, 1, None]


def test_outputs_that_the_file_lists_are_free():
    names = ", ".join(f"y{index}" for index in range(40))
    assert outcomes(report_of(parse(f"g (float[40] x) => (float y0) {{ {names} = Split(x) }}"), max_outputs=1)) == [40]


def test_an_onnx_descriptor_gets_all_the_outputs_that_it_asks_for_or_none():
    def split(count):
        inputs = [{"dtype": "int8", "shape": [count]}]
        return {"type": "ai.onnx::18::Split", "inputs": inputs, "attrs": {"num_outputs": count}}

    assert outcomes(size_file(encode([split(300), split(2**60)]), resolve=True)) == [300, None]


def test_the_command_and_the_service_have_the_limit():
    batch = encode([partition(20)] * 2)
    done = run("size", "-", "--resolve", "--json", "--max-outputs", 12, stdin=batch)
    assert (done.returncode, json.loads(done.stdout)["summary"]["refused"]) == (1, 1)
    with serving("--max-outputs", 12) as service:
        for url in ("/v1/size/batch", "/v1/size/file"):  # each request has an allowance of its own
            summary = service.post(f"{url}?resolve=true", content=batch).json()["summary"]
            assert (summary["sized"], summary["refused"]) == (1, 1)
        answer = service.post("/v1/size?resolve=true", json=partition(21))
        assert (answer.status_code, "AICPU_ENGINE_MAX_OUTPUTS" in answer.json()["detail"]) == (422, True)
