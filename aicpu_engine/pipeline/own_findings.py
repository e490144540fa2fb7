"""The findings that come from our own reading and planning of a model, and not from a rule of ATC's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from aicpu_engine.atc_line import AtcLine
from aicpu_engine.chips.devices import Device
from aicpu_engine.chips.families import CHIP_OF_SOC
from aicpu_engine.chips.target import Target
from aicpu_engine.errors import AicpuError, ErrorCode, RefusedFileError
from aicpu_engine.findings import Finding, FindingCode, NamedOp
from aicpu_engine.ir.model import Model
from aicpu_engine.memory.records import Plan
from aicpu_engine.results import Notice, Refusal
from aicpu_engine.warning_codes import WarningCode

# ATC's code for each fault that stops it as it stops us. After any other, ATC may still read the file.
_STOPS_ATC = {
    ErrorCode.EMPTY_INPUT: "E13015",
    ErrorCode.FILE_NOT_FOUND: "E10001",
    ErrorCode.FILE_UNREADABLE: "E10001",
    ErrorCode.UNKNOWN_FORMAT: None,
    ErrorCode.UNSUPPORTED_FILE: None,
    ErrorCode.SYNTAX_ERROR: None,
    ErrorCode.DAMAGED_FILE: None,
}
_EXPORT_AGAIN = "Give --model the file that the framework exported, or export it again."

NO_GRAPH = Finding(
    "error", FindingCode.UNREADABLE_MODEL, None, "The file holds a list of ops, and no graph.", _EXPORT_AGAIN
)


def _has_error(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def unreadable(error: AicpuError, of_line: Iterable[Finding]) -> Iterator[Finding]:
    if error.code == ErrorCode.FILE_NOT_FOUND and _has_error(of_line):
        return  # the line's own check has said so
    message = f"The model cannot be read: {error.detail}{'' if error.detail.endswith('?') else '.'}"
    if isinstance(error, RefusedFileError):
        yield Finding("error", FindingCode.UNREADABLE_MODEL, error.atc_code, message, "Correct the model there.")
        return
    for code, atc_code in _STOPS_ATC.items():
        if error.code == code:
            yield Finding("error", FindingCode.UNREADABLE_MODEL, atc_code, message, _EXPORT_AGAIN)
            return
    yield Finding("warning", FindingCode.UNREADABLE_MODEL, None, f"{message} ATC may read it all the same.", None)


def unplanned(error: AicpuError, others: Iterable[Finding]) -> Iterator[Finding]:
    """After an error of ATC's own this is only its consequence, and explains why the answer has no figures."""
    message = f"The model cannot be planned with this line: {error.detail}."
    yield Finding("note" if _has_error(others) else "warning", FindingCode.NOT_PLANNED, None, message, None)


def unread_aipp_config(of_line: Iterable[Finding]) -> Iterator[Finding]:
    if not _has_error(of_line):
        message = "The line names an AIPP config that was not given, so the buffers are those without AIPP."
        yield Finding("warning", FindingCode.NOT_PLANNED, None, message, "Send the config's text as aipp.")


def of_plan(plan: Plan, model: Model, line: AtcLine | None) -> Iterator[Finding]:
    """Our shape rules are not ATC's own, so an op that they refuse makes the answer only unsure."""
    by_cause: dict[tuple[str, str], list[Refusal]] = defaultdict(list)
    following = {node.name for node in model.nodes() if any(t and t.producer.error for t in node.inputs)}
    for refusal in [op for op in plan.refusals if op.name not in following] or plan.refusals:
        by_cause[refusal.type, refusal.error.code].append(refusal)
    for (op_type, _), refusals in by_cause.items():
        message = f"We cannot infer the outputs of {op_type}, and ATC may fail there too: {refusals[0].error.detail}."
        ops = [NamedOp(refusal.name, refusal.type) for refusal in refusals]
        remedy = "Check that the model runs with these input shapes."
        yield Finding("warning", FindingCode.OP_REFUSED, None, message, remedy, ops)
    for note in plan.warnings:
        if note.code == WarningCode.DAMAGED_GRAPH:
            yield Finding("warning", FindingCode.UNREADABLE_MODEL, None, note.message, _EXPORT_AGAIN)
        elif note.code == WarningCode.TOTAL_OVERFLOW:
            yield Finding("warning", FindingCode.NOT_PLANNED, None, note.message, None)
    if _has_error(model.findings):
        message = "The buffers and the memory leave out the options that ATC refuses."
        yield Finding("note", FindingCode.NOT_PLANNED, None, message, None)
    inputs = plan.model.inputs if plan.model else []
    if not line and (names := [buffer.name for buffer in inputs if buffer.size is None]):
        message = f"These inputs have open dims, for which ATC needs a shape, gears or a range: {', '.join(names)}."
        yield Finding("note", FindingCode.NOT_PLANNED, None, message, "Give --input-shape or --dim to get the sizes.")


def line_for_another_chip(target: Target, device: Device | None) -> Iterator[Notice]:
    if device and device.soc_version and CHIP_OF_SOC[device.soc_version] is not target.chip:
        message = f"The line compiles for {target.soc_version}, but {device.name} has an {device.soc_version}."
        yield Notice(WarningCode.SOC_DIFFERS, None, f"{message} Give --soc_version={device.soc_version}.")
