"""TensorFlow's graphs, against runs of TensorFlow 2.22 and against answers worked by hand."""

import json
from math import prod

import pytest

from aicpu_engine import AicpuError, DataType, size_file
from aicpu_engine.ops import MoveInput, Registry, Value, global_registry, register_op, rule
from tests.support import EXAMPLES, GOLDEN, SAMPLES, codes, needs_samples
from tests.tensorflow_graphs import const, function, node, placeholder, refusals, sized, tensors

CONTROL = {"input_shape": "x:1~3,5,4"}
LIMITS = {
    "cnn": {},
    "detection": {},
    "while_v1": {},
    "transformer": {"dim": "tokens.0=1~8"},
    "control_v1": CONTROL | {"dim": "open_loop/LoopCond.trips=0~9"},
    "control_v2": CONTROL | {"dim": "open_loop.trips=0~9"},
}


@pytest.mark.parametrize("name", LIMITS)
def test_every_tensor_is_bounded_and_covers_each_run(name):
    report = size_file(GOLDEN / "tf" / f"{name}.pb", **LIMITS[name])
    found = tensors(report)
    assert refusals(report) == {}
    assert [key for key, output in found.items() if output.max_size is None] == []
    for run in json.loads((GOLDEN / "tf" / f"{name}.json").read_text())["runs"]:
        for key, real in run["tensors"].items():
            output = found[key]
            assert output.dtype == real["dtype"], key
            for shape in [real["shape"], *real.get("shapes", ())]:
                assert output.max_size >= prod(shape) * output.dtype.aicpu_size, key
                ranges = output.shape_range or [(dim, dim) for dim in output.shape]
                assert all(low <= dim <= high for dim, (low, high) in zip(shape, ranges, strict=True)), key


