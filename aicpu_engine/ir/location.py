"""Where an op stands in its file."""

from collections.abc import Mapping

import msgspec

from aicpu_engine.errors import AicpuError, KeyPath


class Location(msgspec.Struct, frozen=True, gc=False):
    path: KeyPath = ()  # in a JSON document
    line: str = ""  # or in words, such as "line 12"
    keys: Mapping[str, str] | None = None  # the file's own names for a descriptor's keys

    def locate(self, error: AicpuError) -> AicpuError:
        """Place an error about the op in its file."""
        path = tuple(self.keys.get(key, key) if self.keys and isinstance(key, str) else key for key in error.path)
        return AicpuError(error.code, error.reason, self.path + path, error.source).within(self.line)
