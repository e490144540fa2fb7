"""A memory plan for people."""

from collections.abc import Iterator

from aicpu_engine.memory.records import Plan, Share, Verdict
from aicpu_engine.render.columns import Line, columns
from aicpu_engine.text import binary_size, counted, dims_text, printable

_SHOWN = 10
_BASES = {"recorded": "GE's recorded size", "rebuilt": "GE's layout"}


def plan_lines(plan: Plan) -> Iterator[Line]:
    counts = f"{counted(len(plan.tensors) + len(plan.unbounded), 'tensor')} over {counted(len(plan.ops), 'op')}"
    yield "head", printable(f"{plan.file or 'input'} ({plan.format}): {counts}")
    yield from (("", line) for line in columns(list(_figures(plan)), (2, 3)))
    yield "", plan.assumes
    for section in (_peak(plan), _gears(plan), _verdict(plan), _warnings(plan)):
        for index, (tone, text) in enumerate(section):
            if not index:
                yield "", ""
            yield tone, printable(text)


def _figures(plan: Plan) -> Iterator[list[str]]:
    def row(label: str, size: int, remark: str = "", qualifier: str = "") -> list[str]:
        return [label, qualifier, str(size), binary_size(size), remark]

    ours = "at least" if plan.at_least else "about" if plan.estimate else ""
    if plan.recorded:
        yield row("GE recorded", plan.recorded, "the file's memory_size")
    if plan.rebuilt:
        lost = plan.rebuilt - plan.planned
        remark = (
            f"{plan.rebuilt / plan.planned:.2f} times our plan: {binary_size(lost)} lost to layout"
            if plan.planned
            else ""
        )
        yield row("GE's layout", plan.rebuilt, remark if lost > 0 and not plan.at_least else "from its offsets")
    yield row("our plan", plan.planned, "", ours)
    yield row(
        "most live at once", plan.lower_bound, f"at op {plan.peak.op}, {plan.peak.name}" if plan.peak else "", ours
    )
    yield row("with no reuse", plan.total, "", ours)
    yield row("weights", plan.weights, "not in the figures above")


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
    if plan.unbounded:
        more = f" and {len(plan.unbounded) - _SHOWN:,} more" if len(plan.unbounded) > _SHOWN else ""
        yield "warning", f"With no bound, and not counted: {', '.join(plan.unbounded[:_SHOWN])}{more}"


def _gears(plan: Plan) -> Iterator[Line]:
    rows = [["gear", "", "our plan", "size", ""]]
    for gear in plan.gears or ():
        sizes = ["at least" * gear.at_least, str(gear.planned), binary_size(gear.planned)]
        rows.append([",".join(map(str, gear.values)), *sizes, "sets the footprint" * gear.sets_footprint])
    yield from (("" if index else "head", line) for index, line in enumerate(columns(rows, (2, 3))) if plan.gears)


def _shares(shares: list[Share]) -> str:
    return ", ".join(f"{s.name} ({'no bound' if s.bytes is None else binary_size(s.bytes)})" for s in shares)


def _verdict(plan: Plan) -> Iterator[Line]:
    verdict: Verdict | None = plan.budget
    if verdict is None:
        return
    if fit := plan.fit:
        if fit.value is not None:
            yield "head", f"The largest {fit.dim} that fits is {fit.value}; the figures above are for it."
        elif plan.at_least:
            yield "head", f"No value of {fit.dim} is known to fit: even at its smallest, some tensors have no bound."
        else:
            yield "head", f"{'Any' if fit.unlimited else 'No'} value of {fit.dim} fits."
    basis = _BASES.get(verdict.basis, "our estimate" if plan.estimate else "our plan")
    budget, gap = binary_size(verdict.bytes), binary_size(abs(verdict.bytes - verdict.needed))
    if verdict.fits:
        yield "head", f"Within the budget of {budget} by {basis}, with {gap} to spare. Weights are extra."
        return
    if verdict.needed > verdict.bytes:
        yield "error", f"Over the budget of {budget} by {'at least ' * plan.at_least}{gap}, going by {basis}."
    else:
        yield "error", f"Not known to fit the budget of {budget}, as some tensors have no bound."
    yield "", f"Tensors most to blame: {_shares(verdict.tensors)}"
    if verdict.dims:
        yield "", f"Dims most to blame, or the ops that decide them: {_shares(verdict.dims)}"


def _warnings(plan: Plan) -> Iterator[Line]:
    own = ((tensor.name, note) for tensor in plan.tensors for note in tensor.warnings if note.code != "RANGE_IGNORED")
    yield from (("warning", f"warning: {name}: {note.message} [{note.code}]") for name, note in own)
    yield from (("warning", f"warning: {note.message} [{note.code}]") for note in plan.warnings)
