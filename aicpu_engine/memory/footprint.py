"""What a model needs besides work memory: weights, variables, other pools and the caller's buffers."""

from collections.abc import Iterator

from aicpu_engine.ir.model import GE, Graph, Model, Tensor
from aicpu_engine.memory.blocks import block
from aicpu_engine.memory.records import Footprint
from aicpu_engine.ops.roles import Role, inputs_of, is_constant, role_of
from aicpu_engine.passes.place import runs_on_aicpu
from aicpu_engine.passes.safe_bytes import data_bytes, element_bits, safe_sizes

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
    stored, base = list(_stored(model)), first_variable_address(model)
    constants = sum(_stored_size(t) for t in stored if is_constant(t.producer) and (t.recorded_offset or 0) >= base)
    variables: dict[object, int] = {}
    for tensor in stored:
        if not is_constant(tensor.producer):  # the graphs of a model share a variable by its name
            key = (tensor.producer.name or tensor.producer, tensor.index)
            variables[key] = max(variables.get(key, 0), _stored_size(tensor))
    recorded = sum(recorded_sizes(model, "variable_size")) - constants
    return max(recorded, sum(variables.values())) + sum(sum(recorded_sizes(model, pool)) for pool in _POOLS)


def shared_footprint(gears: list[Footprint], buffers: int) -> Footprint:
    """Gears share one pool, in which each input and output takes its largest size. Those add up to `buffers`."""
    busiest = max(gears, key=lambda gear: (gear.work, gear.buffers))
    work = busiest.work + buffers - busiest.buffers
    weights, other, margin = (
        max(sizes) for sizes in zip(*((g.weights, g.other, g.margin) for g in gears), strict=True)
    )
    return Footprint(work, weights, other, buffers, margin, work + weights + other + buffers + margin, gears[0].basis)


def caller_buffers(model: Model) -> list[int]:
    """Return the bytes of each input and output of the model. A list of ops has none."""
    roots = (graph for graph in model.graphs if graph.owner is None and model.is_connected)
    return [size for graph in roots for size in _buffers(graph, model)]


def _buffers(graph: Graph, model: Model) -> list[int]:
    sinks = [node for node in graph.nodes if role_of(node) is Role.SINK]
    outputs = [tensor for node in sinks for tensor in node.inputs if tensor] or list(filter(None, graph.outputs))
    if not outputs and not sinks and not model.is_compiled:
        outputs = [t for node in graph.nodes if role_of(node) is Role.COMPUTE for t in node.outputs if not t.uses]
    tensors = [tensor for node in inputs_of(graph) for tensor in node.outputs] + outputs
    by_node = {node: safe_sizes(node, runs_on_aicpu(node, model)) for node in {tensor.producer for tensor in tensors}}
    sizes = [by_node[tensor.producer][tensor.index] for tensor in tensors]
    # A dump of part of a graph can lack the op that makes an output.
    unmade = [desc for node in sinks for t, desc in zip(node.inputs, node.input_descs, strict=False) if not t]
    sizes += [data_bytes(desc, None, element_bits(desc.dtype, False)) for desc in unmade]
    return [size or 0 for size in sizes]


def _stored(model: Model) -> Iterator[Tensor]:
    return (tensor for node in model.nodes() if role_of(node) is Role.WEIGHT for tensor in node.outputs)


def _stored_size(tensor: Tensor) -> int:
    return block(max(safe_sizes(tensor.producer, False)[tensor.index] or 0, tensor.recorded_size))


def _is_outside(tensor: Tensor, weight_size: int) -> bool:
    node = tensor.producer
    if node.domain != GE or node.type == "Const":
        return False
    return node.type != "Constant" or (tensor.recorded_offset or 0) >= weight_size
