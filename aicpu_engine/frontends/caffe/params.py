"""A layer as its file states it, and typed access to its settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from aicpu_engine.errors import cannot_infer
from aicpu_engine.frontends.protobuf import fields
from aicpu_engine.frontends.protobuf.fields import Fields
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.values import Value

LAYER = "::layer"  # the attr of a node that holds its Layer, until the node becomes GE's op


@dataclass(frozen=True)
class Layer:
    name: str
    type: str
    bottoms: list[str]
    tops: list[str]
    shared: list[str]  # for each weight, the name under which other layers share it, or ""
    tree: Fields
    line: int
    is_v1: bool

    @property
    def place(self) -> str:
        return f"line {self.line}"

    def params(self, keys: str) -> "Params":
        """`keys` names the messages that may hold the settings, each without its `_param`."""
        messages = (message for key in keys.split() for message in fields.messages(self.tree, f"{key}_param"))
        return Params({key: value for message in messages for key, value in message.items()}, len(self.tops))


class Op(NamedTuple):
    """What a layer is to GE, for the shapes of its bottoms."""

    attrs: dict[str, Any]
    weights: Sequence[Sequence[Dim]] = ()  # as Caffe stores them
    tops: Sequence[Value] | None = None  # None where GE's rule gives the shapes that Caffe does
    ge_type: str = ""  # if it is not the usual one of such a layer
    constants: Sequence[Value] = ()  # the inputs that ATC adds


class Params(NamedTuple):
    """Each method raises AicpuError for a value of the wrong kind. A field that nothing asks for is never looked at."""

    tree: Fields
    top_count: int

    def has(self, *keys: str) -> bool:
        return any(key in self.tree for key in keys)

    def integers(self, key: str, least: int | None = None) -> list[int]:
        found = fields.integers(self.tree, key)
        if least is not None and min(found, default=least) < least:
            raise cannot_infer(f"expected {least} or more, found {min(found)}", key)
        return found

    def integer(self, key: str, default: int | None = None, least: int | None = None) -> int:
        if found := self.integers(key, least):
            return found[-1]
        if default is None:
            raise cannot_infer("the layer needs this setting, but it is missing", key)
        return default

    def count(self, key: str, default: int | None = None) -> int:
        return self.integer(key, default, least=1)

    def floats(self, key: str) -> list[float]:
        return fields.floats(self.tree, key)

    def flag(self, key: str, default: bool) -> bool:
        return (fields.bools(self.tree, key) or [default])[-1]

    def for_axes(self, key: str, count: int, default: int | None = None, least: int = 1) -> list[int]:
        """Read a kernel, stride or pad: one value for all axes, one for each, or `_h` and `_w`."""
        stem = key.removesuffix("_size")
        found = self.integers(key, least)
        if count == 2 and self.has(f"{stem}_h", f"{stem}_w"):
            return [self.integer(f"{stem}_{side}", found[0] if found else default, least) for side in "hw"]
        if len(found) == count:
            return found
        if len(found) > 1:
            raise cannot_infer(f"expected one value or {count}, found {len(found)}", key)
        return [self.integer(key, default)] * count
