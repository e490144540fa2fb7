"""Carrying the ops that a program has registered to its job processes, without running the program again."""

import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from types import ModuleType
from typing import NoReturn

import cloudpickle  # type: ignore[import-untyped]
from msgspec.structs import replace

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.registry import Declared, collecting, global_registry


class ProgramOps:
    """The server's side."""

    def __init__(self) -> None:
        self._packed_from: list[Declared] = []
        self._packed = pickle.dumps([])
        self._main = sys.modules["__main__"]
        self._running_jobs = 0
        self._lock = threading.Lock()  # a test client runs an event loop in each thread

    def packed(self) -> bytes:
        if (declared := global_registry._declared()) != self._packed_from:
            self._packed_from, self._packed = declared, cloudpickle.dumps([_portable(item) for item in declared])
        return self._packed

    @contextmanager
    def main_file_hidden(self) -> Iterator[None]:
        """anyio runs `__main__.__file__` in each new process. With no main guard, that would start another server."""
        with self._lock:
            if not self._running_jobs:
                self._main, stand_in = sys.modules["__main__"], ModuleType("__main__")
                vars(stand_in).update({name: value for name, value in vars(self._main).items() if name != "__file__"})
                sys.modules["__main__"] = stand_in
            self._running_jobs += 1
        try:
            yield
        finally:
            with self._lock:
                self._running_jobs -= 1
                if not self._running_jobs:
                    sys.modules["__main__"] = self._main


def _portable(item: Declared) -> Declared:
    """An op that cannot be copied, as it holds a lock or a socket, is refused by itself."""
    try:
        cloudpickle.dumps(item)
    except Exception as error:
        reason = f"{item.op_type} cannot be copied to a job process ({error}); define it in a module or a --plugin file"
        creator = partial(_refuse, reason)
        return replace(item, creator=creator) if isinstance(item, Registration) else item._replace(creator=creator)
    return item


def _refuse(reason: str) -> NoReturn:
    raise AicpuError(ErrorCode.PLUGIN_FAILED, reason)


def unpack(packed: bytes) -> None:
    """Make this process's global registry equal to the server's."""
    with collecting():  # a module that is imported on the way registers its ops a second time
        declared = pickle.loads(packed)
    global_registry.remove(*(item.op_type for item in global_registry._declared()))
    for item in declared:
        global_registry._add(item)
