"""Turning a path, bytes, a stream or a protobuf message into one seekable file, unzipped."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any, Protocol, cast, runtime_checkable

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath, file_error
from aicpu_engine.frontends.foreign import SAMPLE_BYTES, foreign_error
from aicpu_engine.limits import Limits


@runtime_checkable
class ModelProto(Protocol):
    """An `onnx.ModelProto`, or another protobuf message such as a `GraphDef`. To name its class would import onnx."""

    def SerializeToString(self) -> bytes: ...


InputFile = FilePath | bytes | bytearray | memoryview | IO[bytes] | ModelProto

GZIP_MAGIC = b"\x1f\x8b"
_CHUNK = 2**20


class _NoRoomError(Exception):
    """The temporary folder is at fault, and not the input."""


class Upload(io.BufferedReader):
    """A file that the service was sent. What is read of it, once unzipped, must keep within `max_loaded`."""


class _Metered:
    """An upload's content. If it is too large to load, only a reader that passes over the weights gets through it."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self._file, self._limits, self._loaded = file, limits, 0
        self.seek, self.tell = file.seek, file.tell
        self._size = file.seek(0, io.SEEK_END)
        file.seek(0)

    def read(self, count: int | None = -1, /) -> bytes:
        if self._size > self._limits.max_loaded:
            left = max(self._size - self.tell(), 0)
            self.count(left if count is None or count < 0 else min(count, left))
        return self._file.read(-1 if count is None else count)

    def count(self, size: int) -> None:
        self._loaded += size
        if self._loaded > self._limits.max_loaded:
            raise self._limits.exceeded("max_loaded", "the size in bytes of what must be read of the file")


def count_as_loaded(file: object, size: int) -> None:
    """Count bytes that a reader unpacks by itself. Raises AicpuError if an upload has too many."""
    if isinstance(file, _Metered):
        file.count(size)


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
            elif isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
                file = stack.enter_context(open(source, "rb"))
            elif hasattr(source, "read"):
                is_text = hasattr(source, "encoding")  # whatever wraps a text file passes this on
                file = io.BytesIO(read_stream(source)) if is_text else cast("IO[bytes]", source)
            else:
                file = io.BytesIO(_serialised(source))
            if not (file.seekable() if isinstance(file, io.IOBase) else hasattr(file, "seek")):
                file = _seekable(file, stack)
            if peek(file, 2) == GZIP_MAGIC:
                file = _gunzip(file, stack, limits)
            if isinstance(source, Upload):
                file = cast("IO[bytes]", _Metered(file, limits))
        except _NoRoomError as error:
            code = ErrorCode.BUSY if isinstance(source, Upload) else ErrorCode.FILE_UNREADABLE
            raise AicpuError(code, f"the file's content cannot be stored in TMPDIR: {error}") from None
        except IsADirectoryError:
            raise AicpuError(ErrorCode.FILE_UNREADABLE, "this is a folder; give one model or dump from it") from None
        except (OSError, ValueError) as error:
            raise file_error("", error) from None
        try:
            with _naming_foreign(file):
                yield file
        except OSError as error:  # a disk or a network share can fail at any point of a file
            raise file_error("", error) from None


def read_stream(stream: Any) -> bytes:
    content: str | bytes = stream.read()
    return content.encode() if isinstance(content, str) else content


def _serialised(message: Any) -> bytes:
    """The readers then work on a copy, so the caller's message stays as it is."""
    from google.protobuf.message import EncodeError

    try:
        return bytes(message.SerializeToString())
    except (EncodeError, ValueError) as error:
        reason = (
            f"protobuf cannot serialise this {type(message).__name__} ({error}). If it is over 2 GiB, give its path, "
            "or load it with load_external_data=False"
        )
        raise AicpuError(ErrorCode.FILE_UNREADABLE, reason) from None


@contextmanager
def _naming_foreign(file: IO[bytes]) -> Iterator[None]:
    try:
        yield
    except AicpuError as error:
        raise foreign_error(*both_ends(file)) or error from None


def both_ends(file: IO[bytes]) -> tuple[bytes, bytes]:
    head = peek(file, SAMPLE_BYTES)
    file.seek(max(file.seek(0, io.SEEK_END) - SAMPLE_BYTES, 0))
    return head, file.read(SAMPLE_BYTES)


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


def _seekable(pipe: IO[bytes], stack: ExitStack) -> IO[bytes]:
    start = pipe.read(_CHUNK)
    more = start and pipe.read(_CHUNK)
    return _spool(pipe, stack, None, start + more) if more else io.BytesIO(start)


def _spool(
    stream: "IO[bytes] | io.BufferedIOBase", stack: ExitStack, limits: Limits | None, start: bytes = b""
) -> IO[bytes]:
    from tempfile import SpooledTemporaryFile  # it loads shutil and random, which a plain file does without

    copy = SpooledTemporaryFile(16 * _CHUNK)  # noqa: SIM115
    stack.callback(discard, copy)
    copy.write(start)
    while chunk := stream.read(_CHUNK):
        if limits and copy.tell() + len(chunk) > limits.max_unzipped:
            foreign = foreign_error(peek(copy, SAMPLE_BYTES) or chunk[:SAMPLE_BYTES])  # a higher limit would not help
            raise foreign or limits.exceeded("max_unzipped", "the size in bytes after gunzip")
        try:
            copy.write(chunk)
            copy.flush()
        except OSError as error:
            raise _NoRoomError(error.strerror) from None
    copy.seek(0)
    return copy


def discard(file: IO[bytes]) -> None:
    """Close a temporary file. On a full disk, closing fails as the last write did."""
    with suppress(OSError):
        file.close()
