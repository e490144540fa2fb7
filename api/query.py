"""Query parameters, which are named as the command's flags."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace
from starlette.requests import Request

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.memory.comparison import GrowthLimit
from aicpu_engine.passes.shape_options import ShapeLimits
from aicpu_engine.pipeline.info import AskedGears
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question
from aicpu_engine.target import Target
from aicpu_engine.text import plain_forms, quoted, suggestion

_BOOLS = {
    "true": True,
    "1": True,
    "yes": True,
    "on": True,
    "": True,
    "false": False,
    "0": False,
    "no": False,
    "off": False,
}
_FLAG = {"type": "boolean", "default": False}

# For each parameter: its schema and its description.
Parameters = Mapping[str, tuple[dict[str, Any], str]]
_TARGET: Parameters = {
    "soc_version": ({"type": "string"}, "The chip to compile for, as for ATC: `Ascend310B4`."),
    "precision_mode": ({"type": "string"}, "As for ATC. The default is `force_fp16`."),
}
SIZE: Parameters = {
    "strict": (_FLAG, "Refuse an op if a size of it may be too small."),
    "require_bounds": (_FLAG, "Refuse an op if an output has no safe size, or if it names what the graph lacks."),
    "explain": (_FLAG, "Add the arithmetic behind each size, as `explanation`."),
    "all": (_FLAG, "Size every op of a graph, not only those that it places on AICPU."),
    "resolve": (_FLAG, "Infer missing outputs, pick each op's kernel and set its attrs as GE would."),
    **_TARGET,
}
_SHAPES: Parameters = {
    "input_shape": ({"type": "string"}, "Limits on a model's inputs, as for ATC: `ids:1~8,1~512`."),
    "dim": ({"type": "array", "items": {"type": "string"}}, "A limit on a dim by its name: `batch=1~8`."),
}
_GEARS: Parameters = {
    "dynamic_batch_size": ({"type": "string"}, "Gears, as for ATC: `1,2,4`."),
    "dynamic_image_size": ({"type": "string"}, "Gears, as for ATC: `416,416;832,832`."),
    "dynamic_dims": ({"type": "string"}, "Gears, as for ATC: `1,16;2,32`."),
}
_QUESTIONS: Parameters = {
    "device": ({"type": "string"}, "A name from `/v1/devices`, or a size. `device.fits` says whether the total fits."),
    "budget": (
        {"type": "string"},
        "A size for the work memory alone. The answer's `budget.fits` says whether it is met.",
    ),
    "fit": ({"type": "string"}, "The dim whose largest value within the device or the budget is wanted."),
    **_GEARS,
}
FILE: Parameters = {**SIZE, **_SHAPES}
MEMORY: Parameters = {"resolve": SIZE["resolve"], **_SHAPES, **_TARGET, **_QUESTIONS}
INFO: Parameters = {"resolve": SIZE["resolve"], **_SHAPES, **_TARGET, **_GEARS}
DIFF: Parameters = {
    "max_growth": ({"type": "string"}, "`5%` or `10MiB`. The answer's `max_growth.fits` says whether it is met."),
}


def read_options(request: Request, known: Parameters, defaults: Options) -> Options:
    return _options(_parameters(request, known), defaults) if request.scope["query_string"] else defaults


def read_question(request: Request, defaults: Options) -> tuple[Options, Question]:
    given = _parameters(request, MEMORY)
    asked = {name: given.pop(name, None) for name in _QUESTIONS}
    options = _options(given, defaults)
    return options, Question.parse(options.shapes, **asked)


def read_gears(request: Request, defaults: Options) -> tuple[Options, AskedGears | None]:
    given = _parameters(request, INFO)
    asked = {name: given.pop(name, None) for name in _GEARS}
    options = _options(given, defaults)
    return options, AskedGears.parse(options.shapes, **asked)


def read_growth_limit(request: Request) -> GrowthLimit | None:
    return GrowthLimit.parse(_parameters(request, DIFF).get("max_growth"))


def _options(given: dict[str, Any], defaults: Options) -> Options:
    shapes = ShapeLimits.parse(given.pop("input_shape", None), given.pop("dim", None))
    target = Target.parse(given.pop("soc_version", None), given.pop("precision_mode", None))
    return replace(defaults, shapes=shapes, target=target, **given)


def _parameters(request: Request, known: Parameters) -> dict[str, Any]:
    """An unknown parameter is an error: a misspelt `strict` must not pass."""
    options: dict[str, Any] = {}
    for spelling, text in request.query_params.multi_items():
        name = spelling.replace("-", "_")
        if name not in known:
            hint = suggestion(name, known) or f"; this route takes {', '.join(known)}"
            raise AicpuError(ErrorCode.INVALID_OPTION, f"unknown query parameter {quoted(spelling)}{hint}")
        kind = known[name][0]["type"]
        if kind == "array":
            options.setdefault(name, []).append(text)
        elif name in options:
            raise AicpuError(ErrorCode.INVALID_OPTION, f"the query parameter {name} is given twice")
        elif kind == "boolean" and plain_forms(text).lower() not in _BOOLS:
            raise AicpuError(
                ErrorCode.INVALID_OPTION, f"the query parameter {name} is true or false, not {quoted(text)}"
            )
        else:
            options[name] = _BOOLS[plain_forms(text).lower()] if kind == "boolean" else text
    return options
