"""From input to memory plan: against a budget or a device, for each gear, or for the largest value of a dim."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple, cast, overload

from msgspec.structs import replace

from aicpu_engine.chips.devices import Device, find_device
from aicpu_engine.chips.target import Target
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.input_files import InputFile
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.inference.shape_options import ShapeLimits, UnknownNameError, bad_option
from aicpu_engine.inference.symbol_limits import stated_span
from aicpu_engine.ir.editing import copy_model, dismantle
from aicpu_engine.ir.model import Model
from aicpu_engine.ir.needs import Survey
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import parse_size
from aicpu_engine.memory.footprint import shared_footprint
from aicpu_engine.memory.made_for import made_for
from aicpu_engine.memory.overflow import within_int64
from aicpu_engine.memory.plan import Needs, make_plan
from aicpu_engine.memory.records import Gear, ModelSummary, Plan
from aicpu_engine.memory.trust import DYNAMIC_SHAPES
from aicpu_engine.memory.verdicts import judge_budget, judge_device
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.option_table import MemoryKeywords
from aicpu_engine.pipeline.batch_model import batch_model
from aicpu_engine.pipeline.collector import collector_paused
from aicpu_engine.pipeline.fit import Attempt, largest_fit
from aicpu_engine.pipeline.gears import Gears, largest_buffer, parse_gears
from aicpu_engine.pipeline.op_counts import ops_by_type
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.prepare import prepare, probe
from aicpu_engine.pipeline.refusals import conversion_warnings, kernel_refusals, option_warnings, parser_refusals
from aicpu_engine.pipeline.signatures import takes
from aicpu_engine.pipeline.sources import ParsedFile, naming, parse_file
from aicpu_engine.results import Buffer

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Question(NamedTuple):
    """What is asked beyond the plan itself."""

    budget: int | None = None
    fit: str | None = None
    gears: Gears | None = None
    device: Device | None = None

    @classmethod
    def of(cls, options: Options) -> "Question":
        """Raises AicpuError."""
        budget, fit, device = options.given.get("budget"), options.given.get("fit"), options.given.get("device")
        gears = parse_gears(options)
        if fit and ((budget is None and device is None) or gears):
            raise bad_option("--fit", "it needs --budget or --device, and no gears")
        found = None if device is None else find_device(device)
        try:
            return cls(None if budget is None else parse_size(str(budget)), fit, gears, found)
        except AicpuError as error:
            raise error.within("--budget") from None


class Planned(NamedTuple):
    """A file's plan, and the prepared model that it describes. With gears, that is the largest gear's."""

    model: Model
    plan: Plan
    inputs: list[tuple[Buffer, ...]]  # each as it is in every gear
    outputs: list[tuple[Buffer, ...]]


@overload
def plan_memory(source: InputFile, **keywords: "Unpack[MemoryKeywords]") -> Plan: ...  # type: ignore[overload-overlap]
@overload
def plan_memory(source: Iterable[InputFile], **keywords: "Unpack[MemoryKeywords]") -> list[Plan]: ...
@takes(MemoryKeywords)
def plan_memory(source: InputFile | Iterable[InputFile], **keywords: "Unpack[MemoryKeywords]") -> Plan | list[Plan]:
    """Plan the memory of a model, given as for `size_file`. The keywords are the flags of the `memory` command.

    A list of models gives a list of plans. They count as loaded on one `device`, and share its verdict.
    Raises AicpuError if a model cannot be read or an option is wrong.
    """
    options = Options.parse(keywords)
    if not isinstance(source, list):  # `takes` has made a list of any other collection
        return plan_source(cast(InputFile, source), options, Question.of(options))
    if not source:
        raise bad_option("source", "the list holds no model")
    return plan_sources(source, options, Question.of(options))


def plan_source(source: InputFile, options: Options, question: Question) -> Plan:
    return plan_sources([source], options, question)[0]


def plan_sources(
    sources: Sequence[InputFile | ParsedFile], options: Options, question: Question, progress: Progress | None = None
) -> list[Plan]:
    """Plan files that are to share a device. One that cannot be read raises, as their sum would be too small."""
    options = replace(
        options, target=target_for(options.target, question.device)
    )  # a wrong chip fails before any reading
    options = replace(options, uses_shipped_kernels=options.target.soc_version is not None)
    with collector_paused():
        files = [s if isinstance(s, ParsedFile) else parse_file(s, options.limits, progress) for s in sources]
        planner = _Planner(files, options, question, progress, warns_of_refusals=True)
        if not question.fit and not question.gears:  # one plan is made and freed before the collector sees its graphs
            return planner.attempt(options.shapes).plans
    if question.fit:
        stated = [stated_span(file.parsed, question.fit) for file in files if isinstance(file.parsed, Model)]
        return largest_fit(planner.attempt, planner.probe, options.shapes, question.fit, stated)
    return planner.attempt(options.shapes).plans


def plan_file(file: ParsedFile, options: Options, question: Question, progress: Progress | None = None) -> Planned:
    """Plan a file at the limits given, for a question that needs the model as well as its plan."""
    options = replace(options, target=target_for(options.target, question.device))
    return _Planner([file], options, question, progress).run(options.shapes)[0][0]


def require_ops(file: ParsedFile) -> None:
    """A file with no op would fit anything, which would hide that the wrong file was given."""
    parsed = file.parsed
    if not (parsed.ops if isinstance(parsed, Batch) else any(role_of(op) is not Role.SINK for op in parsed.nodes())):
        with naming(file.source):
            raise AicpuError(ErrorCode.EMPTY_INPUT, "the input has no op, so there is nothing to fit")


def target_for(target: Target, device: Device | None) -> Target:
    if device is None or device.soc_version is None:
        return target
    if target.soc_version not in (None, device.soc_version):
        raise bad_option("--soc-version", f"{device.name} has an {device.soc_version}, not an {target.soc_version}")
    return target._replace(soc_version=device.soc_version)


def _summary(model: Model, needs: Needs) -> ModelSummary:
    def stated(name: str) -> str | None:
        return next((text for attrs in model.parts if isinstance(text := attrs.get(name), str) and text), None)

    return ModelSummary(stated("soc_version"), stated("atc_version"), *needs.ports, ops_by_type(model))


def _demand(plan: Plan) -> tuple[bool, bool, int]:
    """A gear whose total leaves something out ranks above those whose totals are whole."""
    return plan.at_least, bool(plan.refused), plan.footprint.total


def _stretch_to_footprint(plan: Plan) -> None:
    """Other gears may need more room than the one that is listed, so its last block moves to the end of them all."""
    if blocks := [row for row in plan.tensors if row.estimated_offset is not None]:
        last = max(blocks, key=lambda row: row.estimated_offset or 0)
        last.estimated_offset = plan.footprint.work - last.size


class _Planner:
    """Plans files for any limits."""

    def __init__(
        self,
        files: Sequence[ParsedFile],
        options: Options,
        question: Question,
        progress: Progress | None,
        warns_of_refusals: bool = False,
    ) -> None:
        self._files, self._options, self._question, self._progress = files, options, question, progress
        if question.device or question.budget is not None:
            for file in files:
                require_ops(file)
        # For each file with free dims: the inputs and dims that the options name, and only other files have.
        self._lacks: dict[int, set[object]] = {id(file): set() for file in files if file.has_free_dims}
        self._shares_io = bool(options.given.get("share_io"))
        self._refusals = {id(file): parser_refusals(file, options) for file in files if warns_of_refusals}
        has_variants = bool(question.fit or question.gears)
        self._needs_copies = has_variants or len(self._lacks) > 1
        if has_variants and not self._lacks:
            parsed = files[0].parsed
            kind = "a list of ops" if isinstance(parsed, Batch) else "compiled"
            with naming(files[0].source):
                reason = f"--fit and gears need a graph whose dims can change; this {parsed.format} file is {kind}"
                raise AicpuError(ErrorCode.INVALID_OPTION, reason)

    def attempt(self, shapes: ShapeLimits) -> Attempt:
        """The graphs of one attempt are freed before the next. Gears leave too many to wait for that."""
        with nullcontext() if self._question.gears else collector_paused():
            each, attempt = self.run(shapes)
            for planned in each:
                dismantle(planned.model)
        return attempt

    def probe(self, shapes: ShapeLimits) -> list[Survey]:
        """Infer the files whose dims can change, and plan none."""
        surveys = []
        for file in self._files:
            if file.has_free_dims:
                with naming(file.source), collector_paused():
                    surveys.append(self._model(file, shapes, is_probe=True).survey)
        return list(filter(None, surveys))

    def run(self, shapes: ShapeLimits) -> tuple[list[Planned], Attempt]:
        """Return each file's model and plan, and what the search for a dim needs of them."""
        each, surveys, growths = [], [], []
        for file in self._files:
            with naming(file.source) as name:
                if self._question.gears and file.has_free_dims:
                    planned = self._largest_gear(file, self._question.gears)
                else:
                    model = self._model(file, shapes)
                    plan, needs = make_plan(model, self._options.target, self._shares_io)
                    plan.model = summary = _summary(model, needs)
                    planned = Planned(model, plan, list(zip(summary.inputs)), list(zip(summary.outputs)))
                    surveys += [model.survey] if model.survey else []
                    growths += [(plan, needs.growth)] if needs.growth and self._question.fit else []
            plan = within_int64(planned.plan)
            planned = planned._replace(plan=plan)
            if id(file) in self._refusals and file.has_free_dims:
                findings = self._refusals[id(file)] + kernel_refusals(planned.model, self._options)
                plan.warnings += conversion_warnings(findings + planned.model.findings) + option_warnings(planned.model)
            plan.file, plan.made_for = name, made_for(self._options.given, shapes, self._options.target)
            if self._question.budget is not None:
                plan.budget = judge_budget(plan, self._question.budget)
            each.append(planned)
        plans = [planned.plan for planned in each]
        if self._question.device:
            verdict = judge_device(plans, self._question.device)
            for plan in plans:
                plan.device = verdict
        return each, Attempt(plans, surveys, growths)

    def _largest_gear(self, file: ParsedFile, gears: Gears) -> Planned:
        """Only the largest gear's model and plan are kept, as there may be a hundred."""
        rows, summaries, findings = [], [], []
        kept: list[tuple[Model, Plan, Gear]] = []
        for values, shapes in gears.limits.items():
            model = self._model(file, shapes)
            plan, needs = make_plan(model, self._options.target, self._shares_io)
            rows.append(Gear(values, plan.planned, plan.lower_bound, plan.at_least, False, plan.footprint))
            summaries.append(_summary(model, needs))
            findings += model.findings
            kept = [max([*kept, (model, plan, rows[-1])], key=lambda gear: _demand(gear[1]))]
        model, plan, row = kept[0]
        row.sets_footprint, plan.gears, model.findings = True, rows, findings
        inputs = list(zip(*(summary.inputs for summary in summaries), strict=True))
        outputs = list(zip(*(summary.outputs for summary in summaries), strict=True))
        buffers = sum(max(buffer.size or 0 for buffer in port) for port in inputs + outputs)
        plan.footprint = shared_footprint([row.footprint for row in rows], buffers, self._shares_io)
        plan.unchecked = tuple(dict.fromkeys((*plan.unchecked, DYNAMIC_SHAPES)))
        _stretch_to_footprint(plan)
        plan.model = replace(
            summaries[0], inputs=list(map(largest_buffer, inputs)), outputs=list(map(largest_buffer, outputs))
        )
        return Planned(model, plan, inputs, outputs)

    def _model(self, file: ParsedFile, shapes: ShapeLimits, is_probe: bool = False) -> Model:
        """A name in the limits is wrong only if no file has it."""
        if isinstance(file.parsed, Batch):
            return batch_model(file.parsed, self._options)
        lacks = self._lacks.get(id(file), set())
        while True:
            inputs = {name: spans for name, spans in shapes.inputs.items() if name not in lacks}
            dims = {name: span for name, span in shapes.dims.items() if name not in lacks}
            ties = {name: tie for name, tie in shapes.ties.items() if name not in lacks}
            searched = fit if (fit := self._question.fit) in dims else ""
            limits = shapes._replace(inputs=inputs, dims=dims, ties=ties, searched=searched)
            options = replace(self._options, shapes=limits)
            model = copy_model(file.parsed) if self._needs_copies or file.is_reused else file.parsed
            try:
                if is_probe:
                    return probe(model, options)
                return prepare(model, options, self._progress, "range" if self._question.fit else None)
            except UnknownNameError as error:
                lacks.add(error.name)
                if error.name not in (*inputs, *dims, *ties) or all(
                    error.name in other for other in self._lacks.values()
                ):
                    raise (bad_option("--fit", error.reason) if error.name == self._question.fit else error) from None
