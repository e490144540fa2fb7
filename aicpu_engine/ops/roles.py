"""What an op is to the graph around it. Only GE's own ops have a role by their type: `my.domain.End` is no sink."""

from enum import Enum

from aicpu_engine.ir.model import GE, ONNX, Graph, Node, Tensor


class Role(Enum):
    INPUT = "input"
    WEIGHT = "weight"  # a constant or a variable
    SINK = "sink"  # it marks a graph's outputs, and makes nothing
    VIEW = "view"  # it gives back an input's memory
    CLEARER = "clearer"  # its workspace is the memory of other ops, which it fills with zeros
    LOOP_ENTRY = "loop entry"  # every trip of a loop reads its output
    BACK_EDGE = "back edge"  # the next trip of a loop reads its output
    COMPUTE = "compute"


_GE_ROLES = {
    op_type: role
    for role, op_types in {
        Role.INPUT: "Data RefData AippData PlaceHolder",
        Role.WEIGHT: "Const Constant FileConstant ConstPlaceHolder Variable VariableV2",
        Role.SINK: "NetOutput End",
        Role.CLEARER: "AtomicAddrClean MemSet",
        Role.LOOP_ENTRY: "Enter RefEnter",
        Role.BACK_EDGE: "NextIteration RefNextIteration",
    }.items()
    for op_type in op_types.split()
}
STRUCTURAL = (Role.INPUT, Role.WEIGHT, Role.SINK)  # GE handles these itself, and seeks no kernel for them


def role_of(node: Node) -> Role:
    if node.domain != GE:
        return Role.WEIGHT if node.type == "Constant" and node.domain == ONNX else Role.COMPUTE
    return _GE_ROLES.get(node.type) or (Role.VIEW if node.attrs.get("reference") else Role.COMPUTE)


def is_constant(node: Node) -> bool:
    """A weight that is no variable."""
    return role_of(node) is Role.WEIGHT and not node.type.startswith("Variable")


def is_back_edge(node: Node) -> bool:
    return role_of(node) is Role.BACK_EDGE


def is_while(node: Node) -> bool:
    return node.domain == GE and node.type in ("While", "StatelessWhile", "_While")


def inputs_of(graph: Graph) -> list[Node]:
    """Return the nodes that stand for a graph's inputs, by their `index` attr or else in file order."""
    nodes = [node for node in graph.nodes if role_of(node) is Role.INPUT]
    is_numbered = all(type(node.attrs.get("index")) is int for node in nodes)
    return sorted(nodes, key=lambda node: node.attrs["index"]) if is_numbered else nodes


def viewed_input(output: Tensor) -> Tensor | None:
    """An op such as Assign gives back an input, which is the one with the output's name, or else the first."""
    node = output.producer
    if role_of(node) is not Role.VIEW:
        return None
    if output.desc.name:
        return next(
            (t for t, desc in zip(node.inputs, node.input_descs, strict=False) if desc.name == output.desc.name), None
        )
    return node.inputs[0] if node.inputs and not output.index else None
