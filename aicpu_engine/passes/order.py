"""GE's order of ops: depth first from the inputs, each op as soon as all that it reads is made."""

from aicpu_engine.ir.model import Model, Node
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.target import Target

_NOT_AWAITED = (Role.WEIGHT, Role.BACK_EDGE)


def order_as_ge(model: Model, target: Target) -> None:
    """Of an op's readers the last runs first. The traversal still moves an op after what its subgraphs read."""
    for graph in model.graphs:
        readers: dict[Node, list[Node]] = {node: [] for node in graph.nodes if role_of(node) not in _NOT_AWAITED}
        awaited = dict.fromkeys(graph.nodes, 0)
        for node in graph.nodes:
            for source in {tensor.producer for tensor in node.inputs if tensor and tensor.producer in readers}:
                readers[source].append(node)
                awaited[node] += 1
        ready, order = [node for node in reversed(graph.nodes) if not awaited[node]], []
        while ready:
            order.append(ready.pop())
            for reader in readers.get(order[-1], ()):
                awaited[reader] -= 1
                if not awaited[reader]:
                    ready.append(reader)
        graph.nodes = order + [node for node in graph.nodes if awaited[node]]  # those in a cycle
