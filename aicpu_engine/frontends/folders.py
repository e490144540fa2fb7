"""The files of a dump folder."""

import os
import re
from collections.abc import Iterator

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import file_error
from aicpu_engine.frontends.foreign import ForeignFileError
from aicpu_engine.frontends.listing import FRONTENDS

_NAMES = "|".join(frontend.file_names for frontend in FRONTENDS if frontend.file_names)
_MEANT_AS_INPUT = re.compile(rf"(?:{_NAMES})(\.gz)?", re.IGNORECASE | re.DOTALL)


def files_in(folder: str) -> Iterator[str | AicpuError]:
    """Yield a folder's files by name, with numbers in their order. GE's own `pid_*` subfolders are entered."""
    try:
        names = sorted(os.listdir(folder), key=_natural)
    except OSError as error:
        yield file_error(folder, error)
        return
    for frontend in FRONTENDS:
        names, refusal = frontend.sift_folder(folder, names)
        if refusal and not any(map(_MEANT_AS_INPUT.fullmatch, names)):
            yield refusal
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
