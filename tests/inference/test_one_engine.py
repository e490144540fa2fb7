"""Descriptors, GE graphs and ONNX models get the same answers, and so do `size` and `memory`."""

import pytest

from aicpu_engine import AicpuError, plan_memory, size_file
from aicpu_engine.pipeline import sources
from tests import ge_files as ge
from tests.ge_files import aicpu, model, node, tensor
from tests.onnx_models import outputs_of, parse, report_of
from tests.support import codes, encode


def outputs(report):
    return {result.name: result.outputs[0] for result in report.results if result.outputs}


def as_descriptor(op_type, *inputs):
    tensors = [dict(zip(("dtype", "shape", "const_value"), item, strict=False)) for item in inputs]
    return size_file(encode({"type": f"ai.onnx::17::{op_type}", "inputs": tensors}), resolve=True)


@pytest.mark.parametrize(
    ("op_type", "inputs", "graph", "expected"),
    [
        (
            "TopK",
            [("float32", [4, 9]), ("int64", [1], [3])],
            "g (float[4,9] x) => (y, i) <int64[1] k = {3}> { y, i = TopK(x, k) }",
            [("DT_FLOAT", 48), ("DT_INT64", 96)],
        ),
        ("NonZero", [("float32", [])], "g (float x) => (y) { y = NonZero(x) }", [("DT_INT64", 8)]),
        (
            "Where",
            [("bool", [4, 1]), ("float32", [5]), ("float32", [1])],
            "g (bool[4,1] c, float[5] a, float[1] b) => (y) { y = Where(c, a, b) }",
            [("DT_FLOAT", 80)],
        ),
        (
            "Compress",
            [("float32", [4, 5]), ("bool", [7])],
            "g (float[4,5] x, bool[7] c) => (y) { y = Compress(x, c) }",
            [("DT_FLOAT", 28)],
        ),
        (
            "MatMul",
            [("float32", [2, 3]), ("float32", [3, 5])],
            "g (float[2,3] a, float[3,5] b) => (y) { y = MatMul(a, b) }",
            [("DT_FLOAT", 40)],
        ),
    ],
)
def test_an_onnx_op_is_inferred_alike_in_a_model_and_as_a_descriptor(op_type, inputs, graph, expected):
    named = [output for result in report_of(parse(graph)).results for output in result.outputs if output.name]
    for found in (named, as_descriptor(op_type, *inputs).results[-1].outputs):
        assert [(output.dtype, output.max_size) for output in found] == expected


def finder(shape, found=(-1, 2)):
    return [
        node("x", "Data", [], [tensor("BOOL", shape)]),
        node("where", "Where", ["x:0"], [tensor("INT64", found)]),
        node("copy", "Identity", ["where:0"], [tensor("INT64", found)]),
        node("out", "NetOutput", ["copy:0"]),
    ]


OPEN = ge.air(model(*finder([-1, 64])))


@pytest.mark.parametrize("writer", ["air", "ge_proto", "ge_onnx"])
def test_an_op_listed_before_its_producer_is_bounded(writer):
    report = size_file(ge.WRITERS[writer](model(*reversed(finder([4, 64])))))
    assert outputs(report)["copy"].max_size == 4 * 64 * 2 * 8


def test_an_onnx_op_named_end_is_no_sink():
    onnx_model = parse("g (float[1000] x) => (float[1000] y) { y = my.domain.End(x) }")
    plan = plan_memory(onnx_model.SerializeToString())
    assert {t.name: t.bytes for t in plan.tensors} == {"x": 4000, "y": 4000}


def test_a_recorded_size_above_the_rule_counts_in_size_and_in_memory():
    data = ge.om(model(node("n", "Cast", [], [tensor("FLOAT", [4])], aicpu([4096]))))
    output = outputs(size_file(data))["n"]
    assert (output.size, output.max_size) == (16, 4096)
    plan = plan_memory(data, budget="1KiB")
    assert plan.planned == 4096
    assert not plan.budget.fits


def test_a_budget_goes_by_the_larger_of_recorded_and_rebuilt():
    op = node("n", "Cast", [], [tensor("FLOAT", [1024], size=4096)], aicpu([4096]), output_i=[0])
    budget = plan_memory(ge.om(model(op, memory_size=512)), budget="1KiB").budget
    assert (budget.basis, budget.needed) == ("rebuilt", 4096)
    assert not budget.fits


@pytest.mark.parametrize("writer", ["air", "ge_proto", "ge_onnx"])
@pytest.mark.parametrize("limits", [{"input_shape": "x:1~8,64"}, {"dim": ["x.0=1~8"]}])
def test_limits_bound_a_ge_graph_that_is_not_compiled(writer, limits):
    data = ge.WRITERS[writer](model(*finder([-1, 64])))
    assert outputs(size_file(data))["copy"].max_size is None
    report = size_file(data, **limits)
    assert outputs(report)["copy"].max_size == 8 * 64 * 2 * 8
    assert "LIMITS_IGNORED" not in codes(report)


def test_a_limit_replaces_the_static_shapes_that_a_ge_graph_states():
    stated = [tensor("FLOAT", [2, 64])]
    data = ge.air(model(node("x", "Data", [], stated), node("copy", "Identity", ["x:0"], stated)))
    assert outputs(size_file(data, input_shape="x:16,64"))["copy"].max_size == 16 * 64 * 4


def test_minus_one_in_input_shape_leaves_a_dim_open():
    onnx_model = parse("g (float[2,3] x) => (y) { y = Relu(x) }")
    assert outputs_of(report_of(onnx_model, input_shape="x:-1,3"))["y"].max_size is None


