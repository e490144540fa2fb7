"""The GE ops that an op can be compiled as. Only placement reads this: a result keeps the op's own type."""

from collections.abc import Iterator

from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.ai_core_check import Operand, Signature

_SAME_IN_GE = (
    "Abs Acos Acosh Add AffineGrid Asin Asinh Atan Atanh BitwiseAnd BitwiseOr BitwiseXor Cast Ceil Celu Cos Cosh "
    "DepthToSpace Elu Equal Erf Exp Expand Flatten Floor GatherElements Gelu GlobalLpPool Greater HardSigmoid "
    "HardSwish Identity If IsInf LRN LeakyRelu Less Log Mish Mod Mul Neg NonZero PRelu Pow Reciprocal ReduceLogSum "
    "ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum Relu Reshape ReverseSequence Round STFT "
    "ScatterElements Selu Shape Shrink Sigmoid Sign Sin Sinh Size Softplus Softsign SpaceToDepth Sqrt Squeeze "
    "StringNormalizer Sub Swish Tan Tanh TfIdfVectorizer Tile Transpose Unsqueeze"
)
# The first type that an engine takes is used. After a colon come ONNX's inputs in GE's order, with `_` for a
# constant that ATC makes.
_RENAMED = {
    "And": "LogicalAnd",
    "ArgMax": "ArgMaxV2",
    "ArgMin": "ArgMin",
    "AveragePool": "AvgPoolV2",
    "BatchNormalization": "BatchNorm BNInference:0",
    "BitwiseNot": "Invert",
    "CastLike": "Cast:0",
    "Clip": "ClipByValue ClipByValueV2",
    "Col2Im": "Col2im:0",
    "Concat": "ConcatD ConcatV2",
    "Constant": "Const",
    "ConstantOfShape": "Fill",
    "Conv": "Conv2D",
    "ConvInteger": "Conv2D:01",
    "ConvTranspose": "Conv2DTranspose:_012",
    "CumProd": "Cumprod",
    "CumSum": "Cumsum",
    "DequantizeLinear": "AscendAntiQuant:0 Dequantize:0",
    "Det": "MatrixDeterminant",
    "Div": "RealDiv Div",
    "Dropout": "Identity:0",
    "EyeLike": "Eye:_",
    "GRU": "DynamicGRUV2:0",
    "Gather": "GatherV2",
    "GatherND": "GatherNd",
    "Gemm": "MatMulV2",
    "GlobalAveragePool": "ReduceMean",
    "GlobalMaxPool": "ReduceMax",
    "GreaterOrEqual": "GreaterEqual",
    "GridSample": "GridSample GridSampler2D",
    "GroupNormalization": "GroupNorm",
    "InstanceNormalization": "InstanceNorm",
    "IsNaN": "IsNan",
    "LSTM": "DynamicRNN:0",
    "LayerNormalization": "LayerNorm",
    "LessOrEqual": "LessEqual",
    "LogSoftmax": "LogSoftmaxV2",
    "Loop": "While",
    "LpNormalization": "LpNorm",
    "MatMul": "BatchMatMulV2",
    "MatMulInteger": "BatchMatMulV2:01",
    "Max": "Maximum",
    "MaxPool": "MaxPoolV3",
    "MaxRoiPool": "ROIPooling",
    "Mean": "AccumulateNV2 AddN",
    "MeanVarianceNormalization": "MVNV2",
    "Min": "Minimum",
    "Multinomial": "Multinomial",
    "NegativeLogLikelihoodLoss": "NLLLoss",
    "NonMaxSuppression": "NonMaxSuppressionV6 NonMaxSuppressionV7",
    "Not": "LogicalNot",
    "OneHot": "OneHot:0122",
    "Or": "LogicalOr",
    "Pad": "PadV3:012",
    "QuantizeLinear": "AscendQuant:0 Quantize:0",
    "RMSNormalization": "RmsNorm",
    "RandomNormal": "RandomStandardNormal:_",
    "RandomNormalLike": "RandomStandardNormal:_",
    "RandomUniform": "RandomUniform:_",
    "RandomUniformLike": "RandomUniform:_",
    "Range": "Range",
    "ReduceL1": "ReduceSum",
    "ReduceL2": "ReduceSum",
    "ReduceSumSquare": "ReduceSum",
    "Resize": "Resize",
    "RoiAlign": "ROIAlign:01",
    "Scatter": "ScatterElements",
    "ScatterND": "ScatterNdUpdate TensorScatterUpdate",
    "Slice": "StridedSliceV3 StridedSliceV2",
    "Softmax": "SoftmaxV2",
    "Split": "SplitV",
    "Sum": "AccumulateNV2 AddN",
    "ThresholdedRelu": "ThresholdV2D",
    "TopK": "TopKV2 TopK",
    "Trilu": "Triu:0",
    "Unique": "UniqueWithCountsAndSorting",
    "Upsample": "Resize:0",
    "Where": "SelectV2",
    "Xor": "NotEqual",
}
_ONNX = {name: name for name in _SAME_IN_GE.split()} | _RENAMED
_ONNX_3D = {
    "Conv": "Conv3D",
    "ConvTranspose": "Conv3DTranspose:_012",
    "MaxPool": "MaxPool3D",
    "AveragePool": "AvgPool3D",
    "BatchNormalization": "BatchNorm3D",
    "GridSample": "GridSampler3D",
}
# The inputs and the outputs whose dtype ONNX dictates. The user cannot change them, so ATC converts them.
_DICTATED = {
    op_type: ports
    for op_types, ports in {
        "ConstantOfShape": ("0", ""),
        "Expand GatherND Pad Pow ReverseSequence ScatterND Split Tile Trilu": ("1", ""),
        "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd": ("1", ""),
        "ReduceSum ReduceSumSquare": ("1", ""),
        "Resize": ("123", ""),
        "TopK": ("1", "1"),
        "MaxPool": ("", "1"),
        "NonZero": ("", "0"),
        "NonMaxSuppression": ("234", "0"),
        "Unique": ("", "123"),
    }.items()
    for op_type in op_types.split()
}
# What ATC's parsers and passes make of a GE op that has no kernel under its own name.
_RENAMED_LATER = (
    "Softmax:SoftmaxV2 LogSoftmax:LogSoftmaxV2 FusedBatchNorm:BatchNorm FusedBatchNormV2:BatchNorm "
    "Mean:ReduceMean Sum:ReduceSum Max:ReduceMax Min:ReduceMin Prod:ReduceProd All:ReduceAll Any:ReduceAny "
    "ResizeBilinear:ResizeBilinearV2 ResizeNearestNeighbor:ResizeNearestNeighborV2 TopK:TopKV2 MaxPoolV2:MaxPoolExt2 "
    "Permute:TransposeD NonMaxSuppressionV6:NonMaxSuppressionV7"
)
_LATER_NAMES = dict(pair.split(":") for pair in _RENAMED_LATER.split())
# The inputs that an op's twin keeps. The others must be constants, and become its attrs.
_TWIN_INPUTS = {
    op_type: kept
    for op_types, kept in (
        (
            "ArgMaxV2 ArgMin AvgPool3D BatchToSpace BatchToSpaceND BroadcastTo Cumprod Cumsum Expand Pad PadV2 PadV3 "
            "ReduceAll ReduceAny ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ResizeBilinearV2 "
            "ResizeNearestNeighborV2 ReverseV2 Slice SpaceToBatch SpaceToBatchND SplitV StridedSlice StridedSliceV2 "
            "StridedSliceV3 Tile TopKV2 Transpose",
            slice(1),
        ),
        ("GatherV2 UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd UnsortedSegmentSum", slice(2)),
        ("Concat Conv2DBackpropInput Conv2DTranspose Conv3DBackpropInput Conv3DTranspose Fill Split", slice(1, None)),
        ("DepthwiseConv2DBackpropInput", slice(1, None)),
        ("ConcatV2", slice(-1)),
    )
    for op_type in op_types.split()
}
_TWIN_NAMES = {
    "ArgMaxV2": "ArgMaxD",
    "TopKV2": "TopKD",
    "StridedSliceV2": "StridedSliceD",
    "StridedSliceV3": "StridedSliceD",
}
_CASTS_ITS_INDEX = ("ArgMaxV2", "ArgMin")  # the kernel makes int32, and ATC adds a Cast
_MADE_BY_ATC = Operand(DataType.DT_INT32, is_constant=True, is_converted=True)


