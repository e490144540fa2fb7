"""Will ATC take this model and this command line, and what will come out?"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from aicpu_engine.atc_line import AtcLine, against_model, parse_line
from aicpu_engine.chips.devices import DEVICES, Device, find_device
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.findings import Finding, verdict_of
from aicpu_engine.frontends.input_files import InputFile, Upload
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.inference.shape_options import bad_option
from aicpu_engine.ir.editing import dismantle
from aicpu_engine.ir.model import Model
from aicpu_engine.memory.records import DeviceVerdict
from aicpu_engine.memory.verdicts import judge_device
from aicpu_engine.option_table import CheckKeywords
from aicpu_engine.pipeline import own_findings
from aicpu_engine.pipeline.check_records import Check
from aicpu_engine.pipeline.collector import collector_paused
from aicpu_engine.pipeline.gears import Gears, open_buffer
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.plan import Planned, Question, plan_file, require_ops, target_for
from aicpu_engine.pipeline.refusals import kernel_refusals, parser_refusals
from aicpu_engine.pipeline.signatures import takes
from aicpu_engine.pipeline.sources import ParsedFile, naming, parse_file
from aicpu_engine.results import Buffer

if TYPE_CHECKING:
    from functools import partial
from typing_extensions import Unpack

EVERY_DEVICE = "all"
_SEVERITIES = ("error", "warning", "note")
_REFUSALS_OF_SERVICE = (ErrorCode.TOO_LARGE, ErrorCode.BUSY)  # they say nothing of the model
_OWN_KEYWORDS = ("atc", "strict", "device", "with_plan")  # the others say how to plan


@takes(CheckKeywords)
def check_model(source: InputFile | None = None, **keywords: "Unpack[CheckKeywords]") -> Check:
    """Say whether ATC will take a model, which buffers ACL will ask for, and whether the result fits a device.

    `atc` is a command line or its words, with or without the leading `atc`. It is judged as ATC would judge it and is
    never run, and `source` may then be None. The other keywords are those of the `check` command.

    Raises AicpuError if a keyword is wrong or, with no line, if the file cannot be read.
    """
    return check_source(source, Options.parse(keywords))


def check_source(
    source: InputFile | None, options: Options, progress: Progress | None = None, *, opens_paths: bool = True
) -> Check:
    device = options.given.get("device")
    if asks_every_device(options):
        raise bad_option("--device", "only the command takes all; ask once for each device")
    with collector_paused():
        return _Checker(source, options, progress, opens_paths).on(None if device is None else find_device(device))


def asks_every_device(options: Options) -> bool:
    return str(options.given.get("device")).strip().lower() == EVERY_DEVICE


def check_every_device(source: InputFile | None, options: Options, progress: Progress | None = None) -> list[Check]:
    """Each device's own SoC takes the place of the one that the line or the flags name."""
    checker = _Checker(source, options, progress, opens_paths=True, is_reused=True)
    return [checker.on(device, soc_version=device.soc_version) for device in DEVICES.devices]


