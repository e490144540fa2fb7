"""Planning a model with the options that another plan was made for, where the user gives no others."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import asdict

from aicpu_engine.chips.precision import FORCE_FP16
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.input_files import InputFile
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.inference.shape_options import OPEN, ShapeLimits, UnknownNameError, bad_option
from aicpu_engine.inference.spelling import respelled
from aicpu_engine.ir.model import Model
from aicpu_engine.memory.made_for import GEAR_OPTIONS, MadeFor
from aicpu_engine.memory.records import Plan
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.option_table import flag_of
from aicpu_engine.pipeline.collector import collector_paused
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question, plan_sources
from aicpu_engine.pipeline.sources import parse_file
from aicpu_engine.results import Notice
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode

_ALTERNATIVES = GEAR_OPTIONS, ("precision_mode", "precision_mode_v2")  # a flag replaces all of its group
_FOR_ANY_FILE = ("soc_version", "precision_mode", "resolve", "share_io")  # the others need a graph that is not compiled


class Inheritance(NamedTuple):
    plan: Plan
    flags: tuple[str, ...]  # what was taken over, as it would be typed


def plan_like(source: InputFile, made_for: MadeFor, options: Options, progress: Progress | None) -> Inheritance:
    """A limit on an input or a dim that the model no longer has is left out, with a warning. Raises AicpuError."""
    with collector_paused():
        file = parse_file(source, options.limits, progress)
    model = file.parsed if file.has_free_dims and isinstance(file.parsed, Model) else None
    taken = _not_given(made_for, options.given, model is not None)
    own, stated, saved, notes = options.shapes, ShapeLimits(), ShapeLimits(), []
    try:
        if model:
            own, stated = (_by_name(s, model) for s in (own, ShapeLimits.parse(made_for.input_shape, made_for.dim)))
            saved = _not_limited(stated, own, model, any(map(options.given.get, GEAR_OPTIONS)))
        while True:
            shapes = ShapeLimits({**saved.inputs, **own.inputs}, {**saved.dims, **own.dims})
            shapes = shapes._replace(ties={**saved.ties, **own.ties})
            if model and not _leaves_room_for_gears(shapes, model):
                taken = {name: value for name, value in taken.items() if name not in GEAR_OPTIONS}
            asked = options.asking({**options.given, **_as_keywords(taken), **_shape_keywords(shapes)})
            try:
                (plan,) = plan_sources([file._replace(is_reused=any(saved))], asked, Question.of(asked), progress)
            except AicpuError as error:
                cause = error.__context__  # as it was before the file's name was added
                if not isinstance(cause, UnknownNameError) or (fewer := _without(saved, {cause.name})) == saved:
                    raise
                saved = fewer
                notes.append(f"The saved plan limits {quoted(cause.name)}, which this model does not have.")
            else:
                if plan.made_for and model and shapes.inputs == stated.inputs:  # the same limits, however written
                    plan.made_for.input_shape = made_for.input_shape
                plan.warnings += [Notice(WarningCode.FLAGS_UNUSED, None, note) for note in notes]
                return Inheritance(plan, tuple(_flags({**_shape_keywords(saved), **taken})))
    except AicpuError as error:
        flags = " ".join(_flags({**_shape_keywords(saved), **taken}))
        if error.code != ErrorCode.INVALID_OPTION or not (flags or made_for.input_shape or made_for.dim):
            raise
        reason = f"{error.reason.rstrip('.')}. The saved plan's made_for applies{flags and f': {flags}'}"
        raise AicpuError(error.code, reason, error.path, error.source) from None


def _not_given(made_for: MadeFor, given: Mapping[str, Any], has_free_dims: bool) -> dict[str, Any]:
    """Return the saved options, but for the shapes, that the user's do not replace."""
    replaced = {name for name, value in given.items() if value is not None} | {"input_shape", "dim"}
    replaced.update(name for group in _ALTERNATIVES if not replaced.isdisjoint(group) for name in group)
    saved = asdict(made_for)
    if made_for.precision_mode == FORCE_FP16 or saved["precision_mode_v2"]:  # the default, or what the other stands for
        replaced.add("precision_mode")
    names = saved if has_free_dims else _FOR_ANY_FILE
    return {name: saved[name] for name in names if saved[name] and name not in replaced}


