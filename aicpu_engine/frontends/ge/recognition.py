"""Telling GE's graphs from other protobuf messages, which can share the names or the numbers of their fields."""

import re
from typing import IO

from aicpu_engine.frontends.protobuf.model_fields import Glimpse, outline
from aicpu_engine.frontends.protobuf.wire import BYTES, VARINT

_TEXT_FIELDS = "name|version|custom_version|graph|attr|op|input|output|ir_version|producer_name|opset_import"
_PROTO_TEXT = re.compile(rf"(?:#[^\r\n]*[\r\n]\s*)*(?:{_TEXT_FIELDS})\s*[:{{<]")
# Any of these settles it, whatever a newer GE has added. The reader tells a `ge_onnx` dump from an ONNX model.
_SURE_SIGNS = {"graph.op.type", "op.input_desc{", "op.output_desc{", "graph.node.op_type", "producer_name"}
_VALUES = {"name", "version", "custom_version", "input", "output", "ir_version"}
_MESSAGES = {"graph{", "op{", "node{", "attr{", "attr_groups{", "opset_import{"}

_NAME, _TYPE, _OP, _GRAPH = 1, 2, 6, 7
_MODEL_FIELDS = {2: VARINT} | dict.fromkeys((_NAME, 3, _GRAPH, 11, 12), BYTES)
_GRAPH_FIELDS = dict.fromkeys((_NAME, 4, 5, _OP, 11, 12), BYTES)
_OP_START = dict.fromkeys((_NAME, _TYPE), BYTES)


def is_air(file: IO[bytes]) -> bool:
    """Raises AicpuError for one that is truncated."""
    found = outline(file, _MODEL_FIELDS, _GRAPH)
    if not found or not any(map(_is_graph, found.whole.inner(_GRAPH))):
        return False
    found.check_whole(".air")
    return True


def _is_graph(graph: Glimpse) -> bool:
    """Whether it has an op with a type, or is cut short before its first."""
    ops = list(graph.inner(_OP))
    if any(op.numbers[:2] == [_NAME, _TYPE] and op.op_type(_TYPE) for op in ops):
        return True
    return graph.is_cut and graph.has_only(_GRAPH_FIELDS) and all(op.is_cut and op.has_only(_OP_START) for op in ops)


def is_text_dump(start: str) -> bool:
    """A text that goes wrong before it shows anything foreign is taken, so that the reader says where."""
    if not _PROTO_TEXT.match(start):
        return False
    from aicpu_engine.frontends.ge.schema import KNOWN
    from aicpu_engine.frontends.protobuf.text_fields import field_paths, names_in

    paths = field_paths(start)
    if paths & _SURE_SIGNS or {"op.type", "op.attr.key"} <= paths:
        return True
    if not names_in(paths) | names_in(paths, "graph") <= _VALUES | _MESSAGES:
        return False
    of_ops = {name.rstrip("{") for message in ("op", "graph.op") for name in names_in(paths, message)}
    return of_ops <= KNOWN["OpDef"] and ("type" in of_ops or not paths & {"op}", "graph.op}"})
