"""GE's ops that quantise and dequantise, and those that prepare a quantised layer's weights."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.UNCOMMON)

family.add("AscendRequant", same_as_input, outputs="y:int8", shape_type=1, trait=Trait.DEQUANTISE)
family.add("AscendDequantS16", same_as_input, outputs="y:int16", shape_type=1, trait=Trait.ELEMENTWISE)
family.add("QuantBiasOptimization", same_as_input, shape_type=1)
family.add("QuantBiasRollBack QuantWeightRollBack", same_as_input, outputs="y:float32", shape_type=1)


@family.rule("AscendQuant", outputs="y:dst_type", shape_type=1, trait=Trait.QUANTISE)
def quantise(x: Value, *, dst_type: DataType = DataType.DT_INT8) -> Value:
    return x.like()


@family.rule("AscendDequant", outputs="y:dtype", shape_type=1, trait=Trait.DEQUANTISE)
def dequantise(x: Value, deq_scale: Value, *, dtype: DataType = DataType.DT_FLOAT) -> Value:
    return x.like()


@family.rule("Dequantize", outputs="y:dtype")
def dequantise_in_range(x: Value, *limits: Value, dtype: DataType = DataType.DT_FLOAT) -> Value:
    """Only TensorFlow's op has `dtype`."""
    return x.like()


@family.rule("QuantizeV2", outputs="output:T output_min:float32 output_max:float32", shape_type=1)
def quantise_in_range(x: Value, min_range: Value, max_range: Value, *, T: DataType, axis: int = -1) -> list[Value]:
    """An axis of -1 stands for one range for the whole tensor."""
    limits = x.shaped() if axis == -1 else min_range.like()
    return [x.like(), limits, limits]


@family.rule("AscendAntiQuant", outputs="y:dtype", shape_type=1, trait=Trait.ELEMENTWISE)
def antiquantise(x: Value, *, dtype: DataType = DataType.DT_FLOAT) -> Value:
    return x.like()


@family.rule("AscendRequantS16", outputs="y0:int8 y1:int16", shape_type=1, trait=Trait.ELEMENTWISE)
def requantise_twice(x0: Value, req_scale: Value, x1: Value | None = None) -> list[Value]:
    return [x0.like()] * 2


@family.rule("RequantHostCpuOp", shape_type=1)
def requantisation_scale(requant_input: Value) -> Value:
    """The compiler makes this op, and chooses its dtype for the SoC."""
    return requant_input.like(DataType.DT_UNDEFINED)
