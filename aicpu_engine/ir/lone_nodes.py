"""A descriptor as a node, for the passes that need a graph."""

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.ir.model import Graph, Node, Resolution


def add_op(graph: Graph, op: OpDesc, resolution: Resolution | None = None) -> Node:
    """Add a descriptor to a graph, as a node with no edges."""
    node = Node(graph, op.type, op.name, op.attrs, input_descs=op.inputs, resolution=resolution)
    if op.outputs is None:
        node.mark(lacks_outputs=True)
    for desc in op.outputs or ():
        node.add_output(desc)
    for tensor, extent in zip(node.outputs, resolution.extents if resolution else (), strict=False):
        tensor.extent = extent
    graph.nodes.append(node)
    return node
