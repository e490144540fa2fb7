"""Every tensor of a graph that takes memory from the pool, with its size and the ops over which it is live."""

from collections import Counter, defaultdict

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.ir.model import VARIABLE_ALIAS, Graph, Model, Node, Tensor
from aicpu_engine.memory.blocks import block, padded
from aicpu_engine.memory.footprint import first_variable_address, recorded_sizes
from aicpu_engine.memory.records import PlannedTensor, UnboundedTensor
from aicpu_engine.memory.schedule import Schedule
from aicpu_engine.ops.roles import Role, is_constant, role_of, viewed_input
from aicpu_engine.passes.fold import folded_nodes
from aicpu_engine.passes.place import runs_on_aicpu
from aicpu_engine.passes.safe_bytes import element_bits, largest_shape, safe_sizes
from aicpu_engine.results import Notice, Refusal, refuse
from aicpu_engine.sizing.op import size_outputs
from aicpu_engine.text import dims_text

_HOLD_THEIR_DATA = ("Const", "Constant")  # so a recorded `weight_size` covers them


class Inventory:
    def __init__(self, model: Model, schedule: Schedule) -> None:
        self.tensors: list[PlannedTensor] = []
        self.unbounded: list[UnboundedTensor] = []
        self.planned: dict[Tensor, PlannedTensor] = {}
        self.weights = 0
        self.ends: dict[int, int] = {}  # for each model that records offsets, where its own layout ends
        self.refusals: dict[Node, Refusal] = {}
        self.labels = {node: node.name or f"{node.type}#{index}" for index, node in enumerate(model.nodes())}
        self._model, self._schedule = model, schedule
        self._names: Counter[str] = Counter()
        self._is_laid_out = any(t.recorded_offset is not None for node in model.nodes() for t in node.outputs)
        self._same = self._views()
        self._uses = self._find_uses()
        self._has_outputs = {node.graph for node in model.nodes() if role_of(node) is Role.SINK}
        self._has_outputs |= {graph for graph in model.graphs if any(graph.outputs)}
        self._variables_from = first_variable_address(model)
        self._variables = {n.name for n in model.nodes() if role_of(n) is Role.WEIGHT and not is_constant(n)}
        folded = folded_nodes(model) if model.is_connected and not model.is_compiled else set()
        for node in schedule.time:
            if node.error or node.lacks_outputs:
                self._refuse(node, node.error or cannot_infer("no outputs; give them, or --resolve"))
            if node.lacks_outputs:
                name = self._unique(self.labels[node])
                self.unbounded.append(UnboundedTensor(name, node.type, aicpu=False, refused=True))
            elif node not in folded:
                self._add(node)

    def _refuse(self, node: Node, error: AicpuError) -> None:
        self.refusals[node] = refuse(self.labels[node], node.type, node.location.locate(error))

    def _unique(self, name: str) -> str:
        self._names[name] += 1
        return name if self._names[name] == 1 else self._unique(f"{name} #{self._names[name]}")

    def _views(self) -> dict[Tensor, Tensor]:
        """Return, for each output that is another tensor's memory, the tensor that owns it."""
        same: dict[Tensor, Tensor] = {}
        for node in self._schedule.ops:
            for output in node.outputs:
                if source := viewed_input(output):
                    same[output] = same.get(source, source)
        return same

    def _find_uses(self) -> dict[Tensor, list[int]]:
        """A subgraph may run many times, so what it reads from outside stays live until its owner ends."""
        schedule = self._schedule
        uses: dict[Tensor, list[int]] = defaultdict(list)

        def use(tensor: Tensor, graph: Graph, time: int) -> None:
            tensor = self._same.get(tensor, tensor)
            while graph is not tensor.producer.graph and (owner := graph.owner):
                graph, time = owner.graph, schedule.time[owner]
            uses[tensor].append(time)

        for graph in self._model.graphs:
            for node in graph.nodes:
                time = schedule.end[graph] if role_of(node) is Role.SINK else schedule.time[node]
                for tensor in filter(None, node.inputs):
                    use(tensor, graph, time)
            for tensor in filter(None, graph.outputs):
                use(tensor, graph, schedule.end.get(graph, 0))
        return uses

    def _lifetime(self, tensor: Tensor, role: Role) -> tuple[int, int]:
        """A graph's inputs are there from its start. With no declared outputs, whatever nothing reads is one.

        GE never reuses an input. A compiled file's own layout shows that, so there our plan is free to do better.
        """
        schedule, node = self._schedule, tensor.producer
        made, end = schedule.time[node], schedule.end[node.graph]
        uses = self._uses.get(tensor) or [made if node.graph in self._has_outputs else end]
        first, last = schedule.start[node], max(made, *uses)
        if role is Role.INPUT:
            is_reserved = node.graph.owner or not self._model.is_compiled
            first, last = schedule.begin[node.graph], max(last, end) if is_reserved else last
        elif min(uses) < first or role is Role.LOOP_ENTRY:  # the next trip of a loop reads it
            first, last = min(first, *uses), max(last, end)
        latest = max(len(schedule.ops) - 1, 0)
        return min(first, latest), min(last, latest)

    def _add(self, node: Node) -> None:
        role, is_aicpu = role_of(node), runs_on_aicpu(node, self._model)
        notes = _notes(node, is_aicpu)
        for output, size in zip(node.outputs, safe_sizes(node, is_aicpu), strict=True):
            if role is Role.WEIGHT:
                self.weights += max(output.recorded_size, 0) if size is None else size
                if size is None and not self._is_recorded(output):
                    self._add_unbounded(output, is_aicpu)
                continue
            if (output.recorded_offset or 0) >= self._variables_from or str(
                output.attrs.get(VARIABLE_ALIAS)
            ) in self._variables:
                continue
            is_unused = output not in self._uses and node.graph in self._has_outputs and not node.is_implicit
            if output in self._same or (output.desc.dtype is DataType.DT_UNDEFINED and is_unused and not node.error):
                continue
            asked = size if size is None or is_aicpu else padded(size)
            recorded = 0 if node.is_stale else output.recorded_size
            self._reach(node, output.recorded_offset, recorded or asked or 0)
            # A sink's outputs are its inputs, and a GE subgraph's inputs are its owner's.
            if role is Role.SINK or (role is Role.INPUT and node.graph.owner and not node.is_implicit):
                continue
            if size is None or asked is None:
                self._add_unbounded(output, is_aicpu)
                continue
            name, origins = self._name(output), output.extent.origins if output.extent else ()
            first, last = self._lifetime(output, role)
            shape = largest_shape(output.desc)
            tensor = PlannedTensor(
                name, block(max(asked, recorded)), first, last, 0, size, "output", node.type, is_aicpu
            )
            tensor.kind = "input" if role is Role.INPUT else "output"
            tensor.dtype, tensor.shape = output.desc.dtype, shape if min(shape or (0,)) >= 0 else None
            tensor.recorded_offset, tensor.origins = output.recorded_offset, origins
            tensor.at_run_time = self._is_laid_out and role is not Role.INPUT and _is_outside_layout(output, size)
            tensor.warnings = (*notes.get(None, ()), *notes.get(output.index, ()))
            self.planned[output] = tensor
            self.tensors.append(tensor)
        if role is not Role.CLEARER:
            self._add_workspaces(node, is_aicpu)

    def _name(self, output: Tensor) -> str:
        return self._unique(output.name or f"{self.labels[output.producer]}:{output.index}")

    def _add_unbounded(self, output: Tensor, is_aicpu: bool) -> None:
        """Where the cause is an overflow that `size` refuses the op for, so does the plan."""
        node, dtype = output.producer, output.desc.dtype
        shape = None if output.lacks_shape else largest_shape(output.desc)
        warnings: tuple[Notice, ...] = ()
        if shape and min(shape) > 0 and element_bits(dtype, is_aicpu):
            message = f"The largest shape, {dims_text(shape)}, passes int64 bytes. Narrow it."
            warnings = (Notice("BOUND_OVERFLOW", output.index, message),)
            if node not in self.refusals and (overflow := _overflow(node)):
                self._refuse(node, overflow)
        tensor = UnboundedTensor(self._name(output), node.type, is_aicpu, node in self.refusals, None, shape)
        tensor.dtype = None if dtype is DataType.DT_UNDEFINED else dtype
        tensor.origins, tensor.warnings = output.extent.origins if output.extent else (), warnings
        self.unbounded.append(tensor)

    def _is_recorded(self, weight: Tensor) -> bool:
        """Whether the compiler's own figures count a weight that we cannot size."""
        if not self._model.is_compiled:
            return False
        is_in_total = weight.producer.type in _HOLD_THEIR_DATA and any(recorded_sizes(self._model, "weight_size"))
        return is_in_total or weight.recorded_size > 0

    def _add_workspaces(self, node: Node, is_aicpu: bool) -> None:
        sizes = node.recorded.workspace_sizes or (node.resolution.workspace if node.resolution else ())
        offsets, first, last = node.recorded.workspace_offsets, self._schedule.start[node], self._schedule.time[node]
        for index, size in enumerate(sizes):
            if size > 0:
                name = self._unique(f"{self.labels[node]}:workspace{index}")
                tensor = PlannedTensor(name, block(size), first, last, 0, size, "workspace", node.type, is_aicpu)
                tensor.recorded_offset = offsets[index] if index < len(offsets) else None
                self._reach(node, tensor.recorded_offset, size)
                self.tensors.append(tensor)

    def _reach(self, node: Node, offset: int | None, size: int) -> None:
        if offset is not None:
            part = node.graph.part
            self.ends[part] = max(self.ends.get(part, 0), offset + block(size) if size > 0 else 0)


def _is_outside_layout(tensor: Tensor, size: int) -> bool:
    """Whether an output has no offset, or has room there only for a summary or a placeholder."""
    if not size or tensor.recorded_offset is None:
        return size > 0
    room = max(tensor.recorded_size, *(tensor.producer.recorded.vector or ())[tensor.index : tensor.index + 1], 0)
    return min(tensor.desc.shape, default=0) < 0 and 0 < room < size


def _overflow(node: Node) -> AicpuError | None:
    try:
        size_outputs(node.op, False)
    except AicpuError as error:
        return error if error.code == ErrorCode.DATA_OVERFLOW else None
    return None


def _notes(node: Node, is_aicpu: bool) -> dict[int | None, list[Notice]]:
    """Return the warnings by output. The sizing rule's concern AICPU ops only."""
    notes = list(node.notes)
    if is_aicpu and not node.error:
        try:
            notes += size_outputs(node.op, False).warnings
        except AicpuError as error:
            notes.append(Notice(error.code, None, f"AICPU would refuse this op: {error.detail}"))
    by_output: dict[int | None, list[Notice]] = {}
    for note in notes:
        by_output.setdefault(note.output, []).append(note)
    return by_output
