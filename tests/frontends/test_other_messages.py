"""A protobuf message that is no model is never read as one, and a model that is cut short is still known."""

import json

import onnx
import pytest
from google.protobuf import api_pb2, descriptor_pb2, struct_pb2, text_format, type_pb2
from onnx import helper, numpy_helper

from aicpu_engine import AicpuError, plan_memory, size_file
from tests import ge_files as ge
from tests.frontends.test_tensorflow_files import field
from tests.support import EXAMPLES, GOLDEN, run
from tests.tensorflow_graphs import node, refusals

NOT_MODELS = ("UNKNOWN_FORMAT", "UNSUPPORTED_FILE")
DETECTOR = onnx.load(EXAMPLES / "detector.onnx")


def code_of(data):
    with pytest.raises(AicpuError) as caught:
        plan_memory(data, device="1GiB")
    return caught.value.code


def parts_of(message):
    """Yield a message, and the first two of each list of messages inside it, at any depth."""
    yield message
    for kind, value in message.ListFields():
        if kind.message_type and not kind.message_type.GetOptions().map_entry:
            for inner in [value] if hasattr(value, "ListFields") else value[:2]:
                yield from parts_of(inner)


def real_messages():
    files = [
        descriptor_pb2.FileDescriptorProto.FromString(m.DESCRIPTOR.serialized_pb) for m in (onnx.onnx_ml_pb2, api_pb2)
    ]
    bare = descriptor_pb2.FileDescriptorProto(name="a.proto", package="Camera")
    record = struct_pb2.Struct()
    record.update({"name": "Relu", "graph": {"op": [1, "Const"]}})
    relu = helper.make_node("Relu", ["x"], ["Const"], domain="")
    roots = [
        *(descriptor_pb2.FileDescriptorSet(file=some) for some in (files, files[1:], [bare])),
        DETECTOR.graph,
        DETECTOR.opset_import[0],
        helper.make_graph([relu], "g", [], []),
        helper.make_function("d", "f", ["x"], ["y"], [relu], DETECTOR.opset_import),
        helper.make_tensor("k", onnx.TensorProto.INT64, [3], [10, 1, 120]),
        helper.make_attribute("body", DETECTOR.graph),
        helper.make_attribute("scales", [1.0, 2.0]),
        numpy_helper.from_list([numpy_helper.to_array(DETECTOR.graph.initializer[0])], "s"),
        onnx.TrainingInfoProto(algorithm=DETECTOR.graph),
        type_pb2.Type(name="T", edition="2023"),
        api_pb2.Api(name="A", methods=[api_pb2.Method(name="Get", request_type_url="Const")], syntax=1),
        record,
    ]
    return [part for root in roots for part in parts_of(root) if part.ByteSize()]


@pytest.mark.parametrize(
    "name", ["descriptor_set.pb", "onnx_graph.pb", "onnx_tensor.pb", "onnx_function.pb", "op_list.pbtxt"]
)
def test_the_recorded_files_are_no_models(name):
    assert code_of(GOLDEN / "misreads" / name) in NOT_MODELS


def test_the_command_gives_no_verdict():
    done = run("memory", GOLDEN / "misreads" / "onnx_function.pb", "--device", "1GiB")
    assert (done.returncode, done.stdout) == (2, "")


@pytest.mark.parametrize("write", [lambda m: m.SerializeToString(), text_format.MessageToBytes], ids=["binary", "text"])
def test_no_part_of_another_schema_is_a_model(write):
    codes = [(part.DESCRIPTOR.name, code_of(write(part))) for part in real_messages()]
    assert [pair for pair in codes if pair[1] not in NOT_MODELS] == []


