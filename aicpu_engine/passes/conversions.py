"""The copies that the compiler makes where an op needs a tensor in another dtype or layout."""

from collections import defaultdict

from aicpu_engine.descriptors import TensorDesc
from aicpu_engine.ir.editing import relink
from aicpu_engine.ir.model import Model, Node, Recorded, Tensor
from aicpu_engine.ops.roles import Role, is_constant, role_of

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
        """GE orders ops depth first: a copy follows its source at once, but an input's waits for its first reader."""
        for graph in self._model.graphs:
            nodes: list[Node] = []
            waiting: list[Node] = []
            for node in graph.nodes:
                nodes.append(node)
                (waiting if _waits(node) else nodes).extend(self._added.get(node, ()))
            graph.nodes = nodes + waiting  # the traversal moves each of these before its first reader
        relink(self._model)


def _waits(node: Node) -> bool:
    if node.type == "Cast" and node.inputs and node.inputs[0]:
        node = node.inputs[0].producer
    return role_of(node) in (Role.INPUT, Role.WEIGHT)
