"""The rules of GE's ops, against what the kernels of TensorFlow, PyTorch, MindSpore and onnxruntime gave."""

import pytest

from aicpu_engine.ops.prototypes import confirmed_types
from tests.ops.op_cases import CASES, range_faults, results_of, run_faults


@pytest.mark.parametrize("op_type", CASES)
def test_a_rule_gives_what_the_runs_gave(op_type):
    cases = CASES[op_type]
    results = results_of([case["op"] for case in cases])
    assert [fault for pair in zip(cases, results, strict=True) for fault in run_faults(*pair)] == []


def test_a_bound_for_a_range_covers_every_point_tried():
    found = {op_type: list(map(range_faults, cases)) for op_type, cases in CASES.items()}
    assert [(op_type, fault) for op_type, rows in found.items() for faults, _, _ in rows for fault in faults] == []
    bounded, kept = (sum(row[column] for rows in found.values() for row in rows) for column in (1, 2))
    assert kept >= 0.9 * bounded


def test_every_type_that_has_runs_is_marked_as_confirmed():
    assert CASES.keys() <= confirmed_types()


def tensor(dtype, *shape, **more):
    return {"dtype": dtype, "shape": list(shape), **more}


def outputs_of(op_type, *inputs, **attrs):
    [result] = results_of([{"type": op_type, "inputs": list(inputs), "attrs": attrs}])
    return [(output.dtype.name, output.shape, output.max_size) for output in result.outputs]


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_every_form_of_a_filter_s_gradient_is_float32(dtype):
    x, size = tensor(dtype, 2, 3, 8, 8), [4, 3, 1, 1]
    expected = [("DT_FLOAT", (4, 3, 1, 1), 48)]
    for op_type in ("Conv2DBackpropFilterV2", "Conv2DBackpropFilterV3"):
        assert outputs_of(op_type, x, tensor("int32", 4, const_value=size), x) == expected
    for op_type in ("Conv2DBackpropFilterD", "DepthwiseConv2DBackpropFilterD"):
        assert outputs_of(op_type, x, x, filter_size=size) == expected


def test_a_float16_max_pool_3d_has_a_float32_gradient():
    x = tensor("float16", 1, 2, 2, 2, 3)
    assert outputs_of("MaxPool3DGrad", x, x, x) == [("DT_FLOAT", (1, 2, 2, 2, 3), 96)]


def test_a_stateless_uniform_draw_is_float32_unless_it_says_otherwise():
    inputs = tensor("int32", 1, const_value=[5]), tensor("int64", 2)
    assert outputs_of("StatelessRandomUniform", *inputs) == [("DT_FLOAT", (5,), 20)]
    assert outputs_of("StatelessRandomUniform", *inputs, dtype="DT_DOUBLE") == [("DT_DOUBLE", (5,), 40)]


def test_suppression_in_batches_pads_to_its_total():
    inputs = tensor("float16", 2, 30, 5, 4), tensor("float16", 2, 30, 5)
    assert outputs_of("BatchMultiClassNonMaxSuppression", *inputs, max_total_size=200, max_size_per_class=3) == [
        ("DT_FLOAT16", (2, 200, 4), 3200),
        ("DT_FLOAT16", (2, 200), 800),
        ("DT_FLOAT16", (2, 200), 800),
        ("DT_INT32", (2,), 8),
    ]
