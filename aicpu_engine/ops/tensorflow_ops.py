"""The GE op that each of TensorFlow's becomes. Most keep their type and their attrs."""

from collections.abc import Mapping
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.prototypes import tensorflow_types


def _pairs(text: str) -> dict[str, str]:
    return {old: new for old, _, new in (item.partition(":") for item in text.split())}


# Beside the AICPU ops' twins, which the prototypes name.
_TYPES = _pairs(
    "Placeholder:Data PlaceholderV2:Data HostConst:Const Variable:VariableV2 AddV2:Add "
    "FusedBatchNormV3:BatchNorm DepthwiseConv2dNative:DepthwiseConv2D BiasAddV1:BiasAdd "
    "DepthwiseConv2dNativeBackpropInput:DepthwiseConv2DBackpropInput Conv3DBackpropInputV2:Conv3DBackpropInput "
    "DepthwiseConv2dNativeBackpropFilter:DepthwiseConv2DBackpropFilter Conv3DBackpropFilterV2:Conv3DBackpropFilter "
    "InTopKV2:InTopKExt2 ArgMax:ArgMaxV2 FusedBatchNorm:FusedBatchNorm "
    "FusedBatchNormGradV2:BatchNormGrad FusedBatchNormGradV3:BatchNormGrad ExtractGlimpseV2:ExtractGlimpse "
    "ImageProjectiveTransformV3:ImageProjectiveTransform Print:PrintV3"
)
# GE's name for an attr, by TensorFlow's type.
_ATTR_NAMES = {
    op_type: _pairs(names)
    for op_types, names in {
        "Cast": "DstT:dst_type",
        "MatMul": "transpose_a:transpose_x1 transpose_b:transpose_x2",
        "BatchMatMul BatchMatMulV2 BatchMatMulV3": "adj_x:adj_x1 adj_y:adj_x2",
        "Shape ShapeN Size": "out_type:dtype",
        "ArgMax ArgMin": "output_type:dtype",
        "TopKV2": "index_type:indices_dtype",
        "Squeeze": "squeeze_dims:axis",
        "LeakyRelu": "alpha:negative_slope",
        "Multinomial": "output_dtype:dtype",
    }.items()
    for op_type in op_types.split()
}
# Where GE's default is not TensorFlow's. A graph may leave out an attr that has its default.
_DEFAULTS: dict[str, dict[str, Any]] = {
    op_type: {attr: default}
    for op_types, attr, default in (
        ("ReduceJoin", "keep_dims", False),
        ("FusedBatchNorm FusedBatchNormV2", "is_training", True),
        (
            "ArgMax ArgMin NonDeterministicInts StatefulRandomBinomial StatelessRandomBinomial",
            "dtype",
            DataType.DT_INT64,
        ),
        ("StatelessRandomUniformFullInt StatelessRandomUniformFullIntV2", "dtype", DataType.DT_UINT64),
        ("ExtractJpegShape", "output_type", DataType.DT_INT32),
        ("Lu", "output_idx_type", DataType.DT_INT32),
        ("MaxPoolWithArgmax", "Targmax", DataType.DT_INT64),
        ("RaggedRange", "Tsplits", DataType.DT_INT64),
    )
    for op_type in op_types.split()
}
# First versions, which TensorFlow has replaced. GE gives their names to ops with other inputs or outputs.
REPLACED = frozenset(("SelfAdjointEig", "Conv3DBackpropInput", "Conv3DBackpropFilter", "TensorArray", "Stack"))

# GE takes these ops' layouts from their inputs' formats. `=` stands for the `data_format` attr.
_INPUT_FORMATS = {
    op_type: formats.split()
    for op_types, formats in {
        "Conv2D DepthwiseConv2dNative": "= HWCN",
        "Conv2DBackpropInput DepthwiseConv2dNativeBackpropInput": "ND HWCN =",
        "Conv2DBackpropFilter DepthwiseConv2dNativeBackpropFilter": "= ND =",
        "Conv3D": "= DHWCN",
        "Conv3DBackpropInputV2": "ND DHWCN =",
        "Conv3DBackpropFilterV2": "= ND =",
        "ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor QuantizedResizeBilinear CropAndResize": "NHWC",
        "ResizeBicubicGrad ResizeBilinearGrad ResizeNearestNeighborGrad CropAndResizeGradImage": "NHWC",
        "ExtractGlimpse ExtractImagePatches ScaleAndTranslate ImageProjectiveTransformV2 Dilation2D": "NHWC",
        "ExtractGlimpseV2 ImageProjectiveTransformV3 SpaceToBatch BatchToSpace MaxPoolWithArgmax LRN": "NHWC",
        "MaxPool MaxPoolV2 AvgPool MaxPool3D AvgPool3D SpaceToDepth DepthToSpace": "=",
        "FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3": "=",
    }.items()
    for op_type in op_types.split()
}


def ge_type(op_type: str) -> str:
    return _TYPES.get(op_type) or tensorflow_types().get(op_type, op_type)


def ge_attrs(op_type: str, attrs: Mapping[str, Any]) -> dict[str, Any]:
    names = _ATTR_NAMES.get(op_type, {})
    converted = _DEFAULTS.get(op_type, {}) | {names.get(name, name): value for name, value in attrs.items()}
    if "=" in _INPUT_FORMATS.get(op_type, ()):
        converted.setdefault("data_format", "NDHWC" if "3D" in op_type else "NHWC")
    return converted


def input_formats(op_type: str, attrs: Mapping[str, Any]) -> list[str]:
    """Return the formats of the first inputs, given the attrs that GE's op has."""
    return [str(attrs["data_format"]) if name == "=" else name for name in _INPUT_FORMATS.get(op_type, ())]
