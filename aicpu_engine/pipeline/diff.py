"""Comparing two models, each given as a file of any format or as a saved plan."""

from typing import IO

import msgspec

from aicpu_engine.descriptors import invalid, parse_field, parse_object
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.foreign import is_plan
from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.input_files import InputFile, open_input, peek
from aicpu_engine.formats.json_text import check_value_count, parse_values, to_text
from aicpu_engine.limits import Limits
from aicpu_engine.memory.comparison import Diff, GrowthLimit, compare
from aicpu_engine.memory.records import Plan
from aicpu_engine.memory.saved_plan import SavedPlan, parse_plan
from aicpu_engine.passes.shape_options import ShapeLimits
from aicpu_engine.pipeline.options import Installation, Options
from aicpu_engine.pipeline.plan import Question, plan_sources
from aicpu_engine.pipeline.size import naming
from aicpu_engine.results import Notice
from aicpu_engine.target import Target
from aicpu_engine.text import decode_text, quoted

_HEAD = 4096
_SIDES = ("before", "after")


def diff_plans(before: Plan | InputFile, after: Plan | InputFile, *, max_growth: int | str | None = None) -> Diff:
    """Compare two plans. Each is an answer of `plan_memory`, a saved `memory --json`, or a model to plan.

    `max_growth` is a size, or a percentage such as "5%". Raises AicpuError if a side cannot be read.
    """
    options = Options(limits=Limits.load(), installation=Installation())
    return diff_sources(before, after, options, GrowthLimit.parse(max_growth))


def diff_sources(
    before: Plan | InputFile,
    after: Plan | InputFile,
    options: Options,
    limit: GrowthLimit | None,
    progress: Progress | None = None,
) -> Diff:
    """The models are planned together, so a dim that the options name needs to be in only one of them."""
    sides = [side if isinstance(side, Plan) else _saved_or_model(side, options.limits) for side in (before, after)]
    models = [side for side in sides if not isinstance(side, Plan | SavedPlan)]
    planned = iter(plan_sources(models, options, Question(), progress))
    plans = (side if isinstance(side, Plan | SavedPlan) else next(planned) for side in sides)
    earlier, later = (msgspec.convert(plan, SavedPlan, from_attributes=True) for plan in plans)
    diff = compare(earlier, later, limit)
    if not models and (options.shapes != ShapeLimits() or options.target != Target() or options.resolve):
        message = "Both sides are saved plans, so the flags for reading a model change nothing. Give the model itself."
        diff.warnings.append(Notice("FLAGS_UNUSED", None, message))
    return diff


def diff_json(body: bytes, limits: Limits, limit: GrowthLimit | None) -> Diff:
    """Compare the plans in `{"before": PLAN, "after": PLAN}`."""
    check_value_count(body, limits)
    (_, document), *more = parse_values(to_text(body), limits)
    if more:
        raise invalid("expected one JSON value, found several")
    for key in parse_object(document):
        if key not in _SIDES:
            raise invalid(f'unknown key {quoted(key)}; give two plans, as "before" and "after"', key[:100])
    before, after = (parse_field(document, side, parse_plan) for side in _SIDES)
    return compare(before, after, limit)


def _saved_or_model(source: InputFile, limits: Limits) -> SavedPlan | InputFile:
    """Return the saved plan that a file holds, or else something from which the model can be read."""
    if hasattr(source, "read"):
        source = source.read()  # a pipe can be read only once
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
