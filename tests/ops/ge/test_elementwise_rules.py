"""Elementwise ops, reductions, norms and counts that no recorded run covers, with answers worked out by hand."""

import pytest

from aicpu_engine import DataType, Refusal, size_file
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.values import Value
from tests.support import encode


def tensor(*shape, dtype="float32"):
    return {"dtype": dtype, "shape": list(shape)}


def half(*shape):
    return tensor(*shape, dtype="float16")


def ints(*shape):
    return tensor(*shape, dtype="int32")


def constant(*items):
    return ints(len(items)) | {"const_value": list(items)}


def result_of(op_type, inputs, attrs):
    return size_file(encode([{"name": "n", "type": op_type, "inputs": inputs, "attrs": attrs}]), resolve=True).results[
        0
    ]


X = tensor(2, 6, 4, 5)
ANSWERS = [
    ("Add", [half(3, 1), tensor(4)], {}, [tensor(3, 4)]),
    ("Mul", [tensor(2, dtype="uint8"), tensor(dtype="int8")], {}, [tensor(2, dtype="int16")]),
    ("Cast", [X], {"dst_type": 1}, [half(2, 6, 4, 5)]),
    ("Addcmul", [tensor(1), tensor(3, 1), tensor(4), tensor(1)], {}, [tensor(3, 4)]),
    ("Select", [tensor(2, dtype="bool"), X, X], {}, [X]),
    ("BiasAdd", [X, tensor(6)], {"data_format": "NCHW"}, [X]),
    ("SoftmaxV2", [half(2, 3)], {"half_to_float": True}, [tensor(2, 3)]),
    ("ReduceSum", [X, constant()], {}, [X]),
    ("ReduceMean", [X, constant()], {"noop_with_empty_axes": False}, [tensor()]),
    ("ReduceMeanD", [X], {"axes": [2, -1], "keep_dims": True}, [tensor(2, 6, 1, 1)]),
    ("ReduceSumD", [X], {"axes": []}, [tensor()]),
    ("ArgMaxD", [X], {"dimension": 1}, [ints(2, 4, 5)]),
    ("ArgMinWithValue", [X], {"dimension": -1, "keep_dims": True}, [ints(2, 6, 4, 1), tensor(2, 6, 4, 1)]),
    ("LayerNorm", [X, tensor(5), tensor(5)], {"begin_norm_axis": -1}, [X, *[tensor(2, 6, 4, 1)] * 2]),
    ("RmsNorm", [half(2, 3, 8), half(8)], {}, [half(2, 3, 8), tensor(2, 3, 1)]),
    ("InstanceNorm", [X, tensor(6), tensor(6)], {"data_format": "NCHW"}, [X, *[tensor(2, 6, 1, 1)] * 2]),
    ("InstanceNorm", [X, tensor(5), tensor(5)], {"data_format": "NHWC"}, [X, *[tensor(2, 1, 1, 5)] * 2]),
    ("GroupNorm", [X, tensor(6), tensor(6)], {"num_groups": 3}, [X, tensor(2, 3), tensor(2, 3)]),
    ("FusedBatchNormV2", [half(2, 3, 4, 4), tensor(3), tensor(3)], {"data_format": "NCHW"},
     [half(2, 3, 4, 4), *[tensor(3)] * 4]),
    ("GLU", [X], {"dim": 1}, [tensor(2, 3, 4, 5)]),
    ("NLLLoss", [tensor(7, 3), ints(7)], {"reduction": "none"}, [tensor(7), tensor()]),
    ("Assign", [tensor(2), tensor(9, 9)], {"validate_shape": False}, [tensor(9, 9)]),
    ("CompareAndBitpack", [tensor(3, 16), tensor()], {}, [tensor(3, 2, dtype="uint8")]),
    ("Histogram", [half(50)], {}, [tensor(100)]),
    ("GetDynamicDims", [ints(2), ints(1)], {"shape_info": [2, -1, 8, 1, -1]}, [ints(2)]),
    ("GetNext", [], {"output_types": [0, 3], "output_shapes": [[8, 2], []]}, [tensor(8, 2), ints()]),
]  # fmt: skip


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "expected"), ANSWERS, ids=[row[0] for row in ANSWERS])
def test_outputs_have_the_worked_dtypes_and_shapes(op_type, inputs, attrs, expected):
    outputs = result_of(op_type, inputs, attrs).outputs
    assert [(o.dtype, list(o.shape)) for o in outputs] == [(DataType(t["dtype"]), t["shape"]) for t in expected]


