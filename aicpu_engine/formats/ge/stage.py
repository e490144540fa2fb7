"""Telling an op that was saved before shape inference. GE writes a shape that it lacks as it writes a scalar."""

from collections import defaultdict
from math import prod

from msgspec.structs import replace

from aicpu_engine.graph import Node


def mark_uninferred(nodes: list[Node]) -> None:
    """Inference copies each output's shape to its consumers. Mark the ops where it did not, and those after them."""
    pending = []
    consumers: dict[int, list[int]] = defaultdict(list)
    for index, node in enumerate(nodes):
        if node.storage.offsets or node.recorded is not None or all(out.shape for out in node.op.outputs or ()):
            continue
        for tensor, edge in zip(node.op.inputs, node.sources, strict=False):
            if edge and not tensor.shape and edge.output < len(outputs := nodes[edge.node].op.outputs or ()):
                shape = outputs[edge.output].shape
                if not shape:
                    consumers[edge.node].append(index)
                elif prod(shape) != 1 or -1 in shape:  # engines do write a scalar as [1]
                    pending.append(index)
    while pending:
        index = pending.pop()
        if not nodes[index].uninferred:
            nodes[index] = replace(nodes[index], uninferred=True)
            pending += consumers[index]
