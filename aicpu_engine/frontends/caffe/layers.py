"""Every type of layer that we know: the GE op that it becomes, where its settings are, and whether ATC takes it."""

import inspect
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.frontends.caffe import plain_layers as plain
from aicpu_engine.frontends.caffe import weighted_layers as weighted
from aicpu_engine.frontends.caffe.params import Layer, Op, Params
from aicpu_engine.frontends.protobuf import fields
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import counted


class Kind(NamedTuple):
    ge_type: str  # empty if GE has no such op
    params: str = ""  # the messages that may hold its settings, each without its `_param`
    function: Callable[..., Op] | None = None  # None if its settings are GE's attrs already, and it has no weights
    in_atc: Literal["yes", "no", "unsure"] = "yes"
    forks_settings: str = ""  # those that change the shape in some fork, and so cannot be skipped as unknown


_depthwise = partial(weighted.convolution, is_depthwise=True)
_LOSSES = "SoftmaxWith Euclidean Hinge Infogain Contrastive MultinomialLogistic SigmoidCrossEntropy SmoothL1 MultiBox"

KINDS = {
    # Caffe's own.
    "Convolution": Kind("Conv2D", "convolution", weighted.convolution, forks_settings="hole"),
    "Deconvolution": Kind("Deconvolution", "convolution", partial(weighted.convolution, is_transposed=True)),
    "Pooling": Kind("Pooling", "pooling", plain.pooling),
    "InnerProduct": Kind("FullyConnection", "inner_product", weighted.inner_product),
    "BatchNorm": Kind("BNInference", "", weighted.batch_norm),
    "Scale": Kind("Scale", "scale", weighted.scale),
    "Bias": Kind("Bias", "bias", weighted.bias),
    "PReLU": Kind("PRelu", "prelu", partial(weighted.for_each_channel, is_shared=False)),
    "ReLU": Kind("LeakyRelu"),
    "AbsVal": Kind("Abs", "", plain.activation),
    "Sigmoid": Kind("Sigmoid", "", plain.activation),
    "TanH": Kind("Tanh", "", plain.activation),
    "ELU": Kind("Elu"),
    "Softmax": Kind("SoftmaxV2", "softmax", plain.softmax),
    **{name: Kind(name) for name in ("LRN", "MVN", "Power", "Exp", "Log", "BNLL", "Threshold")},
    "Eltwise": Kind("Eltwise", "", plain.each_element),
    "Dropout": Kind("Dropout", "", plain.same),
    "Split": Kind("Copy", "", plain.copies),
    "Concat": Kind("ConcatD", "concat", plain.concat),
    "Slice": Kind("SplitVD", "slice", plain.slices),
    "Reshape": Kind("Reshape", "reshape", plain.reshape),
    "Flatten": Kind("FlattenV2", "flatten"),
    "Crop": Kind("Crop", "crop"),
    "Tile": Kind("TileWithAxis", "tile"),
    "Reduction": Kind("Reduction", "reduction", plain.reduction),
    "ArgMax": Kind("ArgMaxWithK", "argmax", plain.arg_max),
    "SPP": Kind("SPP", "spp", plain.pyramid),
    "LSTM": Kind("LSTM", "recurrent", partial(weighted.recurrent, is_lstm=True)),
    "RNN": Kind("RNN", "recurrent", partial(weighted.recurrent, is_lstm=False)),
    "Swish": Kind("Swish", in_atc="unsure"),
    "Clip": Kind("", "", plain.same, "unsure"),
    "Embed": Kind("", "embed", weighted.embed, "unsure"),
    "Silence": Kind("", "", plain.silence, "no"),
    "Accuracy": Kind("", "accuracy", plain.accuracy, "no"),
    **{f"{name}Loss": Kind("", "", plain.loss, "no") for name in _LOSSES.split()},
    # Those that ATC adds.
    "Normalize": Kind("Normalize", "norm", partial(weighted.for_each_channel, is_shared=True)),
    "ShuffleChannel": Kind("ShuffleChannel", "shuffle_channel", plain.shuffle),
    "Permute": Kind("Permute", "permute", plain.permute),
    "ContinuationIndicator": Kind("ContinuationIndicator", "continuation_indicator", plain.continuation),
    "Interp": Kind("ResizeBilinearV2", "interp", plain.interp),
    "Upsample": Kind("Upsample", "upsample", plain.upsample, forks_settings="scale_h scale_w"),
    "Reorg": Kind("PassThrough", "reorg"),
    "PriorBox": Kind("PriorBox", "prior_box", forks_settings="fixed_size fixed_ratio density"),
    "Proposal": Kind("Proposal", "proposal"),
    "ROIPooling": Kind("ROIPooling", "roi_pooling"),
    "ROIAlign": Kind("ROIAlign", "roi_pooling roi_align", plain.roi_align),
    "PSROIPooling": Kind("PSROIPooling", "psroi_pooling"),
    "Yolo": Kind("Yolo", "yolo"),
    "YoloV2DetectionOutput": Kind("YoloV2DetectionOutput", "yolov2_detection_output"),
    "YoloV3DetectionOutput": Kind("YoloV3DetectionOutput", "yolov3_detection_output"),
    "YoloV3DetectionOutputV2": Kind("YoloV3DetectionOutputV2", "yolov3_detection_output_v2"),
    "SSDDetectionOutput": Kind("SSDDetectionOutput", "ssddetectionoutput"),
    "FSRDetectionOutput": Kind("FSRDetectionOutput", "fsrdetectionoutput"),
    # Those of other forks. Axpy stands as the Eltwise that ends its rewritten form.
    "Axpy": Kind("Eltwise", "", plain.axpy, "no"),
    "DetectionOutput": Kind("", "detection_output", plain.detections, "no"),
    "ConvolutionDepthwise": Kind("Conv2D", "convolution", _depthwise, "unsure"),
    "DepthwiseConvolution": Kind("Conv2D", "convolution", _depthwise, "unsure"),
    "ReLU6": Kind("Relu6", in_atc="unsure"),
    "Mish": Kind("Mish", in_atc="unsure"),
    "Reverse": Kind("ReverseV2D", "", plain.same, "unsure"),
}


