"""Which ops of a graph are reported, and how their sizes compare with the compiler's own."""

from aicpu_engine.graph import Graph, Node
from aicpu_engine.results import Notice, OpResult, Refusal, Report
from aicpu_engine.sizing.diagnose import unsafe_error
from aicpu_engine.sizing.helpers import UNKNOWN_SHAPE
from aicpu_engine.text import dims_text

UNINFERRED = Notice(
    "NOT_INFERRED",
    None,
    "The graph was saved before shape inference, so outputs shown as [] have no shape yet and their sizes are "
    "placeholders. Give a later dump, such as that of the Build stage, or the .om.",
)


def is_on_aicpu(node: Node) -> bool:
    """Only AICPU sets the unknown-shape flag. An op too damaged to show its placement is reported too."""
    if node.on_aicpu is not None:
        return node.on_aicpu
    return UNKNOWN_SHAPE in node.op.attrs or node.op.outputs is None


def compare(node: Node, result: OpResult | Refusal) -> None:
    if node.recorded is None:
        return
    result.recorded = list(node.recorded)
    if isinstance(result, OpResult) and result.recorded != result.output_memsize_vector:
        pairs = enumerate(zip(result.recorded, result.output_memsize_vector, strict=False))
        message = (
            f"The compiler recorded {dims_text(result.recorded)}, but GE's rule gives "
            f"{dims_text(result.output_memsize_vector)} for the descriptors in the file. They may have changed "
            "after sizing, or this GE has another rule. max_size covers the larger."
        )
        for theirs, output in zip(result.recorded, result.outputs, strict=False):
            if output.max_size is not None and theirs > max(output.size, output.max_size):
                output.max_size, output.bound = theirs, "deferred" if output.bound == "deferred" else "none"
        first = next((index for index, (theirs, ours) in pairs if theirs != ours), None)
        result.warnings.append(Notice("RECORDED_MISMATCH", first, message))


def doubt_scalars(result: OpResult, strict: bool) -> None:
    """Withdraw the promise from each output that GE has not yet given a shape."""
    for index, output in enumerate(result.outputs):
        if not output.shape and output.bound == "exact":
            if strict:
                raise unsafe_error(index, [UNINFERRED])
            output.bound, output.max_size = "none", None


def summarise(graph: Graph, report: Report, aicpu_only: bool) -> None:
    summary = report.summary
    summary.ops += graph.duplicates
    summary.selection = "aicpu" if aicpu_only else "all"
    summary.duplicates = graph.duplicates or None
    audited = [result for result in report.results if isinstance(result, OpResult) and result.recorded is not None]
    if any(isinstance(node, Node) and node.uninferred for node in graph.nodes):
        report.warnings.append(UNINFERRED)
    summary.audited = len(audited)
    summary.mismatched = sum(result.recorded != result.output_memsize_vector for result in audited)
