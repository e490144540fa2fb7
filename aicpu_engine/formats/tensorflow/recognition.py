"""Telling TensorFlow's files by their content. Only a frozen graph can be sized."""

import io
import os
import re
from itertools import islice
from typing import IO

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.ge.wire import BYTES, VARINT, WireField, wire_fields

SAVED_MODEL, CHECKPOINT = "SavedModel", "checkpoint"

_OP_TYPE = re.compile(rb"[A-Za-z_][\w>.-]*")
_TABLE_MAGIC = bytes.fromhex("57fb808b247547db")  # ends the index of a checkpoint
_FIRST_FIELD = re.compile(r"(?:#[^\r\n]*[\r\n]\s*)*(\w+)\s*[:{<]")
_TEXT_GRAPH = ("node", "library", "versions")
_TEXT_UNFROZEN = {
    **dict.fromkeys(("saved_model_schema_version", "meta_graphs"), SAVED_MODEL),
    **dict.fromkeys(("model_checkpoint_path", "meta_info_def", "graph_def"), CHECKPOINT),
}
_PARTS = {
    SAVED_MODEL: re.compile(r"saved_model\.pb(txt)?"),
    CHECKPOINT: re.compile(r".*\.data-[0-9]{5}-of-[0-9]{5}", re.DOTALL),
}


def must_be_frozen(kind: str, source: str = "") -> AicpuError:
    reason = (
        f"this is a TensorFlow {kind}, which is not read; freeze it into a GraphDef (.pb) first, with "
        "convert_variables_to_constants_v2 or TensorFlow 1's freeze_graph, as ATC needs too"
    )
    return AicpuError(ErrorCode.UNSUPPORTED_FILE, reason, source=source)


def unfrozen_kind(path: str) -> str | None:
    """Tell a SavedModel's folder or a checkpoint's. A checkpoint's weights are raw bytes, known only by name."""
    if not os.path.isdir(path):
        return CHECKPOINT if _PARTS[CHECKPOINT].fullmatch(path) and os.path.exists(path) else None
    try:
        names = os.listdir(path)
    except OSError:  # whoever reads the folder reports it
        return None
    return next((kind for kind, part in _PARTS.items() if any(map(part.fullmatch, names))), None)


def is_text_graph(start: str) -> bool:
    """Raises AicpuError for a model that is not frozen."""
    field = match[1] if (match := _FIRST_FIELD.match(start)) else ""
    if field in _TEXT_UNFROZEN:
        raise must_be_frozen(_TEXT_UNFROZEN[field])
    return field in _TEXT_GRAPH


def is_binary_graph(file: IO[bytes]) -> bool:
    """Raises AicpuError for a model that is not frozen."""
    size = file.seek(0, io.SEEK_END)
    if _is_graph(file, 0, size):
        return True
    if _is_meta_graph(file, 0, size):
        raise must_be_frozen(CHECKPOINT)
    leading = _leading(file, 0, size)
    if any(f.number == 2 and f.kind == BYTES and _is_meta_graph(file, f.start, f.end) for f in leading[:2]) and (
        leading[0].kind == VARINT or leading[0].number == 2
    ):
        raise must_be_frozen(SAVED_MODEL)
    file.seek(max(size - len(_TABLE_MAGIC), 0))
    if file.read() == _TABLE_MAGIC:
        raise must_be_frozen(CHECKPOINT)
    return False


def _leading(file: IO[bytes], start: int, end: int) -> list[WireField]:
    """The first fields of a message, cut off where it ends."""
    found = islice(wire_fields(file, start, end), 8)
    return [field._replace(end=min(field.end, end)) for field in found if field.number and field.start <= end]


def _is_graph(file: IO[bytes], start: int, end: int) -> bool:
    """Whether the first field 1 is a node: it has a name, and an op's type."""
    node = next((field for field in _leading(file, start, end) if field.number == 1), None)
    if node is None or node.kind != BYTES:
        return False
    found = {field.number: field for field in _leading(file, node.start, node.end) if field.kind == BYTES}
    if 1 not in found or 2 not in found:
        return False
    file.seek(found[2].start)
    return bool(_OP_TYPE.fullmatch(file.read(min(found[2].end - found[2].start, 256))))


def _is_meta_graph(file: IO[bytes], start: int, end: int) -> bool:
    return any(
        field.number == 2 and field.kind == BYTES and _is_graph(file, field.start, field.end)
        for field in _leading(file, start, end)[:2]
    )
