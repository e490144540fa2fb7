"""TensorArray, whose flow carries what is known of its contents, and Stack, which has no flow."""

from collections.abc import Sequence

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.control import stacked
from aicpu_engine.ops.families.lists import (
    ANY_SHAPE,
    as_length,
    concatenated,
    grown,
    item_of,
    pieces_of,
    rows_of,
    stated_item,
    with_item,
)
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Contents, Value

family = ge.family(Trait.OPAQUE)

_FLOW, _HANDLE = Value(DataType.DT_FLOAT, ()), Value(DataType.DT_RESOURCE, (2,))


def _array(handle: Value, flow: Value) -> Contents | None:
    """The flow of a gradient array is that of the array that it mirrors, so only its handle tells them apart."""
    return flow.contents if handle.contents else None


def _written(handle: Value, flow: Value, item: Value, indices: Value) -> Value:
    if handle.contents is None or flow.contents is None:
        return _FLOW
    can_grow = handle.contents.is_ragged
    return _FLOW.replace(contents=with_item(flow, item, grown(flow.contents.length, indices) if can_grow else None))


@family.rule("TensorArray TensorArrayV3", outputs="handle:resource flow:float32", shape_type=1)
def new_array(
    size: Value, *, dtype: DataType, element_shape: Sequence[int] = ANY_SHAPE, dynamic_size: bool = False
) -> list[Value]:
    """The handle's contents are ragged if the array can grow."""
    held = Contents(as_length(size), stated_item(dtype, element_shape))
    return [_HANDLE.replace(contents=held._replace(is_ragged=dynamic_size)), _FLOW.replace(contents=held)]


@family.rule(
    "TensorArrayGrad TensorArrayGradV3 TensorArrayGradWithShape", outputs="grad_handle:resource flow_out:float32"
)
def gradient_array(handle: Value, flow_in: Value, shape_to_prepend: Value | None = None) -> list[Value]:
    return [_HANDLE, _FLOW]


@family.rule("TensorArrayWrite TensorArrayWriteV3", outputs="flow_out:float32")
def write(handle: Value, index: Value, value: Value, flow_in: Value) -> Value:
    return _written(handle, flow_in, value, index)


@family.rule("TensorArrayScatter TensorArrayScatterV3", outputs="flow_out:float32")
def scatter_to_array(handle: Value, indices: Value, value: Value, flow_in: Value) -> Value:
    return _written(handle, flow_in, rows_of(value)[1], indices)


@family.rule("TensorArraySplit TensorArraySplitV3", outputs="flow_out:float32")
def split_to_array(handle: Value, value: Value, lengths: Value, flow_in: Value) -> Value:
    return _FLOW.replace(contents=pieces_of(value, lengths))


@family.rule("TensorArraySize TensorArraySizeV3", outputs="size:int32")
def array_size(handle: Value, flow_in: Value) -> Value:
    held = _array(handle, flow_in)
    return Value(DataType.DT_INT32, (), held and (held.length,))


@family.rule("TensorArrayRead TensorArrayReadV3", outputs="y:dtype")
def read(handle: Value, index: Value, flow_in: Value, *, dtype: DataType) -> Value:
    return item_of(_array(handle, flow_in), dtype)


@family.rule("TensorArrayGather TensorArrayGatherV3", outputs="value:dtype")
def gather_from_array(
    handle: Value, indices: Value, flow_in: Value, *, dtype: DataType, element_shape: Sequence[int] = ANY_SHAPE
) -> Value:
    return stacked(item_of(_array(handle, flow_in), dtype, element_shape), indices.elements)


@family.rule("TensorArrayConcat TensorArrayConcatV3", outputs="value:dtype lengths:int64")
def concat_array(handle: Value, flow_in: Value, *, dtype: DataType) -> list[Value]:
    held = _array(handle, flow_in)
    return concatenated(held, item_of(held, dtype))


@family.rule("TensorArrayClose TensorArrayCloseV3 StackClose StackCloseV2")
def close(handle: Value) -> list[Value]:
    return []


@family.rule("Stack StackV2", outputs="handle:resource")
def new_stack(max_size: Value) -> Value:
    if max_size.dims:
        raise CannotRunError(f"expected rank 0, found rank {max_size.rank}", max_size)
    return _HANDLE


@family.rule("StackPush StackPushV2", outputs="y:element")
def push(handle: Value, element: Value) -> Value:
    return element


@family.rule("StackPop StackPopV2", outputs="element:elem_type")
def pop(handle: Value, *, elem_type: DataType) -> Value:
    return Value(elem_type, None, None, dims.unbounded("gives whatever was pushed last, which no edge carries to it"))
