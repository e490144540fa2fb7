"""Turning inferred ONNX nodes into a Graph's nodes."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Source
from aicpu_engine.formats.onnx.mapping import Mapped, Mapper
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.tensors import Described, describe
from aicpu_engine.formats.onnx.values import GE_TYPES, TYPE_NAMES, Value
from aicpu_engine.graph import Edge, Node, Resolution, Subgraph
from aicpu_engine.ops.lowering import Step
from aicpu_engine.ops.resolver import Resolver
from aicpu_engine.ops.shapes import cannot_infer
from aicpu_engine.results import Notice
from aicpu_engine.sizing.helpers import SHAPE_TYPE, UNKNOWN_SHAPE, has_unknown_dim
from aicpu_engine.sizing.op import DEPEND_SHAPE_RANGE
from aicpu_engine.text import quoted

_BY_RANGE = {UNKNOWN_SHAPE: True, SHAPE_TYPE: DEPEND_SHAPE_RANGE}
_UNMAPPED = Resolution(None, (), (), None)


class Binding(NamedTuple):
    """What a tensor's name stands for."""

    value: Value
    tensor: TensorDesc
    edge: Edge | None


OMITTED = TensorDesc(DataType.DT_UNDEFINED, ())


class Outcome(NamedTuple):
    """What inference made of a node."""

    values: list[Value]
    notes: tuple[Notice, ...] = ()
    error: AicpuError | None = None
    subgraphs: tuple[int, ...] = ()


class Emitter:
    def __init__(self, resolver: Resolver) -> None:
        self.mapper = Mapper(resolver.registry)
        self.nodes: list[Node] = []
        self.subgraphs: list[Subgraph] = []
        self.causes: list[tuple[int, frozenset[Source], bool]] = []  # for a varying tensor: its node, and if it is open
        self._resolver = resolver
        self._described: dict[Value, Described] = {}

    def describe(self, value: Value) -> Described:
        if (found := self._described.get(value)) is None:
            found = self._described[value] = describe(value)
        return found

    def roll_back(self, nodes: int, subgraphs: int) -> None:
        del self.nodes[nodes:], self.subgraphs[subgraphs:]
        while self.causes and self.causes[-1][0] >= nodes:
            self.causes.pop()

    def supply(self, op_type: str, name: str, value: Value, graph: int) -> Binding:
        """Add an input or a weight. It takes memory, but is no op of the model."""
        described = self.describe(value)
        tensor = described.tensor(name)
        op = unchecked(OpDesc, op_type, name, (), (tensor,), {})
        self.nodes.append(Node(op, graph=graph, extents=(described.extent,), implicit=True))
        return Binding(value, tensor, Edge(len(self.nodes) - 1, 0))

    def add(
        self, site: Site, inputs: Sequence[Binding | None], outcome: Outcome, mapped: Mapped | None, graph: int
    ) -> list[Binding]:
        """Add a node's ops, and return a binding for each output that has a name."""
        named = [
            (name, value, self.describe(value))
            for name, value in zip(site.outputs, outcome.values, strict=True)
            if name
        ]
        tensors = tuple([found.tensor(name) for name, _, found in named])
        given = tuple([binding.tensor if binding else OMITTED for binding in inputs])
        error, extents, attrs = outcome.error, [], {}
        for index, (_, value, found) in enumerate(named):
            extents.append(found.extent)
            if found.dtype is DataType.DT_UNDEFINED:
                error = error or _no_dtype(value, index)
            elif found.extent:
                attrs = _BY_RANGE if all(other.fits for _, _, other in named) else {}
                is_open = found.extent.most_elements is None and (
                    value.shape is None or any(h < 0 for _, h in found.ranges)
                )
                self.causes.append((len(self.nodes), found.causes, is_open))
        node = Node(
            unchecked(OpDesc, site.op_type, site.label, given, tensors, attrs),
            notes=outcome.notes,
            error=error,
            graph=graph,
            sources=tuple([binding and binding.edge for binding in inputs]),
            subgraphs=outcome.subgraphs,
            resolution=_UNMAPPED,
            extents=tuple(extents),
        )
        if mapped and not error:
            try:
                steps = self.mapper.lower(site, mapped, given, tensors).steps
                edges = self._splice(node, steps, mapped)
                return [Binding(value, t, edges.get(id(t))) for (_, value, _), t in zip(named, tensors, strict=True)]
            except AicpuError as fault:
                node = replace(node, error=fault)
        self.nodes.append(node)
        at = len(self.nodes) - 1
        return [Binding(item[1], tensors[index], Edge(at, index)) for index, item in enumerate(named)]

    def _splice(self, whole: Node, steps: list[Step], mapped: Mapped) -> dict[int, Edge | None]:
        """Add the steps in place of the node. A tensor is known by its identity, or by its name if a rule copied it."""
        own = whole.op.outputs or ()
        edges = dict(zip(map(id, whole.op.inputs), whole.sources, strict=True))
        extents = dict(zip((tensor.name for tensor in own), whole.extents, strict=True))
        inherited = next((replace(extent, most_elements=None) for extent in whole.extents if extent), None)
        nodes = []
        for at, step in enumerate(steps, len(self.nodes)):
            op, resolution = self._resolver.place(step, asked=False, named=False)
            if not resolution.kernel and not step.registration and has_unknown_dim(op.outputs or ()):
                op = replace(op, attrs=_BY_RANGE | op.attrs)
                resolution = replace(resolution, notes=() if self._resolver.tree.is_empty else resolution.notes)
            outputs = step.op.outputs or ()
            nodes.append(
                replace(
                    whole,
                    op=op,
                    notes=(*mapped.notes, *whole.notes) if step is steps[-1] else (),
                    sources=tuple(edges.get(id(tensor)) for tensor in step.op.inputs),
                    resolution=resolution,
                    extents=tuple(extents.get(t.name, inherited if has_unknown_dim([t]) else None) for t in outputs),
                )
            )
            for index, tensor in enumerate(outputs):
                for same in (tensor, *(t for t in own if t.name == tensor.name)):
                    edges[id(same)] = Edge(at, index)
        self.nodes += nodes
        return edges


def _no_dtype(value: Value, index: int) -> AicpuError:
    if value.elem in TYPE_NAMES and not GE_TYPES[value.elem]:
        reason = f"GE has no dtype for ONNX's {TYPE_NAMES[value.elem]}"
        return AicpuError(ErrorCode.UNKNOWN_DTYPE, reason, ("outputs", index, "dtype"))
    owners = sorted({source.owner for source in dims.blame([value.elements])})
    after = f", as it follows from {quoted(owners[0])}" if owners else ""
    return cannot_infer(f"the dtype is not known{after}", "outputs", index)
