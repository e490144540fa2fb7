"""Comparing two models, each given as a file of any format or as a saved plan."""

from typing import IO, TYPE_CHECKING

import msgspec

from aicpu_engine.chips.target import Target
from aicpu_engine.descriptors import invalid, parse_field, parse_object
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.foreign import is_plan
from aicpu_engine.frontends.input_files import InputFile, open_input, peek, read_stream
from aicpu_engine.frontends.json_text import check_value_count, parse_values, to_text
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.inference.shape_options import ShapeLimits
from aicpu_engine.limits import Limits
from aicpu_engine.memory.comparison import Diff, GrowthLimit, compare
from aicpu_engine.memory.made_for import made_for
from aicpu_engine.memory.records import Plan
from aicpu_engine.memory.saved_plan import SavedPlan, parse_plan
from aicpu_engine.option_table import DiffKeywords
from aicpu_engine.pipeline.inherited import plan_like
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Question, plan_sources
from aicpu_engine.pipeline.signatures import takes
from aicpu_engine.pipeline.sources import naming
from aicpu_engine.results import Notice
from aicpu_engine.text import decode_text, quoted
from aicpu_engine.warning_codes import WarningCode

if TYPE_CHECKING:
    from typing_extensions import Unpack

_HEAD = 4096
_SIDES = ("before", "after")


@takes(DiffKeywords)
def diff_plans(before: Plan | InputFile, after: Plan | InputFile, **keywords: "Unpack[DiffKeywords]") -> Diff:
    """Compare two plans. Each is an answer of `plan_memory`, a saved `memory --json`, or a model to plan.

    `max_growth` is a size, or a percentage such as "5%". The other keywords are those of the `diff` command, and
    apply to a side that is a model. If the other side is a plan, its `made_for` stands for each keyword that is not
    given. Raises AicpuError if a side cannot be read.
    """
    options = Options.parse(keywords)
    return diff_sources(before, after, options, growth_limit(options))


def growth_limit(options: Options) -> GrowthLimit | None:
    return GrowthLimit.parse(options.given.get("max_growth"))


def diff_sources(
    before: Plan | InputFile,
    after: Plan | InputFile,
    options: Options,
    limit: GrowthLimit | None,
    progress: Progress | None = None,
) -> Diff:
    """Two models are planned together, so a dim that the options name needs to be in only one of them."""
    sides = [side if isinstance(side, Plan) else _saved_or_model(side, options.limits) for side in (before, after)]
    models = [side for side in sides if not isinstance(side, Plan | SavedPlan)]
    saved = [_as_saved(side) for side in sides if isinstance(side, Plan | SavedPlan)]
    inherited: tuple[str, ...] = ()
    if models and saved and saved[0].made_for:
        plan, inherited = plan_like(models[0], saved[0].made_for, options, progress)
        planned = [plan]
    else:
        planned = plan_sources(models, options, Question.of(options), progress) if models else []
    earlier, later = (saved.pop(0) if isinstance(s, Plan | SavedPlan) else _as_saved(planned.pop(0)) for s in sides)
    diff = compare(earlier, later, limit, bool(options.given.get("no_new_aicpu")))
    diff.inherited = inherited
    if not models and made_for(options.given, options.shapes, options.target) != made_for({}, ShapeLimits(), Target()):
        message = "Both sides are saved plans, so the flags for reading a model change nothing. Give the model itself."
        diff.warnings.append(Notice(WarningCode.FLAGS_UNUSED, None, message))
    return diff


def _as_saved(plan: Plan | SavedPlan) -> SavedPlan:
    return msgspec.convert(plan, SavedPlan, from_attributes=True)


def diff_json(body: bytes, limits: Limits, limit: GrowthLimit | None, no_new_aicpu: bool = False) -> Diff:
    """Compare the plans in `{"before": PLAN, "after": PLAN}`. No model is planned, so no path in them is opened."""
    check_value_count(body, limits)
    (_, document), *more = parse_values(to_text(body), limits)
    if more:
        raise invalid("expected one JSON value, found several")
    for key in parse_object(document):
        if key not in _SIDES:
            raise invalid(f'unknown key {quoted(key)}; give two plans, as "before" and "after"', key[:100])
    before, after = (parse_field(document, side, parse_plan) for side in _SIDES)
    return compare(before, after, limit, no_new_aicpu)


def _saved_or_model(source: InputFile, limits: Limits) -> SavedPlan | InputFile:
    """Return the saved plan that a file holds, or else something from which the model can be read."""
    if hasattr(source, "read"):
        source = read_stream(source)  # a pipe can be read only once
    with naming(source), open_input(source, limits) as file:
        return _saved(file, limits) or source


def _saved(file: IO[bytes], limits: Limits) -> SavedPlan | None:
    if not decode_text(peek(file, _HEAD), "replace").lstrip().startswith("{"):
        return None
    data = file.read()
    if '"lower_bound"' not in decode_text(data, "replace"):  # spares a model's JSON a second parse
        return None
    check_value_count(data, limits)
    values = parse_values(to_text(data), limits)
    if not is_plan(values[0][1]):
        return None
    if len(values) > 1:
        reason = f"this file holds {len(values)} plans, one for each model; save the plan of one model"
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
    return parse_plan(values[0][1])
