"""A graph that names what its file lacks never fits."""

import onnx.parser
import pytest

from aicpu_engine import plan_memory, size_file
from aicpu_engine.results import Refusal
from tests import ge_files as ge
from tests import tensorflow_graphs as tf
from tests.support import SAMPLES, codes, needs_samples

T = ge.tensor("FLOAT", [-1], shape_range=[[1, 8]])
X = ge.node("x", "Data", [], [T])
BRANCH = [ge.node("in", "Data", [], [T]), ge.node("end", "NetOutput", ["in:0"])]
TF_X = tf.placeholder("x", -1) + tf.const("i", "int_val: 0")
TF_F = tf.function("f", "a", "a")


def ge_reading(*edges):
    return ge.model(X, ge.node("y", "Relu", [(edge, T) for edge in edges], [T]))


def ge_case(*names):
    return ge.model(X, ge.node("y", "Case", ["x:0", "x:0"], [T], subgraph_name=names), subgraphs={"one": BRANCH})


def from_onnx(body, functions=""):
    head = '<ir_version: 9, opset_import: ["": 17, "local": 1]> g (float[n] x, bool c) => (float[n] y)'
    return onnx.parser.parse_model(f"{head} {{ {body} }} {functions}").SerializeToString()


def from_tf(*parts):
    return (TF_X + "".join(parts)).encode()


ONNX_F = '<domain: "local", opset_import: ["": 17]> f (a) => (b) { b = Relu(%s) }'
DAMAGED = {
    **{f"{name}-no-op": write(ge_reading("gone:0")) for name, write in ge.WRITERS.items()},
    "ge-no-output": ge.air(ge_reading("x:1")),
    "ge-no-index": ge.air(ge_reading("x")),
    "ge-control-edge": ge.air(ge_reading("x:0", "gone:-1")),
    "ge-one-branch": ge.air(ge_case("one", "two")),
    "om-one-branch": ge.om(ge_case("one", "two")),
    "ge_onnx-no-branches": ge.ge_onnx(ge.model(X, ge.node("y", "If", ["x:0"], [T]))),
    "onnx-input": from_onnx("y = Relu(gone)"),
    "onnx-output": from_onnx("z = Relu(x)"),
    "onnx-branch": from_onnx("y = If<then_branch = t () => (float[n] a) { a = Relu(x) }>(c)"),
    "onnx-function": from_onnx("y = local.gone(x)", ONNX_F % "a"),
    "onnx-in-function": from_onnx("y = local.f(x)", ONNX_F % "gone"),
    "tf-no-op": from_tf(tf.node("y", "Relu", "gone")),
    "tf-no-output": from_tf(tf.node("y", "Relu", "x:1")),
    "tf-no-output-of-an-op": from_tf(tf.node("r", "Relu", "x"), tf.node("y", "Relu", "r:2")),
    "tf-control-edge": from_tf(tf.node("y", "Relu", "x", "^gone")),
    "tf-function": from_tf(tf.node("y", "PartitionedCall", "x", f='func { name: "gone" }')),
    "tf-one-branch": from_tf(
        tf.node("y", "Case", "i", "x", branches='list { func { name: "f" } func { name: "gone" } }'), TF_F
    ),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_graph_warns_and_fails_every_gate(name):
    dim = "n" if name.startswith("onnx") else "x.0"
    plan = plan_memory(DAMAGED[name], budget="1GiB", device="1GiB", dim=f"{dim}=1~8")
    assert "DAMAGED_GRAPH" in codes(plan)
    assert plan.at_least is True
    assert plan.budget.fits is False
    assert plan.device.fits is False
    assert plan_memory(DAMAGED[name], budget="1GiB", fit=dim).fit.value is None
    report = size_file(DAMAGED[name], dim=f"{dim}=1~8")
    assert "DAMAGED_GRAPH" in codes(report)
    assert report.summary.total_max_size is None
    assert any(isinstance(r, Refusal) for r in size_file(DAMAGED[name], dim=f"{dim}=1~8", require_bounds=True).results)


@pytest.mark.parametrize(
    "file",
    [
        pytest.param(ge.air(ge_reading("x:0", "", "x:-1")), id="omitted-input-and-control-edge"),
        pytest.param(ge.air(ge_case("one", "")), id="unused-subgraph-slot"),
        pytest.param(from_onnx("y = Relu(x)", ONNX_F % "gone"), id="function-that-nothing-calls"),
    ],
)
def test_what_may_be_left_out_is_no_damage(file):
    assert "DAMAGED_GRAPH" not in codes(plan_memory(file))


@needs_samples
def test_no_real_graph_is_taken_for_damaged():
    files = [path for path in (SAMPLES / "graphs").iterdir() if "invalid" not in path.name]
    assert [path.name for path in files if "DAMAGED_GRAPH" in codes(size_file(path))] == []
