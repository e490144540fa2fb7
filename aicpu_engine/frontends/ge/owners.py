"""Giving each subgraph the op that runs it."""

from collections import defaultdict

from aicpu_engine.ir.model import Graph, Node

_CALLERS = {"If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile", "For", "PartitionedCall"}
_FEWEST_SUBGRAPHS = {"If": 2, "StatelessIf": 2, "While": 2, "StatelessWhile": 2}


def adopt(node: Node, graph: Graph) -> None:
    subgraphs = node.subgraphs if isinstance(node.subgraphs, dict) else {}
    subgraphs[str(len(subgraphs))] = graph
    node.subgraphs, graph.owner = subgraphs, node


def guess_owners(graphs: list[Graph]) -> None:
    """A `ge_onnx` dump does not say which op owns a subgraph. GE mostly names one after its owner."""
    callers: dict[int, dict[str, Node]] = defaultdict(dict)  # in each model, those of the graphs so far, by name
    lengths: set[int] = set()
    for graph in graphs:
        if not graph.owner and (near := callers[graph.part]):
            name = graph.name
            parts = (
                name[at : at + size] for size in sorted(lengths, reverse=True) for at in range(len(name) - size + 1)
            )
            named = next((near[part] for part in parts if part in near), None)
            adopt(named or next(iter(near.values())), graph)
            graph.is_owner_guessed = not named and len(near) > 1
        for node in graph.nodes:
            if node.type in _CALLERS and not node.subgraphs:
                callers[graph.part].setdefault(node.name, node)
                lengths.add(len(node.name))


def mark_bodiless(graphs: list[Graph]) -> None:
    """A `ge_onnx` dump names no subgraphs, so only their number shows that some are absent."""
    needs = {n: _FEWEST_SUBGRAPHS.get(n.type, 1) for graph in graphs for n in graph.nodes if n.type in _CALLERS}
    if sum(needs.values()) > len(graphs) - 1:
        for node, count in needs.items():
            if len(node.subgraphs) < count:
                node.mark(missing=node.flaws.missing or "the dump lacks a subgraph that it runs")