def _is_config_text(value: str) -> bool:
    """A plan from the service holds the AIPP config itself, and one from the command its path."""
    return "\n" in value or ("{" in value and not os.path.isfile(value))


def _as_keywords(taken: dict[str, Any]) -> dict[str, Any]:
    if not (config := taken.get("insert_op_conf")):
        return taken
    if _is_config_text(config):
        return taken | {"insert_op_conf": config.encode()}
    if not os.path.isfile(config):
        raise bad_option("--insert-op-conf", f"there is no file {quoted(config)} here; give the AIPP config's path")
    return taken


def _shape_keywords(shapes: ShapeLimits) -> dict[str, Any]:
    return {"input_shape": shapes.input_shape_text() or None, "dim": shapes.dim_texts()}


def _flags(keywords: Mapping[str, Any]) -> Iterator[str]:
    for name, value in keywords.items():
        if value is True:
            yield flag_of(name)
        elif name == "insert_op_conf" and _is_config_text(value):
            yield f"{flag_of(name)} (the config that the plan holds)"
        else:
            for text in filter(None, value if isinstance(value, list) else [value]):
                is_plain = shlex.quote(bare := text.replace("~", "")) == bare  # only a leading ~ is the shell's
                yield printable(f"{flag_of(name)} {text if is_plain else shlex.quote(text)}")


def _by_name(shapes: ShapeLimits, model: Model) -> ShapeLimits:
    """Call each input and dim as the model does, so that two limits on one of them meet."""
    names: dict[str | int, str] = dict(enumerate(node.name for node in inputs_of(model.graphs[0])))
    if not all(isinstance(key, str) or key in names for key in shapes.inputs):
        return shapes
    shapes = respelled(shapes, model)[0]
    return shapes._replace(inputs={names.get(key, key): spans for key, spans in shapes.inputs.items()})


def _dim_names(shapes: ShapeLimits, model: Model, *, is_open: bool) -> set[object]:
    """Return what `--dim` calls the dims that `--input-shape` leaves at -1, or else those that it limits."""
    names: set[object] = set()
    for node in inputs_of(model.graphs[0]):
        declared = next((tensor.declared.dims or () for tensor in node.outputs if tensor.declared), ())
        for axis, span in enumerate(shapes.inputs.get(node.name, ())):
            if (span == OPEN) == is_open:
                names.update((f"{node.name}.{axis}", *(d for d in declared[axis : axis + 1] if isinstance(d, str))))
    return names


def _not_limited(saved: ShapeLimits, own: ShapeLimits, model: Model, has_own_gears: bool) -> ShapeLimits:
    """`--dim` wins over `--input-shape`, so a saved dim must give way where the user's inputs set it."""
    set_by_user = {*own.inputs, *own.dims, *own.ties} | _dim_names(own, model, is_open=False)
    if has_own_gears:
        set_by_user |= _dim_names(own._replace(inputs={**saved.inputs, **own.inputs}), model, is_open=True)
    return _without(saved, set_by_user)


def _without(shapes: ShapeLimits, names: set[object]) -> ShapeLimits:
    return shapes._replace(
        inputs={name: spans for name, spans in shapes.inputs.items() if name not in names},
        dims={name: span for name, span in shapes.dims.items() if name not in names},
        ties={name: tie for name, tie in shapes.ties.items() if name not in names},
    )


def _leaves_room_for_gears(shapes: ShapeLimits, model: Model) -> bool:
    open_dims = _dim_names(shapes, model, is_open=True)
    return bool(open_dims) and open_dims.isdisjoint((*shapes.dims, *shapes.ties))
