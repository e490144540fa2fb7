"""Memory plans for people."""

from collections.abc import Iterator, Sequence

from aicpu_engine.memory.records import Plan, Share
from aicpu_engine.render.columns import Line, columns
from aicpu_engine.text import binary_size, counted, dims_text, printable

_SHOWN = 10
_BASES = {"recorded": "GE's recorded size", "rebuilt": "GE's layout"}


def plan_lines(plans: Sequence[Plan], explain: bool = False) -> Iterator[Line]:
    sections = []
    for plan in plans:
        sections += [_footprint(plan), *([_figures(plan), _peak(plan)] if explain else [])]
        sections += [_gears(plan), _warnings(plan), _budget(plan), _blame(plan)]
    sections += [_together(plans), _fit(plans)]
    for index, lines in enumerate(filter(None, map(list, sections))):
        if index:
            yield "", ""
        yield from ((tone, printable(text)) for tone, text in lines)


def _row(label: str, size: int, remark: str = "", qualifier: str = "") -> list[str]:
    return [label, qualifier, str(size), binary_size(size), remark]


def _footprint(plan: Plan) -> Iterator[Line]:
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
    yield from (("" if index else "head", line) for index, line in enumerate(columns(rows, (2, 3))))
    if is_estimate:
        yield "", plan.assumes
    if plan.unbounded:
        more = f" and {len(plan.unbounded) - _SHOWN:,} more" if len(plan.unbounded) > _SHOWN else ""
        yield "warning", f"With no bound, and not counted: {', '.join(plan.unbounded[:_SHOWN])}{more}"


def _figures(plan: Plan) -> Iterator[Line]:
    ours = "at least" if plan.at_least else ""
    rows = [_row("GE recorded", plan.recorded, "the file's memory_size")] if plan.recorded else []
    if plan.rebuilt:
        rows.append(_row("GE's layout", plan.rebuilt, "from its offsets; it never reuses an input or an output"))
    peak = f"at op {plan.peak.op}, {plan.peak.name}" if plan.peak else ""
    rows += [
        _row("our plan", plan.planned, "the file's own tensors, in its op order, with no fusion", ours),
        _row("most live at once", plan.lower_bound, peak, ours),
        _row("with no reuse", plan.total, "", ours),
    ]
    yield from (("", line) for line in columns(rows, (2, 3)))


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
        yield from (("" if index else "head", line) for index, line in enumerate(columns(rows, (3, 4))))
        if len(plan.peak.tensors) > _SHOWN:
            yield "", f"and {len(plan.peak.tensors) - _SHOWN:,} more; --json and --html list every tensor"


def _gears(plan: Plan) -> Iterator[Line]:
    rows = [["gear", "", "work", "total", "size", ""]]
    for gear in plan.gears or ():
        parts = gear.footprint
        sizes = ["at least" * gear.at_least, str(parts.work), str(parts.total), binary_size(parts.total)]
        rows.append([",".join(map(str, gear.values)), *sizes, "sets the footprint" * gear.sets_footprint])
    yield from (("" if index else "head", line) for index, line in enumerate(columns(rows, (2, 3, 4))) if plan.gears)


def _shares(shares: list[Share]) -> str:
    return ", ".join(f"{s.name} ({'no bound' if s.bytes is None else binary_size(s.bytes)})" for s in shares)


def _blame(plan: Plan) -> Iterator[Line]:
    is_over_device = plan.device and not plan.device.fits
    is_over = is_over_device or (plan.budget and not plan.budget.fits)
    role = "most to blame" if is_over else "that take the most work memory"
    stored = plan.footprint.weights + plan.footprint.other
    if is_over_device and not plan.at_least and 2 * stored > plan.footprint.total:
        yield "", f"Most of the total, {binary_size(stored)}, is weights, variables and other pools."
    if plan.blame.tensors:
        yield "", f"Tensors {role}: {_shares(plan.blame.tensors)}"
    if plan.blame.dims:
        yield "", f"Dims {role}, or the ops that decide them: {_shares(plan.blame.dims)}"


def _doubt(plans: Sequence[Plan]) -> str:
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
    else:
        yield "error", f"Not known to fit {device.name}, as {_doubt(plans)}: {needs}."


def _fit(plans: Sequence[Plan]) -> Iterator[Line]:
    if not (fit := plans[0].fit):
        return
    if fit.value is not None:
        yield "head", f"The largest {fit.dim} that fits is {fit.value}; the figures above are for it."
    elif any(plan.at_least or plan.refused for plan in plans):
        yield "head", f"No value of {fit.dim} is known to fit: even at its smallest, {_doubt(plans)}."
    else:
        yield "head", f"{'Any' if fit.unlimited else 'No'} value of {fit.dim} fits."


def _warnings(plan: Plan) -> Iterator[Line]:
    own = ((tensor.name, note) for tensor in plan.tensors for note in tensor.warnings if note.code != "RANGE_IGNORED")
    yield from (("warning", f"warning: {name}: {note.message} [{note.code}]") for name, note in own)
    yield from (("warning", f"warning: {note.message} [{note.code}]") for note in plan.warnings)
