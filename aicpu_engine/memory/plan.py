"""A model's memory plan, and its footprint. Both come from one graph: the file's, or what ATC would make of it."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from aicpu_engine.chips.target import DEFAULT_SOC, Target
from aicpu_engine.compiler.names import op_labels
from aicpu_engine.compiler.passes import as_it_stands, compile_model
from aicpu_engine.ir.editing import dismantle
from aicpu_engine.ir.model import Model
from aicpu_engine.kernels.doubts import Doubt
from aicpu_engine.memory.blocks import block
from aicpu_engine.memory.buffers import model_buffers
from aicpu_engine.memory.caveats import NESTING_CAPPED, NOTHING_TO_SHARE, caveats, other_chips
from aicpu_engine.memory.estimate import WORK_MARGIN, Estimate, Growth
from aicpu_engine.memory.footprint import other_pools, recorded_sizes, stored_weights
from aicpu_engine.memory.forecast import Change
from aicpu_engine.memory.open_dims import open_dims
from aicpu_engine.memory.placement import Block, live_bytes, place
from aicpu_engine.memory.records import (
    PLAN_VERSION,
    AicpuOp,
    Blame,
    Footprint,
    Peak,
    Plan,
    PlannedTensor,
    Share,
    UnboundedTensor,
)
from aicpu_engine.memory.rows import Rows
from aicpu_engine.memory.trust import unchecked_kinds
from aicpu_engine.ops.roles import STRUCTURAL, role_of
from aicpu_engine.results import Buffer, Notice
from aicpu_engine.text import printable
from aicpu_engine.version import VERSION

_ASSUMES = "The plan assumes one stream, the file's op order and no fusion."
_UNCONNECTED = "These ops are not connected, so only their outputs and workspaces count, and no output is freed."
_ESTIMATE = "The file holds no compiled layout, so every figure is an estimate."
_BLAMED = 5
_ANY_TARGET = Target()


class Needs(NamedTuple):
    """The parts of a footprint that depend on how the graph is compiled."""

    work: int
    weights: int
    margin: int
    assumes: str
    ports: tuple[list[Buffer], list[Buffer]]  # the caller's inputs and outputs
    growth: Callable[[Change], Growth] | None = None  # only an estimate has a forecast


def make_plan(model: Model, target: Target = _ANY_TARGET, shares_io: bool = False) -> tuple[Plan, Needs]:
    """The model stays as it is."""
    totals = recorded_sizes(model, "memory_size")
    recorded = sum(totals) if any(totals) or (totals and model.states_totals) else None  # a dump writes 0 for unknown
    is_source = model.is_connected and not model.is_compiled and not recorded
    compilation = (compile_model if is_source else as_it_stands)(model, target)
    rows = Rows(compilation)
    estimate = Estimate(compilation, rows, shares_io) if is_source else None
    tensors = [held.row for held in rows.held]
    if is_source:
        tensors.sort(key=lambda row: row.kind != "input")
    ops = [rows.labels[node] for node in rows.schedule.ops] or ["(no op)"] * bool(tensors or rows.blockless)
    planned, live = _lay_out(tensors, len(ops))
    at = live.index(max(live)) if tensors else 0
    at_peak = sorted((row for row in tensors if row.size and row.first <= at <= row.last), key=lambda row: -row.size)

    rebuilt = sum(rows.ends.values()) if rows.ends or recorded is not None else None
    is_estimate, laid_out = not recorded and not rows.ends, max(recorded or 0, rebuilt or 0)
    beyond = _beyond_layout(tensors, len(ops)) if laid_out else 0
    ports = model_buffers(model)
    if estimate:
        shareable = estimate.port_blocks
        needs = Needs(estimate.work, estimate.weights, estimate.margin, _assumptions(target), ports, estimate.growth)
    else:
        shareable = min(sum(recorded_sizes(model, "zero_copy_memory_size")), laid_out)
        work = laid_out + beyond - (shareable if shares_io else 0) if laid_out else planned
        margin = block(int(work * WORK_MARGIN)) if model.is_connected and not laid_out else 0
        assumes = " ".join([_ESTIMATE] * is_estimate + [_ASSUMES if model.is_connected else _UNCONNECTED])
        needs = Needs(work, stored_weights(model), margin, assumes, ports)
    buffers = sum(buffer.size or 0 for side in ports for buffer in side)
    parts = needs.work, needs.weights, other_pools(model), buffers, needs.margin

    refusals = list(rows.refusals.values())
    faults = [Notice(op.error.code, None, printable(f"{op.name}: {op.error.detail}")) for op in refusals]
    is_placed = model.is_placed or any(node.placement for node in model.nodes() if not node.is_implicit)
    plan = Plan(
        version=PLAN_VERSION,
        format=model.format,
        total=sum(tensor.size for tensor in tensors),
        lower_bound=max(live, default=0),
        planned=planned,
        recorded=recorded,
        rebuilt=rebuilt,
        weights=sum(recorded_sizes(model, "weight_size")) or rows.weights,
        estimate=is_estimate,
        at_least=bool(rows.unbounded or model.gaps),
        assumes=needs.assumes,
        peak=Peak(at, ops[at], [row.name for row in at_peak]) if tensors else None,
        tensors=tensors + rows.blockless,
        unbounded=[tensor.name for tensor in rows.unbounded],
        ops=ops,
        live=live,
        refused=len(refusals),
        warnings=[*model.notes, *faults],
        footprint=Footprint(*parts, sum(parts), "recorded" if laid_out else "estimate"),
        blame=_blame(at_peak, estimate.reserved if estimate else [], rows.unbounded),
        aicpu_ops=[
            AicpuOp(rows.labels[node], node.type, node.placement.reason if node.placement else None)
            for node in rows.schedule.ops
            if node in compilation.on_aicpu and role_of(node) not in STRUCTURAL
        ],
        placed=is_placed,
        unsure_ops=_unsure_ops(model) if is_placed else None,
        unbounded_tensors=rows.unbounded,
        refusals=refusals,
        open_dims=open_dims(model),
        removed_ops=_removed_ops(model, ops) if is_source else (),
        made_by=VERSION,
        unchecked=tuple(unchecked_kinds(model, target, shares_io)) if is_source else (),
        shareable=0 if shares_io else shareable,
    )
    plan.warnings += [*caveats(plan, model, beyond), *other_chips(model, target)]
    if shares_io and not estimate and not shareable:
        plan.warnings.append(NOTHING_TO_SHARE)
    if estimate and estimate.is_capped:
        plan.warnings.append(NESTING_CAPPED)
    if is_source:
        dismantle(compilation.model, compilation.removed)
    return plan, needs


def _lay_out(tensors: list[PlannedTensor], op_count: int) -> tuple[int, list[int]]:
    """Give each block its offset in our own layout. Return the end of that, and the bytes that are live at each op."""
    blocks = [Block(tensor.size, tensor.first, tensor.last) for tensor in tensors]
    for tensor, offset in zip(tensors, place(blocks, op_count), strict=True):
        tensor.offset = offset
    return max((tensor.offset + tensor.size for tensor in tensors), default=0), live_bytes(blocks, op_count)


def _beyond_layout(tensors: list[PlannedTensor], op_count: int) -> int:
    """The most bytes that a compiled model allocates at once as it runs."""
    blocks = [Block(tensor.size, tensor.first, tensor.last) for tensor in tensors if tensor.at_run_time]
    return max(live_bytes(blocks, op_count), default=0)


def _unsure_ops(model: Model) -> dict[str, int]:
    """What the file records is sure, even if it names an engine that we do not know."""
    placed = ((node, node.placement) for node in model.nodes() if node.placement and node.recorded.on_aicpu is None)
    unsure = (node for node, at in placed if isinstance(at, Doubt) or at.engine == "UNKNOWN")
    return dict(Counter(" ".join([node.type, *(desc.dtype.name for desc in node.input_descs[:1])]) for node in unsure))


def _removed_ops(model: Model, ops: list[str]) -> tuple[str, ...]:
    kept = set(ops)
    labels = op_labels(model).items()
    return tuple(label for node, label in labels if label not in kept and role_of(node) not in STRUCTURAL)


def _blame(at_peak: list[PlannedTensor], reserved: list[PlannedTensor], unbounded: list[UnboundedTensor]) -> Blame:
    """A block that is never reused takes its room at the peak too, whenever it is written."""
    held = sorted({row.name: row for row in (*at_peak, *reserved) if row.size}.values(), key=lambda row: -row.size)
    bytes_by_dim: Counter[str] = Counter()
    for row in held:
        bytes_by_dim.update(dict.fromkeys(row.origins, row.size))
    unbounding = Counter(origin for tensor in unbounded for origin in tensor.origins)
    tensors = [Share(row.name, None) for row in unbounded[:_BLAMED]]
    tensors += (Share(row.name, row.size) for row in held[:_BLAMED])
    dims = [Share(name, None) for name, _ in unbounding.most_common(_BLAMED)]
    return Blame(tensors[:_BLAMED], dims or [Share(*item) for item in bytes_by_dim.most_common(_BLAMED)])


def _assumptions(target: Target) -> str:
    soc = target.soc_version or f"an {DEFAULT_SOC} (assumed; give --soc-version)"
    return f"This is an estimate of what ATC makes for {soc}, with {target.precision_mode}."
