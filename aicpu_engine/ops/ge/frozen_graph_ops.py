"""Ops that are common in TensorFlow's frozen graphs, and that no AICPU catalogue has."""

from collections.abc import Sequence

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import same_as_input, unchanged
from aicpu_engine.ops.ge.gathering import sorted_segments
from aicpu_engine.ops.ge.random_numbers import drawn_as_dtype
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.UNCOMMON)

family.add("PlaceholderWithDefault RefIdentity DeepCopy CheckNumericsV2", unchanged, shape_type=1)
family.add(
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxVars FakeQuantWithMinMaxVarsPerChannel QuantizeAndDequantize "
    "QuantizeAndDequantizeV2 QuantizeAndDequantizeV3 QuantizeAndDequantizeV4 Erfinv Ndtri CumulativeLogsumexp "
    "SoftsignGrad LRNGrad",
    same_as_input,
    shape_type=1,
)
family.add("SegmentMean SegmentMin SegmentProd", sorted_segments, shape_type=1)


@family.rule(
    "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal",
    outputs="y:dtype",
    shape_type=1,
    trait=Trait.RANDOM,
)
def drawn_from_seed(shape: Value, *seeds: Value, dtype: DataType = DataType.DT_FLOAT) -> Value:
    return drawn_as_dtype(shape, dtype=dtype)


@family.rule("NoOp ControlTrigger", shape_type=1, trait=Trait.OPAQUE)
def no_outputs() -> list[Value]:
    return []


@family.rule("Bitcast", outputs="y:type", shape_type=1)
def bitcast(x: Value, *, type: DataType) -> Value:
    old, new = x.dtype.bits, type.bits
    if not old or not new:
        raise CannotRunError("expected dtypes that have a width", "type")
    if old >= new:
        return x.like() if old == new else x.shaped(*x.shape, old // new)
    *shape, last = x.with_rank(1, or_more=True)
    dims.merge(last, new // old, "the last dim and the ratio of the widths", x)
    return x.shaped(*shape)


@family.rule("FakeParam", outputs="y:dtype", shape_type=1, trait=Trait.OPAQUE)
def placeholder_in_branch(*, dtype: DataType, shape: Sequence[int]) -> Value:
    """It stands for a tensor that only the other branch makes, so a dim that is not known is left empty."""
    return Value(dtype, tuple(max(dim, 0) for dim in shape))


@family.rule("ReadVariableOp", outputs="value:dtype", shape_type=1, trait=Trait.OPAQUE)
def read_variable(resource: Value, *, dtype: DataType) -> Value:
    return Value(dtype, None, None, dims.unbounded("reads a variable, which freezing the graph would make a constant"))


family.describe("PlaceholderWithDefault", trait=Trait.NO_OP)
family.describe("RefIdentity DeepCopy CheckNumericsV2", trait=Trait.OPAQUE)
family.describe("SoftsignGrad", trait=Trait.ELEMENTWISE)
