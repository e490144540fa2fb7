"""Choosing a reader by a file's content, never by its name. A reader is imported only when it is needed."""

import io
import re
from itertools import islice
from typing import IO

from aicpu_engine.errors import AicpuError
from aicpu_engine.formats.ge.assembly import Assembly, Progress
from aicpu_engine.formats.ge.wire import BYTES, VARINT, wire_fields
from aicpu_engine.formats.json_files import read_json
from aicpu_engine.formats.source import Source, open_source, peek
from aicpu_engine.graph import Graph
from aicpu_engine.limits import Limits
from aicpu_engine.text import decode_text

_HEAD = 4096
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_TEXT_FIELDS = "name|version|custom_version|graph|attr|op|input|output|ir_version|producer_name|opset_import"
_PROTO_TEXT = re.compile(rf"(?:#.*[\r\n]\s*)*(?:{_TEXT_FIELDS})\s*[:{{<]")
_MODEL_FIELDS = {1: BYTES, 2: VARINT, 3: BYTES, 7: BYTES, 11: BYTES, 12: BYTES}
_GRAPH_FIELD = 7
_FORMATS = "descriptor or single-op JSON, an .om or .air model, ATC's model JSON, or a ge_proto or ge_onnx dump"


def read_graph(source: Source, limits: Limits, progress: Progress | None = None) -> Graph:
    """Read a file in any format that we know. Raises AicpuError."""
    assembly = Assembly(limits, progress)
    with open_source(source, limits) as file:
        head = peek(file, _HEAD)
        start = decode_text(head, errors="replace").lstrip()
        if head.startswith(b"IMOD"):
            from aicpu_engine.formats.ge.om import read_om

            return read_om(file, assembly)
        if head.startswith(b"PK\3\4"):
            reason = (
                "this is a ZIP archive, such as an .om2 model, which is not read; "
                "build an .om with atc --mode=0, or give a graph dump (DUMP_GE_GRAPH=2)"
            )
            raise AicpuError("UNSUPPORTED_FILE", reason)
        is_json = start[:1] in ("{", "[", "")
        if (_CONTROL.search(start) or not (is_json or _PROTO_TEXT.match(start))) and _is_air(file):
            from aicpu_engine.formats.ge.om import read_air

            return read_air(file, assembly)
        file.seek(0)
        if is_json:
            return read_json(file.read(), assembly)
        if _PROTO_TEXT.match(start):
            from aicpu_engine.formats.ge.dumps import read_text

            return read_text(file, assembly)
    raise AicpuError("UNKNOWN_FORMAT", f"line 1, column 1: expected {_FORMATS}")


def _is_air(file: IO[bytes]) -> bool:
    """An `.air` has no magic: it is a ModelDef if that message's fields lead up to a graph."""
    size = file.seek(0, io.SEEK_END)
    fields = list(islice(wire_fields(file, 0, size), 1000))
    for field in fields:
        if not field.number or _MODEL_FIELDS.get(field.number, field.kind) != field.kind:
            return False
        if field.number == _GRAPH_FIELD:
            break
    else:
        return False
    if not fields[-1].number or not _CONTROL.search(peek(file, _HEAD).decode("latin-1")):
        return False
    if fields[-1].end > size:
        reason = "this looks like an .air graph, but it is truncated; export or copy it again"
        raise AicpuError("DAMAGED_FILE", reason)
    return True
