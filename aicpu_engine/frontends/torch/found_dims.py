"""Limits on dims that depend on data, from what their op reads."""

from functools import reduce
from itertools import zip_longest

from aicpu_engine.dtypes import DataType
from aicpu_engine.ir.model import Tensor
from aicpu_engine.ops.aten import functional_name
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim

_PICK_ELEMENTS = ("nonzero", "nonzero_numpy", "argwhere", "where", "_unique", "_unique2", "unique_consecutive")
_MASKS = (DataType.DT_BOOL, DataType.DT_UINT8)


def limit_of_found_dim(tensor: Tensor, axis: int) -> Dim | None:
    """For the first dim that is a new symbol. Return None where the op says nothing of it."""
    node = tensor.producer
    name = functional_name(node.type)
    if name == "cond":
        results = [graph.outputs[tensor.index : tensor.index + 1] for graph in node.subgraphs.values()]
        shapes = [(found[0].value.dims or ()) if found and found[0] and found[0].value else () for found in results]
        is_known = shapes and all(axis < len(shape) for shape in shapes)
        return reduce(dims.maximum, (shape[axis] for shape in shapes)) if is_known else None
    values = [source.value for source in node.inputs if source and source.value and source.value.dims is not None]
    if not values or len(values) < len(node.inputs):
        return None
    first = values[0]
    if name in _PICK_ELEMENTS and len(values) == 1:
        return first.elements
    if name == "masked_select":
        broadcast = zip_longest(*(reversed(value.shape) for value in values), fillvalue=1)
        return dims.product(reduce(dims.maximum, sizes) for sizes in broadcast)
    if name == "index" and (masks := [value.elements for value in values[1:] if value.dtype in _MASKS]):
        return reduce(dims.maximum, masks)
    if (name in ("slice", "unique_dim") or node.type == "torchvision.nms.default") and axis < first.rank:
        return first.shape[axis]
    return None
