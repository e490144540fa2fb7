"""Attention is one op in a file, but runs as two matrix products around a softmax, whose scores reach memory."""

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.ir.model import PYTORCH, Node, Tensor
from aicpu_engine.ops.traits import record_of
from aicpu_engine.symbolic.descriptions import describe
from aicpu_engine.symbolic.values import Value


def expose_attention_scores(compilation: Compilation) -> None:
    inputs: dict[Node, list[Tensor | None]] = {}
    for graph in compilation.model.graphs:
        nodes, graph.nodes = graph.nodes, []
        for node in nodes:
            if node.domain == PYTORCH and record_of(node).hides_scores and (operands := _last_operands(node)):
                inputs[node] = operands
            graph.nodes.append(node)
    compilation.set_inputs(inputs)


def _last_operands(node: Node) -> list[Tensor | None]:
    """Add the steps before the last product, and return what that reads. Return nothing if the op lacks a shape."""
    tensors = [tensor for tensor in (*node.outputs[:1], *node.inputs[:3]) if tensor]
    known = [tensor.value for tensor in tensors if tensor.value and len(tensor.value.dims or ()) >= 2]
    if len(known) < 4 or node.error:
        return []
    (_, query, key, value), (result, _, keys, values) = tensors, known
    if node.attrs.get("enable_gqa") and keys.shape[:-2] != result.shape[:-2]:  # each group of heads gets a copy
        key = _step(node, "keys", "aten.expand.default", [key], keys.shaped(*result.shape[:-2], *keys.shape[-2:]))
        repeated = values.shaped(*result.shape[:-2], *values.shape[-2:])
        value = _step(node, "values", "aten.expand.default", [value], repeated)
    each_pair = result.shaped(*result.shape[:-1], keys.shape[-2])
    scores = _step(node, "scores", "aten.bmm.default", [query, key], each_pair)
    return [_step(node, "softmax", "aten._softmax.default", [scores, *node.inputs[3:]], each_pair), value]


def _step(whole: Node, name: str, op_type: str, inputs: list[Tensor | None], value: Value) -> Tensor:
    node = Node(whole.graph, op_type, f"{whole.name}:{name}", {}, PYTORCH)
    for tensor in inputs:
        node.add_input(tensor)
    found = describe(value)
    output = node.add_output(found.desc(), node.name)
    output.value, output.extent = value, found.extent
    whole.graph.nodes.append(node)
    return output