def test_an_unknown_axis_is_bounded_by_reducing_the_shortest_dim():
    assert result_of("ReduceSum", [X, ints()], {}).outputs[0].max_size == 6 * 4 * 5 * 4


REFUSALS = [
    ("Add", [tensor(3), tensor(4)], {}, "x2: the dims 3 and 4 do not broadcast"),
    ("Sub", [tensor(3), ints(3)], {}, "must share a dtype"),
    ("BiasAdd", [X, tensor(6)], {}, "bias: the channels of x and the length of the bias must be equal"),
    ("SoftmaxV2", [X], {"axes": [4]}, "there is no axis 4"),
    ("ReduceMax", [X, constant(-5)], {}, "axes: there is no axis -5"),
    ("ArgMaxV2", [tensor(0, 3), constant(0)], {}, "x: dim 0 is empty"),
    ("GroupNorm", [X], {"num_groups": 0}, "expected 1 or more"),
    ("ApplyMomentum", [X, X, tensor(), tensor(2), tensor()], {}, "grad: expected rank 4, found rank 1"),
    ("Bincount", [ints(4), constant(-1), tensor(0)], {}, "size: expected 0 or more"),
    ("Cross", [X, X], {}, "x1: a cross product needs a dim of length 3"),
]


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "cause"), REFUSALS, ids=[row[0] for row in REFUSALS])
def test_an_op_that_cannot_run_is_refused_with_the_cause(op_type, inputs, attrs, cause):
    result = result_of(op_type, inputs, attrs)
    assert isinstance(result, Refusal)
    assert cause in result.error.detail


def elements_of(op_type, *inputs, **attrs):
    values = [Value(DataType.DT_INT32, (len(items),), tuple(items)) for items in inputs]
    return ge.rules[op_type].apply(values, RuleContext(attrs))[0].data


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "expected"),
    [
        ("FloorDiv", [[7, -7], [2]], {}, (3, -4)),
        ("TruncateDiv", [[7, -7], [2]], {}, (3, -3)),
        ("Div", [[7, -7], [2]], {}, (3, None)),
        ("FloorMod", [[7, -7, 7], [3, 3, 0]], {}, (1, 2, None)),
        ("Mod", [[7, -7], [3]], {}, (1, -1)),
        ("NotEqual", [[1, 2], [2]], {}, (True, False)),
        ("Pow", [[2], [5, 40]], {}, (32, None)),
        ("Muls", [[3]], {"value": 2.0}, (6,)),
        ("Muls", [[3]], {"value": 0.5}, None),
        ("Select", [[1, 0], [4, 5], [6, 7]], {}, (4, 7)),
        ("ClipByValue", [[1, 5, 9], [2], [6]], {}, (2, 5, 6)),
        ("ReduceProd", [[2, 3, 4], [0]], {}, (24,)),
        ("ReduceProd", [[], [0]], {}, (1,)),
        ("OnesLike", [[8, 9]], {}, (1, 1)),
    ],
)
def test_the_elements_of_small_tensors_are_followed(op_type, inputs, attrs, expected):
    assert elements_of(op_type, *inputs, **attrs) == expected


def test_an_element_that_varies_keeps_its_range():
    (half_of_it,) = elements_of("FloorDiv", [dims.found_at_run_time(2, 9)], [2])
    assert dims.ends(half_of_it) == (1, 4)
