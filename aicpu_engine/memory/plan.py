"""A model's memory plan, and how it stands against a budget."""

from collections import Counter
from collections.abc import Iterator

from aicpu_engine.ir.model import Model
from aicpu_engine.memory.lifetimes import Inventory
from aicpu_engine.memory.placement import Block, live_bytes, place
from aicpu_engine.memory.records import Peak, Plan, Share, Verdict
from aicpu_engine.memory.schedule import make_schedule
from aicpu_engine.results import Notice
from aicpu_engine.text import printable

_ASSUMES = "The plan assumes one stream, the file's op order and no fusion."
_UNCONNECTED = "These ops are not connected, so only their outputs and workspaces count, and no output is freed."
_ESTIMATE = "The file holds no compiled layout, so every figure is an estimate."
_BLAMED = 5


def make_plan(model: Model, budget: int | None = None) -> Plan:
    schedule = make_schedule(model)
    inventory = Inventory(model, schedule)
    tensors = inventory.tensors
    ops = [inventory.labels[node] for node in schedule.ops] or ["(no op)"] * bool(tensors)
    blocks = [Block(tensor.size, tensor.first, tensor.last) for tensor in tensors]
    for tensor, offset in zip(tensors, place(blocks, len(ops)), strict=True):
        tensor.offset = offset
    live = live_bytes(blocks, len(ops))
    peak = None
    if tensors:
        at = live.index(max(live))
        held = sorted((tensor for tensor in tensors if tensor.first <= at <= tensor.last), key=lambda t: -t.size)
        peak = Peak(at, ops[at], [tensor.name for tensor in held])

    # A dump writes 0 for a total that it does not know.
    totals = _attr(model, "memory_size")
    recorded = sum(totals) if any(totals) or (totals and model.format in ("om", "atc_model_json")) else None
    is_estimate = not recorded and not inventory.ends
    plan = Plan(
        format=model.format,
        total=sum(tensor.size for tensor in tensors),
        lower_bound=max(live, default=0),
        planned=max((tensor.offset + tensor.size for tensor in tensors), default=0),
        recorded=recorded,
        rebuilt=sum(inventory.ends.values()) if inventory.ends or recorded is not None else None,
        weights=sum(_attr(model, "weight_size")) or inventory.weights,
        estimate=is_estimate,
        at_least=bool(inventory.unbounded),
        assumes=" ".join([_ESTIMATE] * is_estimate + [_ASSUMES if model.is_connected else _UNCONNECTED]),
        peak=peak,
        tensors=tensors,
        unbounded=list(inventory.unbounded),
        ops=ops,
        live=live,
        refused=len(inventory.faults),
        warnings=[*model.notes, *(Notice(f.code, None, printable(f.message)) for f in inventory.faults)],
    )
    plan.warnings += _caveats(plan, model)
    if budget is not None:
        plan.budget = _judge(plan, budget, inventory.unbounded)
    return plan


def _attr(model: Model, name: str) -> list[int]:
    return [value for attrs in model.parts if type(value := attrs.get(name)) is int and value >= 0]


def _beyond_layout(plan: Plan) -> int:
    """The most bytes that a compiled model allocates at once as it runs."""
    blocks = [Block(tensor.size, tensor.first, tensor.last) for tensor in plan.tensors if tensor.at_run_time]
    return max(live_bytes(blocks, len(plan.ops)), default=0)


def _caveats(plan: Plan, model: Model) -> Iterator[Notice]:
    is_explained = not model.states_shapes and any(note.code == "UNBOUNDED" for note in plan.warnings)
    if len(plan.unbounded) > plan.refused and not is_explained:
        remedy = "Give each unknown dim a limit in shape_range."
        if any(tensor.lacks_shape for node in model.nodes() for tensor in node.outputs):
            remedy = "The graph was saved before shape inference; give a later dump."
        elif model.is_connected and not model.is_compiled:
            remedy = "Limit the inputs with --input-shape or --dim."
        elif model.is_connected:
            remedy = "Compile it with ranges for its inputs, or give its source, whose dims --dim can limit."
        yield Notice("UNBOUNDED", None, f"The totals leave out the tensors that have no bound. {remedy}")
    if plan.recorded and plan.rebuilt != plan.recorded:
        cause = "ATC's JSON drops workspaces" if plan.format == "atc_model_json" else "it may hold memory of no tensor"
        message = f"The file's offsets end at {plan.rebuilt:,}, but its memory_size is {plan.recorded:,}; {cause}."
        yield Notice("LAYOUT_DIFFERS", None, message)
    if (plan.recorded or plan.rebuilt) and (beyond := _beyond_layout(plan)):
        message = f"Some ops allocate as they run: up to {beyond:,} bytes beyond GE's layout, which a budget adds."
        yield Notice("PARTLY_RECORDED", None, message)
    if any(graph.is_owner_guessed for graph in model.graphs):
        message = "The dump does not say which op owns a subgraph, so the first that could is taken. Give ge_proto."
        yield Notice("OWNER_GUESSED", None, message)


def _judge(plan: Plan, budget: int, unbounded: dict[str, tuple[str, ...]]) -> Verdict:
    compiled = max(plan.recorded or 0, plan.rebuilt or 0)
    needed = compiled + _beyond_layout(plan) if compiled else plan.planned
    by_name = {tensor.name: tensor for tensor in plan.tensors}
    held = [by_name[name] for name in (plan.peak.tensors if plan.peak else ())]
    dims: Counter[str] = Counter()
    for tensor in held:
        dims.update(dict.fromkeys(tensor.origins, tensor.size))
    open_dims = Counter(origin for origins in unbounded.values() for origin in origins)
    return Verdict(
        budget,
        needed,
        "planned" if not compiled else "recorded" if compiled == plan.recorded else "rebuilt",
        needed <= budget and not unbounded,
        ([Share(name, None) for name in unbounded] + [Share(tensor.name, tensor.size) for tensor in held])[:_BLAMED],
        [Share(name, None if open_dims else size) for name, size in (open_dims or dims).most_common(_BLAMED)],
    )
