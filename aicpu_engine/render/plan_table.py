"""Memory plans for people."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from aicpu_engine.memory.overflow import overflows
from aicpu_engine.memory.records import Plan, Share
from aicpu_engine.memory.saved_plan import tensor_warnings
from aicpu_engine.render.columns import Line, fits_screen, spaced, table_of
from aicpu_engine.render.notices import some, warning_lines
from aicpu_engine.results import Notice
from aicpu_engine.text import binary_size, counted, dims_text
from aicpu_engine.warning_codes import WarningCode

_SHOWN, _FEW = 10, 3
_BESIDE_VERDICT = (WarningCode.WOULD_NOT_CONVERT, WarningCode.SOC_DIFFERS, WarningCode.DIM_OVERRIDES)
_ROOMS: dict[str | None, str] = {"device": " the device", "budget": " the budget", "limit": " your limit"}
_STOPS: dict[str | None, str] = {
    "device": "The device stops it there.",
    "budget": "The budget stops it there.",
    "limit": "Your own limit stops it there.",
}
_BASES = {"recorded": "GE's recorded size", "rebuilt": "GE's layout"}


def plan_lines(plans: Sequence[Plan], explain: bool = False) -> Iterator[Line]:
    sections = []
    for plan in plans:
        sections += [_footprint(plan, explain), *([_figures(plan), _peak(plan)] if explain else [])]
        sections += [_gears(plan), _warnings(plan, explain), _budget(plan), _blame(plan)]
    sections += [_sharing(plans), chain(_together(plans), _beside_verdict(plans, explain)), _fit(plans, explain)]
    return spaced(sections)


def _row(label: str, size: int, remark: str = "", qualifier: str = "") -> list[str]:
    return [label, qualifier, str(size), binary_size(size), remark]


def _footprint(plan: Plan, explain: bool) -> Iterator[Line]:
    counts = f"{counted(len(plan.tensors) + len(plan.unbounded), 'tensor')} over {counted(len(plan.ops), 'op')}"
    yield "head", f"{plan.file or 'input'} ({plan.format}): {counts}"
    parts = plan.footprint
    is_estimate = parts.basis == "estimate"
    qualifier = "at least" if plan.at_least else "about" if is_estimate else ""
    rows = [
        _row("total", parts.total, "an estimate" if is_estimate else "from what GE recorded", qualifier),
        _row("  work", parts.work, "tensors and workspaces"),
        _row("  weights", parts.weights),
        _row("  other", parts.other, "variables and other pools"),
        _row("  buffers", parts.buffers, "the caller's inputs and outputs"),
        _row("  margin", parts.margin, "for the estimate's error" if parts.margin else ""),
    ]
    yield from table_of(rows, (2, 3), has_remarks=True)
    if is_estimate:
        yield "", plan.assumes
    if plan.unbounded:
        yield "warning", f"With no bound, and not counted: {some(plan.unbounded, _SHOWN if explain else _FEW)}"


def _figures(plan: Plan) -> Iterator[Line]:
    ours = "at least" if plan.at_least else ""
    rows = [_row("GE recorded", plan.recorded, "the file's memory_size")] if plan.recorded else []
    if plan.rebuilt:
        rows.append(_row("GE's layout", plan.rebuilt, "from its offsets; it never reuses an input or an output"))
    peak = f"at op {plan.peak.op}, {plan.peak.name}" if plan.peak else ""
    rows += [
        _row("our plan", plan.planned, "our own layout of the same blocks", ours),
        _row("most live at once", plan.lower_bound, peak, ours),
        _row("with no reuse", plan.total, "", ours),
    ]
    yield from (("", line) for _, line in table_of(rows, (2, 3), has_remarks=True))


def _peak(plan: Plan) -> Iterator[Line]:
    if plan.peak:
        by_name = {tensor.name: tensor for tensor in plan.tensors}
        rows = [["live at the peak", "from", "shape", "bytes", "size", "ops", ""]]
        for tensor in map(by_name.__getitem__, plan.peak.tensors[:_SHOWN]):
            shape = "" if tensor.shape is None else dims_text(tensor.shape)
            sizes = [str(tensor.size), binary_size(tensor.size)]
            rows.append(
                [tensor.name, tensor.op_type, shape, *sizes, f"{tensor.first}-{tensor.last}", "AICPU" * tensor.aicpu]
            )
        yield from table_of(rows if fits_screen(rows) else [[*row[:4], *row[5:]] for row in rows], (3, 4))
        if len(plan.peak.tensors) > _SHOWN:
            yield "", f"and {len(plan.peak.tensors) - _SHOWN:,} more; --json and --html list every tensor"


def _gears(plan: Plan) -> Iterator[Line]:
    rows = [["gear", "", "work", "total", "size", ""]]
    for gear in plan.gears or ():
        parts = gear.footprint
        sizes = ["at least" * gear.at_least, str(parts.work), str(parts.total), binary_size(parts.total)]
        rows.append([",".join(map(str, gear.values)), *sizes, "sets the footprint" * gear.sets_footprint])
    yield from table_of(rows, (2, 3, 4), has_remarks=True) if plan.gears else ()


def _shares(shares: list[Share]) -> str:
    if len(shares) > 1 and all(share.bytes is None for share in shares):
        return f"{', '.join(share.name for share in shares)} (none has a bound)"
    return ", ".join(f"{s.name} ({'no bound' if s.bytes is None else binary_size(s.bytes)})" for s in shares)


def _blame(plan: Plan) -> Iterator[Line]:
    is_over_device = plan.device and not plan.device.fits
    is_over = is_over_device or (plan.budget and not plan.budget.fits)
    role = "most to blame" if is_over else "that take the most work memory"
    stored = plan.footprint.weights + plan.footprint.other
    if is_over_device and not plan.at_least and 2 * stored > plan.footprint.total:
        yield "", f"Most of the total, {binary_size(stored)}, is weights, variables and other pools."
    if any(share.bytes is not None for share in plan.blame.tensors) or (plan.blame.tensors and is_over):
        yield "", f"Tensors {role}: {_shares(plan.blame.tensors)}"
    if plan.blame.dims:
        yield "", f"Dims {role}, or the ops that decide them: {_shares(plan.blame.dims)}"


def _is_for_another_chip(plans: Sequence[Plan]) -> bool:
    return any(note.code == WarningCode.SOC_DIFFERS for plan in plans for note in plan.warnings)


def _doubt(plans: Sequence[Plan]) -> str:
    if _is_for_another_chip(plans):
        return "it was compiled for another chip"
    if any(overflows(plan.warnings) for plan in plans):
        return "the total passes int64"
    if any(plan.unbounded for plan in plans):
        return "some tensors have no bound"
    return "the graph is damaged" if any(plan.at_least for plan in plans) else "an op was refused"


def _budget(plan: Plan) -> Iterator[Line]:
    if not (verdict := plan.budget):
        return
    basis = _BASES.get(verdict.basis, "our estimate")
    budget, gap = binary_size(verdict.bytes), binary_size(abs(verdict.bytes - verdict.needed))
    least = "at least " * plan.at_least
    total = f"The budget is for work memory; the total is {least}{binary_size(plan.footprint.total)}."
    if verdict.fits:
        yield "head", f"Within the budget of {budget} by {basis}, with {gap} to spare. {total}"
    elif verdict.needed > verdict.bytes:
        yield "error", f"Over the budget of {budget} by {least}{gap}, going by {basis}. {total}"
    else:
        yield "error", f"Not known to fit the budget of {budget}, as {_doubt([plan])}. {total}"


def _together(plans: Sequence[Plan]) -> Iterator[Line]:
    """The sum of the files, and how it stands against the device."""
    is_open = any(plan.at_least for plan in plans)
    qualifier = "at least " if is_open else "about " * any(plan.footprint.basis == "estimate" for plan in plans)
    needed = qualifier + binary_size(sum(plan.footprint.total for plan in plans))
    needs = f"the {len(plans)} files together need {needed}" if len(plans) > 1 else f"it needs {needed}"
    if not (device := plans[0].device):
        if len(plans) > 1:
            yield "head", f"In all, {needs}."
        return
    needs += f" of {binary_size(device.capacity)}"
    gap = binary_size(abs(device.capacity - device.needed))
    if device.fits:
        yield "head", f"Fits {device.name}: {needs}, with {gap} to spare."
    elif device.needed > device.capacity:
        yield "error", f"Does not fit {device.name}: {needs}, which is {gap} too much."
    elif _is_for_another_chip(plans) or any(overflows(plan.warnings) for plan in plans):
        yield "error", f"Does not fit {device.name}, as {_doubt(plans)}."
    else:
        yield "error", f"Not known to fit {device.name}, as {_doubt(plans)}: {needs}."


def _sharing(plans: Sequence[Plan]) -> Iterator[Line]:
    saving = sum(plan.shareable for plan in plans)
    if 10 * saving > sum(plan.footprint.total for plan in plans):
        advice = f"ACL_MDL_WORKSPACE_MEM_OPTIMIZE (--share-io) would save {binary_size(saving)}"
        yield "", f"Inputs and outputs are paid for twice. {advice}."


def _beside_verdict(plans: Sequence[Plan], explain: bool) -> Iterator[Line]:
    for plan in plans:
        subject = f"{plan.file}: " if len(plans) > 1 else ""
        notes = (Notice(n.code, None, subject + n.message) for n in plan.warnings if n.code in _BESIDE_VERDICT)
        yield from warning_lines(notes, explain)
    yield from trust_lines(kind for plan in plans for kind in plan.unchecked)


def trust_lines(unchecked: Iterable[str]) -> Iterator[Line]:
    if kinds := list(dict.fromkeys(unchecked)):
        listed = " or ".join(filter(None, (", ".join(kinds[:-1]), kinds[-1])))
        yield "warning", f"No real compile has checked this estimate for {listed}."


def _fit(plans: Sequence[Plan], explain: bool) -> Iterator[Line]:
    if not (fit := plans[0].fit):
        return
    if fit.value is not None:
        stop = f"The model stops it there: {fit.cause}." if fit.cause else _STOPS.get(fit.stopped_by, "")
        yield "head", f"The largest {fit.dim} that fits is {fit.value}; the figures above are for it. {stop}".rstrip()
    elif any(plan.at_least or plan.refused for plan in plans):
        yield "head", f"No value of {fit.dim} is known to fit: even at its smallest, {fit.cause or _doubt(plans)}."
    elif fit.stopped_by == "model":
        yield "head", f"No value of {fit.dim} that fits is known to run{f': {fit.cause}' if fit.cause else ''}."
    else:
        yield "head", f"{'Any' if fit.unlimited else 'No'} value of {fit.dim} fits{_ROOMS.get(fit.stopped_by, '')}."
    yield from warning_lines(filter(_is_about_fit, plans[0].warnings), explain)


def _is_about_fit(note: Notice) -> bool:
    return note.code.startswith("FIT_")


def _warnings(plan: Plan, explain: bool) -> Iterator[Line]:
    general = (note for note in plan.warnings if note.code not in _BESIDE_VERDICT and not _is_about_fit(note))
    return warning_lines(chain(tensor_warnings(plan.tensors), general), explain)