def onnx_forms(op: Signature, rank: int, attrs: dict[str, object]) -> list[Signature]:
    """Return nothing for an op whose GE type is not known. `rank` is that of the first input."""
    listed = (rank == 5 and _ONNX_3D.get(op.type)) or _ONNX.get(op.type, "")
    if op.type == "Trilu" and attrs.get("upper") == 0:
        listed = "Tril:0"
    elif op.type == "BitShift":
        listed = "LeftShift" if attrs.get("direction") == "LEFT" else "RightShift"
    op = with_dictated_dtypes(op, op.type)
    forms = []
    for ge_type, _, order in (item.partition(":") for item in listed.split()):
        given = {str(index): operand for index, operand in enumerate(op.inputs)} | {"_": _MADE_BY_ATC}
        inputs = tuple(given[key] for key in order if key in given) if order else op.inputs
        forms.append(Signature(ge_type, inputs + (_MADE_BY_ATC,) * (ge_type == "ConcatV2"), op.outputs))
    return forms


def with_dictated_dtypes(op: Signature, onnx_type: str) -> Signature:
    inputs, outputs = _DICTATED.get(onnx_type, ("", ""))
    return Signature(op.type, _converted(op.inputs, inputs), _converted(op.outputs, outputs))


def _converted(operands: tuple[Operand, ...], indexes: str) -> tuple[Operand, ...]:
    chosen = set(map(int, indexes))
    return tuple(item._replace(is_converted=True) if at in chosen else item for at, item in enumerate(operands))


def ge_forms(op: Signature) -> list[Signature]:
    return [op, op._replace(type=_LATER_NAMES[op.type])] if op.type in _LATER_NAMES else [op]


def with_twins(forms: list[Signature]) -> Iterator[Signature]:
    """Yield each form, and then its twin that takes attrs if the inputs that it drops are constants."""
    for op in forms:
        if op.type in _CASTS_ITS_INDEX:
            op = op._replace(outputs=_converted(op.outputs, "0"))
        yield op
        if kept := _TWIN_INPUTS.get(op.type):
            dropped = list(op.inputs)
            del dropped[kept]
            if all(operand.is_constant or operand.dtype is DataType.DT_UNDEFINED for operand in dropped):
                yield Signature(_TWIN_NAMES.get(op.type, f"{op.type}D"), op.inputs[kept], op.outputs)
