"""The warnings on a plan as a whole."""

from collections.abc import Iterator

from aicpu_engine.chips.families import FAMILY_OF_SOC
from aicpu_engine.chips.target import Target
from aicpu_engine.ir.model import Model
from aicpu_engine.memory.records import Plan
from aicpu_engine.results import Notice
from aicpu_engine.text import quoted
from aicpu_engine.warning_codes import WarningCode

NESTING_CAPPED = Notice(
    WarningCode.NESTING_CAPPED,
    None,
    "The graph has so many blocks that the search for GE's layout was cut short. The layout is valid, but GE's own "
    "may be smaller.",
)
NOTHING_TO_SHARE = Notice(
    WarningCode.FLAGS_UNUSED, None, "The file records no zero_copy_memory_size, so --share-io saves nothing here."
)


def other_chips(model: Model, target: Target) -> Iterator[Notice]:
    built_for = dict.fromkeys(soc for attrs in model.parts if isinstance(soc := attrs.get("soc_version"), str) and soc)
    for soc in built_for if target.soc_version else ():
        # A SoC's name comes first: Ascend910B is a chip of the first generation, and not the family of the 910B2.
        if FAMILY_OF_SOC.get(soc.lower(), soc.lower()) != target.family:
            message = f"The file was compiled for {quoted(soc)}. Compile it for {target.soc_version}, and ask again."
            yield Notice(WarningCode.SOC_DIFFERS, None, message)


def caveats(plan: Plan, model: Model, beyond: int) -> Iterator[Notice]:
    is_explained = not model.states_shapes and any(note.code == WarningCode.UNBOUNDED for note in plan.warnings)
    if len(plan.unbounded) > plan.refused and not is_explained:
        remedy = "Give each unknown dim a limit in shape_range."
        if all(tensor.refused or tensor.warnings for tensor in plan.unbounded_tensors):
            remedy = "Their largest shapes pass int64 bytes; narrow them."
        elif any(tensor.lacks_shape for node in model.nodes() for tensor in node.outputs):
            remedy = "The graph was saved before shape inference; give a later dump."
        elif model.is_connected and not model.is_compiled:
            remedy = "Limit the inputs with --input-shape or --dim."
        elif model.is_connected:
            remedy = "Compile it with ranges for its inputs, or give its source, whose dims --dim can limit."
        yield Notice(WarningCode.UNBOUNDED, None, f"The totals leave out the tensors that have no bound. {remedy}")
    if plan.recorded and plan.rebuilt != plan.recorded:
        cause = "ATC's JSON drops workspaces" if model.omits_workspaces else "it may hold memory of no tensor"
        message = f"The file's offsets end at {plan.rebuilt:,}, but its memory_size is {plan.recorded:,}; {cause}."
        yield Notice(WarningCode.LAYOUT_DIFFERS, None, message)
    if beyond:
        message = (
            f"Some ops allocate as they run: up to {beyond:,} bytes beyond GE's layout. They count as work memory."
        )
        yield Notice(WarningCode.PARTLY_RECORDED, None, message)
    if any(graph.is_owner_guessed for graph in model.graphs):
        message = "The dump does not say which op owns a subgraph, so the first that could is taken. Give ge_proto."
        yield Notice(WarningCode.OWNER_GUESSED, None, message)
