"""Which engine runs an op. What a compiled file records wins over what the OPP tree implies."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from aicpu_engine.inference.context import PassContext
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.ir.traversal import walk
from aicpu_engine.ops.roles import is_constant
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.results import Placement
from aicpu_engine.sizing.helpers import UNKNOWN_SHAPE
from aicpu_engine.warning_codes import WarningCode

if TYPE_CHECKING:
    from aicpu_engine.ops.engine_choice import EngineChooser

_RANDOM = Trait.RANDOM  # an enum is slow to give a member


def runs_on_aicpu(node: Node, model: Model) -> bool:
    """Where nothing places an op, AI Core is taken to run the common ones, since GE asks it first."""
    if (known := _is_placed_on_aicpu(node, model)) is not None:
        return known
    trait = trait_of(node)
    return trait is _RANDOM or (_suits_aicpu(node) and not trait.is_common)


def may_run_on_aicpu(node: Node, model: Model) -> bool:
    """Whether the op runs there or, if nothing places it, whether AICPU could take it."""
    known = _is_placed_on_aicpu(node, model)
    return _suits_aicpu(node) if known is None else known


def _is_placed_on_aicpu(node: Node, model: Model) -> bool | None:
    """Only AICPU sets the unknown-shape flag, and a descriptor is taken to describe an AICPU op."""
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
    return _suits_aicpu(node) if model.is_compiled else None


def _suits_aicpu(node: Node) -> bool:
    """Whether the op has a kernel there, or a shape that depends on data."""
    return node.resolution.suits_aicpu if node.resolution else UNKNOWN_SHAPE in node.attrs


def place_ops(model: Model, context: PassContext) -> None:
    """Without an AI Core table, only a file that records its engines is placed."""
    from aicpu_engine.compiler.dead_ops import live_nodes
    from aicpu_engine.compiler.fold import folded_nodes
    from aicpu_engine.kernels.doubts import Doubt, uncertain_notes

    chooser = context.load_chooser()
    if chooser.uses_shipped and not model.is_placed:
        model.notes += chooser.tables.problems
    if not chooser.tables.is_usable and not model.is_placed:
        return
    folded = set() if model.is_placed else folded_nodes(model, walk(model))
    place_nodes(list(model.nodes()), chooser, folded, is_compiled=model.is_placed)
    doubts = {node: node.placement for node in model.nodes() if isinstance(node.placement, Doubt)}
    if doubts and not model.gaps and any(model.graphs[0].outputs):
        for node in doubts.keys() - live_nodes(model, folded):
            node.placement = Placement("NONE", doubts[node].ge_type, "No output needs it, so the compiler removes it.")
    model.notes += uncertain_notes(doubts)


def place_nodes(
    nodes: Collection[Node], chooser: "EngineChooser", folded: Collection[Node] = (), is_compiled: bool = False
) -> None:
    from aicpu_engine.compiler.node_engines import recorded_placement, table_placement

    fixed = {node for node in nodes if node in folded or is_constant(node)}
    known: dict[object, Placement] = {}
    for node in nodes:
        if node.error:
            continue
        node.placement = (is_compiled and recorded_placement(node)) or table_placement(node, chooser, fixed, known)
        if node.resolution and node.resolution.notes and node.placement.engine != "UNKNOWN":  # it lacks no kernel
            notes = tuple(note for note in node.resolution.notes if note.code != WarningCode.NO_KERNEL)
            node.resolution = replace(node.resolution, notes=notes)
