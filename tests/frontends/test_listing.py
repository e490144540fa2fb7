"""The list of front ends: what a new record gets, and what choosing among them loads."""

import json
import subprocess
import sys

import pytest

from aicpu_engine import AicpuError, size_file
from aicpu_engine.dtypes import DataType
from aicpu_engine.frontends import file_kinds, listing
from aicpu_engine.frontends.frontend import Dialect, FileKind, Frontend
from aicpu_engine.ir.model import GE, Declared, Graph, Model, Node
from tests import ge_files as ge


def read_layers(file, reading):
    """Read `name: "net"`, and then one layer a line, each of which reads the one before."""
    graph = Graph("net")
    graph.nodes.append(Node(graph, "Data", "x", {}, is_implicit=True))
    tensor = graph.nodes[0].add_output(name="x")
    tensor.declared = Declared(DataType.DT_FLOAT, ("n", 3))
    for line in file.read().decode().splitlines()[1:]:
        layer = line.removeprefix("layer ")
        graph.nodes.append(node := Node(graph, layer, layer, {}, "layers"))
        node.add_input(tensor)
        tensor = node.add_output(name=layer)
    graph.outputs = [tensor]
    return Model("layers", [graph], len(graph.nodes) - 1, parts=({},), states_shapes=False)


def map_layers(model, context):
    for node in model.nodes():
        node.domain, node.type = GE, node.type.capitalize()


@pytest.fixture
def layers(monkeypatch):
    kind = FileKind("a list of layers", read_layers, by_text=lambda start: "\nlayer " in start)
    record = Frontend(("layers",), "a list of layers", (kind,), lambda: Dialect(before_inference=(map_layers,)))
    frontends = (record, *listing.FRONTENDS)
    for module in (file_kinds, listing):
        monkeypatch.setattr(module, "FRONTENDS", frontends)


@pytest.mark.usefixtures("layers")
def test_a_new_format_needs_only_its_record():
    report = size_file(b'name: "net"\nlayer abs\nlayer sqrt\n', dim=["n=1~5"])
    assert report.format == "layers"
    assert [(op.type, op.outputs[0].max_size) for op in report.results] == [("Abs", 5 * 3 * 4), ("Sqrt", 5 * 3 * 4)]
    with pytest.raises(AicpuError, match="or a list of layers"):
        size_file(b"Dear reader")


def test_no_two_records_share_a_format():
    formats = [name for frontend in listing.FRONTENDS for name in frontend.formats]
    assert len(formats) == len(set(formats))


def test_a_descriptor_with_an_attr_called_graph_is_no_model():
    op = {"type": "Abs", "attrs": {"graph": [1]}, "outputs": [{"dtype": "float32", "shape": [2]}]}
    assert size_file(json.dumps(op).encode()).format == "descriptor_json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"])
def test_model_json_is_told_from_descriptors_in_any_encoding(encoding):
    text = ge.atc_json(ge.model(ge.node("a", "Abs", [], [ge.tensor("FLOAT", [2])]))).decode()
    assert size_file(text.encode(encoding)).format == "atc_model_json"


@pytest.mark.parametrize(
    "text",
    [
        pytest.param('{"type": "Abs", "outputs": [{"dtype": "DT_FLOAT", "shape": [2]}]}', id="one-op"),
        pytest.param('{"type": "Abs", "attrs": {"graph": [1]}}', id="refused-and-like-model-json"),
        pytest.param('{"ops": [{"type": "A", "outputs": [{"dtype": "DT_FLOAT", "shape": [-3]}]}]}', id="batch"),
        pytest.param("[]", id="no-op"),
    ],
)
def test_a_short_file_of_descriptors_gets_the_answer_of_a_long_one(text):
    assert size_file(text.encode()) == size_file(text.encode() + b" " * 2**17)


def test_sizing_descriptors_loads_no_other_reader():
    op = json.dumps({"type": "Abs", "outputs": [{"dtype": "float32", "shape": [2]}]}).encode()
    code = f"import sys, aicpu_engine as a; a.size_file({op!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    readers = ("ge.assembly", "onnx.reader", "tensorflow.reader", "protobuf.text_format")
    assert {"orjson", "google.protobuf", *(f"aicpu_engine.frontends.{name}" for name in readers)}.isdisjoint(loaded)
