"""What a job prints. A file carries it to the log, which so gets the last words of a process that crashed."""

import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from aicpu_engine.api.logs import log

_LOGGED = 64 * 2**10  # bytes from the end, where a crash says why


@contextmanager
def logged(log_format: str) -> Iterator[str | None]:
    """Yield a path for `sent_to`, and then log what the job printed, even if it was killed."""
    try:
        descriptor, path = tempfile.mkstemp(prefix="aicpu-engine-output-")
    except OSError:  # a server with no temporary folder still runs small jobs
        path = None
    if path is None:
        yield None
        return
    try:
        yield path
    finally:
        with suppress(OSError):
            os.unlink(path)
        with open(descriptor, "rb") as file:
            file.seek(max(os.fstat(descriptor).st_size - _LOGGED, 0))
            if printed := file.read(_LOGGED).decode(errors="replace").strip():
                log(log_format, "info", f"a job printed: {printed}")


class _Output(io.FileIO):
    """On a full disk, what a plugin prints is lost, and the plugin goes on."""

    def write(self, data: Any, /) -> int:
        with suppress(OSError):
            super().write(data)
        return len(data)


def take_streams() -> None:
    """Give the job process empty standard streams, which `sent_to` can redirect."""
    _redirect(os.devnull, 0, 1, 2)
    output = _Output(2, "w", closefd=False)
    sys.stdout = sys.stderr = io.TextIOWrapper(output, "utf-8", "backslashreplace", write_through=True)


@contextmanager
def sent_to(path: str | None) -> Iterator[None]:
    """Redirect the job process's descriptors, since a plugin's C code and its child processes use them too."""
    if path:
        _redirect(path, 1, 2)
        os.unlink(path)  # both sides have it open now, and a killed server must not leave it behind
    try:
        yield
    finally:
        _redirect(os.devnull, 1, 2)


def _redirect(path: str, *numbers: int) -> None:
    descriptor = os.open(path, os.O_RDWR)
    for number in numbers:
        os.dup2(descriptor, number)
    os.close(descriptor)
