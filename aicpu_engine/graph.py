"""What every file reader produces."""

from collections.abc import Mapping

import msgspec

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError, KeyPath
from aicpu_engine.results import Notice, Refusal


class Node(msgspec.Struct, frozen=True, gc=False):
    """An op, with what its file says about it beyond the descriptor."""

    op: OpDesc
    path: KeyPath = ()  # where it stands in a JSON document
    source: str = ""  # or its line
    notes: tuple[Notice, ...] = ()
    keys: Mapping[str, str] | None = None  # the file's own names for a descriptor's keys

    def locate(self, error: AicpuError) -> AicpuError:
        """Place an error about this op in its file."""
        path = tuple(self.keys.get(key, key) if self.keys and isinstance(key, str) else key for key in error.path)
        return AicpuError(error.code, error.reason, self.path + path, error.source).within(self.source)


class Graph(msgspec.Struct, frozen=True):
    """The ops of a file, in file order. An op that could not be read holds its place as a refusal."""

    format: str
    nodes: tuple[Node | Refusal, ...]
    notes: tuple[Notice, ...] = ()
