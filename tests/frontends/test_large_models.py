"""Sizing a model without reading its large weights, or the files that hold its external data."""

import gzip
import io
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from aicpu_engine import AicpuError, plan_memory, size_file
from aicpu_engine.frontends.protobuf import weightless
from tests.frontends.test_tensorflow_files import Counting
from tests.large_files import nested, onnx_file, peak_rss, tensorflow_file, write_sparse
from tests.onnx_models import outputs_of, parse, report_of
from tests.support import run

COUNT = 5 * 2**18  # floats, which make a file too large to be parsed whole
WEIGHT = numpy_helper.from_array(np.zeros(COUNT, np.float32), "w")
CONSTANT = "w = Constant<value = float[1] {0}>()"


def joined(parts):
    return b"".join(bytes(part) for part in parts)


def model_with(nodes="", functions=""):
    return parse(
        f"g (float[6] x, bool c) => () <int64[2] s = {{2, 3}}> {{ {nodes} y = Reshape(x, s) z = Identity(w) }}",
        functions=functions,
    )


def in_initializer(tensor=WEIGHT):
    model = model_with()
    model.graph.initializer.append(tensor)
    return model


def in_typed_list():
    return in_initializer(TensorProto(name="w", data_type=1, dims=[COUNT], float_data=[0] * COUNT))


def in_sparse_initializer():
    model, indices = model_with(), numpy_helper.from_array(np.arange(COUNT))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(WEIGHT, indices, [COUNT]))
    return model


def in_constant():
    model = model_with(CONSTANT)
    model.graph.node[0].attribute[0].t.CopyFrom(WEIGHT)
    return model


def in_subgraphs():
    branch = f"b () => (float[] w) {{ {CONSTANT} }}"
    model = model_with(f"w = If<then_branch = {branch}, else_branch = {branch}>(c)")
    for attr in model.graph.node[0].attribute:
        attr.g.node[0].attribute[0].t.CopyFrom(WEIGHT)
        attr.g.node[0].output[0] = attr.g.output[0].name = attr.name
    return model


def in_function():
    model = model_with(
        "w = my.domain.F()", f'<domain: "my.domain", opset_import: ["": 17]> F () => (w) {{ {CONSTANT} }}'
    )
    model.functions[0].node[0].attribute[0].t.CopyFrom(WEIGHT)
    return model


@pytest.mark.parametrize(
    "build", [in_initializer, in_typed_list, in_sparse_initializer, in_constant, in_subgraphs, in_function]
)
def test_weights_are_not_read_wherever_they_lie(build):
    file = Counting(build().SerializeToString())
    outputs = outputs_of(size_file(file))
    assert (outputs["y"].shape, outputs["z"].size) == ((2, 3), 4 * COUNT)
    assert file.count < 2**14


@pytest.mark.parametrize("build", [onnx_file, tensorflow_file])
def test_many_middling_weights_are_not_read(build):
    file = Counting(joined(build(600, 8192)))
    assert size_file(file).results[-1].outputs[0].size == 8192
    assert file.count < 600 * 512


@pytest.mark.parametrize("function", ["size_file", "plan_memory"])
@pytest.mark.parametrize("build", [onnx_file, tensorflow_file])
def test_two_gigabytes_pass_the_default_limits_in_little_memory(tmp_path, build, function):
    assert peak_rss(write_sparse(tmp_path / "large", build(16, 2**27)), function) < 200


def test_a_large_model_can_be_piped_zipped_and_planned():
    data = joined(onnx_file(2, 2**22))
    piped = json.loads(run("size", "-", "--json", stdin=data).stdout)
    assert piped["summary"]["total_max_size"] == size_file(gzip.compress(data)).summary.total_max_size == 2**22 + 24
    assert plan_memory(io.BytesIO(data)).format == "onnx"


def test_the_largest_small_constant_keeps_its_values_beside_a_long_note():
    model = in_initializer()
    table = TensorProto(name="t", data_type=7, dims=[256], int64_data=[-1] * 255 + [3], doc_string="x" * 9000)
    model.graph.initializer.extend([table, numpy_helper.from_array(np.array([0, 255]), "i")])
    model.graph.node.extend(parse("g () => () { d = Gather(t, i)  r = Reshape(x, d) }").graph.node)
    assert outputs_of(report_of(model))["r"].shape == (2, 3)


def test_a_file_dense_with_fields_is_still_read(monkeypatch):
    monkeypatch.setattr(weightless, "_MAX_FIELDS_WALKED", 8)
    assert outputs_of(report_of(in_constant()))["z"].size == 4 * COUNT


@pytest.mark.parametrize(
    "graph",
    [
        pytest.param(nested(5, [*nested(9, [2**23]), b"\x07"]), id="no-field"),
        pytest.param(nested(5, [nested(9, [2**24])[0], 2**23]), id="data-longer-than-its-tensor"),
        pytest.param(nested(*[1, 5, 6] * 400, 5, 9, [2**23]), id="nested-too-deep"),
    ],
)
def test_damage_in_a_large_model_is_named(graph):
    with pytest.raises(AicpuError, match="truncated or damaged"):
        size_file(joined([b"\x08\x09", *nested(7, graph)]))


def test_a_large_model_is_refused_if_cut_short_or_over_a_limit():
    data = joined(onnx_file(2, 2**22))
    with pytest.raises(AicpuError, match="truncated"):
        size_file(data[: 2**22 + 999])
    with pytest.raises(AicpuError, match="max-ops"):
        size_file(data, max_ops=1)


def warnings_with_external(nodes, inputs="float[6] x"):
    model = parse(f"g ({inputs}) => () <int64[1] one = {{1}}> {{ {nodes} }}")
    model.graph.initializer.add(name="s", data_type=7, dims=[1], data_location=onnx.TensorProto.EXTERNAL)
    return " ".join(notice.message for notice in report_of(model).warnings)


@pytest.mark.parametrize(
    "nodes",
    [
        "y = Expand(one, s)",
        "t = Concat<axis=0>(s, one)  u = Cast<to=7>(t)  y = ConstantOfShape(u)",
        "t = Concat<axis=0>(s, s)  y = Reshape(x, t)",
        "y = Slice(x, one, s)",
        "y = Tile(x, s)",
        "y, i = TopK(x, s)",
    ],
)
def test_a_constant_in_an_external_file_is_named(nodes):
    message = warnings_with_external(nodes)
    assert 'the constant "s" in an external data file' in message
    assert "size_threshold" in message
    assert "run time" not in message


def test_a_dim_that_depends_on_an_input_is_not_put_down_to_external_data():
    message = warnings_with_external("t = Add(x, s)  y = ConstantOfShape(t)", "int64[1] x")
    assert "known only at run time" in message
    assert "external" not in message
