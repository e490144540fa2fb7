"""The limits that a registration puts on an op's tensors."""

import pytest

from aicpu_engine import Refusal, size_file
from aicpu_engine.ops import Registry, register_op
from tests.support import encode


def tensor(dtype, layout, **more):
    return {"dtype": dtype, "shape": [1], "format": layout, **more}


HALF_NCHW, FLOAT_NHWC = tensor("float16", "NCHW"), tensor("float32", "NHWC")


@pytest.mark.parametrize(
    ("inputs", "output", "place"),
    [
        pytest.param([HALF_NCHW], HALF_NCHW, None, id="first-pair"),
        pytest.param([FLOAT_NHWC], HALF_NCHW, None, id="second-pair"),
        pytest.param([tensor("float16", "NHWC")], HALF_NCHW, "inputs[0].format", id="pairs-do-not-mix"),
        pytest.param([tensor("int8", "NCHW")], HALF_NCHW, "inputs[0].dtype", id="other-dtype"),
        pytest.param([HALF_NCHW], FLOAT_NHWC, "outputs[0].dtype", id="output"),
        pytest.param([HALF_NCHW, tensor("float32", "HWCN", const_value=[1])], HALF_NCHW, None, id="weight"),
        pytest.param([HALF_NCHW, FLOAT_NHWC | {"const_value": [1]}], HALF_NCHW, "inputs[1].format", id="bad-weight"),
    ],
)
def test_a_tensor_outside_the_limits_is_refused(inputs, output, place):
    registry = Registry()
    register_op(
        "Mine",
        input_limits=[[("float16", "NCHW"), ("float32", "nhwc")]],
        output_limits=[[("float16", "NCHW")]],
        weight_formats="HWCN",
        registry=registry,
    )(object)
    op = {"type": "Mine", "inputs": inputs, "outputs": [output]}
    (result,) = size_file(encode(op), resolve=True, registry=registry).results
    assert isinstance(result, Refusal) == bool(place)
    if place:
        assert result.error.code == "UNSUPPORTED_OP"
        assert place in result.error.detail