OTHERS = {
    "map-of-strings": field(1, field(1, b"city") + field(2, b"Paris")),
    "record-with-a-note": field(1, 7) + field(2, b"me") + field(7, b"a note"),
    "record-with-an-address": field(1, b"me") + field(2, 7) + field(7, field(1, b"street")),
    "record-with-two-lists": field(7, field(1, b"a")) + field(8, field(1, b"b")),
    "starts-as-an-object": field(1, bytes(ord("{"))),
    "starts-as-a-list": field(1, bytes(ord("["))),
    "kernel-list": field(1, field(1, b"Add") + field(2, b"CPU") + field(3, field(1, b"T"))),
    "tensorflow-node": b'name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }',
    "op-with-only-a-name": b'op { name: "NoOp" }',
    "op-list-cut-short": b'op { name: "Abs" input_arg { name: "x"',
    "api-definitions": b'op { graph_op_name: "Abs" summary: "Computes" }',
    "caffe2": b'name: "net" op { input: "x" output: "y" name: "" type: "Relu" }',
    "mediapipe": b'node { calculator: "Gate" input_stream: "a" options { [mediapipe.Options.ext] { n: 1 } } }',
    "triton": b'name: "m" platform: "onnxruntime_onnx" input [ { name: "x" dims: [ 3 ] } ]',
    "tree": b'node { name: "a" } node { name: "b" }',
    "roads": b"graph { vertex { id: 1 } edge { to: 1 } }",
    "named-graph": b'name: "a" graph: "b"',
    "books": b'library { book { title: "a" } }',
    "versions": b'versions: "1.0"',
    "onnx-with-no-node": b'ir_version: 8 graph { name: "g" }',
    "map-tile": b'layers { name: "water" features { id: 1 type: POLYGON } extent: 4096 }',
    "nested-layers": b"model { layer { units: 3 } }",
    "settings": b'name: "mlp" input_dim: 784 hidden: 64',
    "an-input-shape": b'name: "mlp" input_shape { height: 3 } layer { units: 3 }',
    "yaml": b"name: build\non:\n  push:\n    branches: [main]\n",
    "json": json.dumps({"graph": [{"nodes": [1, 2]}]}).encode(),
    "json-with-no-graph": b'{"graph": []}',
}


@pytest.mark.parametrize("kind", OTHERS)
def test_a_look_alike_is_no_model(kind):
    assert code_of(OTHERS[kind]) in NOT_MODELS


MODELS = {
    "onnx": DETECTOR.SerializeToString(),
    "air": ge.air(ge.DYNAMIC),
    "tensorflow": (GOLDEN / "tf" / "while_v1.pb").read_bytes(),
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_model_that_is_cut_anywhere_is_damaged(kind):
    """A GraphDef that ends between two nodes is whole."""
    data, codes = MODELS[kind], []
    for length in (*range(40, 120), len(data) // 2, len(data) - 1):
        try:
            assert size_file(data[:length]).format == "tensorflow"
        except AicpuError as error:
            codes.append(error.code)
    assert set(codes) == {"DAMAGED_FILE"}


@pytest.mark.parametrize("path", [EXAMPLES / "ge_proto_Build.txt", EXAMPLES / "loop.pbtxt"], ids=["ge", "tensorflow"])
def test_a_text_that_is_cut_in_its_first_op_is_damaged(path):
    text = path.read_bytes()
    assert code_of(text[: text.index(b"name:", text.index(b"{")) + 7]) in ("DAMAGED_FILE", "SYNTAX_ERROR")
    assert code_of(text[: text.rindex(b"}", 0, len(text) // 2)]) == "DAMAGED_FILE"


@pytest.mark.parametrize(
    "data",
    [
        field(1, field(1, b"a") + field(2, b"my_source"))
        + field(1, field(1, b"b") + field(2, b"Mine") + field(3, b"a:0")),
        field(1, field(1, b"a") + field(2, b"Mine") + field(4, b"/cpu:0")) + field(4, field(1, 1882)),
        field(1, field(1, b"a") + field(2, b"Mine") + field(5, field(1, b"T") + field(2, field(6, 1))) + field(99, 1)),
        node("a", "my_source").encode(),
    ],
    ids=["an-edge", "versions", "a-dtype-and-a-newer-field", "text"],
)
def test_a_graph_of_nothing_but_custom_ops_is_read(data):
    assert "no rule knows" in refusals(size_file(data))["a"]
