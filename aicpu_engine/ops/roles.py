"""What an op is to the graph around it. Only GE's own ops have a role by their type: `my.domain.End` is no sink."""

from collections.abc import Iterable

from aicpu_engine.ir.model import GE, ONNX, Graph, Model, Node, Tensor
from aicpu_engine.ops.records import Role as Role
from aicpu_engine.ops.structural import GE_STRUCTURE, ONNX_STRUCTURE

_STRUCTURES = {GE: GE_STRUCTURE, ONNX: ONNX_STRUCTURE}
_GE_ROLES, _ONNX_ROLES = (
    {op_type: record.role for op_type, record in structure.items() if record.role is not Role.COMPUTE}
    for structure in (GE_STRUCTURE, ONNX_STRUCTURE)
)
_CONSTANTS = {
    (domain, op_type)
    for domain, structure in _STRUCTURES.items()
    for op_type, record in structure.items()
    if record.role is Role.WEIGHT and not record.is_variable
}
_VARIABLE_TYPES = {
    op_type for structure in _STRUCTURES.values() for op_type, record in structure.items() if record.is_variable
}
# An enum is slow to give a member, and every pass asks for the role of every node.
_COMPUTE, _VIEW = Role.COMPUTE, Role.VIEW
STRUCTURAL = (Role.INPUT, Role.WEIGHT, Role.SINK)  # GE handles these itself, and seeks no kernel for them


def role_of(node: Node) -> Role:
    if node.domain == ONNX:
        return _ONNX_ROLES.get(node.type, _COMPUTE)
    if node.domain == GE:
        return _GE_ROLES.get(node.type) or (_VIEW if node.attrs.get("reference") else _COMPUTE)
    return _COMPUTE


def with_role(nodes: Iterable[Node], role: Role) -> list[Node]:
    """Return the nodes that have a role. Only those whose type or attr can give it are asked."""
    if role is not _COMPUTE:
        types = {op_type for roles in (_GE_ROLES, _ONNX_ROLES) for op_type in roles if roles[op_type] is role}
        is_view = role is _VIEW
        nodes = [n for n in nodes if n.type in types or (is_view and n.domain == GE and "reference" in n.attrs)]
    return [node for node in nodes if role_of(node) is role]


def variables_of(model: Model) -> list[Node]:
    """Return the weights that are no constants."""
    nodes = [node for node in model.nodes() if node.type in _VARIABLE_TYPES]
    return [node for node in with_role(nodes, Role.WEIGHT) if not is_constant(node)]


def is_constant(node: Node) -> bool:
    """A weight that is no variable."""
    return (node.domain, node.type) in _CONSTANTS


def is_back_edge(node: Node) -> bool:
    return role_of(node) is Role.BACK_EDGE


def is_while(node: Node) -> bool:
    return node.domain == GE and node.type in ("While", "StatelessWhile", "_While")


def inputs_of(graph: Graph) -> list[Node]:
    """Return the nodes that stand for a graph's inputs, by their `index` attr or else in file order."""
    nodes = with_role(graph.nodes, Role.INPUT)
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
