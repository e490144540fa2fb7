"""Files and folders in TMPDIR. Each is locked while in use, so the next server can remove what a killed one left."""

import io
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO

_HAS_LOCKS = sys.platform != "win32"  # without them, what a killed server left stays
if _HAS_LOCKS:
    import fcntl

IN_MEMORY = 2**20  # a larger body, of a request or an answer, waits on disk

_BODY, _ANSWER, _METRICS = "aicpu-engine-body-", "aicpu-engine-answer-", "aicpu-engine-metrics-"
_ANSWER_SECONDS = 600  # an answer has no lock, but a live server picks it up at once


def temporary_folder() -> str | None:
    try:
        return tempfile.gettempdir()
    except OSError:  # every folder that it tried is full or read-only
        return None


def body_file() -> IO[bytes]:
    """Return a file that has a path until it is closed."""
    file = tempfile.NamedTemporaryFile(prefix=_BODY)  # noqa: SIM115
    if _HAS_LOCKS:
        fcntl.flock(file, fcntl.LOCK_EX)
    return file


def open_body(path: str) -> io.FileIO:
    """Open a `body_file` in another process. Windows allows that only with the flag that its maker used."""
    return io.FileIO(path, opener=lambda name, flags: os.open(name, flags | getattr(os, "O_TEMPORARY", 0)))


def new_name() -> str:
    """Name a file that a job process may `leave`. The server names it, so that it can remove it if the job is ended."""
    return _ANSWER + os.urandom(16).hex()


def leave(name: str, content: bytes) -> None:
    with open(_path(name), "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(content)


def pick_up(name: str) -> IO[bytes]:
    return _path(name).open("rb")


def remove(name: str) -> None:
    with suppress(OSError):
        _path(name).unlink()


def _path(name: str) -> Path:
    return Path(tempfile.gettempdir(), name)


@contextmanager
def metrics_folder() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix=_METRICS) as folder, in_use(folder):
        yield folder


def in_use(folder: str) -> AbstractContextManager[None]:
    """Keep a folder from `remove_abandoned`. Several processes can do so at once."""
    return _locked(folder, fcntl.LOCK_SH) if _HAS_LOCKS else nullcontext()


def remove_abandoned() -> None:
    """What is empty stays, since its maker may be about to lock it."""
    if not _HAS_LOCKS:
        return
    with suppress(OSError):  # a server with no temporary folder still serves small bodies
        folder = Path(tempfile.gettempdir())
        for path in folder.glob(f"{_BODY}*"):
            with suppress(OSError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if path.stat().st_size:
                    path.unlink()
        for path in folder.glob(f"{_ANSWER}*"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _ANSWER_SECONDS:
                    path.unlink()
        for path in folder.glob(f"{_METRICS}*"):
            with suppress(OSError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if any(path.iterdir()):
                    shutil.rmtree(path)


@contextmanager
def _locked(path: str | Path, operation: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(descriptor, operation)
        yield
    finally:
        os.close(descriptor)
