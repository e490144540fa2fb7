"""Telling the ops that were saved before shape inference. GE writes a shape that it lacks as it writes a scalar."""

from collections import defaultdict
from math import prod

from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.frontends.uninferred import is_laid_out, mark_as_uninferred, may_be_uninferred
from aicpu_engine.ir.model import Graph, Model, Node
from aicpu_engine.ops.roles import Role, role_of


def mark_uninferred(model: Model, context: FixUpContext) -> None:
    """Inference copies each output's shape to its consumers. Mark the ops where it did not, and those after them."""
    pending = []
    consumers: dict[Node, list[Node]] = defaultdict(list)
    for node in model.nodes():
        if not model.is_compiled:
            pending += _producers_of_false_scalars(node)
        if is_laid_out(node) or all(tensor.desc.shape for tensor in node.outputs):
            continue
        for desc, source in zip(node.input_descs, node.inputs, strict=False):
            if source and not desc.shape:
                if not (shape := source.desc.shape):
                    consumers[source.producer].append(node)
                elif prod(shape) != 1 or -1 in shape:  # engines do write a scalar as [1]
                    pending.append(node)
    while pending:
        node = pending.pop()
        if not node.flaws.is_uninferred:
            mark_as_uninferred(node)
            pending += consumers[node]
    if not model.is_compiled:
        for graph in model.graphs:
            _mark_the_rest(graph)


def _producers_of_false_scalars(node: Node) -> list[Node]:
    """Return the ops that state a scalar where this one, in the same format, reads many elements."""
    return [
        source.producer
        for desc, source in zip(node.input_descs, node.inputs, strict=False)
        if source and not source.desc.shape and desc.shape and min(desc.shape) > 0 and max(desc.shape) > 1
        if desc.format == source.desc.format and role_of(source.producer) is Role.COMPUTE
    ]


def _mark_the_rest(graph: Graph) -> None:
    """A parser gives some ops their inputs' shapes. Where most ops were not inferred, no scalar can be trusted."""
    marked = sum(node.flaws.is_uninferred for node in graph.nodes)
    computing = [node for node in graph.nodes if marked and role_of(node) is Role.COMPUTE]
    if marked > sum(any(tensor.desc.shape for tensor in node.outputs) for node in computing):
        for node in filter(may_be_uninferred, computing):
            mark_as_uninferred(node)
