"""Which passes make a model ready to be sized or planned."""

from collections.abc import Iterator

from aicpu_engine.compiler.options.faults import Faults
from aicpu_engine.compiler.options.interface import NODE_OPTIONS, Interface
from aicpu_engine.compiler.options.modes import with_modes
from aicpu_engine.compiler.place import place_ops
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.listing import conventions_of, dialect_of
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.frontends.uninferred import needs_inference
from aicpu_engine.inference.context import Pass, PassContext, Surveying
from aicpu_engine.inference.damage import find_damage
from aicpu_engine.inference.shape_options import ShapeLimits
from aicpu_engine.inference.unconfirmed import find_unconfirmed
from aicpu_engine.ir.model import Model
from aicpu_engine.option_table import InterfaceKeywords, rows
from aicpu_engine.pipeline.engines import chooser_for
from aicpu_engine.pipeline.options import LIMITS_IGNORED, Options
from aicpu_engine.results import Notice
from aicpu_engine.warning_codes import WarningCode

_COMPILING = (*rows(InterfaceKeywords), "precision_mode_v2", "disable_reuse_memory")


def prepare(model: Model, options: Options, progress: Progress | None = None, survey: Surveying | None = None) -> Model:
    """Run the passes on the model, which they change. A probe ends once it has its survey."""
    shapes = options.shapes
    if model.is_compiled and any(shapes):
        model.notes.append(LIMITS_IGNORED)
        shapes = ShapeLimits()
    context = PassContext(
        dialect_of(model),
        options.limits,
        shapes,
        lambda: options.installation.resolver,
        lambda: chooser_for(options),
        options.resolve,
        survey,
    )
    context.progress = progress or context.progress
    faults = Faults([], options.target, is_exact=options.collects_findings)
    with_modes(options.given, faults)
    is_asked = not model.is_compiled and any(options.given.get(name) for name in rows(InterfaceKeywords))
    interface = Interface(model, context.dialect, options.given, faults) if is_asked else None
    if interface:
        fix_ups = (*context.dialect.before_inference, interface.drop_unneeded_ops)
        context.dialect = context.dialect._replace(before_inference=fix_ups)
    for step in passes_for(model, context):
        step(model, context)
        if survey == "probe" and model.survey:
            return model
    if interface:
        interface.set_forms(options.aipp_config)
    _report(model, options, faults)
    if options.explain:
        find_unconfirmed(model, context)
    if options.target.soc_version or options.uses_shipped_kernels:
        place_ops(model, context)
    return model


def probe(model: Model, options: Options) -> Model:
    """Infer the model for its survey alone."""
    return prepare(model, options, None, "probe")


def check_unprepared(model: Model, options: Options) -> Model:
    """For a list of ops, which ATC's options for a graph do not change."""
    with_modes(options.given, faults := Faults([], options.target, is_exact=options.collects_findings))
    _report(model, options, faults)
    return model


def _report(model: Model, options: Options, faults: Faults) -> None:
    """Note what the checks of ATC's options found, and which of the options do nothing here. Raises AicpuError."""
    for finding in () if options.collects_findings else faults.findings:
        if finding.severity == "error":
            code = f" ATC's code is {finding.atc_code}." if finding.atc_code else ""
            raise AicpuError(ErrorCode.INVALID_OPTION, f"{finding.message} {finding.remedy}{code}")
    model.findings = [*model.findings, *faults.findings]
    if model.is_compiled or not model.is_connected:
        unused, cause = _COMPILING, "Only a graph that is not compiled is changed by"
    else:
        unused, cause = () if conventions_of(model).is_parsed else NODE_OPTIONS, "For a GE graph, ATC ignores"
    if flags := [f"--{name}" for name in unused if options.given.get(name)]:
        model.notes.append(Notice(WarningCode.FLAGS_UNUSED, None, f"{cause} {', '.join(flags)}."))


def passes_for(model: Model, context: PassContext) -> Iterator[Pass]:
    """Yield each pass once those before it have run. A compiled model seldom needs the rules or their imports."""
    yield from context.dialect.before_inference
    if not model.states_shapes or any(context.shapes) or needs_inference(model):
        from aicpu_engine.inference.passes import inference_passes

        yield from inference_passes(model, context.dialect)
    yield find_damage
    if context.is_asked_to_resolve or not model.is_compiled:
        from aicpu_engine.inference.lower import lower_framework_ops, resolve_ge_ops

        yield resolve_ge_ops if model.states_shapes else lower_framework_ops
