"""Choosing a reader by a file's content, never by its name. A reader is imported only when it is needed."""

import io
import os
import re
from importlib.util import find_spec
from itertools import islice
from typing import IO

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.foreign import SAMPLE_BYTES, foreign_error
from aicpu_engine.formats.ge.assembly import Assembly, Progress
from aicpu_engine.formats.ge.wire import BYTES, VARINT, wire_fields
from aicpu_engine.formats.input_files import InputFile, open_input, peek
from aicpu_engine.formats.json_files import read_json
from aicpu_engine.formats.tensorflow import recognition
from aicpu_engine.ir.batch import Batch
from aicpu_engine.ir.model import Model
from aicpu_engine.limits import Limits
from aicpu_engine.text import decode_text

ONNX = "onnx"

_HEAD = 4096
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")
_TEXT_FIELDS = "name|version|custom_version|graph|attr|op|input|output|ir_version|producer_name|opset_import"
_PROTO_TEXT = re.compile(rf"(?:#[^\r\n]*[\r\n]\s*)*(?:{_TEXT_FIELDS})\s*[:{{<]")
# The wire types of the top-level fields of two messages that have no magic. Both keep their graph in field 7.
_MESSAGES = {
    "air": {1: BYTES, 2: VARINT, 3: BYTES, 7: BYTES, 11: BYTES, 12: BYTES},
    ONNX: {1: VARINT, 2: BYTES, 3: BYTES, 4: BYTES, 5: VARINT, 6: BYTES, 7: BYTES, 8: BYTES},
}
_GRAPH_FIELD, _OPSET_FIELD = 7, 8
_DESCRIPTIONS = {
    "om": "an .om model",
    "air": "an .air model",
    ONNX: "an ONNX model",
    "tensorflow": "a TensorFlow graph",
    "tensorflow_text": "a TensorFlow graph",
    "dump": "a graph dump",
}
_FORMATS = (
    "descriptor or single-op JSON, an .om, .air or .onnx model, a frozen TensorFlow graph, ATC's model JSON, "
    "or a ge_proto or ge_onnx dump"
)


def read_file(source: InputFile, limits: Limits, progress: Progress | None = None) -> Model | Batch:
    """Parse a file in any format that we know. Raises AicpuError."""
    if isinstance(source, str | os.PathLike) and (unfrozen := recognition.unfrozen_kind(os.fspath(source))):
        raise recognition.must_be_frozen(unfrozen)
    with open_input(source, limits) as file:
        return _read(file, Assembly(limits, progress))


def not_json_error(data: bytes, advice: str) -> AicpuError | None:
    """Say what was given where only JSON is read. `advice` is for a file that `read_file` takes."""
    try:
        kind = _kind(io.BytesIO(data))
    except AicpuError as error:
        return foreign_error(data[:SAMPLE_BYTES], data[-SAMPLE_BYTES:]) or error
    if kind not in _DESCRIPTIONS:
        return foreign_error(data[:SAMPLE_BYTES], data[-SAMPLE_BYTES:])
    return AicpuError(ErrorCode.UNSUPPORTED_FILE, f"this is {_DESCRIPTIONS[kind]}, not JSON; {advice}")


def _kind(file: IO[bytes]) -> str | None:
    """Raises AicpuError for a model that is truncated or not frozen."""
    head = peek(file, _HEAD)
    if head.startswith(b"IMOD"):
        return "om"
    start = decode_text(head, errors="replace").lstrip()
    text_kind = "json" if start[:1] in ("{", "[", "") else "dump" if _PROTO_TEXT.match(start) else None
    if recognition.is_text_graph(start) and not _CONTROL.search(start):
        return "tensorflow_text"
    if not _CONTROL.search(start if text_kind else head.decode("latin-1")):
        return text_kind
    return "tensorflow" if recognition.is_binary_graph(file) else _message_kind(file) or text_kind


def _read(file: IO[bytes], assembly: Assembly) -> Model | Batch:
    kind = _kind(file)
    file.seek(0)
    if kind in ("tensorflow", "tensorflow_text"):
        from aicpu_engine.formats.tensorflow.reader import read_tensorflow

        return read_tensorflow(file, assembly, is_text=kind == "tensorflow_text")
    if kind == ONNX:
        if not all(map(find_spec, ("onnx", "onnx_shape_inference"))):
            reason = "ONNX models need the extra [onnx]: run pip install '.[onnx]' in a clone of aicpu-engine"
            raise AicpuError(ErrorCode.MISSING_EXTRA, reason)
        from aicpu_engine.formats.onnx.reader import read_onnx

        return read_onnx(file, assembly.limits)
    if kind in ("om", "air"):
        from aicpu_engine.formats.ge.om import read_air, read_om

        return (read_om if kind == "om" else read_air)(file, assembly)
    if kind == "json":
        return read_json(file.read(), assembly)
    if kind == "dump":
        from aicpu_engine.formats.ge.dumps import read_text

        return read_text(file, assembly)
    raise AicpuError(ErrorCode.UNKNOWN_FORMAT, f"the content is in no format that we know; expected {_FORMATS}")


def _message_kind(file: IO[bytes]) -> str | None:
    """Return the message whose fields lead up to a graph."""
    size = file.seek(0, io.SEEK_END)
    fields = list(islice(wire_fields(file, 0, size), 1000))
    numbers = [field.number for field in fields]
    if _GRAPH_FIELD not in numbers:
        return None
    leading = fields[: numbers.index(_GRAPH_FIELD) + 1]
    kinds = [name for name, known in _MESSAGES.items() if all(known.get(f.number, f.kind) == f.kind for f in leading)]
    if not kinds:
        return None
    kind = kinds[-1] if _OPSET_FIELD in numbers else kinds[0]
    if fields[-1].end > size and fields[-1].number:
        raise AicpuError(
            ErrorCode.DAMAGED_FILE, f"this looks like an .{kind} model, but it is truncated; export or copy it again"
        )
    return kind