def test_a_limit_that_reaches_another_input_by_a_name_is_reported():
    onnx_model = parse("g (float[n] a, float[n] b) => (y) { y = Relu(b) }")
    report = report_of(onnx_model, input_shape="a:1~8")
    assert outputs_of(report)["y"].max_size == 32
    assert "DIMS_SHARED" in codes(report)
    assert "DIMS_SHARED" not in codes(report_of(onnx_model, input_shape="a:1~8;b:1~8"))


# `where` and `copy` each take 1,024 bytes a row. `copy` has 32 of padding, so one more block, and the input two blocks.
def test_fit_on_a_ge_graph():
    assert plan_memory(OPEN, budget=2 * 10 * 1024 + 3 * 512, fit="x.0").fit.value == 10


def test_gears_on_a_ge_graph():
    plan = plan_memory(OPEN, input_shape="x:-1,64", dynamic_batch_size="1,4,2")
    assert {gear.values: gear.lower_bound for gear in plan.gears} == {(1,): 3072, (4,): 9216, (2,): 5120}
    assert [gear.values for gear in plan.gears if gear.sets_footprint] == [(4,)]


@pytest.mark.parametrize(
    ("data", "dim"),
    [(OPEN, "x.0"), (parse("g (float[n,64] x) => (y) { y = Relu(x) }").SerializeToString(), "n")],
    ids=["ge", "onnx"],
)
def test_fit_parses_the_file_once(data, dim, monkeypatch):
    reads, read = [], sources.read_file
    monkeypatch.setattr(sources, "read_file", lambda *args: reads.append(1) or read(*args))
    assert plan_memory(data, budget="1MiB", fit=dim).fit.value > 100
    assert len(reads) == 1


COMPILED = ge.om(
    model(
        node("x", "Data", [], [tensor("BOOL", [4, 64])]),
        node("where", "Where", ["x:0"], [tensor("INT64", [-1, 2])], aicpu([8], 3)),
    )
)


def test_a_compiled_dynamic_output_gets_a_safe_size_and_keeps_the_recorded_number():
    (result,) = size_file(COMPILED).results
    assert result.output_memsize_vector == result.recorded == [8]
    assert (result.outputs[0].max_size, result.outputs[0].bound) == (4096, "none")
    assert {t.name: t.bytes for t in plan_memory(COMPILED).tensors}["where:0"] == 4096


def test_limits_do_not_change_a_compiled_graph():
    report = size_file(COMPILED, input_shape="x:8,64")
    assert "LIMITS_IGNORED" in codes(report)
    assert outputs(report)["where"].max_size == 4096
    with pytest.raises(AicpuError) as caught:
        plan_memory(COMPILED, budget="1MiB", fit="x.0")
    assert caught.value.code == "INVALID_OPTION"


def body(name, op_type):
    return [
        node(f"{name}_in", "Data", [], [tensor("INT64", [-1, 1])], {"index": 0, "_parent_node_index": 0}),
        node(f"{name}_op", op_type, [f"{name}_in:0"], [tensor("INT64", [-1, 2 if op_type == "Where" else 1])]),
        node(f"{name}_out", "NetOutput", [f"{name}_op:0"]),
    ]


@pytest.mark.parametrize(
    ("op_type", "inputs", "subgraphs", "inner", "expected"),
    [
        ("PartitionedCall", ["x:0"], {"a": body("a", "Where")}, "a_op", 160),
        ("If", ["c:0", "x:0"], {"a": body("a", "Identity"), "b": body("b", "Where")}, "b_op", 160),
        ("While", ["x:0"], {"a": body("a", "Identity"), "b": body("b", "Identity")}, "b_op", 80),
    ],
)
def test_inference_crosses_ge_subgraphs(op_type, inputs, subgraphs, inner, expected):
    if op_type == "If":  # its input 0 is the condition
        for nodes in subgraphs.values():
            nodes[0]["attr"]["_parent_node_index"] = 1
    spec = model(
        node("x", "Data", [], [tensor("INT64", [-1, 1])]),
        node("c", "Data", [], [tensor("BOOL", [1])]),
        node("owner", op_type, inputs, [tensor("INT64", [-1, -1])], subgraph_name=list(subgraphs)),
        node("after", "Identity", ["owner:0"], [tensor("INT64", [-1, -1])]),
        subgraphs=subgraphs,
    )
    found = outputs(size_file(ge.air(spec), input_shape="x:1~10,1"))
    assert found[inner].max_size == expected
    assert found["after"].max_size == expected


def test_a_subgraph_is_bound_by_parent_index_not_by_file_order():
    def data(name, index):
        return node(name, "Data", [], [tensor("FLOAT", [-1])], {"_parent_node_index": index})

    def result(source, index):
        return source, tensor("FLOAT", [-1], _parent_node_index=index)

    inner = [
        data("second", 1),
        data("first", 0),
        node("out", "NetOutput", [result("second:0", 1), result("first:0", 0)]),
    ]
    spec = model(
        node("x", "Data", [], [tensor("FLOAT", [-1])]),
        node("y", "Data", [], [tensor("FLOAT", [-1])]),
        node("call", "PartitionedCall", ["x:0", "y:0"], [tensor("FLOAT", [-1])] * 2, subgraph_name=["f"]),
        subgraphs={"f": inner},
    )
    report = size_file(ge.air(spec), input_shape="x:1~10;y:1~1000")
    (call,) = (result for result in report.results if result.name == "call")
    assert [output.max_size for output in call.outputs] == [40, 4000]
