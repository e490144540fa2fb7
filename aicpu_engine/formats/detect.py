"""Choosing a reader by a file's content, never by its name."""

from aicpu_engine.errors import AicpuError
from aicpu_engine.formats.json_files import read_json
from aicpu_engine.formats.source import Source, open_source, peek
from aicpu_engine.graph import Graph
from aicpu_engine.limits import Limits
from aicpu_engine.text import decode_text


def read_graph(source: Source, limits: Limits) -> Graph:
    """Read a file in any format that we know. Raises AicpuError."""
    with open_source(source, limits) as file:
        start = decode_text(peek(file, 4096), errors="replace").lstrip()
        if start[:1] in ("{", "[", ""):
            return read_json(file.read(), limits)
    raise AicpuError("UNKNOWN_FORMAT", "line 1, column 1: expected JSON descriptors, single-op JSON or an msopst case")
