"""The graph as a compiler is given it: every tensor at its largest shape, and its outputs listed."""

from math import prod

from aicpu_engine.descriptors import TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.ir.editing import disconnect
from aicpu_engine.ir.model import Graph, Model, Recorded, Tensor
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.passes.place import runs_on_aicpu
from aicpu_engine.passes.safe_bytes import largest_shape
from aicpu_engine.target import Target

_ON_AI_CORE = Recorded(on_aicpu=False)


def take_largest_shapes(model: Model, target: Target) -> None:
    """Each tensor also gets the name that a plan gives it, which its copies will share."""
    for index, node in enumerate(model.nodes()):
        trait = trait_of(node)
        # With no placement, an AICPU kernel says little of a common op: GE asks AI Core first.
        if trait is Trait.RANDOM or ((trait is None or node.placement) and runs_on_aicpu(node, model)):
            node.recorded = Recorded(True, workspace_sizes=node.recorded.workspace_sizes)
        else:
            node.recorded, node.resolution = _ON_AI_CORE, None
        for tensor in node.outputs:
            tensor.name = tensor.name or f"{node.name or f'{node.type}#{index}'}:{tensor.index}"
            tensor.recorded_size = 0
            if tensor.extent or min(tensor.desc.shape, default=0) < 0:
                _fix_shape(tensor, is_view=role_of(node) is Role.VIEW)
    for graph in model.graphs:
        _list_outputs(graph)


def _fix_shape(tensor: Tensor, is_view: bool) -> None:
    """Where the dims cannot all peak together, the longest gives way, so that the others can still be padded."""
    shape, count = largest_shape(tensor.desc), tensor.extent.max_elements if tensor.extent else None
    if shape is None or min(shape, default=0) < 0:
        if count is None:
            return
        shape = (count,)
    elif count is not None and count < prod(shape):
        axis = shape.index(max(shape))
        shape = (*shape[:axis], -(-count * shape[axis] // prod(shape)), *shape[axis + 1 :])
    tensor.desc = static_desc(tensor.desc.dtype, shape, tensor.desc.format, tensor.desc.name if is_view else None)
    tensor.extent = tensor.extent and tensor.extent._replace(max_elements=None)


def static_desc(dtype: DataType, shape: tuple[int, ...], layout: str | None, name: str | None = None) -> TensorDesc:
    desc: TensorDesc = unchecked(TensorDesc, dtype, shape, (), (), name, layout, None)
    return desc


def _list_outputs(graph: Graph) -> None:
    """With no declared outputs, ATC takes those of every op that nothing reads."""
    if sinks := [node for node in graph.nodes if role_of(node) is Role.SINK]:
        graph.outputs = [tensor for sink in sinks for tensor in sink.inputs]
        disconnect(*sinks)
        gone = {sink for sink in sinks if not any(tensor.uses for tensor in sink.outputs)}
        graph.nodes = [node for node in graph.nodes if node not in gone]
        for sink in sinks:
            sink.inputs = []
    elif not any(graph.outputs):
        last = (node for node in graph.nodes if not any(tensor.uses for tensor in node.outputs))
        graph.outputs = [tensor for node in last if role_of(node) is Role.COMPUTE for tensor in node.outputs]
