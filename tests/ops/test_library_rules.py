"""Each op whose shapes we take from a library, against ONNX's recorded runs and against onnxruntime."""

import numpy as np
import onnx
import pytest
from onnx import helper

from aicpu_engine.ops import tables
from aicpu_engine.ops.tables import built_in_rule
from tests.onnx_models import conformance_cases, faults, outputs_of, parse, report_of, runner, undeclared

CHECKED_OPS = [name for name, record in tables.onnx.records.items() if record.trusts_libraries]
# These are newer than onnxruntime's kernels, so ONNX's recorded runs stand alone.
NOT_IN_ONNXRUNTIME = {"CausalConvWithState", "DequantizePacked", "GeGLU", "GroupedMatMul", "LinearAttention"}
NOT_IN_ONNXRUNTIME |= {"LogCumSumExp", "Pack", "SwiGLU"}
KERNEL_OPSETS = {"DequantizeLinear": 21, "QuantizeLinear": 21, "RoiAlign": 16}
CASES_PER_OP = 6  # test_onnx_bounds compares all of them with their recorded runs


def cases_of(op_type):
    cases = [case for case in conformance_cases() if [node.op_type for node in case.model.graph.node] == [op_type]]
    return cases[:: -(-len(cases) // CASES_PER_OP) or 1]


def is_bounded_and_right(model, limits, real):
    report = report_of(model, input_shape=limits)
    if report.summary.refused:  # onnxruntime runs some inputs that ONNX forbids
        return False
    outputs = outputs_of(report)
    assert faults(outputs, real) == []
    return all(outputs[name].max_size is not None for name in real)


def runs_of(case, model):
    """Run the case as it is, and with all its dims of one length doubled. onnxruntime refuses some of these."""
    constants = {tensor.name for tensor in model.graph.initializer}
    given = zip((info.name for info in model.graph.input), case.data_sets[0][0], strict=True)
    feed = {name: array for name, array in given if name not in constants}
    opened = onnx.ModelProto()
    opened.CopyFrom(model)
    if opset := KERNEL_OPSETS.get(model.graph.node[0].op_type):
        opened.opset_import[0].version = opset
    del opened.graph.input[:]
    opened.graph.input.extend(
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), None)
        for name, array in feed.items()
    )
    for length in (None, *sorted({dim for array in feed.values() for dim in array.shape})):
        grown = {name: np.tile(array, [1 + (dim == length) for dim in array.shape]) for name, array in feed.items()}
        try:
            real = runner(opened)(**grown)
        except Exception:
            continue
        yield grown, real


@pytest.mark.parametrize("op_type", sorted(CHECKED_OPS))
def test_a_listed_op_is_compared_on_fixed_dims_and_on_ranges(op_type):
    assert built_in_rule("ai.onnx", op_type) is None
    fixed = ranged = live = 0
    for case in cases_of(op_type):
        model, recorded, limits = undeclared(case, lambda dim: (min(dim, 1), dim))
        fixed += is_bounded_and_right(model, "", recorded)
        ranged += bool(limits) and is_bounded_and_right(model, limits, recorded)
        for feed, real in runs_of(case, model):
            for spell in (str, lambda dim: f"{min(dim, 1)}~{dim}"):
                limits = ";".join(f"{name}:" + ",".join(map(spell, array.shape)) for name, array in feed.items())
                live += is_bounded_and_right(model, limits, real)
    assert fixed
    assert ranged
    assert live or op_type in NOT_IN_ONNXRUNTIME


def test_an_op_that_is_not_listed_has_no_bound_and_says_why():
    report = report_of(parse("g (string[3] x) => (int64[3] n) { y, n = StringSplit(x) }", opset=20))
    assert outputs_of(report)["n"].max_size is None
    assert any("checked against real runs" in warning.message for warning in report.warnings)
