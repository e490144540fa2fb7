"""Ops that have no rule, so that only a file can give their outputs."""

from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge

family = ge.family(Trait.OPAQUE)

family.describe("Dropout", trait=Trait.NO_OP)
family.describe("LogSoftmax", trait=Trait.SOFTMAX, ge_types="LogSoftmaxV2")
family.describe("Max Mean Min Prod Sum", trait=Trait.ALONG_AXES)
family.describe("ResizeBilinear ResizeNearestNeighbor", trait=Trait.WINDOW)
family.describe("All", ge_types="ReduceAll")
family.describe("Any", ge_types="ReduceAny")
family.describe("Max", ge_types="ReduceMax")
family.describe("Mean", ge_types="ReduceMean")
family.describe("Min", ge_types="ReduceMin")
family.describe("NonMaxSuppressionV6", ge_types="NonMaxSuppressionV7")
family.describe("NonMaxSuppressionV6 NonMaxSuppressionV7", pads_outputs=True, is_replaced=True)
family.describe("CommonLSTM CommonGRU GlobalAveragePool CastLike Trilu Einsum HardMax Col2ImV2", is_replaced=True)
family.describe("Dropout", is_replaced=True)
family.describe("Prod", ge_types="ReduceProd")
family.describe("ResizeBilinear", ge_types="ResizeBilinearV2")
family.describe("ResizeNearestNeighbor", ge_types="ResizeNearestNeighborV2")
family.describe("Sum", ge_types="ReduceSum")
family.describe("LogSoftmax Mean Sum Prod", needs_range=True)
