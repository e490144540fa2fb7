"""Inference through whole GE graphs, against the shapes that GE itself wrote."""

import gzip
import re
from collections import Counter

import pytest
from google.protobuf import text_format

from aicpu_engine import AicpuError, DataType, size_file
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.frontends.ge import model_def
from aicpu_engine.limits import Limits
from aicpu_engine.ops.prototypes import confirmed_types
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.values import Value
from tests import ge_files
from tests.ge_files import model, node, tensor
from tests.support import SAMPLES, codes, needs_samples

GRAPHS = SAMPLES / "graphs"
PROTEIN = {
    "ge_proto": ("protein_ge_proto_00001_BeforeSummaryHandle.txt.gz", "protein_ge_proto_00008_after_infershape.txt.gz"),
    "ge_onnx": (
        "protein_ge_onnx_00001_graph_0_BeforeSummaryHandle.pbtxt.gz",
        "protein_ge_onnx_00008_graph_0_after_infershape.pbtxt.gz",
    ),
}
QUANTISED = GRAPHS / "ge_proto_00015_OptimizeQuantGraph_FeGraphFusionAfter.txt.gz"
BLANK = tensor("FLOAT", [])


def outputs_of(source, **options):
    results = size_file(source, **options).results
    return {result.name: result.outputs[0] for result in results if result.type != "NetOutput"}


def descs(outputs):
    return {name: (output.dtype, output.shape, output.bound) for name, output in outputs.items()}


@needs_samples
@pytest.mark.parametrize("resolve", [False, True])
@pytest.mark.parametrize("form", PROTEIN)
def test_a_dump_from_before_inference_gets_the_shapes_of_the_one_after(form, resolve):
    before, after = (descs(outputs_of(GRAPHS / name, resolve=resolve)) for name in PROTEIN[form])
    assert len(after) == 102
    assert before == after


@needs_samples
@pytest.mark.parametrize("stage", [0, 1])
@pytest.mark.parametrize("form", PROTEIN)
def test_a_range_of_batches_passes_through_the_whole_graph(form, stage):
    stated = size_file(GRAPHS / PROTEIN[form][1]).results
    ranged = outputs_of(GRAPHS / PROTEIN[form][stage], input_shape="data:1~8,3,512,512")
    expected = {r.name: r.outputs[0].size * (1 if r.type == "Const" else 8) for r in stated if r.type != "NetOutput"}
    assert {name: output.max_size for name, output in ranged.items()} == expected


def without_shapes(text):
    """Clear the shapes of every op but the inputs and weights, which a parser fills in."""
    ops = re.split(r"(?m)^(?=  op \{$)", text)
    kept = re.compile(r'(?m)^    type: "(Data|Const)"$')
    return "".join(op if kept.search(op) else re.sub(r"(?m)^ +dim: \d+\n", "", op) for op in ops)


@needs_samples
def test_a_quantised_caffe_model_gets_its_cleared_shapes_back():
    cleared = without_shapes(gzip.decompress(QUANTISED.read_bytes()).decode()).encode()
    nodes = list(read_file(cleared, Limits.load(), None).nodes())
    assert sum(not node.outputs[0].desc.shape for node in nodes) == len(nodes) - 163
    assert descs(outputs_of(cleared)) == descs(outputs_of(QUANTISED))


@needs_samples
def test_a_quantised_caffe_model_takes_another_batch():
    outputs = outputs_of(QUANTISED, input_shape="data:1~4,224,224,3")
    assert all(output.max_size is not None for output in outputs.values())
    assert outputs["prob"].max_size == 4 * 1000 * 4


# The types whose ops, in the compiled samples, still have their own inputs and attrs.
COMPARED = set(
    """
    Add ArgMaxD Assign BNInferenceD BatchMatMulV2 Cast ConcatD Conv2D Eltwise FullyConnection GEMM HardSigmoid LeakyRelu
    LogSoftmaxV2 MatMulV2 Mul Pooling RealDiv ReduceMaxD ReduceMeanD ReduceMinD Relu Sigmoid SoftmaxV2 StridedSliceD Sub
    TransposeD Conv2DBackpropInputD BatchMultiClassNonMaxSuppression
    """.split()  # noqa: SIM905
)


