"""Whatever a rule meets or raises, the other ops keep their results."""

import math

import pytest

from aicpu_engine import plan_memory
from aicpu_engine.ops import tables
from aicpu_engine.ops.shape_rules import ge_type_name
from tests import tensorflow_graphs as tf
from tests.onnx_models import parse, report_of
from tests.ops.op_cases import CASES, results_of

X = {"dtype": "float32", "shape": [1, 1, 2, 2, 2]}
RELU = {"type": "Relu", "inputs": [X]}
EXTREMES = {"Int": (2**63 - 1, -(2**63), -7), "Float": (1e308, -1e308, math.inf, math.nan)}


@pytest.mark.parametrize("op_type", ["UpsampleNearest3d", "UpsampleTrilinear3d"])
def test_a_huge_scale_is_refused(op_type):
    before, huge, after = results_of([RELU, {"type": op_type, "inputs": [X], "attrs": {"scales": [1e308] * 3}}, RELU])
    assert huge.error.pointer == "/1/attrs/scales"
    assert before.output_memsize_vector == after.output_memsize_vector == [32]


def test_no_rule_fails_on_extreme_attrs():
    ops = []
    for op_type, (case, *_) in CASES.items():
        attrs = case["op"].get("attrs", {})
        for attr in tables.ge.rules[op_type].attrs:
            kind = ge_type_name(attr.type)
            for number in EXTREMES.get(kind.removeprefix("List"), ()):
                value = [number] * len(attrs.get(attr.name) or [0]) if kind.startswith("List") else number
                ops.append(case["op"] | {"attrs": attrs | {attr.name: value}})
    details = [f"{result.type}: {result.error.detail}" for result in results_of(ops) if hasattr(result, "error")]
    assert len(details) > 200
    assert [detail for detail in details if "its rule fails" in detail] == []


@pytest.mark.parametrize("kind", [ZeroDivisionError, RecursionError, MemoryError, AssertionError])
def test_an_exception_of_any_kind_stays_in_its_op(kind, monkeypatch):
    def broken(x):
        raise kind("unforeseen")

    for table in (tables.ge, tables.onnx):
        assert table.rules["Floor"].arity  # the signature is read from the real function
        monkeypatch.setattr(table.rules["Floor"], "function", broken)
        monkeypatch.setattr(table.rules["Floor"], "attrs", ())
    floor = {"type": "Floor", "inputs": [X]}
    refused, stated, other = results_of([floor, floor | {"outputs": [{"dtype": "int8", "shape": [-1]}]}, RELU])
    assert kind.__name__ in refused.error.detail
    assert (stated.outputs[0].max_size, other.output_memsize_vector) == (None, [32])

    model = parse("g (float[2] x) => (float y, float z) { y = Floor(x) z = Relu(x) }")
    refused, other = report_of(model).results
    assert (kind.__name__ in refused.error.detail, other.output_memsize_vector) == (True, [8])
    assert plan_memory(model.SerializeToString()).refused == 1

    report = tf.sized(tf.placeholder("x", 2), tf.node("y", "Floor", "x"), tf.node("z", "Relu", "x"))
    assert list(tf.refusals(report)) == ["y"]
