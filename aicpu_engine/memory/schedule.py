"""The order in which a graph's ops run: the file's, with each subgraph just before the op that owns it."""

from typing import NamedTuple

from aicpu_engine.ir.model import Graph, Model, Node
from aicpu_engine.ir.traversal import walk
from aicpu_engine.ops.roles import Role, role_of


class Schedule(NamedTuple):
    ops: list[Node]  # in order, without the inputs and weights that a model does not count as ops
    start: dict[Node, int]  # when each node, or its first subgraph, begins
    time: dict[Node, int]
    begin: dict[Graph, int]  # the time of each graph's first op
    end: dict[Graph, int]  # and of its last


def make_schedule(model: Model) -> Schedule:
    schedule = Schedule([], {}, {}, {}, {})
    for node in walk(
        model, lambda producer: role_of(producer) in (Role.WEIGHT, Role.BACK_EDGE) and not producer.domain
    ):
        now, graph = len(schedule.ops), node.graph
        starts = [schedule.begin[inner] for inner in node.subgraphs.values() if inner in schedule.begin]
        schedule.start[node], schedule.time[node] = min(starts, default=now), now
        schedule.begin.setdefault(graph, schedule.start[node])
        if not node.is_implicit:
            schedule.ops.append(node)
        schedule.end[graph] = len(schedule.ops) - 1
    return schedule
