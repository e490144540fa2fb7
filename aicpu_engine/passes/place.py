"""Which engine runs an op. What a compiled file records wins over what the OPP tree implies."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from aicpu_engine.ir.model import Model, Node
from aicpu_engine.passes.context import PassContext
from aicpu_engine.sizing.helpers import UNKNOWN_SHAPE

if TYPE_CHECKING:
    from aicpu_engine.ops.engine_choice import EngineChooser


def runs_on_aicpu(node: Node, model: Model) -> bool:
    """Where neither the file nor a placement says, an op counts if it has a kernel there or depends on data.

    Only AICPU sets the unknown-shape flag, and a descriptor is taken to describe an AICPU op.
    """
    if node.recorded.on_aicpu is not None:
        return node.recorded.on_aicpu
    if model.is_placed and UNKNOWN_SHAPE in node.attrs:
        return True
    if node.placement and node.placement.engine == "HOST":  # a host kernel is the AICPU engine's; control flow has none
        kernel = node.resolution.kernel if node.resolution else None
        return kernel is not None and kernel.engine == "DNN_VM_HOST_CPU"
    if node.placement and node.placement.engine != "UNKNOWN":
        return node.placement.engine == "AICPU"
    if not model.is_connected:
        return True
    return node.resolution.suits_aicpu if node.resolution else UNKNOWN_SHAPE in node.attrs


def place_ops(model: Model, context: PassContext) -> None:
    """Without an AI Core table, only a file that records its engines is placed."""
    from aicpu_engine.passes.fold import folded_nodes

    chooser = context.load_chooser()
    if chooser.tables.is_usable or model.is_placed:
        folded = set() if model.is_placed else folded_nodes(model)
        for node in model.nodes():
            place_node(node, chooser, folded, is_compiled=model.is_placed)


def place_node(node: Node, chooser: "EngineChooser", folded: Collection[Node] = (), is_compiled: bool = False) -> None:
    from aicpu_engine.passes.node_engines import recorded_placement, table_placement

    if node.error:
        return
    node.placement = (is_compiled and recorded_placement(node)) or table_placement(node, chooser, folded)
    if node.resolution and node.placement.engine != "UNKNOWN":  # it has an engine, so it lacks no kernel
        notes = tuple(note for note in node.resolution.notes if note.code != "NO_KERNEL")
        node.resolution = replace(node.resolution, notes=notes)
