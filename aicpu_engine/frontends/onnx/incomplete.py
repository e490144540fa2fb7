"""Finding the nodes that lack their opset, their function or a subgraph."""

from aicpu_engine.errors import cannot_infer
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.frontends.onnx.inline import function_key
from aicpu_engine.ir.model import ONNX, Model, Node
from aicpu_engine.text import quoted

_SUBGRAPHS = {"If": ("then_branch", "else_branch"), "Loop": ("body",), "Scan": ("body",), "SequenceMap": ("body",)}
_DOMAINS_OF_OPS = (ONNX, "ai.onnx.ml", "com.microsoft")
_EXPORTED_FUNCTIONS = "pkg."  # how PyTorch's exporter starts the domain of a function


def mark_incomplete_nodes(model: Model, context: FixUpContext) -> None:
    """Functions must be in place by now, so that a fault in one that nothing calls does not count."""
    function_domains = {key[0] for key in model.functions if isinstance(key, tuple)}.difference(_DOMAINS_OF_OPS)

    def calls_absent_function(node: Node) -> bool:
        is_call = node.domain in function_domains or node.domain.startswith(_EXPORTED_FUNCTIONS)
        return is_call and function_key(node) not in model.functions and not context.resolver.mapper.find(node)

    for node in model.nodes():
        if not node.opset and not node.is_implicit and not node.error:
            node.error = cannot_infer(f"the model imports no opset of the domain {quoted(node.domain)}")
        if node.domain != ONNX:
            if calls_absent_function(node):
                node.mark(missing=f"the model has no function {quoted(f'{node.domain}.{node.type}')}")
        elif node.type in _SUBGRAPHS:
            for key in _SUBGRAPHS[node.type]:
                if key not in node.subgraphs:
                    node.mark(missing=f"it lacks its subgraph {key}")
