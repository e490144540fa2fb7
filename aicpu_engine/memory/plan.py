"""A model's memory plan, and its footprint."""

from collections import Counter
from collections.abc import Iterator

from aicpu_engine.ir.model import Model
from aicpu_engine.memory.blocks import block
from aicpu_engine.memory.estimate import WORK_MARGIN, Estimate, estimate
from aicpu_engine.memory.footprint import caller_buffers, other_pools, recorded_sizes, stored_weights
from aicpu_engine.memory.lifetimes import Inventory
from aicpu_engine.memory.placement import Block, live_bytes, place
from aicpu_engine.memory.records import PLAN_VERSION, AicpuOp, Blame, Footprint, Peak, Plan, PlannedTensor, Share
from aicpu_engine.memory.schedule import make_schedule
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.passes.place import runs_on_aicpu
from aicpu_engine.results import Notice
from aicpu_engine.target import SOC_FAMILIES, Target
from aicpu_engine.text import printable, quoted

_ASSUMES = "The plan assumes one stream, the file's op order and no fusion."
_UNCONNECTED = "These ops are not connected, so only their outputs and workspaces count, and no output is freed."
_ESTIMATE = "The file holds no compiled layout, so every figure is an estimate."
_RUN_NOWHERE = (Role.INPUT, Role.WEIGHT, Role.SINK)
_BLAMED = 5
_ANY_TARGET = Target()


def make_plan(model: Model, target: Target = _ANY_TARGET) -> tuple[Plan, Estimate]:
    """Return the plan, and the estimate or the record that its footprint comes from."""
    schedule = make_schedule(model)
    inventory = Inventory(model, schedule)
    tensors = inventory.tensors
    ops = [inventory.labels[node] for node in schedule.ops] or ["(no op)"] * bool(tensors)
    blocks = [Block(tensor.size, tensor.first, tensor.last) for tensor in tensors]
    for tensor, offset in zip(tensors, place(blocks, len(ops)), strict=True):
        tensor.offset = offset
    live = live_bytes(blocks, len(ops))
    peak, held = None, []
    if tensors:
        at = live.index(max(live))
        held = sorted((tensor for tensor in tensors if tensor.first <= at <= tensor.last), key=lambda t: -t.size)
        peak = Peak(at, ops[at], [tensor.name for tensor in held])

    # A dump writes 0 for a total that it does not know.
    totals = recorded_sizes(model, "memory_size")
    recorded = sum(totals) if any(totals) or (totals and model.format in ("om", "atc_model_json")) else None
    is_estimate = not recorded and not inventory.ends
    rebuilt = sum(inventory.ends.values()) if inventory.ends or recorded is not None else None
    planned = max((tensor.offset + tensor.size for tensor in tensors), default=0)
    compiled = max(recorded or 0, rebuilt or 0)
    beyond = _beyond_layout(tensors, len(ops)) if compiled else 0
    if model.is_connected and not model.is_compiled and not compiled:
        needs = estimate(model, target)
    else:
        work = compiled + beyond if compiled else planned
        assumes = " ".join([_ESTIMATE] * is_estimate + [_ASSUMES if model.is_connected else _UNCONNECTED])
        margin = block(int(work * WORK_MARGIN)) if model.is_connected and not compiled else 0
        needs = Estimate(work, stored_weights(model), margin, *_shares(held), assumes)
    parts = needs.work, needs.weights, other_pools(model), sum(caller_buffers(model)), needs.margin
    plan = Plan(
        version=PLAN_VERSION,
        format=model.format,
        total=sum(tensor.size for tensor in tensors),
        lower_bound=max(live, default=0),
        planned=planned,
        recorded=recorded,
        rebuilt=rebuilt,
        weights=sum(recorded_sizes(model, "weight_size")) or inventory.weights,
        estimate=is_estimate,
        at_least=bool(inventory.unbounded or model.gaps),
        assumes=needs.assumes,
        peak=peak,
        tensors=tensors,
        unbounded=list(inventory.unbounded),
        ops=ops,
        live=live,
        refused=len(inventory.faults),
        warnings=[*model.notes, *(Notice(f.code, None, printable(f.message)) for f in inventory.faults)],
        footprint=Footprint(*parts, sum(parts), "recorded" if compiled else "estimate"),
        blame=_blame(needs, inventory.unbounded),
        aicpu_ops=[
            AicpuOp(inventory.labels[node], node.type, node.placement.reason if node.placement else None)
            for node in schedule.ops
            if role_of(node) not in _RUN_NOWHERE and runs_on_aicpu(node, model)
        ],
        placed=model.is_placed or any(node.placement for node in schedule.ops),
    )
    plan.warnings += [*_caveats(plan, model, beyond), *_other_chips(model, target)]
    return plan, needs


def _beyond_layout(tensors: list[PlannedTensor], op_count: int) -> int:
    """The most bytes that a compiled model allocates at once as it runs."""
    blocks = [Block(tensor.size, tensor.first, tensor.last) for tensor in tensors if tensor.at_run_time]
    return max(live_bytes(blocks, op_count), default=0)


def _shares(held: list[PlannedTensor]) -> tuple[list[Share], list[Share]]:
    """Return the bytes of the peak by tensor, and by dim."""
    dims: Counter[str] = Counter()
    for tensor in held:
        dims.update(dict.fromkeys(tensor.origins, tensor.size))
    return [Share(tensor.name, tensor.size) for tensor in held], [Share(*item) for item in dims.most_common()]


def _blame(needs: Estimate, unbounded: dict[str, tuple[str, ...]]) -> Blame:
    open_dims = Counter(origin for origins in unbounded.values() for origin in origins)
    tensors = [Share(name, None) for name in unbounded] + needs.tensors
    dims = [Share(name, None) for name, _ in open_dims.most_common()] or needs.dims
    return Blame(tensors[:_BLAMED], dims[:_BLAMED])


def _other_chips(model: Model, target: Target) -> Iterator[Notice]:
    built_for = dict.fromkeys(soc for attrs in model.parts if isinstance(soc := attrs.get("soc_version"), str) and soc)
    for soc in built_for if target.soc_version else ():
        if soc.lower() != target.family and SOC_FAMILIES.get(soc) != target.family:
            message = f"The file was compiled for {quoted(soc)}. Compile it for {target.soc_version}, and ask again."
            yield Notice("SOC_DIFFERS", None, message)


def _caveats(plan: Plan, model: Model, beyond: int) -> Iterator[Notice]:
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
    if beyond:
        message = (
            f"Some ops allocate as they run: up to {beyond:,} bytes beyond GE's layout. They count as work memory."
        )
        yield Notice("PARTLY_RECORDED", None, message)
    if any(graph.is_owner_guessed for graph in model.graphs):
        message = "The dump does not say which op owns a subgraph, so the first that could is taken. Give ge_proto."
        yield Notice("OWNER_GUESSED", None, message)
