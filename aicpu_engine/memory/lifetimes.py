"""Over which ops each tensor's memory is in use."""

from collections.abc import Mapping

from aicpu_engine.compiler.views import view_owners
from aicpu_engine.ir.model import Graph, Model, Tensor
from aicpu_engine.memory.schedule import Schedule
from aicpu_engine.ops.roles import Role, with_role

_INPUT, _LOOP_ENTRY = Role.INPUT, Role.LOOP_ENTRY  # an enum is slow to give a member


class Lifetimes:
    def __init__(self, model: Model, schedule: Schedule, wholes: Mapping[Tensor, Tensor]) -> None:
        """`wholes` gives the tensor that each part of an in-place op lies in."""
        self._model, self._schedule = model, schedule
        self.owners = view_owners(schedule.ops)  # for each tensor that lies in another's memory, that other
        self._last_reads: dict[Tensor, tuple[int, int]] = {}  # the time and the port
        self._early_reads: dict[Tensor, int] = {}  # from before it is made, by the next trip of a loop
        self._declaring = {graph for graph in model.graphs if any(graph.outputs)}
        self._latest = max(len(schedule.ops) - 1, 0)
        self._first_writes: dict[Tensor, int] = {}  # of a whole, by the op that makes its earliest part
        if wholes:
            self.owners |= wholes
            for tensor in self.owners:
                owner = self._outermost(tensor)
                if tensor in wholes:
                    written = schedule.start[tensor.producer]
                    self._first_writes[owner] = min(
                        written, self._first_writes.get(owner, schedule.start[owner.producer])
                    )
        sinks = set(with_role(schedule.time, Role.SINK))
        for node, time in schedule.time.items():
            if node in sinks:
                self._declaring.add(node.graph)
                time = schedule.end[node.graph]
            if node.inputs:
                self._read(node.inputs, node.graph, time)
        for graph in model.graphs:
            self._read(graph.outputs, graph, schedule.end.get(graph, 0))

    def _outermost(self, tensor: Tensor) -> Tensor:
        """Follow views and parts to the tensor that holds the memory, and note it for each on the way."""
        passed: dict[Tensor, None] = {}
        while tensor in self.owners and tensor not in passed:
            passed[tensor] = None
            tensor = self.owners[tensor]
        self.owners.update(dict.fromkeys(passed, tensor))
        return tensor

    def _read(self, tensors: list[Tensor | None], reader: Graph, when: int) -> None:
        """A subgraph may run many times, so what it reads from outside stays live until its owner ends."""
        schedule, last_reads = self._schedule, self._last_reads
        for port, tensor in enumerate(tensors):
            if tensor is None:
                continue
            tensor, graph, time = self.owners.get(tensor, tensor), reader, when
            while graph is not tensor.producer.graph and (owner := graph.owner):
                graph, time = owner.graph, schedule.time[owner]
            if tensor not in last_reads or last_reads[tensor][0] <= time:
                last_reads[tensor] = time, port
            if time < schedule.start[tensor.producer] and time < self._first_writes.get(tensor, self._latest + 1):
                self._early_reads[tensor] = min(time, self._early_reads.get(tensor, time))

    def is_unused(self, tensor: Tensor) -> bool:
        """With no declared outputs, whatever nothing reads is one."""
        return tensor not in self._last_reads and tensor.producer.graph in self._declaring

    def of(self, tensor: Tensor, role: Role) -> tuple[int, int, int | None]:
        """Return its first op, its last, and the port at which the last reader takes it, if anything reads it.

        A graph's inputs are there from its start. GE never reuses an input. A compiled file's own layout shows that,
        so there our plan is free to do better.
        """
        schedule, node = self._schedule, tensor.producer
        first = self._first_writes.get(tensor, schedule.start[node])
        made, end = schedule.time[node], schedule.end[node.graph]
        read, port = self._last_reads.get(tensor) or (made if node.graph in self._declaring else end, None)
        last = read if read > made else made
        if role is _INPUT:
            is_reserved = node.graph.owner or not self._model.is_compiled
            first, last = schedule.begin[node.graph], max(last, end) if is_reserved else last
        elif tensor in self._early_reads or role is _LOOP_ENTRY:
            first, last = self._early_reads.get(tensor, first), max(last, end)
        latest = self._latest  # `min` and `max` would take a third of the time here
        return first if first < latest else latest, last if last < latest else latest, port
