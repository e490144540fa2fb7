"""An op with too few or too many inputs is refused, wherever its outputs are inferred."""

from math import inf

import onnx
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from aicpu_engine import size_file
from aicpu_engine.ops import tables
from aicpu_engine.ops.arity import LISTED_ARITIES
from tests import tensorflow_graphs as tf
from tests.onnx_models import parse, report_of
from tests.ops.op_cases import CASES, results_of
from tests.support import encode

X = {"dtype": "float32", "shape": [2, 3]}


def is_refused_for_its_inputs(result):
    return hasattr(result, "error") and result.error.pointer.endswith("/inputs") and ", but has " in result.error.detail


@pytest.mark.parametrize("call", ["Div(x)", "Div(x, x, x)", "Add(x)", "Mul(x)", 'Mul(x, "")', "Elu(x, x)", "Det(x, x)"])
def test_in_an_onnx_model(call):
    report = report_of(parse(f"g (float[2,2] x) => (float y, float z) {{ y = {call} z = Relu(x) }}"))
    assert is_refused_for_its_inputs(report.results[0])
    assert report.results[1].output_memsize_vector == [16]


def test_a_needed_input_cannot_be_left_out():
    (result,) = report_of(parse('g (float[2] x) => (float y) { y = ScatterND(x, "", x) }')).results
    assert result.error.pointer == "/inputs/1"


def test_every_onnx_op_takes_what_its_schema_says():
    ops = [
        {"type": f"{schema.domain or 'ai.onnx'}::{schema.since_version}::{schema.name}", "inputs": [X] * count}
        for schema in onnx.defs.get_all_schemas_with_history()
        for count in (schema.min_input - 1, schema.max_input + 1)
        if 0 <= count < 100
    ]
    assert len(ops) > 1000
    results = size_file(encode(ops), resolve=True).results
    assert [op for op, result in zip(ops, results, strict=True) if not is_refused_for_its_inputs(result)] == []


def test_onnxruntimes_ops_take_what_its_schemas_say():
    """A later onnxruntime may add optional inputs, so only a rule that takes more than it does is wrong."""
    schemas = [s for s in get_all_operator_schema() if f"{s.domain}::{s.name}" in LISTED_ARITIES]
    assert len(schemas) > 30
    for schema in schemas:
        arity = tables.onnx.rules[f"{schema.domain}::{schema.name}"].arity
        assert arity.least == schema.min_input, schema.name
        assert arity.most < inf, schema.name


def test_every_listed_op_has_a_rule():
    assert LISTED_ARITIES.keys() <= {*tables.ge.rules, *tables.onnx.rules}


def test_every_ge_op_of_fixed_ports_refuses_one_input_more_or_fewer():
    ops = []
    for op_type, (case, *_) in CASES.items():
        op, prototype = case["op"], tables.ge.rules[op_type].prototype
        if not prototype or prototype.attrs is None or op_type in LISTED_ARITIES:
            continue
        if not any(port.is_optional or port.is_dynamic for port in prototype.inputs):
            inputs = [{**tensor, "name": None} for tensor in op["inputs"]]
            ops += [op | {"inputs": [*inputs, X]}, *[op | {"inputs": inputs[:-1]}] * bool(inputs)]
    assert len(ops) > 500
    assert [op["type"] for op, r in zip(ops, results_of(ops), strict=True) if not is_refused_for_its_inputs(r)] == []


@pytest.mark.parametrize(("op_type", "count"), [("AddV2", 1), ("Mul", 3), ("Identity", 2), ("StopGradient", 2)])
def test_in_a_tensorflow_graph(op_type, count):
    report = tf.sized(tf.placeholder("x", 2), tf.node("y", op_type, *["x"] * count), tf.node("z", "Relu", "x"))
    assert list(tf.refusals(report)) == ["y"]
    assert f"but has {count}" in tf.refusals(report)["y"]


@pytest.mark.parametrize("op_type", ["Add", "Identity", "ai.onnx::17::Div"])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_descriptor_that_states_its_outputs_is_sized(op_type, count):
    op = {"type": op_type, "inputs": [X] * count, "outputs": [X, {"dtype": "int8", "shape": [-1]}]}
    (result,) = results_of([op])
    assert result.outputs[0].size == 24


def test_a_stated_output_is_bounded_without_the_inputs_that_its_shape_does_not_follow_from():
    shape = {"dtype": "int32", "shape": [1], "const_value": [5]}
    op = {"type": "StatelessRandomUniform", "inputs": [shape], "attrs": {"dtype": "float32"}}
    inferred, stated = results_of([op, op | {"outputs": [{"dtype": "float32", "shape": [-1]}]}])
    assert is_refused_for_its_inputs(inferred)
    assert stated.outputs[0].max_size == 20