def _origin(desc, attrs):
    if desc.dtype is DataType.DT_UNDEFINED:
        return None
    return Value(desc.dtype, tuple(attrs["origin_shape"]), layout=attrs.get("origin_format"))


def _is_fused(op):
    """The compiler merges ops under the type of the first, and may drop its attrs."""
    ports = ge.rules[op.type].inputs
    has_more_inputs = len(op.inputs) > len(ports) and not ports[-1].is_dynamic
    return has_more_inputs or "StridedWrite" in op.name or len(op.attrs.get("_datadump_original_op_names") or ()) > 1


@needs_samples
def test_the_rules_give_the_origin_shapes_of_compiled_models(monkeypatch):
    monkeypatch.setattr(model_def, "TENSOR_ATTRS", model_def.TENSOR_ATTRS | {"origin_shape", "origin_format"})
    patterns = ("graphs/*.om", "graphs/*.om.json.gz", "graphs/*proto_000[34]*", "graphs/unet*", "pairs/*.om.gz")
    agreed = Counter()
    for path in (path for pattern in patterns for path in SAMPLES.glob(pattern)):
        for op in read_file(path, Limits.load(), None).nodes():
            if op.type in COMPARED:
                inputs = list(map(_origin, op.input_descs, op.input_attrs))
                stated = [_origin(output.desc, output.attrs) for output in op.outputs]
                try:
                    found = ge.rules[op.type].apply(inputs, RuleContext(op.attrs))
                except AicpuError:
                    found = []
                is_same = [(v.dtype, v.dims) for v in found] == [(v.dtype, v.dims) for v in stated]
                assert is_same or _is_fused(op), f"{op} of {path.name}"
                agreed[op.type] += is_same
    assert set(+agreed) == COMPARED <= confirmed_types()
    assert agreed.total() > 500


def test_no_scalar_is_trusted_in_a_graph_that_was_not_inferred():
    spec = model(
        node("x", "Data", [], [tensor("FLOAT", [8, 8])]),
        node("table", "Const", [], [tensor("FLOAT", [100])]),
        node("relu", "Relu", [("x:0", BLANK)], [BLANK]),
        node("custom", "Custom", ["table:0"], [BLANK]),
        node("after", "Relu", ["custom:0"], [BLANK]),
        node("sum", "ReduceSumD", ["relu:0"], [BLANK], {"axes": [0, 1]}),
    )
    report = size_file(ge_files.air(spec))
    assert [result.outputs[0].max_size for result in report.results] == [256, 400, 256, None, None, 4]
    assert "NOT_INFERRED" in codes(report)


def test_an_output_that_is_read_as_a_larger_tensor_is_no_scalar():
    wide = tensor("FLOAT", [8, 8])
    spec = model(
        node("x", "Data", [], [wide]),
        node("custom", "Custom", ["x:0"], [BLANK]),
        node("relu", "Relu", [("custom:0", wide)], [wide]),
    )
    assert [output.max_size for output in outputs_of(ge_files.air(spec)).values()] == [256, None, 256]


def test_a_const_that_was_not_inferred_has_the_descriptor_of_its_value():
    proto = ge_files.model_def(
        model(
            node("w", "Const", [], [BLANK], {"value": bytes(48)}),
            node("abs", "Abs", [("w:0", BLANK)], [BLANK]),
        )
    )
    text_format.Parse("dtype: DT_INT64 shape { dim: 2 dim: 3 }", proto.graph[0].op[0].attr[0].value.t.desc)
    for form in (proto.SerializeToString(), text_format.MessageToString(proto).encode()):
        assert set(descs(outputs_of(form)).values()) == {(DataType.DT_INT64, (2, 3), "exact")}


def test_an_edge_from_which_a_reshape_was_dropped_does_not_pass_on_the_wrong_dims():
    spec = model(
        node("x", "Data", [], [tensor("FLOAT", [1, 4, 6])]),
        node("sum", "ReduceSumD", [("x:0", tensor("FLOAT", [12, 2]))], [tensor("FLOAT", [12])], {"axes": [1]}),
    )
    size = outputs_of(ge_files.air(spec), input_shape="x:2,4,6")["sum"].max_size
    assert size is None or size >= 24 * 4
