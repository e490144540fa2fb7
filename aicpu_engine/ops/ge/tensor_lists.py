"""TensorList, TensorArray and Stack. A list's handle, and an array's flow, carry what is known of the contents."""

from collections.abc import Sequence
from functools import reduce

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Contents, Value

INT32, INT64, FLOAT = DataType.DT_INT32, DataType.DT_INT64, DataType.DT_FLOAT
_LIST, _FLOW = Value(DataType.DT_VARIANT, ()), Value(FLOAT, ())
_HANDLE = Value(DataType.DT_RESOURCE, (2,))
_UNKNOWN_RANK = (-2,)
_NOT_FOLLOWED = "reads from a list or an array whose tensors have no known shape"


def _count(number: Value, what: str = "it is the length of a list") -> Dim:
    given = number.as_dim()
    return found_at_run_time(why=what) if given is None else dims.maximum(given, 0)


def _length(held: Contents | None) -> Dim:
    return held.length if held else found_at_run_time(why="it is the length of a list")


def _reach(indices: Value) -> Dim:
    """The length that a list needs to have these indices."""
    if indices.data is None or not all(map(is_dim, indices.data)):
        return found_at_run_time(why="it is the highest index that is written")
    lengths: list[Dim] = [0, *(index + 1 for index in indices.data)]
    return reduce(dims.maximum, lengths)


def _grown(length: Dim, indices: Value) -> Dim:
    return dims.maximum(length, _reach(indices))


def _stated(dtype: DataType, shape: Value | Sequence[int]) -> Value | None:
    """Return the item that an `element_shape` describes, if it gives every dim."""
    items = (shape.data if shape.dims else None) if isinstance(shape, Value) else shape
    if items is None or not all(is_dim(item) and dims.low(item) >= 0 for item in items):
        return Value(dtype, ()) if isinstance(shape, Value) and shape.dims == (0,) else None
    return Value(dtype, tuple(items))


def _item(held: Contents | None, dtype: DataType, shape: Value | Sequence[int] = _UNKNOWN_RANK) -> Value:
    if stated := _stated(dtype, shape):
        return stated
    if held is None or held.item is None:
        return Value(dtype, None, None, dims.unbounded(_NOT_FOLLOWED))
    if not held.is_ragged or held.item.dims is None:
        return held.item.like(dtype)
    return Value(dtype, tuple(dims.between(*dims.ends(dim), [dim]) for dim in held.item.dims))


def _stacked(length: Dim, item: Value) -> Value:
    return item.of_unknown_rank(length * item.elements) if item.dims is None else item.shaped(length, *item.dims)


def _rows(x: Value) -> tuple[Dim, Value]:
    if x.dims is None:
        return dims.between(0, float("inf"), [x.elements]), x.like()
    length, *shape = x.with_rank(1, or_more=True)
    return length, x.shaped(*shape)


def _pieces(x: Value, lengths: Value) -> Contents:
    rows, row = _rows(x)
    return Contents(lengths.elements, _stacked(found_at_run_time(0, rows), row), is_ragged=True)


def _concatenated(held: Contents | None, item: Value) -> list[Value]:
    length, (rows, row) = _length(held), _rows(item)
    total = length * rows
    if held is None or held.is_ragged:
        total = dims.between(0, dims.high(total), [total])
    return [_stacked(total, row), Value(INT64, (length,))]


def _put(holder: Value, item: Value, length: "Dim | None" = None) -> Contents | None:
    held = holder.contents
    return held and held.joined(Contents(held.length, item.like()))._replace(
        length=held.length if length is None else length
    )


def _list(held: Contents | None) -> Value:
    return _LIST.replace(contents=held)


@ge.rule("EmptyTensorList", outputs="handle:variant")
def empty_list(element_shape: Value, max_num_elements: Value, *, element_dtype: DataType = INT32) -> Value:
    return _list(Contents(0, _stated(element_dtype, element_shape)))


@ge.rule("TensorListReserve", outputs="handle:variant")
def reserve(element_shape: Value, num_elements: Value, *, element_dtype: DataType = INT32) -> Value:
    return _list(Contents(_count(num_elements), _stated(element_dtype, element_shape)))


