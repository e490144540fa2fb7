"""Ops that no edge connects: descriptors, and the entries of a single-op file."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.ir.model import Graph, Location, Node, Resolution
from aicpu_engine.results import Notice, Refusal


class Batch(NamedTuple):
    """An op that could not be read holds its place as a refusal. No graph is built until a pass needs one."""

    format: str
    ops: Sequence[OpDesc | Refusal]
    location: Callable[[int], Location]  # of the op with this index
    op_notes: Mapping[int, tuple[Notice, ...]] = {}
    notes: tuple[Notice, ...] = ()
    resolves_unasked: bool = False  # its ops are from before compilation


def add_op(graph: Graph, op: OpDesc, resolution: Resolution | None = None) -> Node:
    """Add a descriptor to a graph, as a node with no edges."""
    node = Node(graph, op.type, op.name, op.attrs, input_descs=op.inputs, lacks_outputs=op.outputs is None)
    node.resolution = resolution
    for desc in op.outputs or ():
        node.add_output(desc)
    for tensor, extent in zip(node.outputs, resolution.extents if resolution else (), strict=False):
        tensor.extent = extent
    graph.nodes.append(node)
    return node
