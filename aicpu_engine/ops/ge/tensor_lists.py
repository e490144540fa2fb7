"""TensorList. A list's handle carries what is known of its contents."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.control import stacked
from aicpu_engine.ops.families.lists import (
    NOT_FOLLOWED,
    as_length,
    concatenated,
    grown,
    item_of,
    length_of,
    pieces_of,
    rows_of,
    stated_item,
    with_item,
)
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.values import Contents, Value

family = ge.family(Trait.OPAQUE)

INT32, INT64 = DataType.DT_INT32, DataType.DT_INT64
_LIST = Value(DataType.DT_VARIANT, ())


def _list(held: Contents | None) -> Value:
    return _LIST.replace(contents=held)


@family.rule("EmptyTensorList", outputs="handle:variant")
def empty_list(element_shape: Value, max_num_elements: Value, *, element_dtype: DataType = INT32) -> Value:
    return _list(Contents(0, stated_item(element_dtype, element_shape)))


@family.rule("TensorListReserve", outputs="handle:variant")
def reserve(element_shape: Value, num_elements: Value, *, element_dtype: DataType = INT32) -> Value:
    return _list(Contents(as_length(num_elements), stated_item(element_dtype, element_shape)))


@family.rule("TensorListFromTensor", outputs="output_handle:variant")
def from_tensor(tensor: Value, element_shape: Value) -> Value:
    return _list(Contents(*rows_of(tensor)))


@family.rule("TensorListSplit", outputs="output_handle:variant")
def split_to_list(tensor: Value, element_shape: Value, lengths: Value) -> Value:
    return _list(pieces_of(tensor, lengths))


@family.rule("TensorListScatterV2", outputs="output_handle:variant")
def scatter_to_list(tensor: Value, indices: Value, element_shape: Value, num_elements: Value) -> Value:
    return _list(Contents(grown(as_length(num_elements), indices), rows_of(tensor)[1]))


@family.rule("TensorListScatterIntoExistingList", outputs="output_handle:variant")
def scatter_into_list(handle: Value, tensor: Value, indices: Value) -> Value:
    return _list(handle.contents and with_item(handle, rows_of(tensor)[1], grown(handle.contents.length, indices)))


@family.rule("TensorListSetItem", outputs="output_handle:variant")
def set_item(handle: Value, index: Value, item: Value, *, resize_if_index_out_of_bounds: bool = False) -> Value:
    held = handle.contents
    return _list(with_item(handle, item, grown(held.length, index) if held and resize_if_index_out_of_bounds else None))


@family.rule("TensorListPushBack", outputs="output_handle:variant")
def push_back(handle: Value, tensor: Value) -> Value:
    return _list(handle.contents and with_item(handle, tensor, handle.contents.length + 1))


@family.rule("TensorListPopBack", outputs="output_handle:variant tensor:element_dtype")
def pop_back(handle: Value, element_shape: Value, *, element_dtype: DataType = INT32) -> list[Value]:
    held = handle.contents
    rest = held and held._replace(length=dims.maximum(held.length - 1, 0))
    return [_list(rest), item_of(held, element_dtype, element_shape)]


@family.rule("TensorListResize", outputs="output_handle:variant")
def resize_list(handle: Value, size: Value) -> Value:
    return _list(handle.contents and handle.contents._replace(length=as_length(size)))


@family.rule("TensorListConcatLists TensorListPushBackBatch", outputs="output:variant")
def batch_of_lists(handles: Value, added: Value) -> Value:
    return handles.like()


@family.rule("TensorListLength", outputs="length:int32")
def list_length(handle: Value) -> Value:
    return Value(INT32, (), handle.contents and (handle.contents.length,))


@family.rule("TensorListElementShape", outputs="element_shape:shape_type")
def list_element_shape(handle: Value, *, shape_type: DataType = INT32) -> Value:
    """The list gives the shape that it was declared with, which is the scalar -1 if that had no rank."""
    item = handle.contents and handle.contents.item
    rank = max(item.rank, 1) if item and item.dims is not None else dims.unbounded(NOT_FOLLOWED)
    return Value(shape_type, None, None, rank)


@family.rule("TensorListGetItem", outputs="item:element_dtype")
def get_item(handle: Value, index: Value, element_shape: Value, *, element_dtype: DataType = INT32) -> Value:
    return item_of(handle.contents, element_dtype, element_shape)


@family.rule("TensorListGather", outputs="values:element_dtype")
def gather_items(handle: Value, indices: Value, element_shape: Value, *, element_dtype: DataType = INT32) -> Value:
    return stacked(item_of(handle.contents, element_dtype, element_shape), indices.elements)


@family.rule("TensorListStack", outputs="tensor:element_dtype")
def stack_list(
    handle: Value, element_shape: Value, *, element_dtype: DataType = INT32, num_elements: int = -1
) -> Value:
    length = num_elements if num_elements >= 0 else length_of(handle.contents)
    return stacked(item_of(handle.contents, element_dtype, element_shape), length)


@family.rule("TensorListConcatV2", outputs="tensor:element_dtype lengths:int64")
def concat_list(
    handle: Value, element_shape: Value, leading_dims: Value, *, element_dtype: DataType = INT32
) -> list[Value]:
    """`leading_dims` gives rows to the items that were never written, and can add items."""
    if leading_dims.dims != (0,):
        count = dims.maximum(length_of(handle.contents), leading_dims.elements)
        return [
            Value(element_dtype, None, None, dims.unbounded("takes rows from leading_dims")),
            Value(INT64, (count,)),
        ]
    return concatenated(handle.contents, item_of(handle.contents, element_dtype, element_shape))
