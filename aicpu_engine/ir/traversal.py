"""The order in which nodes can run."""

from collections.abc import Callable, Iterator

from aicpu_engine.ir.model import Graph, Model, Node, Tensor

Skipped = Callable[[Node], bool]


def in_order(graph: Graph, is_not_awaited: Skipped | None = None) -> list[Node]:
    """Return a graph's nodes, each after the producers of what it and its subgraphs read, and else in file order.

    A node for which `is_not_awaited` holds is not moved ahead of its readers. A cycle is cut where it closes.
    """
    order: list[Node] = []
    seen: set[Node] = set()
    for first in graph.nodes:
        if first in seen:
            continue
        seen.add(first)
        for tensor in first.inputs:
            if tensor and tensor.producer not in seen:
                break
        else:
            if not first.subgraphs:  # as in most files, it can run where it stands
                order.append(first)
                continue
        stack = [(first, _reads(first))]
        while stack:
            for tensor in stack[-1][1]:
                if tensor is None or (producer := tensor.producer) in seen or producer.graph is not graph:
                    continue
                if not (is_not_awaited and is_not_awaited(producer)):
                    seen.add(producer)
                    stack.append((producer, _reads(producer)))
                    break
            else:
                order.append(stack.pop()[0])
    return order


def walk(model: Model, is_not_awaited: Skipped | None = None) -> Iterator[Node]:
    """Yield every node of a model in order, with the nodes of a subgraph just before the node that owns it."""
    for root in model.graphs:
        if root.owner is not None:
            continue
        stack: list[tuple[Node | None, Iterator[Node]]] = [(None, iter(in_order(root, is_not_awaited)))]
        while stack:
            for node in stack[-1][1]:
                if node.subgraphs:
                    inner = [item for graph in node.subgraphs.values() for item in in_order(graph, is_not_awaited)]
                    stack.append((node, iter(inner)))
                    break
                yield node
            else:
                if owner := stack.pop()[0]:
                    yield owner


def _reads(node: Node) -> Iterator[Tensor | None]:
    if not node.subgraphs:
        return iter(node.inputs)
    tensors, graphs = list(node.inputs), list(node.subgraphs.values())
    for graph in graphs:
        tensors += graph.outputs
        for inner in graph.nodes:
            tensors += inner.inputs
            graphs += inner.subgraphs.values()
    return iter(tensors)
