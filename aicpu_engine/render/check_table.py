"""The answer of `check` for people: for one device, or as a row for each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from aicpu_engine.chips.target import DEFAULT_SOC
from aicpu_engine.errors import ErrorCode
from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.memory.overflow import overflows
from aicpu_engine.pipeline.check_records import Check
from aicpu_engine.render.buffer_table import buffer_lines
from aicpu_engine.render.columns import Line, spaced, whole_columns
from aicpu_engine.render.notices import more_of_this_kind, some, warning_lines
from aicpu_engine.render.plan_table import trust_lines
from aicpu_engine.text import binary_size, counted
from aicpu_engine.warning_codes import WarningCode

_HEADLINES: dict[str | None, Line] = {
    "yes": ("head", "Converts: yes. We know of nothing that would stop ATC."),
    "no": ("error", "Converts: no. ATC would refuse it."),
    "unsure": ("warning", "Converts: unsure. ATC may refuse it."),
    None: ("head", "There is nothing to convert."),
}
_TONES = {"error": "error", "warning": "warning", "note": ""}
_PLACEMENT_DOUBTS = (FindingCode.ENGINE_UNCERTAIN, FindingCode.NO_KERNEL)
_MAX_NAMES, _MAX_KINDS = 3, 8
_SAID_ELSEWHERE: tuple[str, ...] = (WarningCode.SOC_DIFFERS, WarningCode.DIM_OVERRIDES)
_SECOND_LOOK = (WarningCode.ENGINE_UNCERTAIN, WarningCode.DATA_DEPENDENT)  # only --explain shows these


def check_lines(check: Check, explain: bool = False) -> Iterator[Line]:
    """Without `explain`, what is of one kind is said once, and the answer for a large model still fits a screen."""
    unsure = [f for f in check.findings if f.code == FindingCode.ENGINE_UNCERTAIN and f.ops and not explain]
    open_inputs = [f for f in check.findings if _lists_open_inputs(f, check) and not explain]
    findings = [f for f in check.findings if f not in unsure and f not in open_inputs]
    sections: list[Iterable[Line]] = [_verdict(check), *_findings(findings, explain)]
    if check.format:
        verdict = sections.pop() if not findings else ()  # with nothing between them, the two read as one answer
        sections += [chain(verdict, _aicpu(check, explain), _unsure_engines(unsure))]
        sections += [buffer_lines(check.inputs, check.outputs, explain)]
        remarks = chain(_open_inputs(check) if open_inputs else (), _warnings(check, explain))
        sections += [chain(remarks, _memory(check), _overrides(check))]
    return spaced(sections)


def _verdict(check: Check) -> Iterator[Line]:
    if check.format:
        chip = check.soc_version or (check.converts and f"{DEFAULT_SOC} (assumed)")
        yield "head", f"{check.file or 'input'} ({check.format})" + (f", for an {chip}" if chip else "")
    yield _HEADLINES[check.converts]


def _findings(findings: Sequence[Finding], explain: bool) -> Iterator[Iterable[Line]]:
    """Each error has its own remedy, so only warnings are joined."""
    groups: dict[object, list[Finding]] = defaultdict(list)
    for index, finding in enumerate(findings):
        groups[finding.code if finding.severity == "warning" and not explain else index].append(finding)
    for first, *others in groups.values():
        ops = [op for finding in (first, *others) for op in finding.ops]
        yield _finding(replace(first, message=first.message + more_of_this_kind(len(others)), ops=ops))


def _finding(finding: Finding) -> Iterator[Line]:
    code = f" {finding.atc_code}" if finding.atc_code else ""
    yield _TONES[finding.severity], f"{finding.severity}{code}: {finding.message}"
    if len(finding.ops) > _MAX_NAMES:
        kinds = [f"{count:,} {op_type}" for op_type, count in Counter(op.type for op in finding.ops).most_common()]
        yield "", f"  ops: {some(kinds, _MAX_KINDS)}"
    elif finding.ops:
        yield "", f"  ops: {', '.join(f'{op.name} ({op.type})' if op.name else op.type for op in finding.ops)}"
    if finding.remedy:
        yield "", f"  fix: {finding.remedy}"


def _unsure_engines(findings: Sequence[Finding]) -> Iterator[Line]:
    if types := Counter(op.type for finding in findings for op in finding.ops):
        ops = f"{counted(types.total(), 'op')} ({some([name for name, _ in types.most_common()], _MAX_KINDS)})"
        yield "warning", f"warning: {ops} may not run on AI Core; --explain says why."


def _lists_open_inputs(finding: Finding, check: Check) -> bool:
    names = ", ".join(buffer.name for buffer in check.inputs if buffer.size is None)
    return finding.code == FindingCode.NOT_PLANNED and finding.message.endswith(f": {names}.")


def _open_inputs(check: Check) -> Iterator[Line]:
    count = sum(buffer.size is None for buffer in check.inputs)
    yield "", f"note: ATC needs a shape, gears or a range for {counted(count, 'input')}, in --input-shape."


def _is_placement_sure(check: Check) -> bool:
    return check.placed and not any(finding.code in _PLACEMENT_DOUBTS for finding in check.findings)


def _aicpu(check: Check, explain: bool) -> Iterator[Line]:
    if not check.aicpu_ops:
        is_sure = _is_placement_sure(check) and check.converts in ("yes", None)
        yield "head", "No op falls to AICPU." if is_sure else "No op is known to fall to AICPU."
        return
    groups: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for op in check.aicpu_ops:
        groups[op.type, op.reason].append(op.name)
    yield "head", f"{'On' if check.placed else 'Perhaps on'} AICPU: {counted(len(check.aicpu_ops), 'op')}"
    ranked = sorted(groups.items(), key=lambda group: -len(group[1]))
    for (op_type, reason), names in ranked if explain else ranked[:_MAX_KINDS]:
        yield "", f"  {op_type}: {some(names, len(names) if explain else _MAX_NAMES)}"
        yield from [("", f"    {reason}")] * bool(reason)
    if len(groups) > _MAX_KINDS and not explain:
        yield "", f"  and {counted(len(groups) - _MAX_KINDS, 'more kind')}; --explain lists them all."


def _warnings(check: Check, explain: bool) -> Iterator[Line]:
    said = {finding.message for finding in check.findings}
    left_out = {*_SAID_ELSEWHERE}
    if not explain:
        left_out |= {*_SECOND_LOOK}
        if any(finding.code == FindingCode.OP_REFUSED for finding in check.findings):
            left_out |= {*ErrorCode.__members__}
    return warning_lines((n for n in check.warnings if n.code not in left_out and n.message not in said), explain)


def _overrides(check: Check) -> Iterator[Line]:
    return warning_lines((note for note in check.warnings if note.code == WarningCode.DIM_OVERRIDES), explain=True)


def _other_chip(check: Check) -> str | None:
    return next((note.message for note in check.warnings if note.code == WarningCode.SOC_DIFFERS), None)


def _memory(check: Check) -> Iterator[Line]:
    footprint, device = check.footprint, check.device
    if other_chip := _other_chip(check):
        yield "error", f"Does not {f'fit {device.name}' if device else 'suit that chip'}. {other_chip}"
        return
    if not footprint:
        subject = f"Not known to fit {device.name}" if device else "The memory is not known"
        cause = "the total passes int64" if overflows(check.warnings) else "some tensors have no bound"
        yield "error" if device else "warning", f"{subject}, as {cause}."
        return
    needs = f"needs {'about ' * (footprint.basis == 'estimate')}{binary_size(footprint.total)}"
    if not device:
        yield "head", f"It {needs} of device memory. --device says whether that fits."
    elif device.fits:
        spare = binary_size(device.capacity - device.needed)
        verb = "Once it converts, it would fit" if check.converts == "no" else "Fits"
        yield "head", f"{verb} {device.name}: it {needs}, with {spare} to spare."
    elif device.needed > device.capacity:
        excess = binary_size(device.needed - device.capacity)
        yield "error", f"Does not fit {device.name}: it {needs}, which is {excess} too much."
    else:
        yield "error", f"Not known to fit {device.name}, as an op was refused: it {needs}."
    yield from trust_lines(check.unchecked)


def device_lines(checks: Sequence[Check], explain: bool = False) -> Iterator[Line]:
    """A finding that holds for every device is shown whole, and the others by their codes."""
    common = [finding for finding in checks[0].findings if all(finding in check.findings for check in checks)]
    rows = [["device", "converts", "on AICPU", "needs", "usable", "fits"], *map(_device_row, checks)]
    tones = ["head", *("" if check.passes else "error" for check in checks)]
    suited = sum(check.passes for check in checks)
    summary = f"It suits {suited or 'none'} of the {len(checks)} devices. --device NAME gives the reasons for one."
    table = ((tone, line) for tone, lines in zip(tones, whole_columns(rows, (2, 3, 4)), strict=True) for line in lines)
    open_inputs = [finding for finding in common if _lists_open_inputs(finding, checks[0]) and not explain]
    unbounded = [note for note in checks[0].warnings if note.code == WarningCode.UNBOUNDED]
    remarks = chain(_open_inputs(checks[0]) if open_inputs else (), warning_lines(unbounded, explain))
    findings = _findings([finding for finding in common if finding not in open_inputs], explain)
    return spaced([*findings, table, remarks, [("head" if suited else "error", summary), *_overrides(checks[0])]])


def _device_row(check: Check) -> list[str]:
    assert check.device
    on_aicpu = f"{len(check.aicpu_ops):,}" + ("" if _is_placement_sure(check) else "?")
    needs = binary_size(check.footprint.total) if check.footprint else "-"
    is_over = check.device.needed > check.device.capacity
    fits = "yes" if check.device.fits else "other chip" if _other_chip(check) else "no" if is_over else "unknown"
    return [check.device.name, check.converts or "-", on_aicpu, needs, binary_size(check.device.capacity), fits]
