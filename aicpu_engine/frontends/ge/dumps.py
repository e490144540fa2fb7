"""GE's two text dumps, `ge_proto_*.txt` and `ge_onnx_*.pbtxt`, and the JSON of `atc --mode=1`."""

import io
from collections.abc import Iterator
from typing import IO, Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.ge import model_def, onnx_dump
from aicpu_engine.frontends.ge.assembly import Assembly
from aicpu_engine.frontends.ge.ops import LooseOp
from aicpu_engine.frontends.protobuf import fields, text_format
from aicpu_engine.frontends.protobuf.fields import Fields
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model

_ONNX_HEADER = ("ir_version", "producer_name", "opset_import")
_NOT_GE = "this protobuf text is not a GE dump; give a ge_proto_*.txt or ge_onnx_*.pbtxt, or a binary .onnx model"


def read_text(file: IO[bytes], reading: Reading) -> Model:
    assembly = Assembly(reading.limits, reading.progress)
    size = file.seek(0, io.SEEK_END)

    def chunks() -> Iterator[list[bytes]]:
        for lines in text_format.line_chunks(file):
            assembly.progress(file.tell() / size)
            yield lines

    def read_op(op: Fields, line: int) -> LooseOp | model_def.Waiting:
        assembly.count_op()
        read = model_def.read_op(op, f"line {line}", model_def.PLAIN, assembly)
        return model_def.Waiting(op, read.node.location.line) if read.node.error else read

    def read_node(node: Fields, line: int) -> Any:
        if not fields.text(node, "op_type").startswith(("ge:", "subgraph")):
            raise AicpuError(ErrorCode.UNKNOWN_FORMAT, _NOT_GE, source=f"line {line}")
        return onnx_dump.read_node(node, line, assembly)

    model = text_format.parse(chunks(), assembly.limits, {"op": read_op, "node": read_node})
    graph = fields.message(model, "graph")
    if "node" in graph or fields.last(model, "producer_name") == b"GE":
        return _onnx_graph(graph, assembly)
    if ("graph" not in model and "op" not in model) or not model.keys().isdisjoint(_ONNX_HEADER):
        raise AicpuError(ErrorCode.UNKNOWN_FORMAT, _NOT_GE)
    model_def.add_model(model, assembly)
    return assembly.model("ge_proto_text")


def _onnx_graph(root: Fields, assembly: Assembly) -> Model:
    graphs = list(onnx_dump.graphs_of(root))
    errors = [op.node.error for graph in graphs for op in graph.ops]
    if errors and all(error and error.code == ErrorCode.NO_SHAPES for error in errors):
        reason = "this dump holds no shapes, as happens with DUMP_GE_GRAPH=3; dump again with DUMP_GE_GRAPH=1 or 2"
        raise AicpuError(ErrorCode.NO_SHAPES, reason)
    assembly.add_model({}, graphs)
    return assembly.model("ge_onnx_pbtxt")


def read_atc_json(model: Fields, reading: Reading) -> Model:
    assembly = Assembly(reading.limits, reading.progress)
    model_def.add_model(model, assembly)
    read = assembly.model("atc_model_json")
    read.states_totals = read.omits_workspaces = True
    return read
