"""The order in which a graph's ops run: the file's, with each subgraph just before the op that owns it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from aicpu_engine.graph import Graph, Node

WEIGHTS = {"Const", "Constant", "FileConstant", "ConstPlaceHolder", "Variable", "VariableV2"}
_NOT_AWAITED = {*WEIGHTS, "NextIteration", "RefNextIteration"}
_OWNERS = {"If", "StatelessIf", "Case", "StatelessCase", "While", "StatelessWhile", "For", "PartitionedCall"}


class Schedule(NamedTuple):
    ops: list[int]  # node indexes, in order
    start: dict[int, int]  # for each node, when it or its first subgraph begins
    time: dict[int, int]
    owner: dict[int, int]  # for each subgraph that has one
    begin: dict[int, int]  # for each subgraph, the time of its first op
    end: dict[int, int]  # and of its last
    is_guessed: bool  # whether a subgraph's owner is a guess


def make_schedule(graph: Graph) -> Schedule:
    nodes = graph.nodes
    members: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(nodes):
        members[node.graph if isinstance(node, Node) else 0].append(index)
    owner, is_guessed = _owners(graph)
    owned: dict[int, list[int]] = defaultdict(list)
    for subgraph, index in owner.items():
        owned[index].append(subgraph)
    schedule = Schedule([], {}, {}, owner, {}, {}, is_guessed)
    seen: set[int] = set()

    def steps(index: int) -> Iterator[int]:
        """Yield what must run before a node, and then run it. A file can list a producer after its consumer."""
        node = nodes[index]
        for edge in node.sources if isinstance(node, Node) else ():
            if edge and isinstance(source := nodes[edge.node], Node) and source.op.type not in _NOT_AWAITED:
                yield edge.node
        schedule.start[index] = len(schedule.ops)
        for subgraph in owned.get(index, ()):
            schedule.begin[subgraph] = len(schedule.ops)
            yield from members[subgraph]
            schedule.end[subgraph] = len(schedule.ops) - 1
        schedule.time[index] = len(schedule.ops)
        if not (isinstance(node, Node) and node.implicit):
            schedule.ops.append(index)

    for subgraph in sorted(members, key=lambda subgraph: (subgraph in owner, subgraph)):
        schedule.begin.setdefault(subgraph, len(schedule.ops))
        stack = [iter(members[subgraph])]
        while stack:
            if (following := next(stack[-1], None)) is None:
                stack.pop()
            elif following not in seen:
                seen.add(following)
                stack.append(steps(following))
        schedule.end.setdefault(subgraph, len(schedule.ops) - 1)
    return schedule


def _owners(graph: Graph) -> tuple[dict[int, int], bool]:
    """A `ge_onnx` dump does not say which op owns a subgraph. GE mostly names one after its owner."""
    nodes = [(index, node) for index, node in enumerate(graph.nodes) if isinstance(node, Node)]
    owner = {subgraph: index for index, node in reversed(nodes) for subgraph in node.subgraphs if subgraph > node.graph}
    callers = [(index, node) for index, node in nodes if node.op.type in _OWNERS and not node.subgraphs]
    is_guessed = False
    for subgraph, (name, model) in enumerate((part.name, part.model) for part in graph.subgraphs):
        if subgraph in owner or not callers:
            continue
        near = [(i, n) for i, n in callers if n.graph < subgraph and graph.subgraphs[n.graph].model == model]
        if near:
            named = [(len(node.op.name), index) for index, node in near if node.op.name in name]
            owner[subgraph] = max(named)[1] if named else near[0][0]
            is_guessed |= not named and len(near) > 1
    return dict(sorted(owner.items())), is_guessed
