"""The inputs and outputs of a node whose file describes no tensor."""

from aicpu_engine.errors import cannot_infer
from aicpu_engine.ir.model import OUTPUT_PORT, Node
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted


def input_values(node: Node) -> list[Value | None]:
    """A format belongs to a port, so none is passed along an edge."""
    layouts = [desc.format for desc in node.input_descs] + [None] * len(node.inputs)
    values = (tensor.value if tensor else None for tensor in node.inputs)
    return [
        value.replace(layout=layout) if value and value.layout != layout else value
        for value, layout in zip(values, layouts, strict=False)
    ]


def fit_outputs(node: Node, values: list[Value] | None) -> list[Value]:
    """Give a TensorFlow node the outputs that its rule found and nothing reads. Raises AicpuError."""
    if values is None:
        origin = quoted(node.origin.type if node.origin else node.type)
        raise cannot_infer(f"no rule knows TensorFlow's {origin}. Give a --plugin with that origin type")
    if len(values) > 1 and (unplaced := [tensor.attrs[OUTPUT_PORT][0] for tensor in node.outputs if tensor.attrs]):
        reason = f"its function reads the output {quoted(unplaced[0])}, and the plugin does not say which one that is"
        raise cannot_infer(f"{reason}; name the outputs, as in @rule(..., outputs=...)", "outputs")
    if any(tensor.uses for tensor in node.outputs[len(values) :]):
        node.missing = f"its output {len(node.outputs) - 1} is read, but it has no such output"
    for index in range(len(node.outputs), len(values)):
        node.add_output(name=f"{node.name}:{index}")
    return values
