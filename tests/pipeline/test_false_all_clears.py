"""Answers that must not pass for safe: dims tied to the data's, dims alike only in name, and files with no op."""

import pytest

from aicpu_engine import AicpuError, check_model, plan_memory
from tests.onnx_models import outputs_of, parse, report_of

EMPTY = [b"[]", b'{"ops":[]}', parse("g () => () {}").SerializeToString()]


@pytest.mark.parametrize("last", ["y = Add(u, x)", "y = Concat<axis=1>(u, x)", "s = Shape(x) y = Reshape(u, s)"])
def test_a_slice_at_a_given_place_limits_the_dim_to_its_table(last):
    nodes = f"n = Shape<end=1>(x) e = Add(start, n) u = Slice(t, start, e) {last}"
    model = parse(f"g (int64[1] start, float[seq,4] x, float[48,4] t) => (y) {{ {nodes} }}")
    fit = plan_memory(model.SerializeToString(), fit="seq", device="64MiB").fit
    assert (fit.value, fit.stopped_by) == (48, "model")


@pytest.mark.parametrize("meeting", ["t = Transpose(b) q = MatMul(a, t)", "q = Concat<axis=0>(a, b)"])
def test_an_op_that_pairs_no_elements_leaves_dims_apart(meeting):
    nodes = f"{meeting} i = Shape<end=1>(a) j = Shape<end=1>(b) y = Slice(b, i, j)"
    report = report_of(parse(f"g (float[n,4] a, float[n,4] b) => (y) {{ {nodes} }}"), input_shape="a:1~8,4;b:1~8,4")
    assert outputs_of(report)["y"].max_size >= 7 * 4 * 4


def test_dims_that_are_taken_to_be_equal_are_reported():
    report = report_of(parse("g (float[n] a, float[n] b) => (y) { y = Add(a, b) }"), input_shape="a:1~8;b:1~8")
    assert [note.code for note in report.warnings if "--dim a.0=" in note.message] == ["DIMS_SHARED"]


@pytest.mark.parametrize("data", EMPTY, ids=["list", "object", "onnx"])
@pytest.mark.parametrize(("ask", "room"), [(plan_memory, "device"), (plan_memory, "budget"), (check_model, "device")])
def test_a_file_with_no_op_does_not_fit(data, ask, room):
    with pytest.raises(AicpuError) as raised:
        ask(data, **{room: "1GiB"})
    assert raised.value.code == "EMPTY_INPUT"
    assert plan_memory(data).planned == 0


def test_a_missing_bound_is_not_blamed_on_the_device():
    model = parse("g (float[n,m] x) => (y) { y = Relu(x) }")
    fit = plan_memory(model.SerializeToString(), fit="n", device="1GiB").fit
    assert (fit.value, fit.unlimited, fit.stopped_by) == (None, False, "model")
