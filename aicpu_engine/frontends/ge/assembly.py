"""Joining the ops, graphs and models of a file into one Model."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from aicpu_engine.frontends.ge.ops import LooseOp
from aicpu_engine.frontends.ge.owners import adopt, guess_owners, mark_bodiless
from aicpu_engine.frontends.ge.torchair import read_traced_shapes
from aicpu_engine.frontends.reading import Progress, Reading
from aicpu_engine.ir.model import Graph, Model, Node, Tensor
from aicpu_engine.limits import Limits
from aicpu_engine.results import Notice
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode

_CONTROL_PORT = ":-1"  # of an edge that carries no tensor
_NAMED_UNKNOWNS = 10


class LooseGraph(NamedTuple):
    name: str
    ops: list[LooseOp]
    outputs: list[str]


class _Stored(NamedTuple):
    graph: LooseGraph
    model: int
    scope: int


class Assembly(Reading):
    """Collects what a reader finds. Graph names are unique within a scope: one model, or one `.om` of several."""

    def __init__(self, limits: Limits, progress: Progress | None = None) -> None:
        super().__init__(limits, progress)
        self.notes: list[Notice] = []
        self._unknown: dict[str, None] = {}
        self._duplicates = self._scope = 0
        self._models: list[Mapping[str, Any]] = []
        self._graphs: list[_Stored] = []
        self._places: dict[tuple[int, str], int] = {}

    def skip(self, what: str) -> None:
        """Note something that we do not know and pass over."""
        if len(self._unknown) <= _NAMED_UNKNOWNS:
            self._unknown[printable(what[:100])] = None

    def open_scope(self) -> None:
        self._scope += 1

    def add_model(self, attrs: Mapping[str, Any], graphs: Iterable[LooseGraph]) -> None:
        """Add a model. A graph that is stored again takes the place of its first copy, as the later is compiled."""
        model = len(self._models)
        self._models.append(attrs)
        for graph in graphs:
            stored = _Stored(graph, model, self._scope)
            place = self._places.setdefault((self._scope, graph.name), len(self._graphs))
            if place < len(self._graphs) and _is_copy(stored, self._graphs[place]):
                self._duplicates += len(self._graphs[place].graph.ops)
                self._graphs[place] = stored
            else:
                self._graphs.append(stored)

    def model(self, format_name: str) -> Model:
        graphs = []
        seen: Counter[str] = Counter()  # the models of a bundle can share graph names
        for loose, part, _ in self._graphs:
            seen[loose.name] += 1
            graphs.append(
                _connected(loose, loose.name if seen[loose.name] == 1 else f"{loose.name} #{seen[loose.name]}")
            )
            graphs[-1].part = part
        for index, (loose, _, scope) in enumerate(self._graphs):
            for node, _, names in loose.ops:
                for name in names:
                    if name and (scope, name) not in self._places:
                        node.mark(missing=node.flaws.missing or f"the file has no subgraph {quoted(name)}")
                    # Only a later graph can be a subgraph, so that no graph holds itself.
                    if name and (place := self._places.get((scope, name), 0)) > index and not graphs[place].owner:
                        adopt(node, graphs[place])
        guess_owners(graphs)
        if format_name == "ge_onnx_pbtxt":
            mark_bodiless(graphs)
        if self._unknown:
            named = ", ".join(list(self._unknown)[:_NAMED_UNKNOWNS])
            more = " and more" if len(self._unknown) > _NAMED_UNKNOWNS else ""
            message = f"Skipped as unknown, perhaps from a newer GE: {named}{more}."
            self.notes.append(Notice(WarningCode.UNKNOWN_PART, None, message))
        op_count = sum(len(graph.nodes) for graph in graphs)
        model = Model(format_name, graphs, op_count, self.notes, tuple(self._models), duplicates=self._duplicates)
        model.is_placed = any(node.recorded.on_aicpu is not None for node in model.nodes())
        offsets = (tensor.recorded_offset for node in model.nodes() for tensor in node.outputs)
        model.is_compiled = model.is_placed or any(offset is not None for offset in offsets)
        if not model.is_compiled:
            read_traced_shapes(model, self.limits)
        return model


def _connected(loose: LooseGraph, name: str) -> Graph:
    graph = Graph(name, nodes=[op.node for op in loose.ops])
    by_name = {node.name: node for node in graph.nodes}
    for node, inputs, _ in loose.ops:
        node.graph = graph
        for text in inputs:
            if text.endswith(_CONTROL_PORT):
                graph.awaited.add(text.removesuffix(_CONTROL_PORT))
            else:
                node.add_input(_tensor(text, by_name))
            if not node.flaws.missing and _is_dangling(text, by_name):
                node.mark(missing=f"nothing makes its input {quoted(text)}")
    outputs = [text for text in loose.outputs if text not in by_name]  # a `ge_onnx` dump can name just the op
    graph.outputs = [tensor for text in outputs if (tensor := _tensor(text, by_name)) or _is_dangling(text, by_name)]
    return graph


def _is_dangling(text: str, by_name: Mapping[str, Node]) -> bool:
    """An empty text is an optional input that is left out. An op that could not be read has a refusal of its own."""
    if not text or _tensor(text, by_name):
        return False
    name, _, output = text.rpartition(":")
    return name not in by_name or not (output == "-1" or by_name[name].lacks_outputs)


def _is_copy(new: _Stored, old: _Stored) -> bool:
    if not new.graph.name or new.model != old.model:
        return bool(new.graph.name)
    return [op.node.op for op in new.graph.ops] == [op.node.op for op in old.graph.ops]


def _tensor(text: str, by_name: Mapping[str, Node]) -> Tensor | None:
    name, _, output = text.rpartition(":")
    if name in by_name and output.isascii() and output.isdigit() and len(output) < 10:
        outputs = by_name[name].outputs
        return outputs[int(output)] if int(output) < len(outputs) else None
    return None