@ge.rule("TensorListFromTensor", outputs="output_handle:variant")
def from_tensor(tensor: Value, element_shape: Value) -> Value:
    return _list(Contents(*_rows(tensor)))


@ge.rule("TensorListSplit", outputs="output_handle:variant")
def split_to_list(tensor: Value, element_shape: Value, lengths: Value) -> Value:
    return _list(_pieces(tensor, lengths))


@ge.rule("TensorListScatterV2", outputs="output_handle:variant")
def scatter_to_list(tensor: Value, indices: Value, element_shape: Value, num_elements: Value) -> Value:
    return _list(Contents(_grown(_count(num_elements), indices), _rows(tensor)[1]))


@ge.rule("TensorListScatterIntoExistingList", outputs="output_handle:variant")
def scatter_into_list(handle: Value, tensor: Value, indices: Value) -> Value:
    return _list(handle.contents and _put(handle, _rows(tensor)[1], _grown(handle.contents.length, indices)))


@ge.rule("TensorListSetItem", outputs="output_handle:variant")
def set_item(handle: Value, index: Value, item: Value, *, resize_if_index_out_of_bounds: bool = False) -> Value:
    held = handle.contents
    return _list(_put(handle, item, _grown(held.length, index) if held and resize_if_index_out_of_bounds else None))


@ge.rule("TensorListPushBack", outputs="output_handle:variant")
def push_back(handle: Value, tensor: Value) -> Value:
    return _list(handle.contents and _put(handle, tensor, handle.contents.length + 1))


@ge.rule("TensorListPopBack", outputs="output_handle:variant tensor:element_dtype")
def pop_back(handle: Value, element_shape: Value, *, element_dtype: DataType = INT32) -> list[Value]:
    held = handle.contents
    rest = held and held._replace(length=dims.maximum(held.length - 1, 0))
    return [_list(rest), _item(held, element_dtype, element_shape)]


@ge.rule("TensorListResize", outputs="output_handle:variant")
def resize_list(handle: Value, size: Value) -> Value:
    return _list(handle.contents and handle.contents._replace(length=_count(size)))


@ge.rule("TensorListConcatLists TensorListPushBackBatch", outputs="output:variant")
def batch_of_lists(handles: Value, added: Value) -> Value:
    return handles.like()


@ge.rule("TensorListLength", outputs="length:int32")
def list_length(handle: Value) -> Value:
    return Value(INT32, (), handle.contents and (handle.contents.length,))


@ge.rule("TensorListElementShape", outputs="element_shape:shape_type")
def list_element_shape(handle: Value, *, shape_type: DataType = INT32) -> Value:
    """The list gives the shape that it was declared with, which is the scalar -1 if that had no rank."""
    item = handle.contents and handle.contents.item
    rank = max(item.rank, 1) if item and item.dims is not None else dims.unbounded(_NOT_FOLLOWED)
    return Value(shape_type, None, None, rank)


@ge.rule("TensorListGetItem", outputs="item:element_dtype")
def get_item(handle: Value, index: Value, element_shape: Value, *, element_dtype: DataType = INT32) -> Value:
    return _item(handle.contents, element_dtype, element_shape)


@ge.rule("TensorListGather", outputs="values:element_dtype")
def gather_items(handle: Value, indices: Value, element_shape: Value, *, element_dtype: DataType = INT32) -> Value:
    return _stacked(indices.elements, _item(handle.contents, element_dtype, element_shape))


@ge.rule("TensorListStack", outputs="tensor:element_dtype")
def stack_list(
    handle: Value, element_shape: Value, *, element_dtype: DataType = INT32, num_elements: int = -1
) -> Value:
    length = num_elements if num_elements >= 0 else _length(handle.contents)
    return _stacked(length, _item(handle.contents, element_dtype, element_shape))


@ge.rule("TensorListConcatV2", outputs="tensor:element_dtype lengths:int64")
def concat_list(
    handle: Value, element_shape: Value, leading_dims: Value, *, element_dtype: DataType = INT32
) -> list[Value]:
    """`leading_dims` gives rows to the items that were never written, and can add items."""
    if leading_dims.dims != (0,):
        count = dims.maximum(_length(handle.contents), leading_dims.elements)
        return [
            Value(element_dtype, None, None, dims.unbounded("takes rows from leading_dims")),
            Value(INT64, (count,)),
        ]
    return _concatenated(handle.contents, _item(handle.contents, element_dtype, element_shape))


