"""Changing and copying graphs, so that producers and uses stay true."""

from collections.abc import Iterable, Mapping, MutableMapping

from msgspec.structs import replace

from aicpu_engine.ir.model import Graph, Model, Node, Tensor

Copies = MutableMapping[Tensor, Tensor | None]


def disconnect(*nodes: Node) -> None:
    """Remove the nodes from the uses of their inputs."""
    gone = set(nodes)
    for tensor in {tensor for node in nodes for tensor in node.inputs if tensor}:
        tensor.uses = [use for use in tensor.uses if use.node not in gone]


def redirect(model: Model, replacements: Mapping[Tensor, Tensor | None]) -> None:
    """Make all that reads a tensor read its replacement, which may have a replacement in turn."""
    final: dict[Tensor, Tensor | None] = {}
    for start in replacements:
        chain: list[Tensor] = []
        tensor: Tensor | None = start
        while tensor is not None and tensor in replacements and tensor not in final:
            chain.append(tensor)
            final[tensor] = None  # a cycle ends here
            tensor = replacements[tensor]
        final |= dict.fromkeys(chain, tensor and final.get(tensor, tensor))
    for old, new in final.items():
        for use in old.uses:
            use.node.inputs[use.port] = new
        if new is not None:
            new.uses += old.uses
        old.uses = []
    for graph in model.graphs:
        graph.outputs = [tensor and final.get(tensor, tensor) for tensor in graph.outputs]


def copy_nodes(nodes: list[Node], into: Graph, copies: Copies) -> tuple[list[Node], dict[Graph, Graph]]:
    """Return copies of nodes, and of each subgraph within them.

    `copies` gives what stands for each tensor from outside, and gains the copy of each tensor from inside.
    """
    made: list[Node] = []
    graphs: dict[Graph, Graph] = {}
    pairs: list[tuple[Node, Node]] = []
    pending = [(nodes, into, made)]
    for originals, graph, target in pending:
        for node in originals:
            copy = replace(node, graph=graph, inputs=[], outputs=[])
            for output in node.outputs:
                copies[output] = twin = replace(output, producer=copy, uses=[])
                copy.outputs.append(twin)
            if node.subgraphs:
                copy.subgraphs = {key: replace(inner, nodes=[], owner=copy) for key, inner in node.subgraphs.items()}
                for key, inner in node.subgraphs.items():
                    graphs[inner] = copy.subgraphs[key]
                    pending.append((inner.nodes, graphs[inner], graphs[inner].nodes))
            target.append(copy)
            if node.inputs:
                pairs.append((node, copy))
    for node, copy in pairs:
        for tensor in node.inputs:
            copy.add_input(tensor and copies[tensor])
    for graph in graphs.values():
        graph.outputs = [tensor and copies[tensor] for tensor in graph.outputs]
    return made, graphs


def copy_model(model: Model) -> Model:
    """Return a model that passes can change while this one stays as it was read."""
    graphs: dict[Graph, Graph] = {}
    for root in model.graphs:
        if root.owner is None:
            copies: Copies = {}
            graphs[root] = copy = replace(root)
            copy.nodes, inner = copy_nodes(root.nodes, copy, copies)
            copy.outputs = [tensor and copies[tensor] for tensor in root.outputs]
            graphs |= inner
    return replace(
        model,
        graphs=[graphs[graph] for graph in model.graphs],
        notes=list(model.notes),
        findings=list(model.findings),
    )


def dismantle(model: Model, removed: Iterable[Node] = ()) -> None:
    """Break the cycles in a model that is finished with, so that it is freed without the garbage collector."""
    for node in (*model.nodes(), *removed):
        node.inputs.clear()
        node.outputs.clear()
    for graph in model.graphs:
        graph.nodes.clear()
        graph.outputs.clear()
