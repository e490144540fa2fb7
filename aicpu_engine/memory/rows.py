"""A plan's rows: every tensor and workspace of a graph, with its block and its life, or the reason it has none."""

from itertools import chain

import msgspec

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.names import UniqueNames, op_labels
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.inference.safe_bytes import element_bits, largest_shape, safe_sizes, tensor_bytes
from aicpu_engine.ir.model import VARIABLE_ALIAS, Node, Tensor
from aicpu_engine.memory.blocks import BLOCK, block, padded
from aicpu_engine.memory.footprint import first_variable_address, recorded_sizes
from aicpu_engine.memory.lifetimes import Lifetimes
from aicpu_engine.memory.records import PlannedTensor, UnboundedTensor
from aicpu_engine.memory.schedule import make_schedule
from aicpu_engine.ops.layouts import LAYOUT
from aicpu_engine.ops.roles import Role, is_constant, role_of, variables_of
from aicpu_engine.results import Notice, Refusal, refuse
from aicpu_engine.sizing.op import size_outputs
from aicpu_engine.text import dims_text
from aicpu_engine.warning_codes import WarningCode

_HOLD_THEIR_DATA = ("Const", "Constant")  # so a recorded `weight_size` covers them
_INPUT, _WEIGHT, _SINK = Role.INPUT, Role.WEIGHT, Role.SINK  # an enum is slow to give a member
_UNDEFINED = DataType.DT_UNDEFINED
_HAVE_NO_ROWS = (_WEIGHT, _SINK)


class Held(msgspec.Struct, frozen=True):
    """A row that has a block."""

    row: PlannedTensor
    node: Node
    tensor: Tensor | None = None  # None for a workspace
    last_port: int | None = None  # at which its last reader takes it
    is_shared: bool = True  # others may use the block when it is free


