"""The order of ops. GE's is depth first from the inputs, each op as soon as all that it reads is made."""

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.ir.model import Node
from aicpu_engine.ir.traversal import in_order
from aicpu_engine.ops.roles import Role, is_back_edge, role_of

NOT_AWAITED = (Role.WEIGHT, Role.BACK_EDGE)


def sort_by_reads(compilation: Compilation) -> None:
    """A file may list an op before one that it reads."""
    for graph in compilation.model.graphs:
        graph.nodes = in_order(graph, is_back_edge)


def order_as_ge(compilation: Compilation) -> None:
    """Of an op's readers the last runs first. The traversal still moves an op after what its subgraphs read."""
    for graph in compilation.model.graphs:
        readers: dict[Node, list[Node]] = {node: [] for node in graph.nodes if role_of(node) not in NOT_AWAITED}
        awaited: dict[Node, int] = {}
        for node in graph.nodes:
            for tensor in node.inputs:
                if tensor and tensor.producer in readers:
                    readers[tensor.producer].append(node)
                    awaited[node] = awaited.get(node, 0) + 1
        ready, order = [node for node in reversed(graph.nodes) if node not in awaited], []
        while ready:
            order.append(node := ready.pop())
            for reader in readers.get(node, ()):
                awaited[reader] -= 1
                if not awaited[reader]:
                    ready.append(reader)
        graph.nodes = order + [node for node, count in awaited.items() if count]  # those in a cycle
