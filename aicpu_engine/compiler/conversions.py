"""The copies that the compiler makes where an op needs a tensor in another dtype or layout."""

from collections import defaultdict

from aicpu_engine.compiler.fold import make_constant
from aicpu_engine.descriptors import TensorDesc
from aicpu_engine.ir.model import Model, Node, Tensor, Use
from aicpu_engine.ops.roles import is_constant


def copy_of(tensor: Tensor, op_type: str, desc: TensorDesc) -> Tensor:
    """Return the output of a new op that reads the tensor. The op is in no graph's list yet."""
    node = Node(tensor.producer.graph, op_type, f"{op_type}({tensor.name})", {}, inputs=[tensor])
    copy = node.add_output(desc, tensor.name)
    copy.extent, copy.value = tensor.extent, tensor.value
    return copy


class Conversions:
    """Readers that need the same form of a tensor share one copy. A constant's copy is a constant."""

    def __init__(self, model: Model, op_type: str) -> None:
        self._model, self._op_type = model, op_type
        self._copies: dict[tuple[Tensor, object], Tensor] = {}
        self._added: dict[Node, list[Node]] = defaultdict(list)

    def existing(self, tensor: Tensor, form: object) -> Tensor | None:
        return self._copies.get((tensor, form))

    def copy(self, tensor: Tensor, form: object, desc: TensorDesc) -> Tensor:
        if not (copy := self._copies.get((tensor, form))):
            copy = self._copies[tensor, form] = copy_of(tensor, self._op_type, desc)
            if is_constant(tensor.producer):
                make_constant(copy.producer)
            self._added[tensor.producer].append(copy.producer)
        return copy

    def insert(self) -> None:
        """Put each copy after its source, and hand it the uses of the readers that now take it."""
        added = self._added
        for graph in self._model.graphs if added else ():
            nodes, graph.nodes = graph.nodes, []
            for node in nodes:
                graph.nodes.append(node)
                if node in added:
                    graph.nodes += added[node]
        for source in {source for source, _ in self._copies}:
            uses, source.uses = source.uses, []
            for use in uses:
                if read := use.node.inputs[use.port]:
                    read.uses.append(use)
        for (source, _), copy in self._copies.items():
            if copy.producer.inputs:
                source.uses.append(Use(copy.producer, 0))
