"""How the inputs of an elementwise op must agree, and the shape and the dtype that they give together."""

from functools import reduce

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.ops.families.elementwise import broadcast, check_same_dtype
from aicpu_engine.symbolic import scalars
from aicpu_engine.symbolic.elements import folded
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Value

FLOATS = (DataType.DT_FLOAT16, DataType.DT_BF16, DataType.DT_FLOAT, DataType.DT_DOUBLE)
_COMPLEX = (DataType.DT_COMPLEX64, DataType.DT_COMPLEX128)
NUMBERS = (DataType.DT_BOOL, *scalars.INTEGER_RANGES, *FLOATS, *_COMPLEX)


def same_shape(first: Value, *others: Value) -> Value:
    """Return a tensor of the shape that the inputs must share, and of the first one's dtype."""
    output = first.like()
    for other in others:
        if output.dims is None:
            output = output if other.dims is None else other.like(first.dtype)
        elif other.dims is not None:
            output = output.replace(dims=merge_shapes(output.dims, other.dims, other))
    return output


def stretched(*inputs: Value) -> Value:
    """As `broadcast`, but an error names the first input that does not fit those before it."""
    try:
        return broadcast(*inputs)
    except CannotRunError:
        output = inputs[0]
        for other in inputs[1:]:
            try:
                output = broadcast(output, other)
            except CannotRunError as error:
                raise CannotRunError(error.reason, other) from None
        return output


def _promoted(a: ElementType, b: ElementType) -> ElementType:
    """Return the dtype of a result as PyTorch picks it, which CANN's kernels for mixed inputs follow."""
    if a == b or DataType.DT_UNDEFINED in (a, b):
        return b if a is DataType.DT_UNDEFINED else a
    if a in scalars.INTEGER_RANGES and b in scalars.INTEGER_RANGES:
        ends = (*scalars.INTEGER_RANGES[a], *scalars.INTEGER_RANGES[b])
        fitting = (
            dtype for dtype, (low, high) in scalars.INTEGER_RANGES.items() if low <= min(ends) <= max(ends) <= high
        )
        return min(fitting, key=lambda dtype: scalars.INTEGER_RANGES[dtype][1], default=DataType.DT_DOUBLE)
    if {a, b} == {DataType.DT_FLOAT16, DataType.DT_BF16}:
        return DataType.DT_FLOAT
    if {a, b} == {DataType.DT_DOUBLE, DataType.DT_COMPLEX64}:
        return DataType.DT_COMPLEX128
    return max(a, b, key=NUMBERS.index)


def combined(function: scalars.Binary | None, *inputs: Value, mixable: tuple[ElementType, ...] = FLOATS) -> Value:
    """Broadcast the inputs, which share a dtype unless all their dtypes are `mixable`."""
    if not all(value.dtype in mixable for value in inputs):
        check_same_dtype(*inputs)
    output = stretched(*inputs).like(reduce(_promoted, (value.dtype for value in inputs)))
    return folded(output, function, *inputs) if function else output
