"""What a job prints. anyio takes a process's three standard streams for itself, so a file carries it to the log."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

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


@contextmanager
def sent_to(path: str | None) -> Iterator[None]:
    """Redirect the job process's descriptors, since a plugin's C code and its child processes use them too."""
    nothing, output = os.open(os.devnull, os.O_RDONLY), os.open(path or os.devnull, os.O_WRONLY)
    if path:
        os.unlink(path)  # both sides have it open now, and a killed server must not leave it behind
    pipes = [os.dup(number) for number in range(3)]
    for number, descriptor in enumerate((nothing, output, output)):
        os.dup2(descriptor, number)
    sys.stdout = sys.stderr = sys.__stderr__
    try:
        yield
    finally:
        for number, descriptor in enumerate(pipes):
            os.dup2(descriptor, number)
        for descriptor in (*pipes, nothing, output):
            os.close(descriptor)
