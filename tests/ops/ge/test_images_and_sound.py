"""The image, sound and OCR ops that have no recorded run, formats other than NHWC, and refusals."""

import pytest

from aicpu_engine import Refusal
from tests.ops.op_cases import results_of


def tensor(*shape, dtype="float32", **more):
    return {"dtype": dtype, "shape": list(shape), **more}


def constant(*items, dtype="int32"):
    return tensor(len(items), dtype=dtype, const_value=list(items))


def ints(*shape):
    return tensor(*shape, dtype="int32")


def result_of(op_type, inputs, attrs):
    return results_of([{"name": "n", "type": op_type, "inputs": inputs, "attrs": attrs}])[0]


NCHW, NHWC = tensor(2, 3, 5, 7, format="NCHW"), tensor(2, 5, 7, 3, format="NHWC")
ABSENT, FILE = tensor(dtype="DT_UNDEFINED"), tensor(dtype="DT_STRING")
POLYGONS = [ints(40), ints(5), ints(5)]

EXACT = [
    ("ResizeBilinearV2", [NCHW, constant(10, 20)], {}, [(2, 3, 10, 20)]),
    ("ResizeBilinearV2D", [NHWC], {"size": [10, 20]}, [(2, 10, 20, 3)]),
    ("ResizeNearestNeighborV2D", [tensor(2, 1, 5, 7, 16, format="NC1HWC0")], {"size": [4, 6]}, [(2, 1, 4, 6, 16)]),
    ("Resize", [NCHW, ABSENT, constant(1, 1, 2, 1.5, dtype="float32")], {}, [(2, 3, 10, 10)]),
    ("Resize", [NCHW, tensor(0), tensor(0), constant(2, 3, 9, 8)], {}, [(2, 3, 9, 8)]),
    ("ResizeGrad", [NCHW, constant(2, 3, 9, 8)], {}, [(2, 3, 9, 8)]),
    ("ResizeD", [tensor(2, 3, 1, 7)], {"sizes": [20]}, [(2, 3, 1, 20)]),
    ("ResizeV2", [tensor(3, 5, 7), constant(4, 4)], {"data_format": "CHW"}, [(3, 4, 4)]),
    ("ResizeTrilinear", [tensor(1, 2, 3, 4, 5, format="NDHWC"), constant(6, 7, 8)], {}, [(1, 6, 7, 8, 5)]),
    ("Upsample", [NCHW], {"stride_w": 3}, [(2, 3, 10, 21)]),
    ("Interp", [NCHW], {"zoom_factor": 8, "height": 2, "width": 2}, [(2, 3, 33, 49)]),
    ("Interp", [NHWC], {"shrink_factor": 2}, [(2, 3, 4, 3)]),
    ("Interp", [NCHW], {"height": 9, "width": 8}, [(2, 3, 9, 8)]),
    ("UpsampleNearest3d", [tensor(1, 2, 3, 4, 5)], {"scales": [2, 0.5, 1.5]}, [(1, 2, 6, 2, 7)]),
    ("CropAndResize", [NCHW, tensor(6, 4), ints(6), constant(8, 9)], {}, [(6, 3, 8, 9)]),
    ("CropAndResizeD", [NHWC, tensor(6, 4), ints(6)], {"crop_size": [8, 9]}, [(6, 8, 9, 3)]),
    ("UpsampleNearest3dGrad", [tensor(1, 2, 6, 8, 10)], {"input_size": [1, 2, 3, 4, 5]}, [(1, 2, 3, 4, 5)]),
    ("GridSampler2D", [NCHW, tensor(2, 8, 9, 2)], {}, [(2, 3, 8, 9)]),
    ("GridSampler2DGrad", [tensor(2, 3, 8, 9), NCHW, tensor(2, 8, 9, 2)], {}, [(2, 3, 5, 7), (2, 8, 9, 2)]),
    ("SpatialTransformer", [NCHW], {"output_size": [9, -1]}, [(2, 3, 9, 7)]),
    ("WarpPerspective", [NCHW, tensor(3, 3)], {"out_height": 8, "out_width": 9}, [(2, 3, 8, 9)]),
    ("DecodeAndCropJpeg", [FILE, constant(0, 0, 8, 9)], {"channels": 3, "dst_img_format": "CHW"}, [(3, 8, 9)]),
    ("STFT", [tensor(2, 100)], {"n_fft": 16, "return_complex": False}, [(2, 9, 22, 2)]),
    ("RFFT", [tensor(2, 8), constant(0)], {}, [(2, 0)]),
    ("OCRDetectionPreHandle", [tensor(721, 100, 3, dtype="uint8")], {}, [(960, 960, 3), (), ()]),
    ("Dequeue", [], {"output_type": "DT_INT8", "output_shape": [4, 5]}, [(4, 5)]),
]

