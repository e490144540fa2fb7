"""Single nodes that the recorded graphs lack. The answers are worked by hand from TensorFlow's definitions."""

import pytest

from tests.tensorflow_graphs import const, node, placeholder, refusals, sized, tensors

INPUTS = (
    placeholder("image", 2, 5, 7, 3),
    placeholder("spectrum", 2, 4, 4, dtype="COMPLEX128"),
    placeholder("quantised", 2, 3, dtype="QUINT8"),
    placeholder("scalar"),
    placeholder("channels", 3),
    placeholder("points", 2, 2),
    placeholder("transform", 1, 8),
    placeholder("rows", 3, 7, dtype="INT32"),
    const("size", "int_val: 4 int_val: 6", 2),
    const("nine", "int_val: 9"),
    const("ids", "int_val: 0 int_val: 1", 2),
)
NO_ERROR = {"incompatible_shape_error": "b: false"}


@pytest.mark.parametrize(
    ("op", "inputs", "attrs", "dtype", "shape"),
    [
        ("Dequantize", "quantised scalar scalar", {}, "FLOAT", (2, 3)),
        ("Dequantize", "quantised scalar scalar", {"dtype": "type: DT_BFLOAT16"}, "BF16", (2, 3)),
        ("QuantizeV2", "points scalar scalar", {"T": "type: DT_QINT32"}, "QINT32", (2, 2)),
        ("Equal", "channels points", NO_ERROR, "BOOL", ()),
        ("NotEqual", "channels image", NO_ERROR, "BOOL", (2, 5, 7, 3)),
        ("ExtractGlimpseV2", "image size points", {}, "FLOAT", (2, 4, 6, 3)),
        ("ImageProjectiveTransformV3", "image transform size scalar", {}, "FLOAT", (2, 4, 6, 3)),
        ("FusedBatchNormGradV3", "image image channels channels channels scalar", {}, "FLOAT", (2, 5, 7, 3)),
        ("LRNGrad", "image image image", {}, "FLOAT", (2, 5, 7, 3)),
        ("RFFT2D", "rows_of_floats size", {}, "COMPLEX64", (2, 4, 4)),
        ("IRFFT2D", "spectrum size", {}, "DOUBLE", (2, 4, 6)),
        ("DenseBincount", "rows nine channels", {}, "FLOAT", (3, 9)),
        ("SparseSegmentSqrtN", "image ids ids", {}, "FLOAT", (2, 5, 7, 3)),
        ("SparseSegmentMeanWithNumSegments", "points ids ids nine", {}, "FLOAT", (9, 2)),
    ],
)
def test_the_first_output(op, inputs, attrs, dtype, shape):
    report = sized(*INPUTS, placeholder("rows_of_floats", 2, 5, 8), node("y", op, *inputs.split(), **attrs))
    assert refusals(report) == {}
    output = tensors(report)["y:0"]
    assert (output.dtype, output.shape) == (f"DT_{dtype}", shape)


def test_equal_refuses_shapes_that_do_not_broadcast_by_default():
    assert list(refusals(sized(*INPUTS, node("y", "Equal", "channels", "points")))) == ["y"]


def test_equal_on_empty_tensors_leaves_room_for_one_answer():
    graph = placeholder("a", 0, -1), placeholder("b", 0, 3), node("y", "Equal", "a", "b", **NO_ERROR)
    assert tensors(sized(*graph, dim="a.1=1~5"))["y:0"].max_size == 1


def test_print_passes_its_first_input_on():
    report = sized(*INPUTS, node("p", "Print", "image", "points"), node("y", "Relu", "p"))
    assert tensors(report)["y:0"].shape == (2, 5, 7, 3)
