"""Ops that cost no memory: some vanish, and some give their input's memory another shape."""

from aicpu_engine.ir.editing import redirect, relink
from aicpu_engine.ir.model import GE, Model, Node, Tensor
from aicpu_engine.ops.roles import is_constant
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


def _make_view(node: Node) -> None:
    """The compiler has read the constant that gives the new shape, and does not keep it."""
    source, *others = node.inputs
    node.domain, node.type, node.attrs, node.input_descs = GE, "Reshape", {"reference": True}, ()
    node.inputs = [source, *(tensor for tensor in others if tensor and not is_constant(tensor.producer))]
    output = node.outputs[0]
    output.desc = static_desc(output.desc.dtype, output.desc.shape, output.desc.format)
