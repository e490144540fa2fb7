"""Plugins that are written as shape rules, and what a plugin cannot change."""

import pytest

from aicpu_engine import OpDesc, Refusal, TensorDesc, size_file
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.limits import Limits
from aicpu_engine.ops import CannotRunError, Registry, Value, found_at_run_time, global_registry, register_op, rule
from aicpu_engine.pipeline.descriptor_sizes import size_descriptor
from aicpu_engine.pipeline.options import Installation, Options
from aicpu_engine.pipeline.prepare import prepare
from tests import ge_files as ge
from tests.ge_files import model, node, tensor
from tests.onnx_models import parse
from tests.support import encode


@pytest.fixture
def registry():
    mine = Registry(global_registry)

    @rule("Keep", origin_types=["my.domain::1::Keep"], shape_type=3, registry=mine)
    def keep(x: Value, *, copies: int = 1) -> Value:
        if copies < 0:
            raise CannotRunError("it cannot be negative", "copies")
        if copies == 13:
            raise KeyError("unlucky")
        return x.shaped(found_at_run_time(0, x.elements), copies)

    return mine


def descriptors(**copies):
    x = {"dtype": "float32", "shape": [-1, 10], "shape_range": [[1, 8], [10, 10]]}
    ops = [{"name": name, "type": "Keep", "inputs": [x], "attrs": {"copies": n}} for name, n in copies.items()]
    return encode(ops), {"resolve": True}


def ge_graph(**copies):
    ops = [node(name, "Keep", ["x:0"], [tensor("FLOAT", [-1, -1])], {"copies": n}) for name, n in copies.items()]
    return ge.air(model(node("x", "Data", [], [tensor("FLOAT", [-1, 10])]), *ops)), {"input_shape": "x:1~8,10"}


def onnx_model(**copies):
    lines = "\n".join(f"[{name}] {name}_y = my.domain.Keep<copies = {n}>(x)" for name, n in copies.items())
    graph = f"g (float[n,10] x) => ({', '.join(f'{name}_y' for name in copies)}) {{ {lines} }}"
    return parse(graph).SerializeToString(), {"input_shape": "x:1~8,10"}


every_input = pytest.mark.parametrize("make", [descriptors, ge_graph, onnx_model])


def results(make, registry, **copies):
    data, options = make(**copies)
    return {result.name: result for result in size_file(data, registry=registry, **options).results}


@every_input
def test_a_rule_bounds_its_op(make, registry):
    (output,) = results(make, registry, good=2)["good"].outputs
    assert (output.dtype, output.size, output.max_size) == ("DT_FLOAT", 640, 640)


@every_input
def test_an_exception_in_a_rule_refuses_that_op_alone(make, registry):
    found = results(make, registry, bad=13, good=2)
    assert isinstance(found["bad"], Refusal)
    assert found["bad"].error.code == "PLUGIN_FAILED"
    assert "unlucky" in found["bad"].error.detail
    assert found["good"].outputs[0].max_size == 640


@every_input
def test_an_op_that_cannot_run_is_not_blamed_on_the_plugin(make, registry):
    error = results(make, registry, bad=-1)["bad"].error
    assert error.code == "CANNOT_INFER"
    assert "it cannot be negative" in error.detail


@pytest.fixture
def meddling():
    """Options with a plugin that changes the attrs in each method, and the attrs that each call was given."""
    mine, seen = Registry(global_registry), []

    def meddle(op):
        seen.append((list(op.attrs["sizes"]), "added" in op.attrs))
        op.attrs["sizes"].append(99)
        op.attrs["added"] = True

    @register_op("Meddler", shape_type=3, registry=mine)
    class Meddler:
        def infer(self, op):
            meddle(op)
            return [TensorDesc("float32", [-1], shape_range=[(0, 5)])]

        def workspace(self, op):
            meddle(op)
            return [64]

    return Options(limits=Limits.load(), installation=Installation(registry=mine), resolve=True), seen


def test_a_plugin_cannot_change_the_callers_op(meddling):
    options, seen = meddling
    op = OpDesc("Meddler", "m", (TensorDesc("float32", [5]),), None, {"sizes": [1, 2]})
    assert size_descriptor(op, options).workspace == [64]
    assert op.attrs == {"sizes": [1, 2]}
    assert seen == [([1, 2], False)] * 2


def test_a_plugin_cannot_change_the_graph(meddling):
    options, seen = meddling
    spec = model(
        node("x", "Data", [], [tensor("FLOAT", [5])]),
        node("m", "Meddler", ["x:0"], [tensor("FLOAT", [-1])], {"sizes": [1, 2]}),
    )
    graph = prepare(read_file(ge.air(spec), options.limits), options).graphs[0]
    assert len(seen) >= 2
    assert list(graph.nodes[1].attrs["sizes"]) == [1, 2]
    assert "added" not in graph.nodes[1].attrs
