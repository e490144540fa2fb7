"""From input to memory plan: against a budget or a device, for each gear, or for the largest value of a dim."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath
from aicpu_engine.formats.detect import read_file
from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.input_files import InputFile
from aicpu_engine.ir.batch import Batch
from aicpu_engine.ir.editing import copy_model
from aicpu_engine.ir.model import Model
from aicpu_engine.limits import Limits, parse_size
from aicpu_engine.memory.buffers import model_buffers
from aicpu_engine.memory.devices import Device, find_device
from aicpu_engine.memory.footprint import caller_buffers, shared_footprint
from aicpu_engine.memory.plan import make_plan
from aicpu_engine.memory.records import Gear, MadeFor, ModelSummary, Plan
from aicpu_engine.memory.verdicts import judge_budget, judge_device
from aicpu_engine.passes.shape_options import DimOption, ShapeLimits, Span, UnknownNameError, bad_option
from aicpu_engine.pipeline.batch import batch_model
from aicpu_engine.pipeline.fit import Attempt, largest_fit
from aicpu_engine.pipeline.gears import Gears, parse_gears
from aicpu_engine.pipeline.op_counts import ops_by_type
from aicpu_engine.pipeline.options import FilePaths, Installation, LimitKeywords, Options
from aicpu_engine.pipeline.prepare import prepare
from aicpu_engine.pipeline.size import naming
from aicpu_engine.results import Buffer
from aicpu_engine.target import Target

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from aicpu_engine.ops import Registry


class Question(NamedTuple):
    """What is asked beyond the plan itself."""

    budget: int | None = None
    fit: str | None = None
    gears: Gears = {}  # noqa: RUF012
    device: Device | None = None

    @classmethod
    def parse(
        cls,
        shapes: ShapeLimits,
        budget: int | str | None = None,
        fit: str | None = None,
        dynamic_batch_size: str | None = None,
        dynamic_dims: str | None = None,
        dynamic_image_size: str | None = None,
        device: int | str | None = None,
    ) -> "Question":
        gears = parse_gears(shapes, dynamic_batch_size, dynamic_dims, dynamic_image_size)
        if fit and ((budget is None and device is None) or gears):
            raise bad_option("--fit", "it needs --budget or --device, and no gears")
        found = None if device is None else find_device(device)
        try:
            return cls(None if budget is None else parse_size(str(budget)), fit, gears, found)
        except AicpuError as error:
            raise error.within("--budget") from None


def plan_memory(
    source: InputFile,
    *,
    device: int | str | None = None,
    budget: int | str | None = None,
    fit: str | None = None,
    dynamic_batch_size: str | None = None,
    dynamic_dims: str | None = None,
    dynamic_image_size: str | None = None,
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
    question = Question.parse(shapes, budget, fit, dynamic_batch_size, dynamic_dims, dynamic_image_size, device)
    return plan_source(source, options, question)


def plan_source(source: InputFile, options: Options, question: Question) -> Plan:
    return plan_sources([source], options, question)[0]


def plan_sources(
    sources: Sequence[InputFile], options: Options, question: Question, progress: Progress | None = None
) -> list[Plan]:
    """Plan files that are to share a device. One that cannot be read raises, as their sum would be too small."""
    options = replace(options, target=_target(options.target, question.device))
    planner = _Planner(sources, options, question, progress)
    if question.fit:
        return largest_fit(planner.attempt, options.shapes, question.fit)
    return planner.attempt(options.shapes).plans


def _target(target: Target, device: Device | None) -> Target:
    if device is None or device.soc_version is None:
        return target
    if target.soc_version not in (None, device.soc_version):
        raise bad_option("--soc-version", f"{device.name} has an {device.soc_version}, not an {target.soc_version}")
    return target._replace(soc_version=device.soc_version)


def _made_for(options: Options, shapes: ShapeLimits) -> MadeFor:
    def written(span: Span) -> str:
        low, high = span
        return "-1" if high < 0 else str(low) if low == high else f"{low}~{high}"

    inputs = [
        (f"{name}:" if isinstance(name, str) else "") + ",".join(map(written, spans))
        for name, spans in shapes.inputs.items()
    ]
    dims = [f"{name}={written(span)}" for name, span in shapes.dims.items()]
    ties = [f"{name}={tie.text}" for name, tie in shapes.ties.items()]
    target = options.target
    return MadeFor(target.precision_mode, target.soc_version, ";".join(inputs) or None, (*dims, *ties), options.resolve)


def _summary(model: Model) -> ModelSummary:
    def stated(name: str) -> str | None:
        return next((text for attrs in model.parts if isinstance(text := attrs.get(name), str) and text), None)

    return ModelSummary(stated("soc_version"), stated("atc_version"), *model_buffers(model), ops_by_type(model))


def _largest_ports(gears: list[list[Buffer]]) -> list[Buffer]:
    """One buffer serves an input or an output in every gear."""
    return [max(ports, key=lambda port: (port.size is None, port.size or 0)) for ports in zip(*gears, strict=True)]


class _File(NamedTuple):
    source: InputFile
    parsed: Model | Batch
    lacks: set[object]  # the inputs and dims that the options name, and only other files have

    @property
    def has_free_dims(self) -> bool:
        return isinstance(self.parsed, Model) and not self.parsed.is_compiled


class _Planner:
    """Reads each file once, and plans it for any limits."""

    def __init__(
        self, sources: Sequence[InputFile], options: Options, question: Question, progress: Progress | None
    ) -> None:
        self._options, self._question, self._progress = options, question, progress
        self._files = []
        for source in sources:
            with naming(source):
                self._files.append(_File(source, read_file(source, options.limits, progress), set()))
        self._free = [file for file in self._files if file.has_free_dims]
        has_variants = bool(question.fit or question.gears)
        self._needs_copies = has_variants or len(self._free) > 1
        if has_variants and not self._free:
            source, parsed, _ = self._files[0]
            kind = "a list of ops" if isinstance(parsed, Batch) else "compiled"
            reason = f"--fit and gears need a graph whose dims can change; this {parsed.format} file is {kind}"
            with naming(source):
                raise AicpuError(ErrorCode.INVALID_OPTION, reason)

    def attempt(self, shapes: ShapeLimits) -> Attempt:
        plans, constraints, growths = [], [], []
        for file in self._files:
            with naming(file.source) as name:
                if self._question.gears and file.has_free_dims:
                    plan = self._largest_gear(file)
                else:
                    model = self._model(file, shapes)
                    plan, needs = make_plan(model, self._options.target)
                    plan.model = _summary(model)
                    constraints += model.constraints
                    growths += [(plan, needs.growth)] if needs.growth and self._question.fit else []
            plan.file, plan.made_for = name, _made_for(self._options, shapes)
            if self._question.budget is not None:
                plan.budget = judge_budget(plan, self._question.budget)
            plans.append(plan)
        if self._question.device:
            verdict = judge_device(plans, self._question.device)
            for plan in plans:
                plan.device = verdict
        return Attempt(plans, constraints, growths)

    def _largest_gear(self, file: _File) -> Plan:
        """The gears are branches of one model, and share its memory."""
        plans, buffers, summaries = {}, [], []
        for values, shapes in self._question.gears.items():
            model = self._model(file, shapes)
            plans[values], _ = make_plan(model, self._options.target)
            buffers.append(caller_buffers(model))
            summaries.append(_summary(model))
        largest = max(plans.values(), key=lambda plan: (plan.at_least, bool(plan.refused), plan.footprint.total))
        largest.gears = [
            Gear(values, plan.planned, plan.lower_bound, plan.at_least, plan is largest, plan.footprint)
            for values, plan in plans.items()
        ]
        ports = sum(map(max, zip_longest(*buffers, fillvalue=0)))
        largest.footprint = shared_footprint([plan.footprint for plan in plans.values()], ports)
        inputs, outputs = [gear.inputs for gear in summaries], [gear.outputs for gear in summaries]
        largest.model = replace(summaries[0], inputs=_largest_ports(inputs), outputs=_largest_ports(outputs))
        return largest

    def _model(self, file: _File, shapes: ShapeLimits) -> Model:
        """A name in the limits is wrong only if no file has it."""
        if isinstance(file.parsed, Batch):
            return batch_model(file.parsed, self._options)
        while True:
            inputs = {name: spans for name, spans in shapes.inputs.items() if name not in file.lacks}
            dims = {name: span for name, span in shapes.dims.items() if name not in file.lacks}
            ties = {name: tie for name, tie in shapes.ties.items() if name not in file.lacks}
            options = replace(self._options, shapes=shapes._replace(inputs=inputs, dims=dims, ties=ties))
            try:
                return prepare(copy_model(file.parsed) if self._needs_copies else file.parsed, options, self._progress)
            except UnknownNameError as error:
                file.lacks.add(error.name)
                if error.name not in (*inputs, *dims, *ties) or all(error.name in other.lacks for other in self._free):
                    raise (bad_option("--fit", error.reason) if error.name == self._question.fit else error) from None
