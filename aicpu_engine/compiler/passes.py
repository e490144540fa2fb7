"""ATC's passes in their order, and running them."""

from aicpu_engine.chips.target import Target
from aicpu_engine.compiler.aicpu_blocks import reserve_aicpu_blocks
from aicpu_engine.compiler.aipp import insert_aipp
from aicpu_engine.compiler.attention import expose_attention_scores
from aicpu_engine.compiler.clearing import clear_padding
from aicpu_engine.compiler.compilation import Compilation, Pass
from aicpu_engine.compiler.dead_ops import remove_dead_ops
from aicpu_engine.compiler.fold import fold_constants
from aicpu_engine.compiler.fuse import fuse_ops
from aicpu_engine.compiler.in_place import join_in_place
from aicpu_engine.compiler.largest_shapes import take_largest_shapes
from aicpu_engine.compiler.layout import pad_layouts
from aicpu_engine.compiler.names import name_copies, name_tensors
from aicpu_engine.compiler.order import order_as_ge, sort_by_reads
from aicpu_engine.compiler.outputs import copy_shared_outputs, list_outputs
from aicpu_engine.compiler.place import runs_on_aicpu
from aicpu_engine.compiler.precision import apply_precision_mode
from aicpu_engine.compiler.views import note_views, share_views
from aicpu_engine.ir.editing import copy_model
from aicpu_engine.ir.model import Model

PASSES: tuple[Pass, ...] = (
    name_tensors,
    sort_by_reads,
    list_outputs,
    fold_constants,  # while a dim that varies still shows, so that what follows from it is not taken for a constant
    remove_dead_ops,
    expose_attention_scores,
    take_largest_shapes,
    insert_aipp,
    apply_precision_mode,
    share_views,
    pad_layouts,
    clear_padding,
    fuse_ops,
    note_views,
    copy_shared_outputs,
    order_as_ge,
    join_in_place,
    reserve_aicpu_blocks,
    name_copies,
)


def as_it_stands(model: Model, target: Target) -> Compilation:
    """Take a model that needs no passes: it is compiled already, or is only a list of ops."""
    return Compilation(model, target, {node for node in model.nodes() if runs_on_aicpu(node, model)})


def compile_model(model: Model, target: Target) -> Compilation:
    """Return what ATC would make of an inferred model, which stays as it is."""
    compilation = as_it_stands(copy_model(model), target)
    compilation.sources.update(zip(compilation.model.tensors(), model.tensors(), strict=True))
    for step in PASSES:
        step(compilation)
    return compilation
