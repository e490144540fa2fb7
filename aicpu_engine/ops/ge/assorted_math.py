"""GE's maths ops that belong to no family, and those that feed a graph, which CANN declares beside them."""

from collections.abc import Sequence
from typing import Any

from aicpu_engine.descriptors import UNKNOWN_DIM, UNKNOWN_RANK
from aicpu_engine.dtypes import DataType, find_dtype
from aicpu_engine.ops.ge.operands import same_shape
from aicpu_engine.ops.ge.tallies import stated_length
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape
from aicpu_engine.text import counted, quoted

family = ge.family(Trait.UNCOMMON)

_ANY_AXIS = -65530  # GE's default for Cross, which then takes the first dim of length 3


@family.rule("Cross")
def cross(x1: Value, x2: Value, *, dim: int) -> Value:
    output = same_shape(x1, x2)
    if output.dims is not None:
        lengths = output.dims if dim == _ANY_AXIS else [output.dims[checked_axis(dim, output.rank, "dim")]]
        if not any(dims.low(length) <= 3 <= dims.high(length) for length in lengths):
            raise CannotRunError("a cross product needs a dim of length 3", x1)
    return output


@family.rule("RollV2")
def roll(x: Value, shift: Value, axes: Value) -> Value:
    for axis in axes.data or ():
        if isinstance(axis, int) and x.dims is not None:
            checked_axis(axis, x.rank, axes)
    return x.like()


@family.rule("CumsumD CumprodD CumulativeLogsumexpD", shape_type=1)
def running_total(x: Value, *, axis: int = 0) -> Value:
    if x.dims:
        checked_axis(axis, x.rank, "axis")
    return x.like()


@family.rule("CompareAndBitpack", outputs="y:uint8")
def pack_comparisons(x: Value, threshold: Value) -> Value:
    *outer, last = x.with_rank(1, or_more=True)
    threshold.number()
    if isinstance(last, int) and last % 8:
        raise CannotRunError(f"the last dim must be a multiple of 8, but is {last}", x)
    return x.shaped(*outer, dims.floor_div(last, 8))


@family.rule("SobolSample", outputs="samples:dtype")
def sobol_sample(dim: Value, num_results: Value, skip: Value, *, dtype: DataType) -> Value:
    return Value(dtype, (stated_length(num_results, "num_results"), stated_length(dim, "dim")))


@family.rule("GetDynamicDims", trait=Trait.OPAQUE)
def dynamic_dims(*shapes: Value, shape_info: Sequence[int]) -> Value:
    if not shapes:
        raise CannotRunError("the op needs 1 input or more, but has none")
    return shapes[0].shaped(shape_info.count(UNKNOWN_DIM))


@family.rule("GetNext", trait=Trait.OPAQUE)
def next_batch(*, output_types: Sequence[Any] = (), output_shapes: Sequence[Sequence[int]] = ()) -> list[Value]:
    if not output_types:
        raise CannotRunError("expected a dtype for each output, found none", "output_types")
    if len(output_shapes) != len(output_types):
        wanted = counted(len(output_types), "shape")
        raise CannotRunError(f"expected {wanted}, one for each dtype, found {len(output_shapes)}", "output_shapes")
    return list(map(_fed, output_types, output_shapes))


def _fed(dtype_name: Any, shape: Sequence[int]) -> Value:
    dtype = find_dtype(dtype_name)
    if dtype is None:
        raise CannotRunError(f"unknown dtype {quoted(dtype_name)}", "output_types")
    if list(shape) == [UNKNOWN_RANK]:
        return Value(dtype, None, None, dims.unbounded("is fed a tensor of unknown rank"))
    return Value(dtype, to_shape([None if dim == UNKNOWN_DIM else dim for dim in shape], "output_shapes"))


family.describe("CumsumD CumprodD", trait=Trait.PLAIN)
