"""`--out_nodes`, `--output_type` and `--is_output_adjust_hw_layout`."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.options.faults import BAD_VALUE, Faults, items_of
from aicpu_engine.dtypes import DataType
from aicpu_engine.frontends.listing import conventions_of
from aicpu_engine.ir.model import Graph, Model, Node, Tensor
from aicpu_engine.ops.roles import Role, inputs_of, role_of, with_role
from aicpu_engine.text import counted, quoted, suggestion

_TYPES = {"FP32": DataType.DT_FLOAT, "FP16": DataType.DT_FLOAT16, "UINT8": DataType.DT_UINT8, "INT8": DataType.DT_INT8}
_SMALL_FLOATS = {
    "HIF8": DataType.DT_HIFLOAT8,
    "HIF4": DataType.DT_HIFLOAT4,
    "FP8E5M2": DataType.DT_FLOAT8_E5M2,
    "FP8E4M3FN": DataType.DT_FLOAT8_E4M3FN,
}
_ONLY_IN_MANUAL = {
    word: DataType[f"DT_{word}"] for word in ("INT16", "UINT16", "INT32", "UINT32", "INT64", "UINT64", "DOUBLE")
}
_PORT = re.compile(r"(.+):([0-9]{1,9})", re.DOTALL)


class Port(NamedTuple):
    """An output of a node as it was read, with the name that ATC gives the node."""

    name: str
    node: Node
    number: int


def results_of(graph: Graph) -> list[Tensor]:
    """Where a graph names no outputs, ATC takes those of the ops that nothing reads or waits for."""
    sinks = with_role(graph.nodes, Role.SINK)
    named = [tensor for sink in sinks for tensor in sink.inputs if tensor] or list(filter(None, graph.outputs))
    if named or sinks:
        return named
    leaves = (node for node in graph.nodes if node.is_leaf)
    return [tensor for node in leaves if role_of(node) is Role.COMPUTE for tensor in node.outputs]


def chosen_ports(text: str, model: Model, nodes: Mapping[str, Node], faults: Faults) -> list[Port]:
    """Read `--out_nodes` against the model as it was read. Returns nothing if any item is wrong."""
    items, errors = items_of(text), faults.errors
    matches = [_PORT.fullmatch(item) for item in items]
    conventions, ports = conventions_of(model), []
    if not all(matches) and (any(matches) or not conventions.takes_output_names or any(":" in item for item in items)):
        bare = next(item for item, match in zip(items, matches, strict=True) if not match)
        faults.error(BAD_VALUE, f"{quoted(bare)} is not NODE:INDEX", 'Write every item so, as in "conv:0;pool:0".')
        return []
    names = {node: name for name, node in nodes.items()}
    tensors = {tensor.name: tensor for node in names for tensor in node.outputs if tensor.name}
    results = [tensor.name for tensor in model.graphs[0].outputs if tensor]
    for item, match in zip(items, matches, strict=True):
        name = match[1] if match else item
        tensor = tensors.get(name)
        by_node = tensor and f"Write {quoted(f'{names[tensor.producer]}:{tensor.index}')}, for the node that makes it."
        if match and name in nodes:
            ports.append(Port(name, nodes[name], int(match[2])))
        elif match:
            hint = ", only a tensor" if tensor else suggestion(name, nodes)
            faults.error("E10016", f"no node is called {quoted(name)}{hint}", by_node or "Give the name of a node.")
        elif tensor and (conventions.takes_tensor_names or name in results):
            ports.append(Port(names[tensor.producer], tensor.producer, tensor.index))
        elif conventions.takes_tensor_names:
            cause = f"no layer has the top {quoted(name)}{suggestion(name, tensors)}"
            faults.error(None, cause, "Give tops, or write every item as LAYER:INDEX.")
        else:
            remedy = by_node or f"Give NODE:INDEX, or some of {quoted(results)}."
            faults.error(None, f"{quoted(name)} is not an output of the graph", remedy)
    return ports if faults.errors == errors else []


def tensors_at(ports: Sequence[Port], faults: Faults) -> list[Tensor]:
    """Returns nothing if a node lacks its output."""
    for name, node, number in (lacking := [port for port in ports if not _exists(port)]):
        cause = f"{quoted(name)} has {counted(len(node.outputs), 'output')}, and none with the index {number}"
        faults.error("E10003", cause, "Count the outputs from 0.")
    return [] if lacking else [node.outputs[number] for _, node, number in ports]


def _exists(port: Port) -> bool:
    return port.number < len(port.node.outputs) and bool(port.node.outputs[port.number].name)


def drop_unneeded_ops(model: Model, needed: list[Node], faults: Faults) -> None:
    """The inputs stay, even if nothing reads them any more."""
    root = model.graphs[0]
    reached = [*needed, *inputs_of(root), *(node for node in root.nodes if node.is_awaited)]
    live = set(reached)
    for node in reached:
        inner = node.subgraphs.values()
        tensors = [*node.inputs, *(tensor for graph in inner for tensor in graph.outputs)]
        for other in (*(tensor.producer for tensor in tensors if tensor), *(n for g in inner for n in g.nodes)):
            if other not in live:
                live.add(other)
                reached.append(other)
    Compilation(model, faults.target, set()).remove(set(root.nodes) - live)


def output_types(text: str, ports: Sequence[Port] | None, count: int, faults: Faults) -> list[DataType | None]:
    """Return the dtype that `--output_type` gives each output. `ports` is None if `--out_nodes` was wrong."""
    unchanged: list[DataType | None] = [None] * count
    if ":" not in text:
        return [_dtype(text, faults)] * count if text else unchanged
    errors, typed = faults.errors, {}
    chosen = [(port.name, port.number) for port in ports or ()]
    for item in items_of(text):
        port, _, word = item.rpartition(":")
        if not (match := _PORT.fullmatch(port.strip())):
            faults.error(BAD_VALUE, f"{quoted(item)} is not NODE:INDEX:TYPE", 'Write it as in "conv:0:FP16".')
            continue
        typed[key := (match[1], int(match[2]))] = _dtype(word.strip(), faults)
        if ports is not None and key not in chosen:
            remedy = "List it in --out_nodes by its node's name, or give one type for every output."
            faults.error(BAD_VALUE, f"{quoted(port)} is not an output that --out_nodes chose", remedy)
    return [typed.get(key) for key in chosen] if chosen and faults.errors == errors else unchanged


def _dtype(text: str, faults: Faults) -> DataType | None:
    known = _TYPES | _SMALL_FLOATS | _ONLY_IN_MANUAL
    word, remedy = faults.word(text, known), f"Give one of {', '.join(_TYPES)}."
    if word is None:
        faults.error(BAD_VALUE, f"{quoted(text)} is not one of ATC's types", remedy)
        return None
    if word in _ONLY_IN_MANUAL:
        faults.unsure(BAD_VALUE, f"ATC's manual lists {word}, but its source refuses it", remedy)
    if word in _SMALL_FLOATS and faults.on_chips(
        lambda chip: not chip.has_small_floats, BAD_VALUE, f"only an Ascend 950 has {word}", remedy
    ):
        return None
    return known[word]