@pytest.mark.parametrize("name", ["control_v1", "control_v2"])
def test_bounds_through_control_flow_are_tight(name):
    report = size_file(GOLDEN / "tf" / f"{name}.pb", **CONTROL)
    elements = {"scan": 60, "map": 120, "cond": 120, "case": 180, "capped": 9, "down": 5, "doubled": 8, "call": 30}
    found = tensors(report)
    assert {key: found[f"out_{key}:0"].max_size // 4 for key in elements} == elements
    assert found["out_nested:0"].max_size == 13 * 4
    assert found["out_open:0"].max_size is None
    assert any("trips=MIN~MAX" in note.message for note in report.warnings if note.code == "UNBOUNDED")


@needs_samples
@pytest.mark.parametrize("name", ["a3c_pong", "autoencoder"])
def test_real_models_are_exact(name):
    report = size_file(SAMPLES / "pairs" / f"{name}.pb")
    assert refusals(report) == {}
    assert {output.bound for output in tensors(report).values()} == {"exact"}


def test_the_service_sizes_and_plans(service):
    body, limit = (EXAMPLES / "loop.pbtxt").read_bytes(), {"input_shape": "x:8,4"}
    assert service.post("/v1/size/file", content=body, params=limit).json()["format"] == "tensorflow"
    plan = service.post("/v1/memory", content=body, params=limit).json()
    assert {tensor["name"]: tensor["bytes"] for tensor in plan["tensors"]}["y:0"] == 512


@pytest.mark.parametrize(
    ("op", "dtype", "shape"),
    [
        (node("y", "Cast", "x", DstT="type: DT_HALF"), "float16", (2, 3)),
        (node("y", "MatMul", "x", "x", transpose_a="b: true"), "float32", (3, 3)),
        (node("y", "BatchMatMulV2", "x", "x", adj_y="b: true"), "float32", (2, 2)),
        (node("y", "Shape", "x", out_type="type: DT_INT64"), "int64", (2,)),
        (node("y", "ArgMax", "x", "one"), "int64", (2,)),
        (node("y", "ArgMin", "x", "one", output_type="type: DT_INT32"), "int32", (2,)),
        (node("y", "Bitcast", "x", type="type: DT_UINT8"), "uint8", (2, 3, 4)),
        (node("k", "TopKV2", "x", "one", index_type="type: DT_INT64") + node("y", "Identity", "k:1"), "int64", (2, 1)),
    ],
    ids=range(8),
)
def test_attrs_get_their_names_in_ge(op, dtype, shape):
    y = tensors(sized(placeholder("x", 2, 3), const("one", "int_val: 1"), op))["y:0"]
    assert (y.dtype, y.shape) == (DataType(dtype), shape)


def test_a_function_is_called_by_its_name_and_takes_attrs():
    cast = function("f", "a", "c:y:0", node("c", "Cast", "a", DstT='placeholder: "To"'))
    calls = node("y", "f", "x", To="type: DT_INT8"), node("z", "f", "x", To="type: DT_DOUBLE")
    found = tensors(sized(placeholder("x", 5), *calls, cast))
    assert (found["y:0"].size, found["z:0"].size, found["z/f/c:0"].size) == (5, 40, 40)


def test_calls_that_cannot_be_followed_are_refused():
    again = function("f", "a", "g:r0:0", node("g", "f", "a"))
    lost = node("z", "PartitionedCall", "x", f='func { name: "gone" }', Tout="list { type: DT_FLOAT }")
    refused = refusals(sized(placeholder("x", 5), node("y", "f", "x"), lost, again))
    assert "calls itself" in refused["y/f/g"]
    assert 'no function "gone"' in refused["z"]


def test_calls_that_multiply_meet_the_limit():
    twice = [function(f"f{n}", "a", "c:r0:0", *(node(k, f"f{n + 1}", "a") for k in "bc")) for n in range(40)]
    with pytest.raises(AicpuError, match="max-ops"):
        sized(placeholder("x"), node("y", "f0", "x"), *twice, max_ops=1000)


def test_dynamic_ops_are_sized_by_range_and_leftover_inputs_are_dropped():
    ops = node("y", "SelectV2", "p", "x", "x"), node("z", "Identity", "y"), node("s", "Shape", "z")
    inputs = placeholder("x", -1), placeholder("p", dtype="BOOL"), placeholder("unused_control_flow_input_1", -1)
    report = sized(*inputs, *ops, dim="x.0=1~8")
    assert {key: out.size for key, out in tensors(report).items()} == {
        "x:0": 32,
        "p:0": 1,
        "y:0": 32,
        "z:0": 32,
        "s:0": 4,
    }
    assert [code for result in report.results for code in codes(result)] == []


def test_a_stack_says_why_it_has_no_bound():
    kind = {"elem_type": "type: DT_FLOAT"}
    report = sized(const("n", "int_val: 4"), node("s", "StackV2", "n", **kind), node("y", "StackPopV2", "s", **kind))
    assert tensors(report)["y:0"].max_size is None
    assert any("pushed last" in note.message for note in report.warnings)


@pytest.fixture
def registry():
    return Registry(global_registry)


def test_a_plugin_comes_before_the_built_in_mapping(registry):
    @rule("Tripled", origin_types="Relu", framework="tensorflow", imply_type="ai_cpu", registry=registry)
    def tripled(x: Value, *, T: DataType) -> Value:
        return Value(T, (3, *x.shape))

    result = sized(placeholder("x", 2), node("y", "Relu", "x", T="type: DT_INT8"), registry=registry).results[-1]
    assert (result.type, result.origin.type, result.output_memsize_vector) == ("Tripled", "Relu", [6])
    assert codes(result) == []


def test_a_plugin_can_move_an_input_to_an_attr(registry):
    @register_op(
        "Copies", origin_types="TfCopies", input_changes=[MoveInput(1, "n", "scalar_value")], registry=registry
    )
    class Copies:
        def infer(self, op):
            assert "input_tensor_desc" not in op.attrs
            return [{"dtype": "int8", "shape": [op.attrs["n"]]}] * 2

    copies = node("y", "TfCopies", "x", "n", input_tensor_desc='s: ""')
    report = sized(placeholder("x", 2), const("n", "int_val: 7"), copies, registry=registry)
    assert (report.results[-1].type, report.results[-1].output_memsize_vector) == ("Copies", [7, 7])


@pytest.mark.parametrize(("in_front", "names"), [(False, ["a:0", "x0", "x1"]), (True, ["x0", "x1", "c:0"])])
def test_dynamic_inputs_are_counted_by_an_attr(registry, in_front, names):
    seen = set()

    @register_op("Joined", origin_types="TfJoined", dynamic_input=("x", "N", in_front), registry=registry)
    class Joined:
        def infer(self, op):
            return op.inputs[:1]

        def workspace(self, op):
            seen.add(tuple(desc.name for desc in op.inputs))
            return []

    ops = node("y", "TfJoined", *"abc", N="i: 2"), node("z", "TfJoined", "a", N="i: 2")
    assert list(refusals(sized(*map(placeholder, "abc"), *ops, registry=registry))) == ["z"]
    assert seen == {tuple(names)}


def test_a_function_reads_a_plugins_outputs_by_name(registry):
    @rule("Parts", origin_types="TfParts", outputs="count y*", dynamic_output=("y", "T"), registry=registry)
    def parts(x: Value) -> list[Value]:
        return [x.shaped(), x.shaped(10), x.shaped(20)]

    body = function("f", "a", "p:y:1", node("p", "TfParts", "a", T="list { type: [DT_FLOAT, DT_FLOAT] }"))
    found = tensors(sized(placeholder("x", 2), node("y", "f", "x"), body, registry=registry))
    assert (found["y:0"].shape, found["y/f/p:2"].shape) == ((20,), (20,))


def ge_op(name, op_type, *inputs, dtype="DT_FLOAT", shape=(), outputs=1, attr=""):
    desc = f"{{ dtype: {dtype} shape {{ {' '.join(f'dim: {dim}' for dim in shape)} }} }}"
    edges = "".join(f'input: "{text}" ' for text in inputs)
    return f'op {{ name: "{name}" type: "{op_type}" {edges} {f"output_desc {desc} " * outputs} {attr} }}\n'


def test_a_cycle_in_a_ge_graph_is_bounded_by_its_trips():
    grows, frame = {"shape": [-1]}, 'attr { key: "frame_name" value { s: "loop" } }'
    ops = [
        ge_op("x", "Data", shape=[2]),
        ge_op("p", "Data", dtype="DT_BOOL"),
        ge_op("enter", "Enter", "x:0", shape=[2], attr=frame),
        ge_op("enter_x", "Enter", "x:0", shape=[2], attr=frame),
        ge_op("enter_p", "Enter", "p:0", dtype="DT_BOOL", attr=frame),
        ge_op("merge", "Merge", "enter:0", "next:0", **grows),
        ge_op("cond", "LoopCond", "enter_p:0", dtype="DT_BOOL"),
        ge_op("switch", "Switch", "merge:0", "cond:0", outputs=2, **grows),
        ge_op("more", "ConcatD", "switch:1", "enter_x:0", attr='attr { key: "concat_dim" value { i: 0 } }', **grows),
        ge_op("next", "NextIteration", "more:0", **grows),
        ge_op("exit", "Exit", "switch:0", **grows),
    ]
    dump = f'graph {{ name: "g" {"".join(ops)} }}'.encode()
    assert size_file(dump).results[-1].outputs[0].max_size is None
    assert size_file(dump, dim="cond.trips=0~4").results[-1].outputs[0].max_size == 40
