"""Resolving every op of a Graph."""

from collections.abc import Iterator

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.graph import Graph, Node
from aicpu_engine.ops.lowering import Step, complete
from aicpu_engine.ops.resolver import Resolver
from aicpu_engine.results import Refusal

# GE handles these itself; no AICPU kernel is sought for them.
_STRUCTURAL = {"Data", "RefData", "Const", "Constant", "FileConstant", "Variable", "NetOutput", "PlaceHolder", "End"}


def resolve_graph(graph: Graph, resolver: Resolver, asked: bool) -> Graph:
    if graph.subgraphs:
        nodes = _connected([node for node in graph.nodes if isinstance(node, Node)], resolver, asked)
        return replace(graph, nodes=tuple(nodes), notes=(*graph.notes, *resolver.tree.problems))
    loose = tuple(part for node in graph.nodes for part in _alone(node, resolver, asked))
    added = len(loose) - len(graph.nodes)
    return replace(graph, nodes=loose, notes=(*graph.notes, *resolver.tree.problems), added=added)


def _alone(node: Node | Refusal, resolver: Resolver, asked: bool) -> Iterator[Node | Refusal]:
    if isinstance(node, Refusal):
        yield node
        return
    try:
        parts = resolver.resolve(node.op, asked)
    except AicpuError as error:
        yield replace(node, error=error)
        return
    for op, resolution in parts:
        yield replace(node, op=op, resolution=resolution)


def _connected(nodes: list[Node], resolver: Resolver, asked: bool) -> list[Node]:
    """The ops of a GE graph are GE's already, so none is mapped or expanded."""
    for index, node in enumerate(nodes):
        if node.error or node.op.type in _STRUCTURAL or node.on_aicpu is False:
            continue
        op = _fed(node, nodes)
        known = not any(edge and nodes[edge.node].uninferred for edge in node.sources)
        try:
            step = _inferred(op, resolver, node.uninferred) if known and node.recorded is None else None
            if step:
                node = replace(node, uninferred=False)
            elif node.uninferred:
                continue
            op, resolution = resolver.place(step or complete(op, resolver.registry), asked)
            nodes[index] = replace(node, op=op, resolution=resolution)
        except AicpuError as error:
            nodes[index] = replace(node, error=error)
    return nodes


def _inferred(op: OpDesc, resolver: Resolver, uninferred: bool) -> Step | None:
    """Replace outputs that only look like scalars by those of the op's rule, if it has one."""
    if not uninferred and (op.type not in resolver.registry or any(output.shape for output in op.outputs or ())):
        return None
    try:
        step = complete(replace(op, outputs=None), resolver.registry)
    except AicpuError as error:
        if error.code == ErrorCode.PLUGIN_FAILED:
            raise
        return None
    outputs = step.op.outputs
    return step if outputs is not None and (uninferred or any(output.shape for output in outputs)) else None


def _fed(node: Node, nodes: list[Node]) -> OpDesc:
    """Give each input what its producer knows: a constant's value, and the shape or range if the input lacks it."""
    inputs: list[TensorDesc] = list(node.op.inputs)
    for index, (tensor, edge) in enumerate(zip(inputs, node.sources, strict=False)):
        if edge and edge.output < len(outputs := nodes[edge.node].op.outputs or ()):
            source = outputs[edge.output]
            if node.uninferred or (source.shape == tensor.shape and source.shape_range and not tensor.shape_range):
                inputs[index] = replace(source, name=tensor.name)
            elif source.const_value is not None:
                inputs[index] = replace(tensor, const_value=source.const_value)
    return replace(node.op, inputs=tuple(inputs))
