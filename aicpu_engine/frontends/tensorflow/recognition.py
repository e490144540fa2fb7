"""Telling TensorFlow's files by their content. Only a frozen graph can be sized."""

import io
import os
import re
from itertools import islice
from typing import IO

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.protobuf.model_fields import Glimpse
from aicpu_engine.frontends.protobuf.wire import BYTES, VARINT

SAVED_MODEL, CHECKPOINT = "SavedModel", "checkpoint"

_NODE, _VERSIONS = 1, 4
_NAME, _OP, _INPUT, _DEVICE_FIELD, _ATTR = 1, 2, 3, 4, 5
_GRAPH_FIELDS = {3: VARINT} | dict.fromkeys((_NODE, 2, _VERSIONS, 5), BYTES)
_NODE_FIELDS = dict.fromkeys(range(1, 8), BYTES)
_VERSION_FIELDS = {1: VARINT, 2: VARINT, 3: BYTES}
_ATTR_KINDS = {6: VARINT, 7: BYTES, 8: BYTES}
_SOURCES = (b"Placeholder", b"Const", b"NoOp")
_DEVICE = re.compile(rb"([/:]|\w+:)[ -~]*|")
_TABLE_MAGIC = bytes.fromhex("57fb808b247547db")  # ends the index of a checkpoint
_FIRST_FIELD = re.compile(r"(?:#[^\r\n]*[\r\n]\s*)*(\w+)\s*[:{<]")
_TEXT_GRAPH = ("node", "library", "versions")
_TEXT_FIELDS = {
    "": {"node{", "library{", "versions{", "version", "debug_info{"},
    "node": {"name", "op", "input", "device", "attr{", "experimental_debug_info{", "experimental_type{"},
    "library": {"function{", "gradient{", "registered_gradients{"},
    "versions": {"producer", "min_consumer", "bad_consumers"},
}
_TEXT_UNFROZEN = {
    **dict.fromkeys(("saved_model_schema_version", "meta_graphs"), SAVED_MODEL),
    **dict.fromkeys(("model_checkpoint_path", "meta_info_def", "graph_def"), CHECKPOINT),
}
_PARTS = {
    SAVED_MODEL: re.compile(r"saved_model\.pb(txt)?"),
    CHECKPOINT: re.compile(r".*\.data-[0-9]{5}-of-[0-9]{5}", re.DOTALL),
}
_UNFROZEN_PART = re.compile(
    r"(saved_model|fingerprint|keras_metadata)\.pb(txt)?|checkpoint|.*\.(index|meta|data-[0-9]+-of-[0-9]+)", re.DOTALL
)


def unfrozen_error(path: str) -> AicpuError | None:
    return _must_be_frozen(kind) if (kind := _unfrozen_kind(path)) else None


def without_unfrozen_parts(folder: str, names: list[str]) -> tuple[list[str], AicpuError | None]:
    """A frozen graph often lies beside the checkpoint that it was made from."""
    if not (kind := _unfrozen_kind(folder)):
        return names, None
    kept = [name for name in names if not _UNFROZEN_PART.fullmatch(name)]
    return kept, None if any(name.endswith((".pb", ".pb.gz")) for name in kept) else _must_be_frozen(kind, folder)


def _must_be_frozen(kind: str, source: str = "") -> AicpuError:
    reason = (
        f"this is a TensorFlow {kind}, which is not read; freeze it into a GraphDef (.pb) first, with "
        "convert_variables_to_constants_v2 or TensorFlow 1's freeze_graph, as ATC needs too"
    )
    return AicpuError(ErrorCode.UNSUPPORTED_FILE, reason, source=source)


def _unfrozen_kind(path: str) -> str | None:
    """Tell a SavedModel's folder or a checkpoint's. A checkpoint's weights are raw bytes, known only by name."""
    if not os.path.isdir(path):
        return CHECKPOINT if _PARTS[CHECKPOINT].fullmatch(path) and os.path.exists(path) else None
    try:
        names = os.listdir(path)
    except OSError:  # whoever reads the folder reports it
        return None
    return next((kind for kind, part in _PARTS.items() if any(map(part.fullmatch, names))), None)


def is_text_graph(start: str) -> bool:
    """A text that goes wrong before it shows anything foreign is taken. Raises AicpuError if it is not frozen."""
    field = match[1] if (match := _FIRST_FIELD.match(start)) else ""
    if field in _TEXT_UNFROZEN:
        raise _must_be_frozen(_TEXT_UNFROZEN[field])
    if field not in _TEXT_GRAPH:
        return False
    from aicpu_engine.frontends.protobuf.text_fields import field_paths, names_in

    paths = field_paths(start)
    if {"node.op", "node.attr.key"} <= paths or "node.op_type" in paths:  # the reader names the latter, an ONNX graph
        return True
    is_foreign = any(not names_in(paths, message) <= names for message, names in _TEXT_FIELDS.items())
    return not is_foreign and ("node.op" in paths or "node}" not in paths)


def is_binary_graph(file: IO[bytes]) -> bool:
    """Raises AicpuError for a model that is not frozen."""
    whole = Glimpse.of(file)
    if _is_graph(whole):
        return True
    if _is_meta_graph(whole):
        raise _must_be_frozen(CHECKPOINT)
    if any(map(_is_meta_graph, islice(whole.inner(2), 1))):
        raise _must_be_frozen(SAVED_MODEL)
    file.seek(max(file.seek(0, io.SEEK_END) - len(_TABLE_MAGIC), 0))
    if file.read() == _TABLE_MAGIC:
        raise _must_be_frozen(CHECKPOINT)
    return False


def _is_graph(graph: Glimpse) -> bool:
    """Many messages start with a list of things that have two names, so it takes a sign that only a graph shows."""
    names: set[bytes] = set()
    inputs: set[bytes] = set()
    for node in graph.inner(_NODE):
        if not (op_type := node.op_type(_OP)) or _NAME not in node.numbers:
            if node.is_cut:
                break
            return False
        if any(map(_is_attr, node.inner(_ATTR))):
            return True
        # A device has a slash or a colon. In its place an ONNX node has its type, and a .proto file its messages.
        if not node.has_only(_NODE_FIELDS) or not all(map(_DEVICE.fullmatch, node.texts(_DEVICE_FIELD))):
            return False
        if op_type in _SOURCES:
            return True
        names.update(node.texts(_NAME))
        inputs.update(text.lstrip(b"^").partition(b":")[0] for text in node.texts(_INPUT))
    has_versions = any(versions.has_only(_VERSION_FIELDS) for versions in graph.inner(_VERSIONS))
    return (
        bool(names) and graph.has_only(_GRAPH_FIELDS) and (has_versions or graph.is_cut or not names.isdisjoint(inputs))
    )


def _is_attr(entry: Glimpse) -> bool:
    """Whether it is a key with a dtype, a shape or a tensor."""
    values = entry.inner(2)
    return entry.numbers == [1, 2] and any(len(value.fields) == 1 and value.has_only(_ATTR_KINDS) for value in values)


def _is_meta_graph(message: Glimpse) -> bool:
    return 2 in message.numbers[:2] and any(map(_is_graph, islice(message.inner(2), 1)))