def _array(handle: Value, flow: Value) -> Contents | None:
    """The flow of a gradient array is that of the array that it mirrors, so only its handle tells them apart."""
    return flow.contents if handle.contents else None


def _written(handle: Value, flow: Value, item: Value, indices: Value) -> Value:
    if handle.contents is None or flow.contents is None:
        return _FLOW
    can_grow = handle.contents.is_ragged
    return _FLOW.replace(contents=_put(flow, item, _grown(flow.contents.length, indices) if can_grow else None))


@ge.rule("TensorArray TensorArrayV3", outputs="handle:resource flow:float32", shape_type=1)
def new_array(
    size: Value, *, dtype: DataType, element_shape: Sequence[int] = _UNKNOWN_RANK, dynamic_size: bool = False
) -> list[Value]:
    """The handle's contents are ragged if the array can grow."""
    held = Contents(_count(size), _stated(dtype, element_shape))
    return [_HANDLE.replace(contents=held._replace(is_ragged=dynamic_size)), _FLOW.replace(contents=held)]


@ge.rule("TensorArrayGrad TensorArrayGradV3 TensorArrayGradWithShape", outputs="grad_handle:resource flow_out:float32")
def gradient_array(handle: Value, flow_in: Value, shape_to_prepend: Value | None = None) -> list[Value]:
    return [_HANDLE, _FLOW]


@ge.rule("TensorArrayWrite TensorArrayWriteV3", outputs="flow_out:float32")
def write(handle: Value, index: Value, value: Value, flow_in: Value) -> Value:
    return _written(handle, flow_in, value, index)


@ge.rule("TensorArrayScatter TensorArrayScatterV3", outputs="flow_out:float32")
def scatter_to_array(handle: Value, indices: Value, value: Value, flow_in: Value) -> Value:
    return _written(handle, flow_in, _rows(value)[1], indices)


@ge.rule("TensorArraySplit TensorArraySplitV3", outputs="flow_out:float32")
def split_to_array(handle: Value, value: Value, lengths: Value, flow_in: Value) -> Value:
    return _FLOW.replace(contents=_pieces(value, lengths))


@ge.rule("TensorArraySize TensorArraySizeV3", outputs="size:int32")
def array_size(handle: Value, flow_in: Value) -> Value:
    held = _array(handle, flow_in)
    return Value(INT32, (), held and (held.length,))


@ge.rule("TensorArrayRead TensorArrayReadV3", outputs="y:dtype")
def read(handle: Value, index: Value, flow_in: Value, *, dtype: DataType) -> Value:
    return _item(_array(handle, flow_in), dtype)


@ge.rule("TensorArrayGather TensorArrayGatherV3", outputs="value:dtype")
def gather_from_array(
    handle: Value, indices: Value, flow_in: Value, *, dtype: DataType, element_shape: Sequence[int] = _UNKNOWN_RANK
) -> Value:
    return _stacked(indices.elements, _item(_array(handle, flow_in), dtype, element_shape))


@ge.rule("TensorArrayConcat TensorArrayConcatV3", outputs="value:dtype lengths:int64")
def concat_array(handle: Value, flow_in: Value, *, dtype: DataType) -> list[Value]:
    held = _array(handle, flow_in)
    return _concatenated(held, _item(held, dtype))


@ge.rule("TensorArrayClose TensorArrayCloseV3 StackClose StackCloseV2")
def close(handle: Value) -> list[Value]:
    return []


@ge.rule("Stack StackV2", outputs="handle:resource")
def new_stack(max_size: Value) -> Value:
    if max_size.dims:
        raise CannotRunError(f"expected rank 0, found rank {max_size.rank}", max_size)
    return _HANDLE


@ge.rule("StackPush StackPushV2", outputs="y:element")
def push(handle: Value, element: Value) -> Value:
    return element


@ge.rule("StackPop StackPopV2", outputs="element:elem_type")
def pop(handle: Value, *, elem_type: DataType) -> Value:
    return Value(elem_type, None, None, dims.unbounded("gives whatever was pushed last, which no edge carries to it"))
