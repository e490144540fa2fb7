"""A constant that holds nothing is refused in our own words."""

from onnx import helper

from aicpu_engine import size_file


def test_onnx():
    graph = helper.make_graph([helper.make_node("Constant", [], ["y"])], "g", [], [])
    (result,) = size_file(helper.make_model(graph).SerializeToString()).results
    assert result.error.detail == "attrs.value: a Constant needs a value, but this one has none"


def test_tensorflow():
    (result,) = size_file(b'node { name: "c" op: "Const" }').results
    assert result.error.detail == "line 1: attrs.value: a Const needs a tensor as its value, but this one has none"
