"""Convolutions, pools and the other layers of networks, against answers that were worked out by hand."""

import pytest

from aicpu_engine import Refusal, size_file
from tests.support import encode


def t(*shape, dtype="float16", layout=None, value=None):
    tensor = {"dtype": dtype, "shape": list(shape)}
    return tensor | ({"format": layout} if layout else {}) | ({"const_value": value} if value else {})


def ints(*values):
    return t(len(values), dtype="int32", value=list(values))


def nchw(*shape, dtype="float16"):
    return t(*shape, dtype=dtype, layout="NCHW")


def result_of(op_type, inputs, attrs):
    return size_file(encode([{"type": op_type, "inputs": inputs, "attrs": attrs}]), resolve=True).results[0]


PLAIN = {"strides": [1, 1, 1, 1], "pads": [0, 0, 0, 0]}
HALVING = {"strides": [1, 1, 2, 2], "pads": [1, 1, 1, 1]}
TF_HALVING = {"strides": [1, 2, 2, 1], "padding": "SAME"}
TF_WINDOW = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
IMAGE, TF_IMAGE = nchw(2, 4, 9, 12), t(2, 9, 12, 4)
CHANNELS = t(4, dtype="float32")

SHAPES = [
    ("Conv2D", [IMAGE, nchw(6, 4, 3, 3)], HALVING | {"data_format": "NHWC"}, [2, 6, 5, 6]),
    ("Conv2D", [IMAGE, nchw(6, 2, 3, 1)], PLAIN | {"groups": 2, "dilations": [1, 1, 3, 3]}, [2, 6, 3, 12]),
    ("Conv2D", [t(2, 9, 12, 4, layout="NHWC"), nchw(6, 4, 3, 3)], PLAIN | {"pads": [0, 1, 2, 3]}, [2, 8, 15, 6]),
    ("Conv2D", [IMAGE, nchw(6, 4, 3, 3)], HALVING | {"pads": [-1] * 4}, [2, 6, 5, 6]),
    ("Conv2D", [IMAGE, nchw(6, 4, 5, 5)], PLAIN | {"auto_pad": "SAME_UPPER"}, [2, 6, 9, 12]),
    ("Conv2D", [TF_IMAGE, t(3, 3, 2, 6)], TF_HALVING, [2, 5, 6, 6]),
    (
        "Conv2D",
        [t(2, 4, 9, 12), t(3, 3, 4, 6)],
        {
            "strides": [1] * 4,
            "padding": "EXPLICIT",
            "explicit_paddings": [0, 0, 0, 0, 1, 2, 3, 4],
            "data_format": "NCHW",
        },
        [2, 6, 10, 17],
    ),
    ("Conv3D", [t(1, 8, 9, 10, 2), t(3, 3, 3, 2, 5)], {"strides": [1, 1, 2, 3, 1], "pads": [0] * 6}, [1, 6, 4, 3, 5]),
    ("DepthwiseConv2D", [TF_IMAGE, t(3, 3, 4, 2)], TF_HALVING, [2, 5, 6, 8]),
    ("DepthwiseConv2D", [IMAGE, nchw(4, 1, 3, 3)], HALVING, [2, 4, 5, 6]),
    ("Deconvolution", [IMAGE, nchw(4, 3, 4, 4)], {"strides": [2, 2], "pads": [1] * 4, "groups": 2}, [2, 6, 18, 24]),
    ("Conv2DBackpropInput", [ints(2, 17, 24, 3), t(3, 3, 3, 4), TF_IMAGE], TF_HALVING, [2, 17, 24, 3]),
    ("Conv2DBackpropInput", [ints(17, 24), t(3, 3, 3, 4), TF_IMAGE], TF_HALVING, [2, 17, 24, 3]),
    ("Conv2DBackpropInputD", [nchw(4, 3, 3, 3), IMAGE], HALVING | {"input_size": [2, 3, 18, 23]}, [2, 3, 18, 23]),
    ("Conv2DTranspose", [ints(0, 0, 0, 0), IMAGE, nchw(4, 3, 3, 3)], HALVING, [2, 3, 17, 23]),
    (
        "Conv2DTransposeD",
        [IMAGE, nchw(4, 3, 3, 3)],
        HALVING | {"input_size": [0] * 4, "output_padding": [0, 0, 1, 1]},
        [2, 3, 18, 24],
    ),
    (
        "MaxPool",
        [t(2, 4, 9, 12)],
        TF_WINDOW | {"ksize": [1, 1, 3, 3], "strides": [1, 1, 2, 2], "data_format": "NCHW"},
        [2, 4, 4, 5],
    ),
    ("MaxPool", [TF_IMAGE], TF_WINDOW | {"ksize": [1, 1, 1, 2], "strides": [1, 1, 1, 2]}, [2, 9, 12, 2]),
    ("MaxPoolV3", [IMAGE], HALVING | {"ksize": [1, 1, 3, 3], "ceil_mode": True}, [2, 4, 5, 7]),
    ("AvgPoolV2", [IMAGE], HALVING | {"ksize": [1, 1, -1, -1], "global_pooling": True}, [2, 4, 1, 1]),
    ("MaxPool3D", [t(1, 8, 9, 10, 2)], {"ksize": [2], "strides": [2], "padding": "SAME"}, [1, 4, 5, 5, 2]),
    ("Pooling", [IMAGE], {"window": [3, 3], "stride": [2, 2]}, [2, 4, 4, 6]),
    ("Pooling", [IMAGE], {"window": [3, 3], "stride": [2, 2], "ceil_mode": 1}, [2, 4, 4, 5]),
    ("Pooling", [nchw(1, 1, 3, 4)], {"window": [2, 2], "stride": [2, 2], "pad": [1] * 4}, [1, 1, 2, 3]),
    ("Pooling", [IMAGE], {"global_pooling": True}, [2, 4, 1, 1]),
    ("AdaptiveAvgPool2d", [IMAGE], {"output_size": [3, 5]}, [2, 4, 3, 5]),
    ("AdaptiveMaxPool2d", [t(2, 9, 12, 4, layout="NHWC")], {"output_size": [3, 5]}, [2, 3, 5, 4]),
    ("AvgPool1DAvgMatrix", [IMAGE], {"ksize": 3, "strides": 2, "pads": [1, 1]}, [1, 16, 1, 6]),
    ("DeformableOffsets", [IMAGE, nchw(2, 27, 7, 10)], PLAIN | {"ksize": [3, 3]}, [2, 4, 21, 30]),
    ("FullyConnection", [IMAGE, t(10, 432)], {}, [2, 10]),
    ("FullyConnection", [nchw(1, 4, 9, 12), t(432, 10)], {"transpose": True}, [1, 10, 1, 1]),
    ("FullyConnection", [IMAGE, t(10, 108)], {"axis": 2}, [2, 4, 10]),
    ("Crop", [IMAGE, nchw(1, 1, 5, 6)], {}, [2, 4, 5, 6]),
    ("PassThrough", [IMAGE], {"stride": 3}, [2, 36, 3, 4]),
    ("ROIAlign", [IMAGE, t(30, 5)], {"pooled_height": 6, "pooled_width": 7}, [30, 4, 6, 7]),
    ("PSROIPooling", [IMAGE, t(2, 5, 16)], {"output_dim": 1, "group_size": 2}, [32, 1, 2, 2]),
    ("SPP", [IMAGE], {"pyramid_height": 3}, [2, 84, 1, 1]),
    ("TransData", [IMAGE], {"src_format": "NCHW", "dst_format": "HWCN"}, [9, 12, 4, 2]),
    ("TransData", [IMAGE], {"src_format": "NCHW", "dst_format": "NC1HWC0"}, [-2]),
    ("ROIPooling", [IMAGE, t(2, 5, 30)], {"pooled_h": 6, "pooled_w": 7}, [60, 4, 6, 7]),
]


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "shape"), SHAPES)
def test_shape(op_type, inputs, attrs, shape):
    assert list(result_of(op_type, inputs, attrs).outputs[0].shape) == shape


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "sizes"),
    [
        ("Conv2D", [nchw(1, 4, 3, 3, dtype="int8"), nchw(5, 4, 3, 3, dtype="int8")], PLAIN, [5 * 4]),
        ("AscendQuant", [t(10)], {}, [10]),
        ("AscendDequant", [t(10, dtype="int32"), t(1)], {"dtype": 1}, [20]),
        ("AscendAntiQuant", [t(10, dtype="int8")], {}, [40]),
        ("AscendRequant", [t(10, dtype="int32"), t(1, dtype="uint64")], {}, [10]),
        ("BatchNorm", [TF_IMAGE, CHANNELS, CHANNELS], {}, [864 * 2, 16, 16, 16, 16, 4]),
        ("MaxPoolWithArgmax", [TF_IMAGE], TF_WINDOW, [160 * 2, 160 * 8]),
        # A parameter that is not a constant leaves the largest output that could lead to the other inputs.
        ("MaxPoolV2", [TF_IMAGE, t(4, dtype="int32"), t(4, dtype="int32")], {"padding": "VALID"}, [864 * 2]),
        (
            "Conv2DBackpropInput",
            [t(4, dtype="int32"), t(3, 3, 3, 4), TF_IMAGE],
            TF_HALVING | {"padding": "VALID", "groups": 1},
            [2 * 20 * 26 * 3 * 2],
        ),
    ],
)
def test_safe_sizes(op_type, inputs, attrs, sizes):
    assert [output.max_size for output in result_of(op_type, inputs, attrs).outputs] == sizes


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "words"),
    [
        ("Conv2D", [IMAGE, nchw(6, 3, 3, 3)], PLAIN, "x: the channels of the input and of the filter"),
        ("Conv2D", [t(9, 12, 4), nchw(6, 4, 3, 3)], PLAIN, "x: expected rank 4"),
        ("Conv2D", [IMAGE, nchw(6, 4, 13, 3)], PLAIN, "x: a window of 13 does not fit"),
        ("Conv2D", [IMAGE, nchw(6, 4, 3, 3)], {"strides": [1] * 4}, "attrs.pads: the op needs this attr"),
        ("Conv2D", [IMAGE, nchw(6, 4, 3, 3)], PLAIN | {"strides": [1, 1, 0, 1]}, "attrs.strides"),
        ("Conv2D", [IMAGE, nchw(5, 2, 3, 3)], PLAIN | {"groups": 2}, "attrs.groups"),
        ("DepthwiseConv2D", [TF_IMAGE, t(3, 3, 3, 2)], TF_HALVING, "x: the channels"),
        ("MaxPool", [TF_IMAGE], TF_WINDOW | {"padding": "FULL"}, "attrs.padding"),
        ("BatchNorm", [TF_IMAGE, t(5), t(5)], {}, "scale: the channels"),
        ("FullyConnection", [IMAGE, t(10, 431)], {}, "w: the inner dims"),
        ("Crop", [IMAGE, nchw(2, 4, 10, 6)], {}, "size: a dim of 9 cannot be cropped to 10"),
    ],
)
def test_refusal(op_type, inputs, attrs, words):
    result = result_of(op_type, inputs, attrs)
    assert isinstance(result, Refusal)
    assert words in result.error.detail
