"""Ops whose outputs ONNX's own inference gives."""

from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.tables import onnx

family = onnx.family(Trait.UNCOMMON)

# A test compares each of these with real runs, on fixed dims and on ranges. The libraries get other ops wrong. They see
# only constants, so an op whose shape follows from an input's elements needs a rule of our own.
family.describe(
    "Attention BitCast CausalConvWithState DeformConv DequantizeLinear DequantizePacked Det DynamicQuantizeLinear GRU "
    "GeGLU GridSample GroupedMatMul LSTM LinearAttention LogCumSumExp NegativeLogLikelihoodLoss Pack QuantizeLinear "
    "RNN RoiAlign RotaryEmbedding SoftmaxCrossEntropyLoss SwiGLU TensorScatter TfIdfVectorizer",
    trusts_libraries=True,
)
family.describe("Attention DynamicQuantizeLinear GeGLU RotaryEmbedding SwiGLU", trait=Trait.PLAIN)
family.describe("DequantizeLinear QuantizeLinear", trait=Trait.ELEMENTWISE)
family.describe("Det", ge_types="MatrixDeterminant")
family.describe("GRU", ge_types="DynamicGRUV2:0", is_replaced=True)
family.describe("GridSample", ge_types="GridSampler2D", ge_types_3d="GridSampler3D")
family.describe("LSTM", ge_types="DynamicRNN:0", is_replaced=True)
family.describe("NegativeLogLikelihoodLoss", ge_types="NLLLoss")
family.describe("TfIdfVectorizer", ge_types=SAME)
family.describe("RoiAlign", ge_types="ROIAlign:01")
family.describe(
    "SequenceMap StringSplit ai.onnx.ml::CastMap ai.onnx.ml::DictVectorizer ai.onnx.ml::ZipMap "
    "ai.onnx.preview.training::Gradient",
    trait=Trait.OPAQUE,
)
