"""Ops that cost no memory: some vanish, and some give their input's memory another shape."""

from aicpu_engine.ir.editing import redirect, relink
from aicpu_engine.ir.model import GE, Model, Node, Recorded, Tensor
from aicpu_engine.ops.roles import Role, is_constant, role_of, viewed_input
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.passes.largest import static_desc
from aicpu_engine.passes.safe_bytes import has_shape
from aicpu_engine.target import Target


def share_views(model: Model, target: Target) -> None:
    sources: dict[Tensor, Tensor | None] = {}
    results = {tensor for graph in model.graphs for tensor in graph.outputs}
    for node in model.nodes():
        trait = trait_of(node)
        if trait not in (Trait.NO_OP, Trait.VIEW) and (trait, node.type) != (Trait.PLAIN, "Cast"):
            continue
        if node.error or not (node.inputs and (source := node.inputs[0]) and node.outputs):
            continue
        output = node.outputs[0]
        if not has_shape(output) or not has_shape(source) or source.desc.dtype is not output.desc.dtype:
            continue
        if source.desc.shape == output.desc.shape and len(node.outputs) == 1 and output not in results:
            sources[output] = source
        elif trait is Trait.VIEW:
            _make_view(node)
    redirect(model, sources)
    gone = {tensor.producer for tensor in sources}
    for graph in model.graphs:
        graph.nodes = [node for node in graph.nodes if node not in gone]
    relink(model)


def copy_shared_outputs(model: Model, target: Target) -> None:
    """Each output has room of its own, so one that is an input, a constant or an earlier output is copied there."""
    for graph in (graph for graph in model.graphs if graph.owner is None):
        taken: set[Tensor] = set()
        for index, tensor in enumerate(graph.outputs):
            if tensor is None:
                continue
            owner = owner_of_memory(tensor)
            role = role_of(owner.producer)
            is_variable = role is Role.WEIGHT and not is_constant(owner.producer)
            if not is_variable and (owner in taken or role in (Role.INPUT, Role.WEIGHT)):
                node = Node(graph, "MemcpyAsync", tensor.producer.name, {}, recorded=Recorded(on_aicpu=False))
                node.inputs = [tensor]
                copy = graph.outputs[index] = node.add_output(tensor.desc, tensor.name)
                copy.extent = tensor.extent
                graph.nodes.append(node)
            taken.add(owner)
    relink(model)


def owner_of_memory(tensor: Tensor) -> Tensor:
    seen = {tensor}
    while (source := viewed_input(tensor)) and source not in seen:
        seen.add(tensor := source)
    return tensor


def _make_view(node: Node) -> None:
    """The compiler has read the constant that gives the new shape, and does not keep it."""
    source, *others = node.inputs
    node.domain, node.type, node.attrs, node.input_descs = GE, "Reshape", {"reference": True}, ()
    node.inputs = [source, *(tensor for tensor in others if tensor and not is_constant(tensor.producer))]
    output = node.outputs[0]
    output.desc = static_desc(output.desc.dtype, output.desc.shape, output.desc.format)
