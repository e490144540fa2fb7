"""The files of a dump folder."""

import os
import re
from collections.abc import Iterator

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import file_error
from aicpu_engine.formats.foreign import ForeignFileError
from aicpu_engine.formats.tensorflow.recognition import must_be_frozen, unfrozen_kind

_MEANT_AS_INPUT = re.compile(r"ge_(proto|onnx)_.*|.*\.(om2?|air|onnx|pbtxt)(\.gz)?", re.IGNORECASE | re.DOTALL)
_UNFROZEN_PART = re.compile(
    r"(saved_model|fingerprint|keras_metadata)\.pb(txt)?|checkpoint|.*\.(index|meta|data-[0-9]+-of-[0-9]+)", re.DOTALL
)


def files_in(folder: str) -> Iterator[str | AicpuError]:
    """Yield a folder's files by name, with numbers in their order. GE's own `pid_*` subfolders are entered."""
    try:
        names = sorted(os.listdir(folder), key=_natural)
    except OSError as error:
        yield file_error(folder, error)
        return
    if kind := unfrozen_kind(folder):  # a frozen graph often lies beside the checkpoint that it was made from
        names = [name for name in names if not _UNFROZEN_PART.fullmatch(name)]
        if not any(_MEANT_AS_INPUT.fullmatch(name) or name.endswith((".pb", ".pb.gz")) for name in names):
            yield must_be_frozen(kind, folder)
    for name in names:
        path = os.path.join(folder, name)
        if os.path.isdir(path):
            if name.startswith("pid_") and not os.path.islink(path):
                yield from files_in(path)
        elif not name.startswith(".") and (os.path.isfile(path) or not os.path.exists(path)):
            yield path


def is_bystander(path: str, error: AicpuError) -> bool:
    """Whether a file that could not be read is something else that lies in the folder, such as a log."""
    name = os.path.basename(path)
    is_prose = error.code == ErrorCode.SYNTAX_ERROR and not re.search(r"\.(jsonl?|txt)(\.gz)?$", name, re.IGNORECASE)
    is_other = isinstance(error, ForeignFileError) or error.code in (ErrorCode.UNKNOWN_FORMAT, ErrorCode.EMPTY_INPUT)
    return (is_prose or is_other) and not _MEANT_AS_INPUT.fullmatch(name)


def _natural(name: str) -> tuple[list[str | int], str]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name))], name