def op_of(layer: Layer, bottoms: list[Value]) -> Op:
    """The layer's type must be known. Raises AicpuError, CannotRunError or ShapeUnknownError."""
    kind = KINDS[layer.type]
    params = layer.params(kind.params)
    for key in filter(params.has, kind.forks_settings.split()):
        raise cannot_infer("a fork of Caffe changes the shape by this setting, in a way that we do not know", key)
    if kind.function:
        least, most = _bottom_counts(kind.function)
        if not least <= len(bottoms) <= (len(bottoms) if most is None else most):
            wanted = counted(least if len(bottoms) < least else most or 0, "bottom")
            raise cannot_infer(f"the layer takes {wanted}, but has {len(bottoms)}", "bottom")
    try:
        return kind.function(params, *bottoms) if kind.function else Op(_ge_attrs(kind.ge_type, params))
    except AicpuError as error:
        raise cannot_infer(error.reason, *error.path) from None


@cache
def _bottom_counts(function: Callable[..., Op]) -> tuple[int, int | None]:
    ports = [item for item in inspect.signature(function).parameters.values() if item.kind is not item.KEYWORD_ONLY][1:]
    single = [port for port in ports if port.kind is not port.VAR_POSITIONAL]
    return sum(port.default is port.empty for port in single), len(ports) if single == ports else None


def _ge_attrs(ge_type: str, params: Params) -> dict[str, Any]:
    """Return the settings that GE's rule reads."""
    readers: dict[object, Callable[[str], Any]] = {
        int: params.integer,
        bool: lambda key: fields.bools(params.tree, key)[-1],
    }
    wanted = (attr for attr in ge.rules[ge_type].attrs if params.has(attr.name))
    return {attr.name: readers.get(attr.type, params.floats)(attr.name) for attr in wanted}
