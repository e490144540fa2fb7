"""The graph as a compiler is given it: every tensor at its largest shape."""

from math import prod

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.descriptors import TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.inference.safe_bytes import largest_shape
from aicpu_engine.ir.model import Recorded, Tensor
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.symbolic.descriptions import Extent

_Fixed = dict[object, tuple[TensorDesc, Extent | None]]

_NOTHING_RECORDED = Recorded()
_VIEW = Role.VIEW  # an enum is slow to give a member


def take_largest_shapes(compilation: Compilation) -> None:
    """The sizes that a file records are for its own shapes, and are dropped. Only AICPU's workspaces stay."""
    fixed: _Fixed = {}
    for node in compilation.model.nodes():
        if node in compilation.on_aicpu:
            node.recorded = Recorded(workspace_sizes=node.recorded.workspace_sizes)
        else:
            node.recorded, node.resolution = _NOTHING_RECORDED, None
        for tensor in node.outputs:
            tensor.recorded_size = 0
            if tensor.extent or -1 in tensor.desc.shape:
                _fix_shape(tensor, fixed, name=tensor.desc.name if role_of(node) is _VIEW else None)


def _fix_shape(tensor: Tensor, fixed: _Fixed, name: str | None) -> None:
    desc, count = tensor.desc, tensor.extent.max_elements if tensor.extent else None
    key = desc.dtype, desc.shape, desc.shape_range, desc.max_shape, desc.format, name, tensor.extent
    if not (found := fixed.get(key)):
        if (shape := _shape_within(desc, count)) is None:
            return
        # The bytes now follow from the shape alone, which later passes pad.
        extent = tensor.extent and Extent(tensor.extent.origins, None)
        found = fixed[key] = static_desc(desc.dtype, shape, desc.format, name), extent
    tensor.desc, tensor.extent = found


def _shape_within(desc: TensorDesc, count: int | None) -> tuple[int, ...] | None:
    """Where the dims cannot all peak together, the longest gives way, so that the others can still be padded."""
    shape = largest_shape(desc)
    if shape is None or min(shape, default=0) < 0:
        return None if count is None else (count,)
    if count is not None and count < prod(shape):
        axis = shape.index(max(shape))
        return (*shape[:axis], -(-count * shape[axis] // prod(shape)), *shape[axis + 1 :])
    return shape


def static_desc(dtype: DataType, shape: tuple[int, ...], layout: str | None, name: str | None = None) -> TensorDesc:
    desc: TensorDesc = unchecked(TensorDesc, dtype, shape, (), (), name, layout, None)
    return desc
