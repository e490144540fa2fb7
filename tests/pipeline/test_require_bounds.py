"""The gate that fails only where an output has no safe size."""

import onnx.parser
import pytest

from aicpu_engine import size_file
from tests.support import encode, op, run, serving, shape_type

BOUNDED, OPEN = op(shape=[-1], shape_range=[[1, 8]]), op(shape=[-1])


@pytest.mark.parametrize(
    ("descriptor", "refused"),
    [
        pytest.param(op(), 0, id="static"),
        pytest.param(BOUNDED, 0, id="placeholder-with-a-safe-size"),
        pytest.param(OPEN, 1, id="open"),
        pytest.param(op(shape=[-1], attrs=shape_type(4)), 1, id="deferred-and-open"),
    ],
)
def test_an_op_is_refused_only_without_a_safe_size(descriptor, refused):
    assert size_file(encode([op(), descriptor]), require_bounds=True).summary.refused == refused


def test_a_model_passes_once_its_dims_are_limited():
    text = '<ir_version: 9, opset_import: ["": 17]> g (float[n] x) => (float[n] y) { y = Relu(x) }'
    file = onnx.parser.parse_model(text).SerializeToString()
    error = size_file(file, require_bounds=True).results[0].error
    assert error.code == "UNSAFE_SIZE"
    assert "varies with n" in error.detail
    assert size_file(file, require_bounds=True, dim="n=1~8").summary.total_max_size == 32


def test_the_command_s_exit_status():
    assert [run("size", "-", "--require-bounds", stdin=encode(item)).returncode for item in (BOUNDED, OPEN)] == [0, 1]


def test_every_sizing_route_takes_it():
    with serving("--workers", 1) as service:
        for route in ("/v1/size/batch", "/v1/size/file"):
            assert service.post(f"{route}?require_bounds", json=[BOUNDED, OPEN]).json()["summary"]["refused"] == 1
        assert [service.post("/v1/size?require_bounds", json=x).status_code for x in (BOUNDED, OPEN)] == [200, 422]
