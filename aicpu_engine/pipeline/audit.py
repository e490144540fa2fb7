"""How an op's sizes compare with those that the compiler recorded."""

from aicpu_engine.ir.model import Node
from aicpu_engine.results import Notice, OpResult, Refusal
from aicpu_engine.text import dims_text
from aicpu_engine.warning_codes import WarningCode


def compare(node: Node, result: OpResult | Refusal) -> None:
    if node.recorded.vector is None:
        return
    result.recorded = list(node.recorded.vector)
    if isinstance(result, OpResult) and result.recorded != result.output_memsize_vector:
        pairs = enumerate(zip(result.recorded, result.output_memsize_vector, strict=False))
        message = (
            f"The compiler recorded {dims_text(result.recorded)}, but GE's rule gives "
            f"{dims_text(result.output_memsize_vector)} for the descriptors in the file. They may have changed "
            "after sizing, or this GE has another rule. max_size covers the larger."
        )
        first = next((index for index, (theirs, ours) in pairs if theirs != ours), None)
        result.warnings.append(Notice(WarningCode.RECORDED_MISMATCH, first, message))
