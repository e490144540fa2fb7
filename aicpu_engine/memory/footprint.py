"""What a model needs besides work memory: weights, variables, other pools and the caller's buffers."""

from collections.abc import Iterator

from aicpu_engine.inference.safe_bytes import safe_sizes
from aicpu_engine.ir.model import GE, Model, Tensor
from aicpu_engine.memory.blocks import block
from aicpu_engine.memory.records import Footprint
from aicpu_engine.ops.roles import Role, is_constant, role_of, variables_of

_POOLS = ("p2p_memory_size", "session_scope_memory_size")
_VARIABLE_BASE, _OLD_VARIABLE_BASE = 128 * 2**30, 32 * 2**30


def recorded_sizes(model: Model, name: str) -> list[int]:
    """Return an attr such as `memory_size`, from each model in the file that has it."""
    return [value for attrs in model.parts if type(value := attrs.get(name)) is int and value >= 0]


def first_variable_address(model: Model) -> int:
    """An offset from here up is a variable's address, and no place in the pool."""
    offsets = [tensor.recorded_offset or 0 for tensor in _stored(model)]
    base = min([_VARIABLE_BASE, *(offset for offset in offsets if offset >= _OLD_VARIABLE_BASE)])
    return max([base, *recorded_sizes(model, "memory_size")])


def stored_weights(model: Model) -> int:
    """Return `weight_size` and the constants that it leaves out. Where a file has none, every constant counts."""
    recorded = sum(recorded_sizes(model, "weight_size"))
    constants = [tensor for tensor in _stored(model) if is_constant(tensor.producer)]
    return recorded + sum(_stored_size(t) for t in constants if not recorded or _is_outside(t, recorded))


def other_pools(model: Model) -> int:
    """`variable_size` also covers the constants that have a variable's address, which count as weights."""
    if recorded := sum(recorded_sizes(model, "variable_size")):
        base = first_variable_address(model)
        constants = [tensor for tensor in _stored(model) if is_constant(tensor.producer)]
        recorded -= sum(_stored_size(tensor) for tensor in constants if (tensor.recorded_offset or 0) >= base)
    variables: dict[object, int] = {}
    for node in variables_of(model):
        for tensor in node.outputs:
            key = (node.name or node, tensor.index)  # the graphs of a model share a variable by its name
            variables[key] = max(variables.get(key, 0), _stored_size(tensor))
    return max(recorded, sum(variables.values())) + sum(sum(recorded_sizes(model, pool)) for pool in _POOLS)


def shared_footprint(gears: list[Footprint], buffers: int, shares_io: bool) -> Footprint:
    """Gears share one pool, in which each input and output takes its largest size. Those add up to `buffers`."""
    work = max(gear.work + (0 if shares_io else block(buffers - gear.buffers)) for gear in gears)
    weights, other, margin = (
        max(sizes) for sizes in zip(*((g.weights, g.other, g.margin) for g in gears), strict=True)
    )
    return Footprint(work, weights, other, buffers, margin, work + weights + other + buffers + margin, gears[0].basis)


def _stored(model: Model) -> Iterator[Tensor]:
    return (tensor for node in model.nodes() if role_of(node) is Role.WEIGHT for tensor in node.outputs)


def _stored_size(tensor: Tensor) -> int:
    return block(max(safe_sizes(tensor.producer, False)[tensor.index] or 0, tensor.recorded_size))


def _is_outside(tensor: Tensor, weight_size: int) -> bool:
    node = tensor.producer
    if node.domain != GE or node.type == "Const":
        return False
    return node.type != "Constant" or (tensor.recorded_offset or 0) >= weight_size
