"""Whether an op runs on AICPU."""

from aicpu_engine.ir.model import Model, Node
from aicpu_engine.sizing.helpers import UNKNOWN_SHAPE


def runs_on_aicpu(node: Node, model: Model) -> bool:
    """Where the file does not say, an op counts if it has a kernel there or its rule makes it depend on data.

    Only AICPU sets the unknown-shape flag, and a descriptor is taken to describe an AICPU op.
    """
    if node.recorded.on_aicpu is not None:
        return node.recorded.on_aicpu
    if not model.is_connected or (model.is_placed and UNKNOWN_SHAPE in node.attrs):
        return True
    return node.resolution.suits_aicpu if node.resolution else UNKNOWN_SHAPE in node.attrs
