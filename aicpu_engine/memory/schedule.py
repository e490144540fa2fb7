"""The order in which a graph's ops run: the file's, with each subgraph just before the op that owns it."""

from typing import NamedTuple

from aicpu_engine.compiler.order import NOT_AWAITED
from aicpu_engine.ir.model import Graph, Model, Node
from aicpu_engine.ir.traversal import walk
from aicpu_engine.ops.roles import role_of


class Schedule(NamedTuple):
    ops: list[Node]  # in order, without the inputs and weights that a model does not count as ops
    start: dict[Node, int]  # when each node, or its first subgraph, begins
    time: dict[Node, int]
    begin: dict[Graph, int]  # the time of each graph's first op
    end: dict[Graph, int]  # and of its last


def make_schedule(model: Model) -> Schedule:
    schedule = Schedule([], {}, {}, {}, {})
    ops, start, time, begin, end = schedule
    for node in walk(model, lambda producer: not producer.domain and role_of(producer) in NOT_AWAITED):
        first = time[node] = len(ops)
        if node.subgraphs:
            first = min((begin[inner] for inner in node.subgraphs.values() if inner in begin), default=first)
        start[node] = first
        begin.setdefault(node.graph, first)
        if not node.is_implicit:
            ops.append(node)
        end[node.graph] = len(ops) - 1
    return schedule
