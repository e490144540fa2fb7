"""The verifier names each link that holds in one direction only."""

from types import SimpleNamespace

import pytest

from aicpu_engine.ir.editing import copy_model
from aicpu_engine.ir.model import Graph, Model, Node
from aicpu_engine.ir.verifier import faults_of


def add(graph, name, *inputs):
    node = Node(graph, "T", name, {})
    for tensor in inputs:
        node.add_input(tensor)
    node.add_output()
    graph.nodes.append(node)
    return node


@pytest.fixture
def m():
    """`b` reads `a`, and owns a subgraph in which `c` reads `a` too."""
    root, inner = Graph("root"), Graph("inner")
    a = add(root, "a")
    b, c = add(root, "b", *a.outputs), add(inner, "c", *a.outputs)
    b.subgraphs, inner.owner = {"body": inner}, b
    root.outputs, inner.outputs = [*b.outputs], [*c.outputs]
    return SimpleNamespace(model=Model("air", [root, inner], 3), root=root, inner=inner, a=a, b=b, c=c)


def test_a_sound_model_and_its_copy_have_no_faults(m):
    assert list(faults_of(m.model)) == []
    assert list(faults_of(copy_model(m.model))) == []


DAMAGE = {
    "listed twice": lambda m: m.root.nodes.append(m.a),
    "Input 0 of <Node T b> is not among the uses": lambda m: m.a.outputs[0].uses.pop(0),
    "lists a use by <Node T b>, which does not read it": lambda m: m.b.inputs.clear(),
    "Input 0 of <Node T b> is made by no node": lambda m: m.root.nodes.remove(m.a),
    "Input 1 of <Node T b> is made by no node": lambda m: m.b.add_input(m.c.outputs[0]),
    "is not an output of its producer": lambda m: m.a.outputs.clear(),
    "Output 0 of <Node T b> names another producer or index": lambda m: setattr(m.b.outputs[0], "index", 1),
    "<Node T c> lies in <Graph inner>, but names <Graph root>": lambda m: setattr(m.c, "graph", m.root),
    "<Graph inner> is not a subgraph of its owner": lambda m: m.b.subgraphs.clear(),
    "has another owner, or is not in the model": lambda m: m.model.graphs.remove(m.inner),
    "The output <Tensor c:0> of <Graph root> is made by no node": lambda m: m.root.outputs.extend(m.c.outputs),
}


@pytest.mark.parametrize("fault", DAMAGE)
def test_a_broken_link_is_reported(m, fault):
    DAMAGE[fault](m)
    assert fault in "\n".join(faults_of(m.model))
