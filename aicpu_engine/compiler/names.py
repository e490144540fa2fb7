"""The names that a plan gives to ops and tensors."""

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.ir.model import Graph, Model, Node, Tensor
from aicpu_engine.ops.layouts import LAYOUT
from aicpu_engine.ops.roles import Role, role_of


class UniqueNames:
    """A name that comes again gets a number."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {}

    def take(self, name: str) -> str:
        count = self._counts[name] = self._counts.get(name, 0) + 1
        return name if count == 1 else self.take(f"{name} #{count}")


def op_labels(model: Model) -> dict[Node, str]:
    return {node: node.name or f"{node.type}#{index}" for index, node in enumerate(model.nodes())}


def name_tensors(compilation: Compilation) -> None:
    """Name every op and tensor while the graph is still the file's.

    Where ops write one name in place, an input or else the last tensor keeps it, and each other adds its op's name.
    """
    tensors = compilation.sources
    if not all(node.name for node in compilation.model.nodes()):
        for node, label in op_labels(compilation.model).items():
            node.name = label
    if len({tensor.name for tensor in tensors} - {""}) == len(tensors):
        return
    names = UniqueNames()
    keepers: dict[tuple[Graph, str], Tensor] = {}
    for tensor in tensors:
        earlier = keepers.get(key := (tensor.producer.graph, tensor.name))
        if not earlier or role_of(earlier.producer) is not Role.INPUT:
            keepers[key] = tensor
    for tensor in tensors:
        node = tensor.producer
        name, is_weight = tensor.name or f"{node.name}:{tensor.index}", role_of(node) is Role.WEIGHT
        if tensor.name and not is_weight and keepers[node.graph, name] is not tensor:
            name = f"{name} ({node.name})"
        tensor.name = name if is_weight else names.take(name)


def name_copies(compilation: Compilation) -> None:
    """A copy is named for its tensor and its form, as in `x:float16`. A model's output keeps the tensor's own name.

    So the row with an output's name has the dtype and the bytes that the caller sees, unless it is an input's too.
    """
    sources = compilation.sources
    originals = {tensor.name: tensor for tensor in sources}
    taken = set(originals)
    for graph in compilation.model.graphs:
        outputs = set(graph.outputs)
        for output in graph.outputs if graph.owner is None else ():
            if output and output not in sources and (inner := originals.pop(output.name, None)):
                is_given = role_of(sources[inner].producer) is Role.INPUT
                if not is_given and inner not in outputs:
                    sources[output] = sources.pop(inner)
    for tensor in compilation.model.tensors():
        if tensor not in sources and role_of(tensor.producer) is not Role.WEIGHT:
            tensor.name = f"{tensor.name}:{_form(tensor)}"
            while tensor.name in taken:
                tensor.name += ":copy"


def _form(tensor: Tensor) -> str:
    return str(tensor.desc.format) if LAYOUT in tensor.attrs else tensor.desc.dtype.name.removeprefix("DT_").lower()
