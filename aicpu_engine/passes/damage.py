"""Finding what a graph names and the file lacks. The memory of those parts is unknown, so no total is complete."""

from collections.abc import Iterator

from aicpu_engine.ir.model import ONNX, Gap, Model, Node
from aicpu_engine.passes.context import PassContext
from aicpu_engine.results import Notice
from aicpu_engine.text import printable, quoted

_LISTED = 3
_ONNX_SUBGRAPHS = {"If": ("then_branch", "else_branch"), "Loop": ("body",), "Scan": ("body",), "SequenceMap": ("body",)}
_DOMAINS_OF_OPS = (ONNX, "ai.onnx.ml", "com.microsoft")
_EXPORTED_FUNCTIONS = "pkg."  # how PyTorch's exporter starts the domain of a function


def find_damage(model: Model, context: PassContext) -> None:
    """Functions must be in place by now, so that a fault in one that nothing calls does not count."""
    if model.format == "onnx":
        _mark_onnx_nodes(model, context)
    model.gaps = gaps = tuple(_gaps(model))
    if gaps:
        listed = "; ".join(f"{gap.type} {quoted(gap.name)}: {gap.reason}" for gap in gaps[:_LISTED])
        more = f"; and {len(gaps) - _LISTED:,} more" if len(gaps) > _LISTED else ""
        message = (
            f"The graph is damaged or partial, so the totals leave out what is missing. {listed}{more}. "
            "Export or dump the whole model again."
        )
        model.notes.insert(0, Notice("DAMAGED_GRAPH", None, printable(message)))


def _gaps(model: Model) -> Iterator[Gap]:
    for graph in model.graphs:
        yield from (Gap(node.name, node.type, node.missing) for node in graph.nodes if node.missing)
        if None in graph.outputs:
            yield Gap(graph.name, "Graph", f"nothing makes its output {graph.outputs.index(None)}", is_graph=True)


def _mark_onnx_nodes(model: Model, context: PassContext) -> None:
    function_domains = {key[0] for key in model.functions if isinstance(key, tuple)}.difference(_DOMAINS_OF_OPS)

    def calls_absent_function(node: Node) -> bool:
        is_call = node.domain in function_domains or node.domain.startswith(_EXPORTED_FUNCTIONS)
        return is_call and node.function is None and not context.resolver.mapper.find(node)

    for node in model.nodes():
        if calls_absent_function(node):
            node.missing = f"the model has no function {quoted(f'{node.domain}.{node.type}')}"
        for key in _ONNX_SUBGRAPHS.get(node.type, ()) if node.domain == ONNX else ():
            if key not in node.subgraphs:
                node.missing = f"it lacks its subgraph {key}"
