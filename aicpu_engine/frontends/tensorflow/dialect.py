"""What is particular to a TensorFlow graph once it is read."""

from aicpu_engine.errors import cannot_infer
from aicpu_engine.frontends.frontend import Dialect
from aicpu_engine.frontends.tensorflow.functions import attach_functions
from aicpu_engine.frontends.tensorflow.mapping import map_tensorflow_ops
from aicpu_engine.frontends.tensorflow.refusals import parser_findings
from aicpu_engine.ir.model import OUTPUT_PORT, Node
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted


def _fit_outputs(node: Node, values: list[Value] | None) -> list[Value]:
    """Give a node the outputs that its rule found and nothing reads. Raises AicpuError."""
    if values is None:
        origin = quoted(node.origin.type if node.origin else node.type)
        raise cannot_infer(f"no rule knows TensorFlow's {origin}. Give a --plugin with that origin type")
    if len(values) > 1 and (unplaced := [tensor.attrs[OUTPUT_PORT][0] for tensor in node.outputs if tensor.attrs]):
        reason = f"its function reads the output {quoted(unplaced[0])}, and the plugin does not say which one that is"
        raise cannot_infer(f"{reason}; name the outputs, as in @rule(..., outputs=...)", "outputs")
    if any(tensor.uses for tensor in node.outputs[len(values) :]):
        node.mark(missing=f"its output {len(node.outputs) - 1} is read, but it has no such output")
    for index in range(len(node.outputs), len(values)):
        node.add_output(name=f"{node.name}:{index}")
    return values


DIALECT = Dialect(
    before_inference=(attach_functions, map_tensorflow_ops),
    lists_unread_outputs=False,
    fit_outputs=_fit_outputs,
    parser_findings=parser_findings,
)