class _Checker:
    """Reads the line and the file once, and plans the model once for each SoC."""

    def __init__(
        self,
        source: InputFile | None,
        options: Options,
        progress: Progress | None,
        opens_paths: bool,
        is_reused: bool = False,
    ) -> None:
        self._options, self._progress = options, progress
        words = options.given.get("atc")
        if words is None and source is None:
            raise bad_option("check", "give a model, or an atc command line")
        self._parse_line = partial(parse_line, words or "", opens_paths, source is not None)
        self._line = None if words is None else self._parse_line()
        self._file: ParsedFile | None = None
        self._findings: list[Finding] = []  # those that hold on every chip
        self._answers: dict[str | None, tuple[Check, Planned | None]] = {}
        with collector_paused():
            self._read(source if source is not None or not self._line else self._line.model, is_reused)

    def _read(self, source: InputFile | None, is_reused: bool) -> None:
        if source is None or (self._line and not self._line.builds_model):
            return
        try:
            self._file = parse_file(source, self._options.limits, self._progress)._replace(is_reused=is_reused)
        except AicpuError as error:
            if not self._line or (isinstance(source, Upload) and error.code in _REFUSALS_OF_SERVICE):
                raise
            self._findings += own_findings.unreadable(error, self._line.findings)
            return
        if self._line and not isinstance(self._file.parsed, Model):
            self._findings.append(own_findings.NO_GRAPH)
            self._file = None
        else:
            self._findings += parser_refusals(self._file, self._options)

    def on(self, device: Device | None, soc_version: str | None = None) -> Check:
        if soc_version not in self._answers:
            with collector_paused():
                self._answers[soc_version] = self._answer(device, soc_version)
        check, planned = self._answers[soc_version]
        if device:
            unknown = DeviceVerdict(device.name, device.capacity, 0, fits=False)
            check = replace(check, device=judge_device([planned.plan], device) if planned else unknown)
        is_refused = check.converts == "no" or (check.converts == "unsure" and self._options.strict)
        check.passes = not is_refused and (not check.device or check.device.fits)
        return check

    def _answer(self, device: Device | None, soc_version: str | None) -> tuple[Check, Planned | None]:
        keywords: dict[str, Any] = {
            name: value for name, value in self._options.given.items() if name not in _OWN_KEYWORDS
        }
        findings, planned = list(self._findings), None
        if self._line:
            line = self._parse_line(soc_version) if soc_version else self._line
            findings = [*line.findings, *self._judge_line(line, keywords), *findings]
        if soc_version:
            keywords["soc_version"] = soc_version
        check = Check(None, [], soc_version=keywords.get("soc_version"))
        if self._file:
            try:
                planned = self._plan(self._file, keywords, device, check, findings)
            except AicpuError as error:
                if not self._line:
                    raise
                findings += own_findings.unplanned(error, findings)
        check.findings = sorted(_distinct(findings), key=lambda finding: _SEVERITIES.index(finding.severity))
        verdict = verdict_of(check.findings)
        is_converted = self._line.builds_model if self._line else bool(self._file and self._file.has_free_dims)
        check.converts = verdict if is_converted or (self._line and verdict == "no") else None
        return check, planned

    def _judge_line(self, line: AtcLine, keywords: dict[str, Any]) -> list[Finding]:
        """What the line says takes the place of our own flags."""
        parsed = self._file.parsed if self._file else None
        from_line, findings = against_model(line, parsed if isinstance(parsed, Model) else None)
        keywords |= from_line
        lacks_aipp = line.names_aipp_config and not keywords.get("insert_op_conf")
        return [*findings, *own_findings.unread_aipp_config(line.findings)] if lacks_aipp else list(findings)

    def _plan(
        self,
        file: ParsedFile,
        keywords: Mapping[str, Any],
        device: Device | None,
        check: Check,
        findings: list[Finding],
    ) -> Planned:
        """Fill in the answer, and add what only the prepared model shows."""
        options = replace(self._options.asking(keywords), collects_findings=True, uses_shipped_kernels=True)
        if not (self._line and options.target.soc_version):  # a line for another chip is no wrong usage, but never fits
            options = replace(options, target=target_for(options.target, device))
        if device:
            require_ops(file)
        question = Question.of(options)
        planned = plan_file(file, options, question, self._progress)
        model, plan = planned.model, planned.plan
        if file.has_free_dims:
            with naming(file.source):
                findings += (
                    *model.findings,
                    *kernel_refusals(model, options),
                    *own_findings.of_plan(plan, model, self._line),
                )
        check.inputs = _acl_inputs(planned.inputs, question.gears)
        check.outputs = list(map(open_buffer, planned.outputs))
        check.aicpu_ops, check.placed, check.unchecked = plan.aicpu_ops, plan.placed, plan.unchecked
        check.footprint = None if plan.at_least else plan.footprint
        check.soc_version, check.format, check.file = options.target.soc_version, plan.format, plan.file
        plan.warnings += own_findings.line_for_another_chip(options.target, device)
        check.warnings = plan.warnings
        dismantle(model)
        check.plan = plan if self._options.given.get("with_plan") else None
        return planned


def _acl_inputs(ports: Sequence[Sequence[Buffer]], gears: Gears | None) -> list[Buffer]:
    """With gears, ACL takes the chosen one as a further input, after the model's own and before dynamic AIPP's."""
    inputs = list(map(open_buffer, ports))
    if gears:
        count = len(next(iter(gears.limits)))
        own = sum(not buffer.name.startswith("ascend_dynamic_aipp_data") for buffer in inputs)
        inputs.insert(own, Buffer("ascend_mbatch_shape_data", DataType.DT_INT32, (count,), None, 4 * count))
    return inputs


def _distinct(findings: Sequence[Finding]) -> Iterator[Finding]:
    return iter({(finding.code, finding.message): finding for finding in findings}.values())
