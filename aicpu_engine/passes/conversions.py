"""The copies that the compiler makes where an op needs a tensor in another dtype or layout."""

from collections import defaultdict

from aicpu_engine.descriptors import TensorDesc
from aicpu_engine.ir.editing import relink
from aicpu_engine.ir.model import Model, Node, Recorded, Tensor
from aicpu_engine.ops.roles import is_constant

_ON_AI_CORE = Recorded(on_aicpu=False)


class Conversions:
    """Readers that need the same form of a tensor share one copy. A constant's copy is a constant."""

    def __init__(self, model: Model, op_type: str) -> None:
        self._model, self._op_type = model, op_type
        self._copies: dict[tuple[Tensor, object], Tensor] = {}
        self._added: dict[Node, list[Node]] = defaultdict(list)

    def existing(self, tensor: Tensor, form: object) -> Tensor | None:
        return self._copies.get((tensor, form))

    def copy(self, tensor: Tensor, form: object, desc: TensorDesc) -> Tensor:
        if not (copy := self.existing(tensor, form)):
            source = tensor.producer
            op_type = "Const" if is_constant(source) else self._op_type
            node = Node(source.graph, op_type, source.name, {}, recorded=_ON_AI_CORE)
            node.inputs = [] if is_constant(source) else [tensor]
            copy = self._copies[tensor, form] = node.add_output(desc, tensor.name)
            copy.extent, copy.value = tensor.extent, tensor.value
            self._added[source].append(node)
        return copy

    def insert(self) -> None:
        for graph in self._model.graphs:
            graph.nodes = [item for node in graph.nodes for item in (node, *self._added.get(node, ()))]
        relink(self._model)
