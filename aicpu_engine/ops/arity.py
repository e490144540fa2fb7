"""How many inputs an op takes. This is the one check of that, for every op whose outputs are inferred.

The number comes from ONNX's schema, from the table here, from CANN's prototype, or else from the rule's signature.
"""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from aicpu_engine.errors import cannot_infer
from aicpu_engine.ops.prototypes import Port
from aicpu_engine.text import counted


class Arity(NamedTuple):
    least: int
    most: float  # infinite for an op that takes a list

    @classmethod
    def of(cls, ports: Sequence[Port]) -> "Arity":
        least = sum(not port.is_optional and not port.is_dynamic for port in ports)
        return cls(least, inf if any(port.is_dynamic for port in ports) else len(ports))

    def within(self, other: "Arity") -> "Arity":
        return Arity(max(self.least, other.least), min(self.most, other.most))

    def check(self, count: int) -> None:
        """Raises AicpuError."""
        if count < self.least:
            more = " or more" * (self.most > self.least)
            raise cannot_infer(f"the op needs {counted(self.least, 'input')}{more}, but has {count}", "inputs")
        if count > self.most:
            most = "at most " * (self.most > self.least) + counted(int(self.most), "input")
            raise cannot_infer(f"the op takes {most}, but has {count}", "inputs")


def _table(rows: dict[tuple[int, int], str], prefix: str = "") -> dict[str, Arity]:
    return {prefix + op_type: Arity(*ends) for ends, op_types in rows.items() for op_type in op_types.split()}


# GE's ops that have no prototype, and whose rule takes any number of inputs so that it can serve a family.
_UNDECLARED = _table(
    {
        (0, 0): """FIFOQueueV2 HashTableV2 MutableHashTableV2 MutableHashTableOfTensorsV2 OptionalNone
            PaddingFIFOQueueV2 PriorityQueueV2 RandomShuffleQueueV2""",
        (1, 1): """AbsVal BNLL CheckNumericsV2 DeepCopy Erfinv FakeQuantWithMinMaxArgs GuaranteeConst IdentityExt LRN
            LookupTableSizeV2 LpNormUpdate LpNormUpdateV2 MVN MVNV2 MaxPool3D MemcpyAsync Ndtri OptionalHasValue
            PlaceholderWithDefault Power PreventGradient QuantizeAndDequantize QueueCloseV2 QueueIsClosedV2 QueueSizeV2
            RangeD ReFormat RefIdentity Renorm ShuffleChannel Snapshot Softmax StopGradient TensorMove
            _UnaryOpsComposition""",
        (1, 2): "AvgPool3D Bias Normalize",
        (1, 3): "AvgPool3DD Pooling Scale",
        (2, 2): """AscendRequant AssignExt CumulativeLogsumexp DropOutDoMaskV3D InplaceAddD InplaceSubD InplaceUpdateD
            MaskedScale MatrixSetDiag MutableDenseHashTableV2 SoftsignGrad StatelessRandomNormal StatelessRandomUniform
            StatelessTruncatedNormal StridedSliceAssignD""",
        (2, 3): "AscendDequantS16 ThresholdV2",
        (2, 4): "BatchMatMulV3",
        (3, 3): """BNInferGrad DropOutDoMask DropOutDoMaskV3 FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel
            InitializeTableV2 LRNGrad LookupTableImportV2 LookupTableInsertV2 MatrixSetDiagD MaxPool3DGrad
            QuantizeAndDequantizeV2 QuantizeAndDequantizeV4""",
        (3, 5): "BNInferenceD",
        (3, 6): "BNInference",
        (4, 4): "QuantizeAndDequantizeV3",
        (5, 5): "BNInfer FusedBatchNorm GEMM",
        (7, 7): "BNTrainingReduceGrad",
    }
)
# Those that also come in another form than their prototype's: TensorFlow's, or that of another version of CANN.
_OTHER_FORMS = _table(
    {
        (0, 1): "AdpGetNext DynamicGetNext DynamicGetNextV2 GetNextFromQueue PeekData",
        (1, 2): "MutableDenseHashTable TopK TopKV2",
        (1, 3): "Where",  # its rule refuses the form of three, and names the op that is meant
        (1, 5): "NonMaxSuppressionV3",  # all but the boxes may be attrs
        (2, 3): "InTopK TopKV2D",
        (2, 4): "BatchMatMul MatMul",
        (3, 4): "ImageProjectiveTransform",
    }
)
# The ops of onnxruntime whose rule takes more forms than the op has.
_OF_ONNXRUNTIME = _table(
    {
        (1, 1): "Gelu Inverse QuickGelu",
        (1, 2): "FastGelu Trilu",
        (2, 2): "BiasGelu BiasSoftmax MatMulInteger16",
        (2, 3): "GemmFastGelu NhwcConv",
        (2, 7): "Attention",
        (3, 3): "BiasAdd GroupNorm",
        (3, 4): "SkipSimplifiedLayerNormalization",
        (3, 5): "DynamicQuantizeMatMul SkipLayerNormalization",
        (3, 6): "MatMulNBits",
        (4, 4): "RotaryEmbedding",
        (4, 5): "QLinearAveragePool QLinearLeakyRelu QLinearReduceMean QLinearSigmoid SkipGroupNorm",
        (4, 7): "MatMulIntegerToFloat",
        (5, 5): "QLinearGlobalAveragePool QLinearSoftmax",
        (5, 8): "MoE",
        (6, 21): "QMoE",
        (7, 8): "QLinearAdd QLinearMul",
        (7, 9): "EmbedLayerNormalization",
        (7, 17): "GroupQueryAttention",
        (9, 9): "QLinearWhere",
        (12, 12): "DynamicQuantizeLSTM",
        (18, 18): "QEmbedLayerNormalization",
    },
    prefix="com.microsoft::",
)
LISTED_ARITIES = _UNDECLARED | _OTHER_FORMS | _OF_ONNXRUNTIME  # by the op's name in its table
