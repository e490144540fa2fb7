"""Joining the ops, graphs and models of a file into one Graph."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec.structs import replace

from aicpu_engine.formats.ge.ops import LooseOp
from aicpu_engine.formats.ge.stage import mark_uninferred
from aicpu_engine.graph import Edge, Graph, Node, Subgraph
from aicpu_engine.limits import Limits
from aicpu_engine.results import Notice
from aicpu_engine.text import printable

Progress = Callable[[float], None]  # called with the share of the file that is read

_NAMED_UNKNOWNS = 10


class LooseGraph(NamedTuple):
    name: str
    ops: list[LooseOp]
    outputs: list[str]


class _Stored(NamedTuple):
    graph: LooseGraph
    model: int
    scope: int


class Assembly:
    """Collects what a reader finds. Graph names are unique within a scope: one model, or one `.om` of several."""

    def __init__(self, limits: Limits, progress: Progress | None = None) -> None:
        self.limits = limits
        self.progress = progress or (lambda share: None)
        self.notes: list[Notice] = []
        self._unknown: dict[str, None] = {}
        self._ops = self._duplicates = self._scope = 0
        self._models: list[Mapping[str, Any]] = []
        self._graphs: list[_Stored] = []
        self._places: dict[tuple[int, str], int] = {}

    def count_op(self) -> None:
        self._ops += 1
        if self._ops > self.limits.max_ops:
            raise self.limits.exceeded("max_ops", "the number of ops")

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

    def graph(self, format_name: str) -> Graph:
        nodes: list[Node] = []
        subgraphs = []
        seen: Counter[str] = Counter()  # the models of a bundle can share graph names
        for index, (graph, model, scope) in enumerate(self._graphs):
            by_name = {op.node.op.name: at for at, op in enumerate(graph.ops, len(nodes))}
            for node, inputs, names in graph.ops:
                sources = tuple(_edge(text, by_name) for text in inputs if not text.endswith(":-1"))
                owned = tuple(self._places[scope, name] for name in names if name and (scope, name) in self._places)
                nodes.append(replace(node, graph=index, sources=sources, subgraphs=owned))
            outputs = tuple(edge for text in graph.outputs if (edge := _edge(text, by_name)))
            seen[graph.name] += 1
            label = graph.name if seen[graph.name] == 1 else f"{graph.name} #{seen[graph.name]}"
            subgraphs.append(Subgraph(label, model, outputs))
        mark_uninferred(nodes)
        if self._unknown:
            named = ", ".join(list(self._unknown)[:_NAMED_UNKNOWNS])
            more = " and more" if len(self._unknown) > _NAMED_UNKNOWNS else ""
            message = f"Skipped as unknown, perhaps from a newer GE: {named}{more}."
            self.notes.append(Notice("UNKNOWN_PART", None, message))
        notes, models = tuple(self.notes), tuple(self._models)
        return Graph(format_name, tuple(nodes), notes, tuple(subgraphs), models, self._duplicates)


def _is_copy(new: _Stored, old: _Stored) -> bool:
    if not new.graph.name or new.model != old.model:
        return bool(new.graph.name)
    return [op.node.op for op in new.graph.ops] == [op.node.op for op in old.graph.ops]


def _edge(text: str, by_name: Mapping[str, int]) -> Edge | None:
    name, _, output = text.rpartition(":")
    if name in by_name and output.isascii() and output.isdigit() and len(output) < 10:
        return Edge(by_name[name], int(output))
    return None
