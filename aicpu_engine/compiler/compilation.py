"""A graph on its way through the compiler, with what the passes have noted about it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from aicpu_engine.chips.target import Target
from aicpu_engine.compiler.forms import Form
from aicpu_engine.ir.editing import disconnect
from aicpu_engine.ir.model import Graph, Model, Node, Tensor
from aicpu_engine.ir.traversal import walk
from aicpu_engine.ops.roles import is_back_edge


@dataclass
class Compilation:
    model: Model
    target: Target
    on_aicpu: set[Node]
    # Each of the file's tensors, by the tensor that stands for it here. The copies that passes insert are not in it.
    sources: dict[Tensor, Tensor] = field(default_factory=dict)
    # Each tensor that a pass has removed, with the one that does its job.
    replaced: dict[Tensor, Tensor] = field(default_factory=dict)
    removed: list[Node] = field(default_factory=list)
    cleared: list[Tensor] = field(default_factory=list)  # filled with zeros before each run
    views: dict[Tensor, Tensor] = field(default_factory=dict)  # each with the tensor whose memory it is
    wholes: dict[Tensor, Tensor] = field(default_factory=dict)  # for each part of an in-place Concat or Split
    unshared: set[Tensor] = field(default_factory=set)  # no other tensor ever uses their blocks
    tensorflow_kernels: set[Node] = field(default_factory=set)  # each keeps one block as a workspace
    written_as: dict[Tensor, Form] = field(default_factory=dict)  # by the caller or by AIPP, as an option says
    read_as: dict[tuple[Graph, int], Form] = field(default_factory=dict)  # by the caller, for an output's place

    @property
    def results(self) -> set[Tensor]:
        """The outputs of every graph."""
        return {tensor for graph in self.model.graphs for tensor in graph.outputs if tensor}

    def walk(self) -> Iterable[Node]:
        """Return the nodes, each after those that it reads. An early pass sorts each graph, and the rest keep it so."""
        graphs = self.model.graphs
        return graphs[0].nodes if len(graphs) == 1 else walk(self.model, is_back_edge)

    def set_inputs(self, inputs: Mapping[Node, list[Tensor | None]]) -> None:
        disconnect(*inputs)
        for node, tensors in inputs.items():
            node.inputs = []
            for tensor in tensors:
                node.add_input(tensor)

    def remove(self, nodes: Collection[Node]) -> None:
        """Take out nodes whose outputs nothing reads any more, with their subgraphs."""
        graphs = [graph for node in nodes for graph in node.subgraphs.values()]
        for graph in graphs:
            graphs += (inner for node in graph.nodes for inner in node.subgraphs.values())
        disconnect(*nodes, *(node for graph in graphs for node in graph.nodes))
        self.removed += nodes
        gone = set(graphs)
        self.model.graphs = [graph for graph in self.model.graphs if graph not in gone]
        for graph in self.model.graphs:
            graph.nodes = [node for node in graph.nodes if node not in nodes]


Pass = Callable[[Compilation], None]
