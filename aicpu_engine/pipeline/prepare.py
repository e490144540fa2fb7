"""Which passes make a model ready to be sized or planned."""

from collections.abc import Callable, Iterator

from aicpu_engine.ir.model import TENSORFLOW, Model
from aicpu_engine.passes.context import Pass, PassContext
from aicpu_engine.passes.damage import find_damage
from aicpu_engine.passes.place import place_ops
from aicpu_engine.passes.shape_options import ShapeLimits
from aicpu_engine.passes.stage import mark_uninferred, needs_inference
from aicpu_engine.pipeline.engines import chooser_for
from aicpu_engine.pipeline.options import Options
from aicpu_engine.results import Notice

LIMITS_IGNORED = Notice(
    "LIMITS_IGNORED",
    None,
    "--input-shape and --dim apply only to a graph that is not compiled, so they are not used here.",
)


def prepare(model: Model, options: Options, progress: Callable[[float], None] | None = None) -> Model:
    """Run the passes on the model, which they change."""
    shapes = options.shapes
    if model.is_compiled and any(shapes):
        model.notes.append(LIMITS_IGNORED)
        shapes = ShapeLimits()
    context = PassContext(
        options.limits, shapes, lambda: options.installation.resolver, lambda: chooser_for(options), options.resolve
    )
    context.progress = progress or context.progress
    for step in passes_for(model, context):
        step(model, context)
    if options.target.soc_version:
        place_ops(model, context)
    return model


def passes_for(model: Model, context: PassContext) -> Iterator[Pass]:
    """Yield each pass once those before it have run. A compiled model seldom needs the rules or their imports."""
    if model.states_shapes:
        yield from (find_damage, mark_uninferred)
        if any(context.shapes) or needs_inference(model):
            yield from _inference(model)
        if context.is_asked_to_resolve or not model.is_compiled:
            from aicpu_engine.passes.lower import resolve_ge_ops

            yield resolve_ge_ops
    else:
        from aicpu_engine.passes.inline import inline_functions
        from aicpu_engine.passes.lower import lower_framework_ops
        from aicpu_engine.passes.tensorflow_functions import attach_functions
        from aicpu_engine.passes.tensorflow_mapping import map_tensorflow_ops

        yield from (attach_functions, map_tensorflow_ops) if model.format == TENSORFLOW else (inline_functions,)
        yield from _inference(model)
        yield from (find_damage, lower_framework_ops)


def _inference(model: Model) -> Iterator[Pass]:
    from aicpu_engine.passes.describe import describe_tensors
    from aicpu_engine.passes.external_data import explain_external_constants
    from aicpu_engine.passes.infer import infer
    from aicpu_engine.passes.limits import limit_inputs
    from aicpu_engine.passes.origins import explain_origins
    from aicpu_engine.passes.traced import evaluate_traced_shapes

    yield from (limit_inputs, evaluate_traced_shapes, infer, describe_tensors)
    if model.format == "onnx":
        yield explain_external_constants
    if not model.is_compiled:
        yield explain_origins
