"""Ops whose stated shapes may be placeholders, in a file that gives every tensor a descriptor."""

from aicpu_engine.ir.model import TRACED, Model, Node
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.sizing.bounds import lacks_bound


def mark_as_uninferred(node: Node) -> None:
    node.mark(is_uninferred=True)
    for tensor in node.outputs:
        tensor.lacks_shape = not tensor.desc.shape and TRACED not in tensor.attrs


def is_laid_out(node: Node) -> bool:
    """Whether a compiler has given the op its memory, which it does only after inference."""
    return node.recorded.vector is not None or any(tensor.recorded_offset is not None for tensor in node.outputs)


def needs_inference(model: Model) -> bool:
    """Whether any tensor of a GE graph lacks a bound, or looks as if it might never have been inferred."""
    return any(
        any(lacks_bound(tensor.desc) for tensor in node.outputs) or (not model.is_compiled and may_be_uninferred(node))
        for node in model.nodes()
    )


def may_be_uninferred(node: Node) -> bool:
    if node.flaws.is_uninferred:
        return True
    is_scalar = bool(node.outputs) and not any(tensor.desc.shape for tensor in node.outputs)
    return is_scalar and role_of(node) is Role.COMPUTE and not is_laid_out(node)
