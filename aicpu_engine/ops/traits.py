"""How the compiler treats an op: whether it folds, fuses or vanishes, and which layout it works in."""

from enum import Enum

from aicpu_engine.ir.model import GE, ONNX, Node


class Trait(Enum):
    NO_OP = "no op"  # the compiler removes it
    VIEW = "view"  # it gives its input's memory another shape
    SHAPE = "shape"  # it reads only its input's dims
    CONVOLUTION = "convolution"
    MATMUL = "matmul"
    WINDOW = "window"  # a pool or a resize, which works on padded channels
    NORMALISER = "normaliser"  # a scale and a shift for each channel, which a convolution's filter can take in
    EPILOGUE = "epilogue"  # an elementwise op that every ATC joins to the convolution or matmul before it
    ELEMENTWISE = "elementwise"
    SOFTMAX = "softmax"
    ALONG_AXES = "along axes"  # it cuts, joins or reduces, and can keep padded channels
    PLAIN = "plain"  # it works on the plain layout, and its result follows from its inputs alone
    RANDOM = "random"  # AICPU runs it, and it never folds


def _table(rows: dict[Trait, str]) -> dict[str, Trait]:
    return {op_type: trait for trait, op_types in rows.items() for op_type in op_types.split()}


_SHARED = _table(
    {
        Trait.NO_OP: "Identity Dropout",
        Trait.VIEW: "Reshape Flatten Squeeze Unsqueeze",
        Trait.SHAPE: "Shape Size",
        Trait.MATMUL: "MatMul",
        Trait.WINDOW: "MaxPool Resize Upsample LRN",
        Trait.EPILOGUE: "Add Relu LeakyRelu PRelu",
        Trait.ELEMENTWISE: "Abs Acos Acosh Asin Asinh Atan Atanh Ceil Celu Cos Cosh Div Elu Equal Erf Exp Floor Gelu "
        "Greater HardSigmoid HardSwish Less Log Mish Mod Mul Neg Pow Reciprocal Round Selu Sigmoid Sign Sin Sinh "
        "Softplus Softsign Sqrt Sub Swish Tan Tanh AscendQuant AscendDequant AscendRequant AscendAntiQuant",
        Trait.SOFTMAX: "Softmax LogSoftmax",
        Trait.ALONG_AXES: "Concat Slice Split ReduceMean ReduceSum ReduceMax ReduceMin ReduceProd",
        Trait.PLAIN: "Cast Transpose Gather GatherElements Pad Tile Expand Range OneHot ArgMax ArgMin Einsum "
        "DepthToSpace SpaceToDepth ScatterElements",
        Trait.RANDOM: "RandomUniform Multinomial",
    }
)
_TRAITS = {
    ONNX: _SHARED
    | _table(
        {
            Trait.CONVOLUTION: "Conv ConvTranspose ConvInteger QLinearConv",
            Trait.MATMUL: "Gemm MatMulInteger QLinearMatMul",
            Trait.WINDOW: "AveragePool GlobalAveragePool GlobalMaxPool LpPool",
            Trait.NORMALISER: "BatchNormalization",
            Trait.EPILOGUE: "Clip",
            Trait.ELEMENTWISE: "And Or Xor Not GreaterOrEqual LessOrEqual IsNaN IsInf Max Min Mean Sum Where Shrink "
            "ThresholdedRelu QuantizeLinear DequantizeLinear",
            Trait.PLAIN: "CastLike ConstantOfShape CumSum EyeLike GatherND ScatterND Trilu LayerNormalization "
            "RMSNormalization InstanceNormalization GroupNormalization ReduceL1 ReduceL2 ReduceSumSquare "
            "SimplifiedLayerNormalization DynamicQuantizeLinear",
            Trait.RANDOM: "RandomNormal RandomNormalLike RandomUniformLike Bernoulli",
        }
    ),
    "com.microsoft": _table(
        {
            Trait.CONVOLUTION: "FusedConv QLinearConv NhwcConv NhwcFusedConv",
            Trait.MATMUL: "FusedGemm FusedMatMul FusedMatMulActivation TransposeMatMul GemmFastGelu MatMulInteger16 "
            "MatMulIntegerToFloat DynamicQuantizeMatMul QGemm",
            Trait.WINDOW: "NhwcMaxPool QLinearAveragePool QLinearGlobalAveragePool",
            Trait.EPILOGUE: "QLinearAdd QLinearLeakyRelu",
            Trait.ELEMENTWISE: "Gelu FastGelu QuickGelu BiasGelu BiasAdd QLinearMul QLinearSigmoid QLinearWhere "
            "QuantizeLinear DequantizeLinear",
            Trait.SOFTMAX: "QLinearSoftmax BiasSoftmax",
            Trait.ALONG_AXES: "QLinearConcat QLinearReduceMean",
            Trait.PLAIN: "Attention QAttention MultiHeadAttention GroupQueryAttention RotaryEmbedding MatMulNBits "
            "MatMulBnb4 GatherBlockQuantized EmbedLayerNormalization QEmbedLayerNormalization SkipLayerNormalization "
            "SkipSimplifiedLayerNormalization GroupNorm SkipGroupNorm BiasSplitGelu",
        }
    ),
    GE: _SHARED
    | _table(
        {
            Trait.NO_OP: "StopGradient Snapshot PreventGradient PlaceholderWithDefault EnsureShape",
            Trait.VIEW: "ExpandDims FlattenV2 SqueezeV2 SqueezeV3 UnsqueezeV2 UnsqueezeV3",
            Trait.SHAPE: "ShapeN Rank",
            Trait.CONVOLUTION: "Conv2D Conv3D DepthwiseConv2D Deconvolution Conv2DTranspose Conv2DTransposeD "
            "Conv2DBackpropInput Conv2DBackpropInputD Conv3DBackpropInput Conv3DTranspose FullyConnection",
            Trait.MATMUL: "MatMulV2 MatMulV3 BatchMatMul BatchMatMulV2 BatchMatMulV3 GEMM",
            Trait.WINDOW: "Pooling MaxPoolV2 MaxPoolV3 MaxPool3D AvgPool AvgPoolV2 AvgPool3D AdaptiveAvgPool2d Interp "
            "ResizeBilinear ResizeBilinearV2 ResizeBilinearV2D ResizeNearestNeighbor ResizeNearestNeighborV2 "
            "ResizeNearestNeighborV2D ResizeD",
            Trait.NORMALISER: "BatchNorm FusedBatchNorm FusedBatchNormV2 BNInfer BNInference BNInferenceD Scale",
            Trait.EPILOGUE: "AddV2 BiasAdd Bias Eltwise Relu6 ClipByValue",
            Trait.ELEMENTWISE: "AddN Adds Muls Axpy Power RealDiv FloorDiv FloorMod Maximum Minimum Rsqrt Square "
            "SquaredDifference FastGelu GreaterEqual LessEqual NotEqual LogicalAnd LogicalOr LogicalNot Select "
            "SelectV2 Log1p Expm1 ZerosLike OnesLike",
            Trait.SOFTMAX: "SoftmaxV2 LogSoftmaxV2",
            Trait.ALONG_AXES: "ConcatD ConcatV2 ConcatV2D SliceD StridedSlice StridedSliceD SplitD SplitV SplitVD "
            "ReduceMeanD ReduceSumD ReduceMaxD ReduceMinD Mean Sum Max Min Prod",
            Trait.PLAIN: "TransposeD Permute GatherV2 GatherV2D GatherNd PadD PadV2 PadV3 MirrorPad TileD Fill FillD "
            "BroadcastTo Pack Unpack ArgMaxV2 ArgMaxD LayerNorm RmsNorm InstanceNorm GroupNorm Cumsum ReverseV2 "
            "SpaceToBatchND BatchToSpaceND",
            Trait.RANDOM: "RandomStandardNormal RandomUniformInt TruncatedNormal RandomGamma RandomPoisson "
            "RandomShuffle DropOutGenMask",
        }
    ),
}


def trait_of(node: Node) -> Trait | None:
    """Return None for an op of which nothing is assumed."""
    return _TRAITS.get(node.domain, {}).get(node.type)
