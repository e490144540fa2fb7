"""Turning a path, bytes or a stream into one seekable file, unzipped."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath, file_error
from aicpu_engine.formats.foreign import SAMPLE_BYTES, foreign_error
from aicpu_engine.limits import Limits

InputFile = FilePath | bytes | bytearray | memoryview | IO[bytes]

GZIP_MAGIC = b"\x1f\x8b"
_CHUNK = 2**20


@contextmanager
def open_input(source: InputFile, limits: Limits) -> Iterator[IO[bytes]]:
    """Yield the content as a seekable file, so that a reader can pass over what it does not need.

    If the reader fails and the file is of a kind that we do not read, the error names that kind.
    """
    with ExitStack() as stack:
        file: IO[bytes]
        try:
            if isinstance(source, bytes | bytearray | memoryview):
                file = io.BytesIO(source)
            elif isinstance(source, io.TextIOBase):
                file = io.BytesIO(source.read().encode())
            elif hasattr(source, "read"):
                file = source  # type: ignore[assignment]
            else:
                file = stack.enter_context(open(source, "rb"))
            if isinstance(file, io.IOBase) and not file.seekable():
                file = _spool(file, stack, None)
            if peek(file, 2) == GZIP_MAGIC:
                file = _gunzip(file, stack, limits)
        except IsADirectoryError:
            raise AicpuError(ErrorCode.FILE_UNREADABLE, "this is a folder; give one model or dump from it") from None
        except (OSError, ValueError) as error:
            raise file_error("", error) from None
        try:
            with _naming_foreign(file):
                yield file
        except OSError as error:  # a disk or a network share can fail at any point of a file
            raise file_error("", error) from None


@contextmanager
def _naming_foreign(file: IO[bytes]) -> Iterator[None]:
    try:
        yield
    except AicpuError as error:
        head = peek(file, SAMPLE_BYTES)
        file.seek(max(file.seek(0, io.SEEK_END) - SAMPLE_BYTES, 0))
        raise foreign_error(head, file.read(SAMPLE_BYTES)) or error from None


def peek(file: IO[bytes], count: int) -> bytes:
    file.seek(0)
    head = file.read(count)
    file.seek(0)
    return head


def _gunzip(file: IO[bytes], stack: ExitStack, limits: Limits) -> IO[bytes]:
    import gzip
    import zlib

    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as unzipped:
            return _spool(unzipped, stack, limits)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise AicpuError(
            ErrorCode.DAMAGED_FILE, f"the gzip data is truncated or damaged ({error}); copy it again"
        ) from None


def _spool(stream: "IO[bytes] | io.BufferedIOBase", stack: ExitStack, limits: Limits | None) -> IO[bytes]:
    from tempfile import SpooledTemporaryFile

    copy = stack.enter_context(SpooledTemporaryFile(16 * _CHUNK))  # noqa: SIM115
    while chunk := stream.read(_CHUNK):
        if limits and copy.tell() + len(chunk) > limits.max_unzipped:
            foreign = foreign_error(peek(copy, SAMPLE_BYTES) or chunk[:SAMPLE_BYTES])  # a higher limit would not help
            raise foreign or limits.exceeded("max_unzipped", "the size in bytes after gunzip")
        copy.write(chunk)
    copy.seek(0)
    return copy