class Rows:
    def __init__(self, compilation: Compilation) -> None:
        self._compilation, model = compilation, compilation.model
        self.schedule = make_schedule(model)
        self.lifetimes = Lifetimes(model, self.schedule, compilation.wholes)
        self.labels = op_labels(model)
        self.held: list[Held] = []
        self.blockless: list[PlannedTensor] = []
        self.unbounded: list[UnboundedTensor] = []
        self.refusals: dict[Node, Refusal] = {}
        self.weights = 0
        self.weight_sizes: dict[Tensor, int | None] = {}  # without the constants that the compiler drops
        self.ends: dict[int, int] = {}  # for each model that records offsets, where its own layout ends
        self._unshared = {self.lifetimes.owners.get(tensor, tensor) for tensor in compilation.unshared}
        self._names = UniqueNames()
        self._named: dict[Tensor, PlannedTensor | UnboundedTensor] = {}
        self._notes: dict[Node, dict[int | None, list[Notice]]] = {}
        self._is_laid_out = model.is_compiled and any(
            tensor.recorded_offset is not None for node in model.nodes() for tensor in node.outputs
        )
        self._variables_from = first_variable_address(model) if self._is_laid_out else 0
        self._variables = {node.name for node in variables_of(model)}
        for node in self.schedule.time:
            self._add(node)
        self._add_blockless()

    def _refuse(self, node: Node, error: AicpuError) -> None:
        self.refusals[node] = refuse(self.labels[node], node.type, node.location.locate(error))

    def _add(self, node: Node) -> None:
        if node.error:
            self._refuse(node, node.error)
        if node.flaws.lacks_outputs:
            if not node.error:
                self._refuse(node, cannot_infer("no outputs; give them, or --resolve"))
            name = self._names.take(self.labels[node])
            self.unbounded.append(UnboundedTensor(name, node.type, aicpu=False, refused=True))
            return
        if (role := role_of(node)) is _WEIGHT:
            for output in node.outputs:
                self._add_weight(output)
            return
        is_aicpu = node in self._compilation.on_aicpu
        sizes = safe_sizes(node, is_aicpu) if node.recorded.vector else None  # or else each tensor decides its own
        for index, output in enumerate(node.outputs):
            if not self._needs_no_block(output):
                self._add_output(output, sizes[index] if sizes else tensor_bytes(output, is_aicpu), role, is_aicpu)
        if (node.recorded.workspace_sizes or node.resolution) and role is not Role.CLEARER:
            self._add_workspaces(node, is_aicpu)
        if is_aicpu and node in self._compilation.tensorflow_kernels:
            name, time = self._names.take(f"{self.labels[node]}:kernel"), self.schedule.time[node]
            row = PlannedTensor(name, BLOCK, time, time, 0, BLOCK, "workspace", node.type, is_aicpu)
            self.held.append(Held(row, node, is_shared=False))

    def _add_weight(self, weight: Tensor) -> None:
        if self.lifetimes.is_unused(weight) and self._compilation.sources and is_constant(weight.producer):
            return  # the compiler has made a copy in another form, or has read its values
        size = self.weight_sizes[weight] = tensor_bytes(weight, on_aicpu=False)
        self.weights += max(weight.recorded_size, 0) if size is None else size
        if size is None and not self._is_recorded(weight):
            self._add_unbounded(weight, is_aicpu=False)

    def _needs_no_block(self, output: Tensor) -> bool:
        """A view or a variable needs none, and nor does an optional output that is left out."""
        node = output.producer
        if output in self.lifetimes.owners:
            return True
        if self._variables and str(output.attrs.get(VARIABLE_ALIAS)) in self._variables:
            return True
        if self._is_laid_out and (output.recorded_offset or 0) >= self._variables_from:
            return True
        is_undefined = output.desc.dtype is _UNDEFINED
        return is_undefined and self.lifetimes.is_unused(output) and not node.error and not node.is_implicit

    def _add_output(self, output: Tensor, size: int | None, role: Role, is_aicpu: bool) -> None:
        node = output.producer
        asked = size if size is None or is_aicpu else padded(size)
        recorded = 0 if node.flaws.is_stale else output.recorded_size
        if output.recorded_offset is not None:
            self._reach(node, output.recorded_offset, recorded or asked or 0)
        # A sink's outputs are its inputs, and a GE subgraph's inputs are its owner's.
        if role is _SINK or (role is _INPUT and node.graph.owner and not node.is_implicit):
            return
        if size is None or asked is None:
            self._add_unbounded(output, is_aicpu)
            return
        row = self._row(output, node.type, size, is_aicpu)
        row.size = block(recorded if recorded > asked else asked)
        row.first, row.last, last_port = self.lifetimes.of(output, role)
        if role is _INPUT:
            row.kind = "input"
        elif self._is_laid_out:
            row.at_run_time = _is_outside_layout(output, size)
        self._named[output] = row
        self.held.append(Held(row, node, output, last_port, self._is_shared(output)))

    def _is_shared(self, tensor: Tensor | None) -> bool:
        return self._compilation.target.reuses_memory and tensor not in self._unshared

    def _row(self, tensor: Tensor, op_type: str, size: int, is_aicpu: bool) -> PlannedTensor:
        row = PlannedTensor(self._name(tensor), 0, 0, 0, 0, size, "output", op_type, is_aicpu, tensor.desc.dtype)
        row.shape = largest_shape(tensor.desc)
        for dim in row.shape or ():
            if dim < 0:
                row.shape = None
        row.recorded_offset, row.origins = tensor.recorded_offset, tensor.extent.origins if tensor.extent else ()
        if LAYOUT in tensor.attrs:
            row.format = tensor.desc.format
        # The warnings concern the file's own shapes.
        source = self._compilation.sources.get(tensor) if self._compilation.sources else tensor
        if source and (is_aicpu or source.producer.notes):
            if (notes := self._notes.get(source.producer)) is None:
                notes = self._notes[source.producer] = _notes_by_output(source.producer, is_aicpu)
            row.warnings = (*notes.get(None, ()), *notes.get(source.index, ()))
        return row

    def _name(self, tensor: Tensor) -> str:
        return self._names.take(tensor.name or f"{self.labels[tensor.producer]}:{tensor.index}")

    def _add_blockless(self) -> None:
        """Each of the file's tensors keeps a row, whatever the compiler has done with it."""
        sources = self._compilation.sources
        copies = [(part, part) for part in self._compilation.wholes if part not in sources]
        for tensor, source in chain(sources.items(), copies):
            if tensor in self._named or role_of(source.producer) in _HAVE_NO_ROWS:
                continue
            row = self._row(tensor, source.producer.type, tensor_bytes(tensor, False) or 0, is_aicpu=False)
            if holder := self._holder(tensor):
                row.merged_into = holder.name
                if isinstance(holder, PlannedTensor):
                    row.first, row.last = holder.first, holder.last
            self.blockless.append(row)

    def _holder(self, tensor: Tensor) -> PlannedTensor | UnboundedTensor | None:
        replaced, owners, passed = self._compilation.replaced, self.lifetimes.owners, {tensor}
        while (other := replaced.get(tensor) or owners.get(tensor)) and other not in passed:
            passed.add(tensor := other)
        if len(passed) > 2:  # so that a long chain is followed only once
            replaced.update(dict.fromkeys(passed - {tensor}, tensor))
        return self._named.get(tensor)

    def _add_unbounded(self, output: Tensor, is_aicpu: bool) -> None:
        """Where the cause is an overflow that `size` refuses the op for, so does the plan."""
        node, dtype = output.producer, output.desc.dtype
        shape = None if output.lacks_shape else largest_shape(output.desc)
        warnings: tuple[Notice, ...] = ()
        if shape and min(shape) > 0 and element_bits(dtype, is_aicpu):
            message = f"The largest shape, {dims_text(shape)}, passes int64 bytes. Narrow it."
            warnings = (Notice(WarningCode.BOUND_OVERFLOW, output.index, message),)
            source = self._compilation.sources.get(output, output)
            if node not in self.refusals and (overflow := _overflow(source.producer)):
                self._refuse(node, overflow)
        row = UnboundedTensor(self._name(output), node.type, is_aicpu, node in self.refusals, None, shape)
        row.dtype = None if dtype is _UNDEFINED else dtype
        row.origins, row.warnings = output.extent.origins if output.extent else (), warnings
        self._named[output] = row
        self.unbounded.append(row)

    def _is_recorded(self, weight: Tensor) -> bool:
        """Whether the compiler's own figures count a weight that we cannot size."""
        model = self._compilation.model
        if not model.is_compiled:
            return False
        is_in_total = weight.producer.type in _HOLD_THEIR_DATA and any(recorded_sizes(model, "weight_size"))
        return is_in_total or weight.recorded_size > 0

    def _add_workspaces(self, node: Node, is_aicpu: bool) -> None:
        sizes = node.recorded.workspace_sizes or (node.resolution.workspace if node.resolution else ())
        for index, size in enumerate(sizes):
            if size > 0:
                name, offsets = (
                    self._names.take(f"{self.labels[node]}:workspace{index}"),
                    node.recorded.workspace_offsets,
                )
                first, last = self.schedule.start[node], self.schedule.time[node]
                row = PlannedTensor(name, block(size), first, last, 0, size, "workspace", node.type, is_aicpu)
                row.recorded_offset = offsets[index] if index < len(offsets) else None
                if row.recorded_offset is not None:
                    self._reach(node, row.recorded_offset, size)
                self.held.append(Held(row, node, is_shared=self._is_shared(None)))

    def _reach(self, node: Node, offset: int, size: int) -> None:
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


def _notes_by_output(node: Node, is_aicpu: bool) -> dict[int | None, list[Notice]]:
    """The sizing rule's warnings concern AICPU ops only."""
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
