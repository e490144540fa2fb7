"""From input to memory plan: against a budget, for each gear, or for the largest value of a dim."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath
from aicpu_engine.formats.detect import read_file
from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.input_files import InputFile
from aicpu_engine.ir.batch import Batch
from aicpu_engine.ir.editing import copy_model
from aicpu_engine.limits import Limits, parse_size
from aicpu_engine.memory.plan import make_plan
from aicpu_engine.memory.records import Fit, Gear, Plan
from aicpu_engine.passes.shape_options import DimOption, ShapeLimits, UnknownNameError, bad_option
from aicpu_engine.pipeline.batch import batch_model
from aicpu_engine.pipeline.gears import Gears, parse_gears
from aicpu_engine.pipeline.options import FilePaths, Installation, LimitKeywords, Options
from aicpu_engine.pipeline.prepare import prepare
from aicpu_engine.pipeline.size import naming
from aicpu_engine.target import Target

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from aicpu_engine.ops import Registry

_ENDLESS, _LARGEST_WINDOW = 2**40, 2**16
Planner = Callable[[ShapeLimits], Plan]


class Question(NamedTuple):
    """What is asked beyond the plan itself."""

    budget: int | None = None
    fit: str | None = None
    gears: Gears = {}  # noqa: RUF012

    @classmethod
    def parse(
        cls,
        shapes: ShapeLimits,
        budget: int | str | None = None,
        fit: str | None = None,
        dynamic_batch_size: str | None = None,
        dynamic_dims: str | None = None,
    ) -> "Question":
        gears = parse_gears(shapes, dynamic_batch_size, dynamic_dims)
        if fit and (budget is None or gears):
            raise bad_option("--fit", "it needs --budget, and no gears")
        try:
            return cls(None if budget is None else parse_size(str(budget)), fit, gears)
        except AicpuError as error:
            raise error.within("--budget") from None


def plan_memory(
    source: InputFile,
    *,
    budget: int | str | None = None,
    fit: str | None = None,
    dynamic_batch_size: str | None = None,
    dynamic_dims: str | None = None,
    resolve: bool = False,
    input_shape: str | None = None,
    dim: DimOption = None,
    soc_version: str | None = None,
    precision_mode: str | None = None,
    opp_path: FilePath | None = None,
    catalogue: FilePaths = None,
    plugin: FilePaths = None,
    registry: "Registry | None" = None,
    **limits: "Unpack[LimitKeywords]",
) -> Plan:
    """Plan the memory of the graph in a file. The keywords are those of `size_file` and the `memory` command.

    Raises AicpuError if the file cannot be read or an option is wrong.
    """
    shapes, installation = ShapeLimits.parse(input_shape, dim), Installation(opp_path, catalogue, plugin, registry)
    options = Options(
        limits=Limits.load(**limits),
        installation=installation,
        resolve=resolve,
        shapes=shapes,
        target=Target.parse(soc_version, precision_mode),
    )
    return plan_source(source, options, Question.parse(shapes, budget, fit, dynamic_batch_size, dynamic_dims))


def plan_source(source: InputFile, options: Options, question: Question, progress: Progress | None = None) -> Plan:
    with naming(source) as name:
        parsed = read_file(source, options.limits, progress)
        has_variants = bool(question.fit or question.gears)
        if has_variants and (isinstance(parsed, Batch) or parsed.is_compiled):
            kind = "a list of ops" if isinstance(parsed, Batch) else "compiled"
            reason = f"--fit and gears need a graph whose dims can change; this {parsed.format} file is {kind}"
            raise AicpuError(ErrorCode.INVALID_OPTION, reason)

        def plan_for(shapes: ShapeLimits) -> Plan:
            if isinstance(parsed, Batch):
                return make_plan(batch_model(parsed, options), question.budget)
            model = copy_model(parsed) if has_variants else parsed
            return make_plan(prepare(model, replace(options, shapes=shapes), progress), question.budget)

        if question.fit:
            plan = _largest_fit(plan_for, options.shapes, question.fit)
        else:
            plan = _largest_gear(plan_for, question.gears) if question.gears else plan_for(options.shapes)
    plan.file = name
    return plan


def _largest_gear(plan_for: Planner, gears: Gears) -> Plan:
    """The gears are branches of one model, and share its memory."""
    plans = {values: plan_for(shapes) for values, shapes in gears.items()}
    largest = max(plans.values(), key=lambda plan: (plan.at_least, plan.planned))
    largest.gears = [Gear(key, p.planned, p.lower_bound, p.at_least, p is largest) for key, p in plans.items()]
    return largest


def _largest_fit(plan_for: Planner, shapes: ShapeLimits, dim: str) -> Plan:
    """Return the plan for the dim from its lower limit up to a value that fits, where one more does not."""
    low = max(shapes.dims.get(dim, (1, 1))[0], 1)

    def attempt(value: int) -> tuple[Plan, bool]:
        plan = plan_for(shapes._replace(dims={**shapes.dims, dim: (low, value)}))
        return plan, bool(plan.budget and plan.budget.fits)

    # A window can need more than the smallest input, so a model that fails there may yet fit further up.
    good = low
    try:
        best, fits = smallest, _ = attempt(good)
    except UnknownNameError as error:
        raise (bad_option("--fit", error.reason) if error.name == dim else error) from None
    while best.refused and good < _LARGEST_WINDOW:
        good *= 2
        best, fits = attempt(good)
    if not fits:
        return replace(smallest if best.refused else best, fit=Fit(dim, None, False))
    endless, fits = attempt(max(_ENDLESS, good))
    if fits:
        return replace(endless, fit=Fit(dim, None, True))
    bad = _ENDLESS
    while good + 1 < bad:
        value = min(good * 16, (good + bad) // 2)
        plan, fits = attempt(value)
        good, bad, best = (value, bad, plan) if fits else (good, value, best)
    return replace(best, fit=Fit(dim, good, False))
