"""Files and folders in TMPDIR. Each is locked while in use, so the next server can remove what a killed one left."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

IN_MEMORY = 2**20  # a larger body, of a request or an answer, waits on disk

_BODY, _METRICS = "aicpu-engine-body-", "aicpu-engine-metrics-"


def body_file() -> IO[bytes]:
    """Return a file that has a path until it is closed."""
    file = tempfile.NamedTemporaryFile(prefix=_BODY)  # noqa: SIM115
    fcntl.flock(file, fcntl.LOCK_EX)
    return file


def new_name() -> str:
    """Name a file that a job process may `leave`. The server names it, so that it can remove it if the job is ended."""
    return _BODY + os.urandom(16).hex()


def leave(name: str, content: bytes) -> None:
    with open(os.open(_path(name), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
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
    return _locked(folder, fcntl.LOCK_SH)


def remove_abandoned() -> None:
    """What is empty stays, since its maker may be about to lock it."""
    with suppress(OSError):  # a server with no temporary folder still serves small bodies
        folder = Path(tempfile.gettempdir())
        for path in folder.glob(f"{_BODY}*"):
            with suppress(OSError), _locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if path.stat().st_size:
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
