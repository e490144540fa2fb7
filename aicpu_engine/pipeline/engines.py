"""Placement as the options ask for it, and the warnings for when it cannot be given."""

from functools import lru_cache
from typing import TYPE_CHECKING

from aicpu_engine.chips.target import Target
from aicpu_engine.descriptors import OpDesc
from aicpu_engine.pipeline.op_results import size_one
from aicpu_engine.pipeline.options import Installation, Options
from aicpu_engine.results import Notice, OpResult
from aicpu_engine.warning_codes import WarningCode

if TYPE_CHECKING:
    from aicpu_engine.ir.model import Resolution
    from aicpu_engine.ops.engine_choice import EngineChooser

_NOT_RESOLVED = Notice(
    WarningCode.NOT_PLACED, None, "Descriptors get an engine only if they are resolved. Add --resolve."
)


def chooser_for(options: Options) -> "EngineChooser":
    return _chooser(options.installation, options.target, options.uses_shipped_kernels)


@lru_cache(maxsize=16)
def _chooser(installation: Installation, target: Target, uses_shipped: bool) -> "EngineChooser":
    from aicpu_engine.ops.engine_choice import EngineChooser

    return EngineChooser(installation.resolver.tree, target, uses_shipped)


def usable_chooser(options: Options) -> "EngineChooser | None":
    return chooser if options.target.soc_version and (chooser := chooser_for(options)).tables.is_usable else None


def placement_notes(options: Options, *, is_resolved: bool) -> list[Notice]:
    if not options.target.soc_version:
        return []
    return chooser_for(options).tables.problems if is_resolved else [_NOT_RESOLVED]


def size_placed(op: OpDesc, options: Options, resolution: "Resolution | None", chooser: "EngineChooser") -> OpResult:
    from aicpu_engine.compiler.place import place_nodes  # with no chip named, a descriptor needs no compiler
    from aicpu_engine.ir.lone_nodes import add_op
    from aicpu_engine.ir.model import Graph
    from aicpu_engine.kernels.doubts import uncertain_notes

    node = add_op(Graph(""), op, resolution)
    place_nodes([node], chooser)
    result = size_one(op, options, node.resolution)
    result.placement = node.placement
    result.warnings += uncertain_notes([node])
    return result
