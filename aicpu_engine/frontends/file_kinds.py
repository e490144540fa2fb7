"""Asking every front end whether a file is its own."""

import io
import os
import re
from typing import IO

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.foreign import SAMPLE_BYTES, foreign_error
from aicpu_engine.frontends.frontend import FileKind
from aicpu_engine.frontends.input_files import InputFile, peek
from aicpu_engine.frontends.listing import FRONTENDS
from aicpu_engine.frontends.protobuf.model_fields import Glimpse
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.text import decode_text

_HEAD = 4096
_CONTROL = re.compile("[\0-\x08\x0e-\x1a]")


def check_path(source: InputFile) -> None:
    """Raise AicpuError for what only its path shows to be unreadable."""
    if isinstance(source, str | os.PathLike):
        for frontend in FRONTENDS:
            if error := frontend.path_error(os.fspath(source)):
                raise error from None


def not_json_error(data: bytes, advice: str) -> AicpuError | None:
    """Say what was given where only JSON is read. `advice` is for a file that `read_file` takes."""
    try:
        kinds = _kinds(io.BytesIO(data))
    except AicpuError as error:
        return foreign_error(data[:SAMPLE_BYTES], data[-SAMPLE_BYTES:]) or error
    if not kinds or not kinds[0].description:
        return foreign_error(data[:SAMPLE_BYTES], data[-SAMPLE_BYTES:])
    return AicpuError(ErrorCode.UNSUPPORTED_FILE, f"this is {kinds[0].description}, not JSON; {advice}")


def _kinds(file: IO[bytes]) -> list[FileKind]:
    """Return what the file may be, the likeliest first. Raises AicpuError, as for a model that is truncated."""
    known = [kind for frontend in FRONTENDS for kind in frontend.kinds]
    if signed := [kind for kind in known if kind.by_magic and kind.by_magic(file)]:
        return signed
    head = peek(file, _HEAD)
    start = decode_text(head, errors="replace").lstrip()
    texts = [kind for kind in known if kind.by_text and kind.by_text(start)]
    if not _CONTROL.search(start if texts else head.decode("latin-1")):
        return texts
    if binary := next((kind for kind in known if kind.by_fields and kind.by_fields(file)), None):
        return [binary]
    return [] if Glimpse.of(file).is_message else texts  # a first field of 123 bytes starts as JSON does


def read_any(file: IO[bytes], reading: Reading) -> Model | Batch:
    for kind in _kinds(file):
        file.seek(0)
        if (parsed := kind.read(file, reading)) is not None:
            return parsed
    *others, last = (frontend.expected for frontend in reversed(FRONTENDS))
    reason = f"the content is in no format that we know; expected {', '.join(others)}, or {last}"
    raise AicpuError(ErrorCode.UNKNOWN_FORMAT, reason)