BOUNDED = [
    ("ResizeBilinearV2", [tensor(2, 3, 5, 7), constant(10, 20)], {}, [2 * 10 * 20 * 7 * 4]),
    ("ResizeBilinearV2", [tensor(2, 7, 5, 3, format="ND"), constant(10, 20)], {}, [2 * 7 * 10 * 20 * 4]),
    ("Resize", [NCHW, ABSENT, tensor(4)], {}, [None]),
    ("CTCGreedyDecoder", [tensor(9, 2, 5), constant(3, 4)], {}, [7 * 2 * 8, 7 * 8, 16, 8]),
    ("CTCLossV2", [tensor(9, 2, 5), ints(2, 4), ints(2), ints(2)], {}, [8, 2 * 9 * 16 * 4]),
    ("OCRFindContours", [tensor(10, 20, dtype="uint8")], {}, [800] * 3),
    ("OCRDetectionPostHandle", [tensor(10, 20, 3, dtype="uint8"), *POLYGONS], {}, [600, 20, 60, 160]),
    ("OCRRecognitionPreHandle", [tensor(600, dtype="uint8"), ints(5), ints(5, 3), ints(5), tensor(5)], {}, [None] * 4),
]

REFUSED = [
    ("ResizeBilinearV2", [tensor(5, 7, 3), constant(4, 4)], {}, "x: expected rank 4, found rank 3"),
    ("ResizeBilinearV2", [NHWC, constant(4, 0)], {}, "size: expected 1 or more, found 0"),
    ("ResizeBilinearV2D", [NHWC], {"size": [4]}, "expected 2 numbers, found 1"),
    ("Resize", [NCHW], {}, "needs scales or sizes"),
    ("NonMaxSuppressionV2", [tensor(5, 4), tensor(6), ints(), tensor()], {}, "scores: the numbers of boxes"),
    ("RGBToHSV", [tensor(5, 4)], {}, "3 channels must be equal, but are 4 and 3"),
    ("DecodePng", [FILE], {"channels": 2}, "found 2"),
    ("RFFT", [tensor(2, 8), constant(9)], {}, "at least 9, not 8"),
    ("AudioSpectrogram", [tensor(99, 1)], {"window_size": 8, "stride": 0}, "expected 1 or more, found 0"),
    ("CTCBeamSearchDecoder", [tensor(9, 2, 5), ints(2)], {"beam_width": 2, "top_paths": 3}, "found 3"),
]


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "shapes"), EXACT)
def test_shapes_that_follow_from_the_descriptor(op_type, inputs, attrs, shapes):
    assert [output.shape for output in result_of(op_type, inputs, attrs).outputs] == shapes


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "sizes"), BOUNDED)
def test_bounds_cover_every_format_and_all_data(op_type, inputs, attrs, sizes):
    assert [output.max_size for output in result_of(op_type, inputs, attrs).outputs] == sizes


@pytest.mark.parametrize(("op_type", "inputs", "attrs", "cause"), REFUSED)
def test_an_op_that_cannot_run_is_refused(op_type, inputs, attrs, cause):
    result = result_of(op_type, inputs, attrs)
    assert isinstance(result, Refusal)
    assert cause in result.error.detail
