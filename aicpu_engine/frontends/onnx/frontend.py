"""The record of ONNX models."""

from importlib.util import find_spec
from typing import IO

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.frontend import Dialect, FileKind, Framework, Frontend
from aicpu_engine.frontends.protobuf.model_fields import Glimpse, outline
from aicpu_engine.frontends.protobuf.wire import BYTES, VARINT
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model

_IR_VERSION, _PRODUCER, _GRAPH, _OPSETS = 1, 2, 7, 8
_WIRE_TYPES = {_IR_VERSION: VARINT, 5: VARINT} | dict.fromkeys((_PRODUCER, 3, 4, 6, _GRAPH, _OPSETS), BYTES)
_NODE, _OUTPUT, _OP_TYPE, _OPSET_VERSION = 1, 12, 4, 2
_GRAPH_FIELDS = dict.fromkeys((_NODE, 2, 5, 10, 11, _OUTPUT, 13, 14, 15, 16), BYTES)
_SIZE_OF_WEIGHTS = 2**20
_OPSET_FIELDS = {1: BYTES, _OPSET_VERSION: VARINT}


def _is_model(file: IO[bytes]) -> bool:
    """It takes two of a header, an opset and a graph, as other messages can have any one of them."""
    if not (found := outline(file, _WIRE_TYPES, _GRAPH)):
        return False
    has_header = bool(found.leading & {_IR_VERSION, _PRODUCER})
    opsets = (opset for opset in found.whole.inner(_OPSETS) if _OPSET_VERSION in opset.numbers)
    has_opset = any(opset.has_only(_OPSET_FIELDS) for opset in opsets)
    has_graph = any(map(_is_graph, found.whole.inner(_GRAPH)))
    if has_header + has_opset + has_graph < 2:
        return False
    found.check_whole(".onnx")
    return True


def _is_graph(graph: Glimpse) -> bool:
    """Whether it has a node or an output, or is cut short before its first. One as large as weights may be damaged."""
    has_node = any(node.op_type(_OP_TYPE) for node in graph.inner(_NODE))
    has_output = any(output.numbers[:2] == [1, 2] for output in graph.inner(_OUTPUT))  # its name and its type
    return (has_node or has_output or graph.is_cut or graph.size >= _SIZE_OF_WEIGHTS) and graph.has_only(_GRAPH_FIELDS)


def _read(file: IO[bytes], reading: Reading) -> Model:
    if not all(map(find_spec, ("onnx", "onnx_shape_inference"))):
        reason = "ONNX models need the extra [onnx]: run pip install '.[onnx]' in a clone of aicpu-engine"
        raise AicpuError(ErrorCode.MISSING_EXTRA, reason)
    from aicpu_engine.frontends.onnx.reader import read_onnx

    return read_onnx(file, reading.limits)


def _load_dialect() -> Dialect:
    from aicpu_engine.frontends.onnx.dialect import DIALECT

    return DIALECT


ONNX = Frontend(
    formats=("onnx",),
    expected="an .onnx model",
    kinds=(FileKind("an ONNX model", _read, by_fields=_is_model),),
    load_dialect=_load_dialect,
    framework=Framework(
        5,
        "ONNX",
        "onnx",
        ("NCHW", "ND", "NCDHW"),
        takes_output_names=True,
        rank_code="E11010",
        reads_no_shape_as_scalar=True,
    ),
    file_names=r".*\.onnx",
)
