"""Carrying the ops that a program has registered to its job processes, without running the program again."""

import pickle
from functools import partial
from typing import NoReturn

import cloudpickle  # type: ignore[import-untyped]
from msgspec.structs import replace

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.registry import collecting, contents_of, global_registry
from aicpu_engine.ops.registry_contents import Declared


class ProgramOps:
    """The server's side."""

    def __init__(self) -> None:
        self._packed_from: list[Declared] = []
        self._packed = pickle.dumps([])

    def packed(self) -> bytes:
        if (declared := contents_of(global_registry).declared()) != self._packed_from:
            self._packed_from, self._packed = declared, cloudpickle.dumps([_portable(item) for item in declared])
        return self._packed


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
    global_registry.remove(*(item.op_type for item in contents_of(global_registry).declared()))
    for item in declared:
        contents_of(global_registry).add(item)
