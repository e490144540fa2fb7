"""What must hold of a model after every pass. The tests check it; a run does not pay for it."""

from collections.abc import Iterator

from aicpu_engine.ir.model import Graph, Model, Node, Use


def faults_of(model: Model) -> Iterator[str]:
    """Yield a sentence for each link in the model that does not hold in both directions."""
    graphs, nodes = set(model.graphs), set(model.nodes())
    if len(graphs) != len(model.graphs) or len(nodes) != sum(len(graph.nodes) for graph in model.graphs):
        yield "A graph or a node is listed twice."
    uses = {use for node in nodes for tensor in node.outputs for use in tensor.uses}
    for graph in model.graphs:
        if graph.owner and (graph.owner not in nodes or graph not in graph.owner.subgraphs.values()):
            yield f"{graph} is not a subgraph of its owner."
        for tensor in filter(None, graph.outputs):
            if tensor.producer not in nodes or not _encloses(tensor.producer.graph, graph):
                yield f"The output {tensor} of {graph} is made by no node that the graph can see."
        for node in graph.nodes:
            if node.graph is not graph:
                yield f"{node} lies in {graph}, but names {node.graph}."
            for inner in node.subgraphs.values():
                if inner.owner is not node or inner not in graphs:
                    yield f"The subgraph {inner} of {node} has another owner, or is not in the model."
            for port, source in enumerate(node.inputs):
                if source and Use(node, port) not in uses:
                    yield f"Input {port} of {node} is not among the uses of {source}."
                if source and (source.producer not in nodes or not _encloses(source.producer.graph, graph)):
                    yield f"Input {port} of {node} is made by no node that it can see."
                if source and source.producer.outputs[source.index : source.index + 1] != [source]:
                    yield f"Input {port} of {node} is not an output of its producer."
            yield from _output_faults(node, nodes)


def _output_faults(node: Node, nodes: set[Node]) -> Iterator[str]:
    for index, tensor in enumerate(node.outputs):
        if tensor.producer is not node or tensor.index != index:
            yield f"Output {index} of {node} names another producer or index."
        for use in tensor.uses:
            if use.node not in nodes or use.node.inputs[use.port : use.port + 1] != [tensor]:
                yield f"{tensor} lists a use by {use.node}, which does not read it."


def _encloses(outer: Graph, graph: Graph) -> bool:
    while graph is not outer and graph.owner:
        graph = graph.owner.graph
    return graph is outer
