"""What follows from constants and static shapes is computed by the compiler, and becomes a weight or vanishes."""

from aicpu_engine.ir.editing import disconnect
from aicpu_engine.ir.model import GE, Model, Node
from aicpu_engine.ir.traversal import walk
from aicpu_engine.ops.roles import Role, is_constant, role_of
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.passes.safe_bytes import has_shape
from aicpu_engine.target import Target


def folded_nodes(model: Model) -> set[Node]:
    """Return the ops that never run. One that makes a graph's output does run, since the caller reads its buffer."""
    results = {tensor for graph in model.graphs for tensor in graph.outputs}
    declaring = {graph for graph in model.graphs if any(graph.outputs) or Role.SINK in map(role_of, graph.nodes)}
    folded: set[Node] = set()
    for node in walk(model):
        trait = trait_of(node)
        if trait in (None, Trait.RANDOM) or node.error or not node.outputs or not all(map(has_shape, node.outputs)):
            continue
        if any(t in results or any(role_of(use.node) is Role.SINK for use in t.uses) for t in node.outputs):
            continue
        if node.graph not in declaring and not any(tensor.uses for tensor in node.outputs):
            continue  # where a graph declares no outputs, what nothing reads is one
        sources = [tensor for tensor in node.inputs if tensor]
        if (
            all(tensor.value and tensor.value.is_constant for tensor in node.outputs)
            or (trait is Trait.SHAPE and all(map(has_shape, sources)))
            or all(tensor.producer in folded or is_constant(tensor.producer) for tensor in sources)
        ) and sources:
            folded.add(node)
    return folded


def fold_constants(model: Model, target: Target) -> None:
    """Make each folded op a constant. What only such ops read then has no uses."""
    folded = folded_nodes(model)
    disconnect(*folded)
    for node in folded:
        node.domain, node.type, node.inputs, node.input_descs = GE, "Const", [], ()
