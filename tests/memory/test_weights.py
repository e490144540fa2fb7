"""No weight counts as zero for want of a dtype, and an alias of a variable is not counted twice."""

import pytest
from onnx import TensorProto, helper

from aicpu_engine import plan_memory
from tests import ge_files as ge
from tests import tensorflow_graphs as tf

COUNT = 2**20


def onnx_model(dtype, is_node=False):
    weight = TensorProto(name="w", data_type=dtype, dims=[COUNT])
    nodes = [helper.make_node("Constant", [], ["w"], value=weight)] * is_node
    nodes.append(helper.make_node("DequantizeLinear", ["w", "s"], ["y"]))
    ports = [[helper.make_tensor_value_info(name, 1, shape)] for name, shape in (("s", []), ("y", [COUNT]))]
    graph = helper.make_graph(nodes, "g", *ports, [weight] * (not is_node))
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]).SerializeToString()


def tensorflow_model(dtype):
    sources = tf.const("w", "", COUNT, dtype=dtype) + tf.placeholder("i", 8, dtype="INT32")
    return (sources + tf.node("y", "Gather", "w", "i")).encode()


def ge_model(dtype, op_type="Const"):
    reader = ge.node("y", "Custom", ["w:0"], [ge.tensor("FLOAT", [8])])
    return ge.air(ge.model(ge.node("w", op_type, [], [ge.tensor(dtype, [COUNT])]), reader))


ONNX_BITS = {17: 8, 18: 8, 19: 8, 20: 8, 21: 4, 22: 4, 23: 4, 24: 8, 25: 2, 26: 2}
TENSORFLOW_BITS = {"FLOAT8_E4M3FNUZ": 8, "FLOAT8_E4M3B11FNUZ": 8, "INT4": 4, "UINT4": 4, "INT2": 2, "FLOAT4_E2M1FN": 4}
KNOWN = {
    **{f"onnx-{n}-{node}": (onnx_model(n, node), bits) for n, bits in ONNX_BITS.items() for node in (False, True)},
    **{f"tensorflow-{name}": (tensorflow_model(name), bits) for name, bits in TENSORFLOW_BITS.items()},
    **{f"ge-{number}": (ge_model(number), bits) for number, bits in {28: 4, 29: 1, 30: 2, 37: 6, 41: 4}.items()},
}
UNKNOWN = {
    "onnx-undefined": onnx_model(0),
    "onnx-later": onnx_model(99),
    "onnx-later-node": onnx_model(99, True),
    "tensorflow-later": tensorflow_model("FLOAT3"),
    "ge-undefined": ge_model("UNDEFINED"),
    "ge-later": ge_model(99),
    "ge-variable": ge_model("UNDEFINED", "Variable"),
}


@pytest.mark.parametrize("name", KNOWN)
def test_a_weight_counts_by_its_width(name):
    file, bits = KNOWN[name]
    plan = plan_memory(file)
    assert plan.weights == COUNT * bits // 8
    assert plan.footprint.weights >= plan.weights


@pytest.mark.parametrize("name", UNKNOWN)
def test_a_weight_of_unknown_width_has_no_bound(name):
    plan = plan_memory(UNKNOWN[name], device="1GiB")
    assert plan.at_least is True
    assert plan.device.fits is False
    assert plan.unbounded[0] in ("w", "w:0")


@pytest.mark.parametrize("write", [ge.air, ge.ge_proto, ge.ge_onnx, ge.atc_json])
@pytest.mark.parametrize(("variable", "planned"), [("v", ["x:0"]), ("absent", ["x:0", "y:0"])])
def test_an_alias_of_a_variable_is_known_without_its_offset(write, variable, planned):
    plain, alias = ge.tensor("FLOAT", [8]), ge.tensor("FLOAT", [8], ref_var_src_var_name=variable)
    sources = ge.node("x", "Data", [], [plain]), ge.node("v", "Variable", [], [plain])
    plan = plan_memory(write(ge.model(*sources, ge.node("y", "Assign", ["v:0", "x:0"], [alias]))))
    assert [tensor.name for tensor in plan.tensors if tensor.size] == planned
