"""The memory that ATC would give a graph."""

from collections import Counter
from collections.abc import Callable
from math import ceil, prod
from typing import NamedTuple

from aicpu_engine.ir.editing import copy_model
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.memory.block_reuse import pool_size
from aicpu_engine.memory.blocks import BLOCK, block
from aicpu_engine.memory.forecast import Change, resized
from aicpu_engine.memory.lifetimes import Inventory
from aicpu_engine.memory.placement import Block, live_bytes
from aicpu_engine.memory.records import PlannedTensor, Share
from aicpu_engine.memory.schedule import make_schedule
from aicpu_engine.ops.roles import Role, is_constant, role_of
from aicpu_engine.passes.fold import fold_constants
from aicpu_engine.passes.fuse import fuse_ops
from aicpu_engine.passes.largest import take_largest_shapes
from aicpu_engine.passes.layout import pad_layouts
from aicpu_engine.passes.order import order_as_ge
from aicpu_engine.passes.precision import narrow_floats
from aicpu_engine.passes.safe_bytes import safe_sizes
from aicpu_engine.passes.views import copy_shared_outputs, owner_of_memory, share_views
from aicpu_engine.target import DEFAULT_SOC, FORCE_FP16, KEEP_DTYPES, Target

COMPILER_PASSES: tuple[Callable[[Model, Target], None], ...] = (
    fold_constants,
    take_largest_shapes,
    narrow_floats,
    share_views,
    pad_layouts,
    fuse_ops,
    copy_shared_outputs,
    order_as_ge,
)
# The margin is about three times the largest shortfall measured. Inputs and outputs are known exactly, so where they
# are most of the work memory, half of the rest is enough.
WORK_MARGIN, _POOL_MARGIN, _WEIGHT_MARGIN = 0.2, 0.5, 0.02


class Growth(NamedTuple):
    """What a change of one dim is forecast to add."""

    work: int
    total: int


class Estimate(NamedTuple):
    work: int
    weights: int  # constants, whether they lie in the model or outside it; not variables
    margin: int
    tensors: list[Share]  # what holds the work memory at its peak, largest first, by the source graph's names
    dims: list[Share]  # the same bytes by the dims that they vary with
    assumes: str
    growth: Callable[[Change], Growth] | None = None


def estimate(model: Model, target: Target) -> Estimate:
    """The model must be connected and not compiled. It stays as it is."""
    compiled = copy_model(model)
    for step in COMPILER_PASSES:
        step(compiled, target)
    schedule = make_schedule(compiled)
    inventory = Inventory(compiled, schedule)
    ports = _planned(_inputs_and_outputs(compiled), inventory)
    reserved = ports | _planned(_cleared(compiled, target), inventory)
    pooled = [tensor for tensor in inventory.tensors if id(tensor) not in reserved]
    blocks = [Block(tensor.size, tensor.first, tensor.last) for tensor in pooled]
    held = list(reserved.values())
    work = pool_size(blocks) + sum(tensor.size for tensor in held)
    uncertain = work - sum(tensor.size for tensor in ports.values())
    weights = _weight_size(compiled)

    live = live_bytes(blocks, max(len(schedule.ops), 1))
    peak = live.index(max(live))
    held += (tensor for tensor in pooled if tensor.first <= peak <= tensor.last)
    names = {id(planned): tensor.name for tensor, planned in inventory.planned.items()}
    margin = _margin(work, uncertain, weights)
    by_tensor = _shares(held, lambda tensor: (names.get(id(tensor), tensor.name),))
    by_dim = _shares(held, lambda tensor: tensor.origins)

    def growth(change: Change) -> Growth:
        tensors = {id(planned): tensor for tensor, planned in inventory.planned.items()}
        sizes = resized([(tensors.get(id(planned)), planned) for planned in inventory.tensors], change)
        found = dict(zip(map(id, inventory.tensors), sizes, strict=True))
        more = pool_size([Block(found[id(t)][0], t.first, t.last) for t in pooled]) - work
        more += sum(found[key][0] for key in reserved)
        more_margin = _margin(work + more, work + more - sum(found[key][0] for key in ports), weights) - margin
        return Growth(more, more + more_margin + sum(found[key][1] - port.bytes for key, port in ports.items()))

    return Estimate(work, weights, margin, by_tensor, by_dim, _assumptions(target), growth)


def _margin(work: int, uncertain: int, weights: int) -> int:
    return block(ceil(min(work * WORK_MARGIN, uncertain * _POOL_MARGIN) + weights * _WEIGHT_MARGIN))


def _planned(tensors: list[Tensor], inventory: Inventory) -> dict[int, PlannedTensor]:
    return {id(planned): planned for planned in map(inventory.planned.get, tensors) if planned}


def _inputs_and_outputs(model: Model) -> list[Tensor]:
    tensors: list[Tensor] = []
    for graph in (graph for graph in model.graphs if graph.owner is None):
        tensors += (tensor for node in graph.nodes if role_of(node) is Role.INPUT for tensor in node.outputs)
        tensors += map(owner_of_memory, filter(None, graph.outputs))
    return tensors


def _cleared(model: Model, target: Target) -> list[Tensor]:
    """Return the blocks that are filled with zeros before each run, and so are never reused.

    TransData leaves padding unwritten: on the Ascend310 that of a matrix, and on later chips that of a filter.
    """
    cleared = "FRACTAL_NZ" if target.family == "ascend310" else "FRACTAL_Z"
    copies = (node for node in model.nodes() if node.type == "TransData" and node.outputs and node.inputs)
    return [node.outputs[0] for node in copies if node.outputs[0].desc.format == cleared and _grows(node)]


def _grows(node: Node) -> bool:
    source = node.inputs[0]
    return source is not None and prod(node.outputs[0].desc.shape) > prod(source.desc.shape)


def _weight_size(model: Model) -> int:
    """GE leaves a block before the weights and one after. It stores equal constants once, and drops unread ones."""
    results = {tensor for graph in model.graphs for tensor in graph.outputs}
    sizes: dict[object, int] = {}
    for node in filter(is_constant, model.nodes()):
        for tensor, size in zip(node.outputs, safe_sizes(node, on_aicpu=False), strict=True):
            if tensor.uses or tensor in results:
                is_known = tensor.value and tensor.value.is_constant
                sizes[(tensor.value, size) if is_known else tensor] = block(size or 0)
    return sum(sizes.values()) + 2 * BLOCK if sizes else 0


def _shares(tensors: list[PlannedTensor], names_of: Callable[[PlannedTensor], tuple[str, ...]]) -> list[Share]:
    sizes: Counter[str] = Counter()
    for tensor in tensors:
        sizes.update(dict.fromkeys(names_of(tensor), tensor.size))
    return [Share(name, size) for name, size in sizes.most_common()]


def _assumptions(target: Target) -> str:
    soc = target.soc_version or f"an {DEFAULT_SOC} (assumed; give --soc-version)"
    text = f"This is an estimate of what ATC makes for {soc}, with {target.precision_mode}."
    if target.precision_mode not in (FORCE_FP16, KEEP_DTYPES):
        text += " That mode chooses op by op and no compiled file shows how, so float32 is kept throughout."
    return text
