"""Preparing the nodes of a graph or a local function: their order, and the attrs that a call passes in."""

from collections.abc import Container, Iterator, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from onnx import AttributeProto, GraphProto, NodeProto


def graphs_of(node: NodeProto) -> Iterator[tuple[str, GraphProto]]:
    for attr in node.attribute:
        if attr.HasField("g"):
            yield attr.name, attr.g


def _needs(node: NodeProto) -> Iterator[str]:
    yield from node.input
    for _, graph in graphs_of(node):
        own = {item.name for item in graph.input} | {item.name for item in graph.initializer}
        own.update(name for inner in graph.node for name in inner.output)
        used = [output.name for output in graph.output] + [name for inner in graph.node for name in _needs(inner)]
        yield from (name for name in used if name not in own)


def is_ready(node: NodeProto, made: Container[str]) -> bool:
    return all(not name or name in made for name in _needs(node))


def in_order(nodes: Sequence[NodeProto]) -> list[NodeProto]:
    """ONNX wants each node after its inputs, but runtimes take any order, and some exporters rely on that."""
    makers = {name: index for index, node in enumerate(nodes) for name in node.output if name}
    needs = {index: [makers[name] for name in _needs(node) if name in makers] for index, node in enumerate(nodes)}
    try:
        return [nodes[index] for index in TopologicalSorter(needs).static_order()]
    except CycleError:
        return list(nodes)


def bound(node: NodeProto, arguments: Mapping[str, AttributeProto], absent: Container[str]) -> NodeProto:
    """Return a copy of a function's node with the call's attrs in place of its references, less the inputs left out."""
    copy = NodeProto()
    copy.CopyFrom(node)
    _bind(copy, arguments, absent)
    return copy


def _bind(node: NodeProto, arguments: Mapping[str, AttributeProto], absent: Container[str]) -> None:
    for index, name in enumerate(node.input):
        if name in absent:
            node.input[index] = ""
    for attr in list(node.attribute):
        if not attr.ref_attr_name:
            for inner in attr.g.node:
                _bind(inner, arguments, absent)
        elif attr.ref_attr_name in arguments:
            name = attr.name
            attr.CopyFrom(arguments[attr.ref_attr_name])
            attr.name = name
        else:
            node.attribute.remove(attr)
