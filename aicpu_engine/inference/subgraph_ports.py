"""Which of its owner's inputs and outputs a subgraph's own stand for."""

from aicpu_engine.ir.model import Graph, Node, Tensor
from aicpu_engine.ops.roles import Role, inputs_of, role_of

_PARENT_INDEX = "_parent_node_index"


def argument_indexes(graph: Graph, count: int) -> dict[Node, int | None]:
    """Return each input's place among the `count` arguments of a call, or None if the file does not tell it.

    GE's `_parent_node_index` counts all the owner's inputs, of which a branch does not get the first.
    """
    nodes = [node for node in inputs_of(graph) if node.outputs]
    skipped = max(len(graph.owner.input_descs) - count, 0) if graph.owner else 0
    places: dict[Node, int | None] = {}
    for position, node in enumerate(nodes):
        if type(index := node.attrs.get(_PARENT_INDEX)) is int:
            index -= skipped
        elif node.is_implicit or count == 1 == len(nodes):
            index = position
        else:
            index = node.attrs.get("index")
        places[node] = index if type(index) is int and 0 <= index < count else None
    return places


def results_of(graph: Graph) -> list[Tensor | None]:
    """Return what a subgraph gives, in the order of its owner's outputs."""
    sinks = [node for node in graph.nodes if node.type == "NetOutput" and role_of(node) is Role.SINK]
    if not sinks:
        return graph.outputs
    sink = sinks[-1]
    indexes = [attrs.get(_PARENT_INDEX) for attrs in sink.input_attrs]
    placed = {index: tensor for index, tensor in zip(indexes, sink.inputs, strict=False) if type(index) is int}
    return [placed.get(index) for index in range(len(placed))] if placed else sink.inputs
