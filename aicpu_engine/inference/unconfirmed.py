"""Finding the ops whose shapes are from a rule of ours that no run has confirmed."""

from aicpu_engine.inference.context import PassContext
from aicpu_engine.ir.model import GE, Model, Node


def find_unconfirmed(model: Model, context: PassContext) -> None:
    """An op whose resolution says as much is left out."""
    if not context.dialect.uses_ge_rules:
        return
    nodes = [node for node in model.nodes() if node not in context.inferred_by_plugin and _rests_on_rule(node, model)]
    if nodes:
        from aicpu_engine.ops.tables import ge  # most compiled models need no rule

        model.unconfirmed = frozenset(
            node for node in nodes if node.type in ge.rules and ge.rules[node.type].is_unconfirmed
        )


def _rests_on_rule(node: Node, model: Model) -> bool:
    if node.domain != GE or (node.resolution and node.resolution.is_unconfirmed):
        return False
    is_bounded = any(tensor.extent and tensor.extent.max_elements is not None for tensor in node.outputs)
    return not model.states_shapes or node.is_stale or node.flaws.is_uninferred or is_bounded
