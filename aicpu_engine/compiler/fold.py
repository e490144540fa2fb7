"""What follows from constants and static shapes is computed by the compiler, and becomes a weight or vanishes."""

from collections.abc import Iterable

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.inference.safe_bytes import has_shape
from aicpu_engine.ir.editing import disconnect
from aicpu_engine.ir.model import GE, RUN_TIME_ARGUMENTS, Model, Node, Tensor
from aicpu_engine.ops.roles import Role, is_constant, with_role
from aicpu_engine.ops.traits import Trait, trait_of


def folded_nodes(model: Model, in_order: Iterable[Node]) -> set[Node]:
    """Return the ops that never run. One that makes a graph's output does run, since the caller reads its buffer."""
    sinks = [node for node in with_role(model.nodes(), Role.SINK) if not node.is_implicit]
    results = {tensor for graph in model.graphs for tensor in graph.outputs}
    results.update(tensor for sink in sinks for tensor in sink.inputs)
    declaring = {graph for graph in model.graphs if any(graph.outputs)} | {sink.graph for sink in sinks}
    folded: set[Node] = set()
    fixed: set[Tensor | None] = {None}
    for node in in_order:
        if is_constant(node):
            fixed.update(node.outputs)
            continue
        if not any(node.inputs) or node.error or not node.outputs or not all(map(has_shape, node.outputs)):
            continue
        trait = trait_of(node)
        if not trait.folds or RUN_TIME_ARGUMENTS in node.attrs or not results.isdisjoint(node.outputs):
            continue
        if node.graph not in declaring and node.is_leaf:
            continue  # where a graph declares no outputs, a leaf makes them
        if (
            fixed.issuperset(node.inputs)
            or (trait is Trait.SHAPE and all(map(has_shape, filter(None, node.inputs))))
            or all(tensor.value and tensor.value.is_constant for tensor in node.outputs)
        ):
            folded.add(node)
            fixed.update(node.outputs)
    return folded


def fold_constants(compilation: Compilation) -> None:
    folded = folded_nodes(compilation.model, compilation.walk())
    disconnect(*folded)
    compilation.on_aicpu -= folded
    for node in folded:
        make_constant(node)
    for node in filter(is_constant, compilation.model.nodes()):
        node.is_implicit = True


def make_constant(node: Node) -> None:
    """A constant does not run, so it is implicit: no step of the plan."""
    node.domain, node.type, node.inputs, node.input_descs, node.is_implicit = GE, "Const", [], (), True
