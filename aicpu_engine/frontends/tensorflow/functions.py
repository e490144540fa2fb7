"""Giving each TensorFlow node that names a function a copy of its body, as a subgraph."""

from collections.abc import Mapping
from typing import Any

from aicpu_engine.errors import cannot_infer
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.ir.editing import Copies, copy_nodes
from aicpu_engine.ir.model import TENSORFLOW, AttrReference, Function, FunctionReference, Graph, Model, Node
from aicpu_engine.text import counted, quoted

# The attrs that name each op's subgraphs, in GE's order, and how many of its inputs they do not get.
_SUBGRAPHS = {
    op_type: facts
    for op_types, facts in {
        "If StatelessIf _If": (("then_branch", "else_branch"), 1),
        "Case StatelessCase": (("branches",), 1),
        "While StatelessWhile _While": (("cond", "body"), 0),
        "PartitionedCall StatefulPartitionedCall": (("f",), 0),
    }.items()
    for op_type in op_types.split()
}


def attach_functions(model: Model, context: FixUpContext) -> None:
    """A node whose type is a function becomes a PartitionedCall, as in GE."""
    limits, count = context.limits, 0
    if model.functions and _copied_ops(model.graphs[0], (), model, context, {}) > limits.max_ops:
        raise limits.exceeded("max_ops", "the number of ops, with every function call followed,")
    pending: list[tuple[Graph, tuple[str, ...]]] = [(model.graphs[0], ())]
    for graph, callers in pending:
        for node in graph.nodes:
            if node.domain != TENSORFLOW or node.error:
                continue
            if node.type in model.functions and not context.resolver.mapper.find(node):
                node.type, node.attrs = "PartitionedCall", {"f": FunctionReference(node.type, node.attrs)}
            if node.type not in _SUBGRAPHS:
                continue
            references = _references(node)
            if fault := _fault(node, references, model.functions, callers):
                node.error = cannot_infer(fault)
                if not all(isinstance(r, FunctionReference) and r.name in model.functions for r in references.values()):
                    node.mark(missing=fault)
                continue
            if len(callers) >= limits.max_nesting:
                raise limits.exceeded("max_nesting", "the depth of subgraphs and function calls")
            for key, (name, attrs) in references.items():
                count += len(model.functions[name].body.nodes) + 1
                if count > limits.max_ops:
                    raise limits.exceeded("max_ops", "the number of ops, with every function call followed,")
                inner = _instance(model.functions[name], f"{node.name}/{key}", attrs, node)
                node.subgraphs = {**node.subgraphs, key: inner}
                model.graphs.append(inner)
                pending.append((inner, (*callers, name)))
            node.attrs = {key: value for key, value in node.attrs.items() if key not in _SUBGRAPHS[node.type][0]}


def _copied_ops(
    graph: Graph, callers: tuple[str, ...], model: Model, context: FixUpContext, counts: dict[str, int]
) -> int:
    """Count before anything is copied. A function that is passed in as an attr is counted only as it is copied."""
    count = 0
    for node in graph.nodes if len(callers) < context.limits.max_nesting else ():
        if node.domain != TENSORFLOW or node.error:
            continue
        if node.type in model.functions and not context.resolver.mapper.find(node):
            names = [] if node.type in callers else [node.type]
        elif node.type in _SUBGRAPHS and not _fault(node, _references(node), model.functions, callers):
            names = [reference.name for reference in _references(node).values()]
        else:
            continue
        for name in names:
            if name not in counts:
                body = model.functions[name].body
                counts[name] = len(body.nodes) + 1 + _copied_ops(body, (*callers, name), model, context, counts)
            count += counts[name]
    return count


def _references(node: Node) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key in _SUBGRAPHS[node.type][0]:
        value = node.attrs.get(key)
        is_list = type(value) is tuple and value and key == "branches"
        found |= {f"{key}{at}": item for at, item in enumerate(value or ())} if is_list else {key: value}
    return found


def _fault(
    node: Node, references: Mapping[str, Any], functions: Mapping[object, Function], callers: tuple[str, ...]
) -> str | None:
    given = len(node.inputs) - _SUBGRAPHS[node.type][1]
    for key, reference in references.items():
        if not isinstance(reference, FunctionReference):
            return f"the attr {key} must name a function"
        if reference.name not in functions:
            return f"the graph's library has no function {quoted(reference.name)}"
        if reference.name in callers:
            return f"the function {quoted(reference.name)} calls itself, so its memory has no bound"
        if (taken := functions[reference.name].parameter_count) != given:
            return f"the function {quoted(reference.name)} takes {counted(taken, 'input')}, but is given {given}"
    return None


def _instance(function: Function, name: str, attrs: Mapping[str, Any], owner: Node) -> Graph:
    graph = Graph(name, owner=owner, awaited={f"{name}/{op}" for op in function.body.awaited})
    copies: Copies = {}
    graph.nodes = copy_nodes(function.body.nodes, graph, copies)[0]
    graph.outputs = [tensor and copies[tensor] for tensor in function.body.outputs]
    for node in graph.nodes:
        node.name, node.attrs = f"{name}/{node.name}", _bound(node.attrs, attrs)
        for tensor in node.outputs:
            tensor.name = f"{name}/{tensor.name}"
    return graph


def _bound(attrs: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    def value_of(value: Any) -> Any:
        if isinstance(value, FunctionReference):
            return value._replace(attrs=_bound(value.attrs, given))
        return given.get(value.name) if isinstance(value, AttrReference) else value

    return {key: value_of(value) for key, value in attrs.items()}
