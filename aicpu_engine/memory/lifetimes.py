"""Every tensor of a graph that takes memory from the pool, with its size and the ops over which it is live."""

from collections import Counter, defaultdict

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.graph import Edge, Graph, Node
from aicpu_engine.memory.records import PlannedTensor
from aicpu_engine.memory.schedule import WEIGHTS, Schedule
from aicpu_engine.memory.sizes import block, data_bytes, largest_shape, padded, runs_on_aicpu
from aicpu_engine.results import Notice, Refusal
from aicpu_engine.sizing.op import size_outputs

_INPUTS = {"Data", "RefData", "AippData", "PlaceHolder"}
_SINKS = {"NetOutput", "End"}
_LOOP_ENTRIES = {"Enter", "RefEnter"}
_CLEARERS = {"AtomicAddrClean", "MemSet"}  # their workspace is the memory of other ops, which they fill with zeros


class Inventory:
    def __init__(self, graph: Graph, schedule: Schedule) -> None:
        self.tensors: list[PlannedTensor] = []
        self.unbounded: dict[str, tuple[str, ...]] = {}  # each with its origins
        self.weights = 0
        self.ends: dict[int, int] = {}  # for each model that records offsets, where its own layout ends
        self.faults: list[Notice] = []
        self._graph, self._schedule = graph, schedule
        self._nodes = {index: node for index, node in enumerate(graph.nodes) if isinstance(node, Node)}
        self._names: Counter[str] = Counter()
        self._is_laid_out = any(node.storage.offsets for node in self._nodes.values())
        self._same = self._references()
        self._uses = self._find_uses()
        self._has_outputs = {node.graph for node in self._nodes.values() if node.op.type in _SINKS}
        self._has_outputs |= {index for index, subgraph in enumerate(graph.subgraphs) if subgraph.outputs}
        for index in sorted(schedule.time, key=schedule.time.__getitem__):
            node = graph.nodes[index]
            if isinstance(node, Refusal):
                self._refuse(node.name or f"#{index}", node.error.code, node.error.detail)
            elif node.op.outputs is None:
                fault = node.locate(
                    node.error or AicpuError(ErrorCode.CANNOT_INFER, "no outputs; give them, or --resolve")
                )
                self._refuse(op_label(node, index), fault.code, fault.detail)
            else:
                self._add(index, node)

    def _refuse(self, name: str, code: str, detail: str) -> None:
        self.faults.append(Notice(code, None, f"{name}: {detail}"))
        self.unbounded[self._unique(name)] = ()

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else self._unique(f"{name} #{self._names[name]}")

    def _references(self) -> dict[Edge, Edge]:
        """An op such as Assign gives back an input, which is the output of the same name, or else the first."""
        same: dict[Edge, Edge] = {}
        for index in self._schedule.ops:
            node = self._nodes.get(index)
            if node is None or not node.op.attrs.get("reference"):
                continue
            named = {tensor.name: edge for tensor, edge in zip(node.op.inputs, node.sources, strict=False)}
            for at, output in enumerate(node.op.outputs or ()):
                source = named.get(output.name) if output.name else next(iter(node.sources), None) if not at else None
                if source:
                    same[Edge(index, at)] = same.get(source, source)
        return same

    def _find_uses(self) -> dict[Edge, list[int]]:
        """A subgraph may run many times, so what it reads from outside stays live until its owner ends."""
        schedule = self._schedule
        uses: dict[Edge, list[int]] = defaultdict(list)

        def use(edge: Edge, subgraph: int, time: int) -> None:
            edge = self._same.get(edge, edge)
            while subgraph != self._nodes[edge.node].graph and subgraph in schedule.owner:
                owner = schedule.owner[subgraph]
                subgraph, time = self._nodes[owner].graph, schedule.time[owner]
            uses[edge].append(time)

        for index, node in self._nodes.items():
            for edge in filter(None, node.sources):
                use(edge, node.graph, schedule.end[node.graph] if node.op.type in _SINKS else schedule.time[index])
        for index, subgraph in enumerate(self._graph.subgraphs):
            for edge in subgraph.outputs:
                use(edge, index, schedule.end.get(index, 0))
        return uses

    def _lifetime(self, edge: Edge, node: Node) -> tuple[int, int]:
        """A graph's inputs are there from its start. With no declared outputs, whatever nothing reads is one."""
        schedule = self._schedule
        made, end = schedule.time[edge.node], schedule.end[node.graph]
        uses = self._uses.get(edge) or [made if node.graph in self._has_outputs else end]
        first, last = schedule.start[edge.node], max(made, *uses)
        if node.op.type in _INPUTS:
            first, last = schedule.begin[node.graph], max(last, end) if node.graph in schedule.owner else last
        elif min(uses) < first or node.op.type in _LOOP_ENTRIES:  # the next trip of a loop reads it
            first, last = min(first, *uses), max(last, end)
        latest = max(len(schedule.ops) - 1, 0)
        return min(first, latest), min(last, latest)

    def _add(self, index: int, node: Node) -> None:
        op, storage = node.op, node.storage
        label, is_aicpu = op_label(node, index), runs_on_aicpu(node) or not self._graph.subgraphs
        notes = _notes(node, is_aicpu)
        if node.error:
            fault = node.locate(node.error)
            self.faults.append(Notice(fault.code, None, f"{label}: {fault.detail}"))
        for at, output in enumerate(op.outputs or ()):
            edge, size = Edge(index, at), data_bytes(node, at, is_aicpu)
            if op.type in WEIGHTS:
                self.weights += size or 0
                continue
            is_absent = (
                output.dtype is DataType.DT_UNDEFINED and edge not in self._uses and node.graph in self._has_outputs
            )
            if edge in self._same or (is_absent and not node.error):
                continue
            recorded = storage.sizes[at] if at < len(storage.sizes) else 0
            asked = size if size is None or is_aicpu else padded(size)
            offset = storage.offsets[at] if at < len(storage.offsets) else None
            self._reach(node, offset, recorded or asked or 0)
            # A sink's outputs are its inputs, and a GE subgraph's inputs are its owner's.
            if op.type in _SINKS or (op.type in _INPUTS and node.graph in self._schedule.owner and not node.implicit):
                continue
            name = self._unique(output.name if output.name and node.extents else f"{label}:{at}")
            origins = extent.origins if at < len(node.extents) and (extent := node.extents[at]) else ()
            if size is None or asked is None:
                self.unbounded[name] = origins
                continue
            first, last = self._lifetime(edge, node)
            shape = largest_shape(node, at)
            tensor = PlannedTensor(name, block(max(asked, recorded)), first, last, 0, size, "output", op.type, is_aicpu)
            tensor.kind = "input" if op.type in _INPUTS else "output"
            tensor.dtype, tensor.shape = output.dtype, shape if min(shape or (0,)) >= 0 else None
            tensor.recorded_offset, tensor.origins = offset, origins
            tensor.at_run_time = self._is_laid_out and op.type not in _INPUTS and _is_outside_layout(node, at, size)
            tensor.warnings = tuple(note for note in notes if note.output in (None, at))
            self.tensors.append(tensor)
        self._add_workspaces(index, node, label, is_aicpu)

    def _add_workspaces(self, index: int, node: Node, label: str, is_aicpu: bool) -> None:
        sizes = node.storage.workspace_sizes or (node.resolution.workspace if node.resolution else ())
        for at, size in enumerate(() if node.op.type in _CLEARERS else sizes):
            if size <= 0:
                continue
            offsets, first, last = (
                node.storage.workspace_offsets,
                self._schedule.start[index],
                self._schedule.time[index],
            )
            name = self._unique(f"{label}:workspace{at}")
            tensor = PlannedTensor(name, block(size), first, last, 0, size, "workspace", node.op.type, is_aicpu)
            tensor.recorded_offset = offsets[at] if at < len(offsets) else None
            self._reach(node, tensor.recorded_offset, size)
            self.tensors.append(tensor)

    def _reach(self, node: Node, offset: int | None, size: int) -> None:
        if offset is not None:
            model = self._graph.subgraphs[node.graph].model
            self.ends[model] = max(self.ends.get(model, 0), offset + block(size) if size > 0 else 0)


def _is_outside_layout(node: Node, at: int, size: int) -> bool:
    """Whether an output has no offset, or has room there only for a summary or a placeholder."""
    if not size or at >= len(node.storage.offsets):
        return size > 0
    rooms = (*node.storage.sizes[at : at + 1], *(node.recorded or ())[at : at + 1])
    return min((node.op.outputs or ())[at].shape, default=0) < 0 and 0 < max(rooms, default=0) < size


def op_label(node: Node | Refusal, index: int) -> str:
    name, op_type = (node.name, node.type) if isinstance(node, Refusal) else (node.op.name, node.op.type)
    return name or f"{op_type}#{index}"


def _notes(node: Node, is_aicpu: bool) -> tuple[Notice, ...]:
    """The sizing rule's warnings concern AICPU ops only."""
    if not is_aicpu or node.error:
        return node.notes
    try:
        return (*node.notes, *size_outputs(node.op, False).warnings)
    except AicpuError as error:
        return (*node.notes, Notice(error.code, None, f"AICPU would refuse this op: {error.detail}"))
