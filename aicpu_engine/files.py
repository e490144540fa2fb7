"""Reading configuration files, with errors that tell a missing file from an unreadable one."""

import os

from aicpu_engine.errors import AicpuError, ErrorCode

FilePath = str | os.PathLike[str]


def file_error(path: FilePath, error: OSError | ValueError) -> AicpuError:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return AicpuError(ErrorCode.FILE_NOT_FOUND, "no such file", source=os.fsdecode(path))
    cause = getattr(error, "strerror", None) or error
    return AicpuError(ErrorCode.FILE_UNREADABLE, f"cannot be read: {cause}", source=os.fsdecode(path))


def read_bytes(path: FilePath) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except (OSError, ValueError) as error:
        raise file_error(path, error) from None
