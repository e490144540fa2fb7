"""GE drops every op that reaches no output."""

from collections.abc import Collection

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.ops.roles import Role, is_constant, role_of


def remove_dead_ops(compilation: Compilation) -> None:
    model = compilation.model
    if model.gaps or not compilation.results:  # what a damaged graph lacks may read anything
        return
    live = live_nodes(model)
    if dead := {node for node in model.nodes() if node not in live}:
        compilation.remove(dead)


def live_nodes(model: Model, folded: Collection[Node] = ()) -> set[Node]:
    """An op that is `folded` reads nothing."""
    live: set[Node] = set()
    results = (tensor for graph in model.graphs if graph.owner is None for tensor in graph.outputs if tensor)
    _reach({tensor.producer for tensor in results}, live, folded)
    _reach({node for node in model.nodes() if node not in live and _always_stays(node)}, live, folded)
    return live


def _reach(starts: set[Node], live: set[Node], folded: Collection[Node]) -> None:
    """Add the nodes to `live`, with all that they need."""
    live |= starts
    reached = list(starts)
    for node in reached:
        needed = [] if node in folded else node.inputs
        if node.subgraphs:
            needed = [*needed, *(tensor for graph in node.subgraphs.values() for tensor in graph.outputs)]
        if node.graph.owner and role_of(node) is not Role.INPUT:
            needed = [*needed, *node.graph.owner.outputs]
        for tensor in needed:
            if tensor and tensor.producer not in live:
                live.add(tensor.producer)
                reached.append(tensor.producer)


def _always_stays(node: Node) -> bool:
    """Inputs and variables stay, and ops that are there for their effect. A refused op stays, to be reported."""
    if not node.outputs or node.error or node.is_awaited:
        return True
    return not is_constant(node) and role_of(node) is not Role.COMPUTE
