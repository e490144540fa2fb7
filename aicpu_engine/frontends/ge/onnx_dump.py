"""`ge_onnx_*.pbtxt`: a GE graph dressed as an ONNX model, with its descriptors flattened into attributes."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.ge.assembly import Assembly, LooseGraph
from aicpu_engine.frontends.ge.attrs import attr_value
from aicpu_engine.frontends.ge.ops import (
    CONSTANTS,
    TENSOR_ATTRS,
    LooseOp,
    RawOp,
    RawTensor,
    make_node,
    unreadable_node,
    with_value_desc,
)
from aicpu_engine.frontends.protobuf import fields, text_format
from aicpu_engine.frontends.protobuf.fields import Fields, damaged
from aicpu_engine.sizing.helpers import NO_TILING, UNKNOWN_SHAPE

_KINDS: dict[str, Callable[[Fields, str], list[Any]]] = {"i": fields.integers, "s": fields.texts, "f": fields.floats}
_LISTS = {"ints": fields.integers, "strings": fields.texts, "floats": fields.floats}
_ZEROS = {"INT": 0, "STRING": "", "FLOAT": 0.0, 2: 0, 3: "", 1: 0.0}  # a zero is written as its type alone
_NODE_FIELDS = {"input", "output", "name", "op_type", "domain", "attribute", "doc_string"}
_SIDES = ("input_desc_", "output_desc_")
_PORT_FIELD = re.compile(
    rf"(dtype|shape|layout|size|attr_(?:{'|'.join(TENSOR_ATTRS)})):(\d{{1,9}})(?:_(\d{{1,9}}))?|(nums|\d{{1,9}})",
    re.ASCII,
)
_ATTR_NAMES = {f"attr_{name}": name for name in TENSOR_ATTRS}
_BOOLS = (UNKNOWN_SHAPE, NO_TILING)  # dumped as integers, but the sizing rule tells true from 1


def read_node(node: Fields, line: int, assembly: Assembly) -> LooseOp | list[LooseGraph]:
    """Return an op, or the graphs that hang on a node of type `subgraph`."""
    op_type = fields.last(node, "op_type")
    if op_type == b"subgraph":
        attributes = fields.messages(node, "attribute")
        return [graph for item in attributes for inner in fields.messages(item, "g") for graph in graphs_of(inner)]
    assembly.count_op()
    for field in sorted(node.keys() - _NODE_FIELDS):
        assembly.skip(f"field {field} of NodeProto")
    name = op_type = ""
    inputs: list[str] = []
    try:
        name, op_type = fields.text(node, "name"), fields.text(node, "op_type").removeprefix("ge:")
        inputs = fields.texts(node, "input")
        raw = _raw_op(node, assembly)
        if op_type in CONSTANTS:
            raw = with_value_desc(
                raw, raw.attrs.get("value_desc_dtype"), fields.integers(raw.attrs, "value_desc_shape")
            )
        read = make_node(name, op_type, f"line {line}", raw, assembly.limits)
    except AicpuError as error:
        read = unreadable_node(name, op_type, f"line {line}", error)
    return LooseOp(read, inputs, [])


def graphs_of(graph: Fields) -> Iterator[LooseGraph]:
    """Yield a graph, and then its subgraphs."""
    nodes = fields.values(graph, "node")
    outputs = [fields.text(output, "name") for output in fields.messages(graph, "output")]
    yield LooseGraph(fields.text(graph, "name"), [node for node in nodes if isinstance(node, LooseOp)], outputs)
    for node in nodes:
        if isinstance(node, list):
            yield from node


def _value(attribute: Fields) -> Any:
    for key in attribute:
        if key == "name":
            continue
        if key == "s" and len(found := attribute[key]) == 1 and type(found[0]) is bytes:  # the usual cases need no call
            return found[0].decode("utf-8", "backslashreplace")
        if key == "i" and len(found := attribute[key]) == 1 and type(found[0]) is int and 0 <= found[0] <= INT64_MAX:
            return found[0]
        if key in _KINDS:
            return _KINDS[key](attribute, key)[-1]
        if key in _LISTS:
            return _LISTS[key](attribute, key)
    kind = fields.last(attribute, "type")
    return _ZEROS.get(kind, []) if isinstance(kind, str | int) else []


@lru_cache(4096)
def _meaning(written: bytes | str) -> tuple[str, str, str, int, int | None]:
    """Return an attribute's name and, if it describes a port, the side, the field if we read it, the port, the row."""
    name = fields.as_text(written)
    side = next((side for side in _SIDES if name.startswith(side)), "")
    match = _PORT_FIELD.fullmatch(name, len(side))
    if not side or not match:
        return name, side, "", 0, None
    key, port, row, whole = match.groups()
    if whole:
        return (name, side, "nums", 0, None) if whole == "nums" else (name, side, "json", int(whole), None)
    return name, side, key, int(port), int(row) if row else None


def _raw_op(node: Fields, assembly: Assembly) -> RawOp:
    attributes = fields.messages(node, "attribute")
    if not attributes:
        raise AicpuError(
            ErrorCode.NO_SHAPES, "the dump holds no shapes for this op; dump again with DUMP_GE_GRAPH=1 or 2"
        )
    attrs: dict[str, Any] = {}
    ports: dict[str, dict[int, Fields]] = {side: defaultdict(dict) for side in _SIDES}
    counts = dict.fromkeys(_SIDES, 0)
    for attribute in attributes:
        written = attribute["name"][-1] if "name" in attribute else None
        name, side, key, port, row = _meaning(written if type(written) is bytes else fields.text(attribute, "name"))
        try:
            if not side:
                attrs[name] = _value(attribute) if name != "value_data" else fields.last(attribute, "s")
            elif row is not None:
                ports[side][port].setdefault(f"rows_{key}", {})[row] = _value(attribute)
            elif key == "nums":
                counts[side] = fields.integer(attribute, "i")
            elif key == "json":
                ports[side][port] = _json_port(fields.text(attribute, "s"), assembly)
            elif key:
                ports[side][port][key] = _value(attribute)
        except AicpuError as error:
            raise error.under("attribute", name[:100]) from None
    data = attrs.pop("value_data", None)
    for name in _BOOLS:
        if type(attrs.get(name)) is int:
            attrs[name] = bool(attrs[name])
    inputs, outputs = (_tensors(side, ports[side], counts[side], len(attributes)) for side in _SIDES)
    offsets = (fields.integers(attrs, key) for key in ("output_i", "workspace_bytes", "workspace"))
    return RawOp(attrs, inputs, outputs, next(offsets), next(offsets), next(offsets), data)


def _json_port(text: str, assembly: Assembly) -> Fields:
    """Read the form that a side with 20 or more ports has: JSON, in which each attr is a text-format AttrDef."""
    try:
        record = json.loads(text)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise damaged("expected a JSON object that describes the port")
    port = {key: record[key] for key in ("dtype", "shape", "layout", "size") if key in record}
    for key in TENSOR_ATTRS:
        if isinstance(record.get(key), str):
            lines = record[key].encode(errors="replace").splitlines()
            port[f"attr_{key}"] = attr_value(text_format.parse(iter([lines]), assembly.limits, {}))
            port.pop(key, None)
        elif key in record and key not in port:
            port[f"attr_{key}"] = record[key]
    return port


def _tensors(side: str, ports: dict[int, Fields], count: int, attributes: int) -> list[RawTensor]:
    """An omitted optional input may have no attributes. Even so, no op has more ports than attributes."""
    count = max(count, max(ports, default=-1) + 1)
    if count > attributes or (side == _SIDES[1] and len(ports) < count):
        raise damaged(f"the op has {count} such ports, but the dump describes {len(ports)}", f"{side}nums")
    tensors = []
    for index in range(count):
        port = ports.get(index, {})
        attrs = {_ATTR_NAMES[key]: value for key, value in port.items() if key in _ATTR_NAMES}
        if rows := port.get("rows_attr_shape_range"):
            attrs["shape_range"] = [rows.get(row, []) for row in range(len(rows))]
        if side == _SIDES[1] and "shape" not in port:  # even a scalar has the attribute
            raise AicpuError(ErrorCode.NO_SHAPES, "the dump gives this output no shape", (side[:-1], index))
        try:
            shape, size = fields.integers(port, "shape"), fields.integer(port, "size")
            tensors.append(RawTensor(port.get("dtype"), shape, fields.text(port, "layout"), size, attrs))
        except AicpuError as error:
            raise error.under(side[:-1], index) from None
    return tensors
