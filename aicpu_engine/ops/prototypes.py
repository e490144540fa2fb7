"""What CANN 8.1 declares of each AICPU op: its ports, its attrs with their defaults, and its shape type."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple


class Port(NamedTuple):
    name: str
    is_optional: bool = False
    is_dynamic: bool = False
    dtype: str = ""  # of an output: the input or the attr that gives it, or its name


class DeclaredAttr(NamedTuple):
    type: str  # GE's name for it, such as ListInt
    default: Any  # None if the attr is required


class Prototype(NamedTuple):
    shape_type: int  # the higher, where two catalogues differ
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    attrs: Mapping[str, DeclaredAttr] | None  # None for an op that only a catalogue knows, which lists no attrs
    tensorflow_op: str


def parse_ports(text: str) -> tuple[Port, ...]:
    """Read ports such as `x bias? rest*`, or outputs such as `y:x count:int64`."""
    parts = (item.partition(":") for item in text.split())
    return tuple(Port(name.rstrip("?*"), "?" in name, "*" in name, dtype) for name, _, dtype in parts)


def _lines(name: str) -> list[str]:
    return files(__package__).joinpath(name).read_text("utf-8").splitlines()


@cache
def _rows() -> dict[str, list[str]]:
    return {op_type: fields for op_type, *fields in (line.split("\t") for line in _lines("prototypes.tsv")[1:])}


@cache
def tensorflow_types() -> dict[str, str]:
    """Return GE's type for each TensorFlow op that has a twin among the AICPU ops. One of the same name wins."""
    twins = {row[-1]: op_type for op_type, row in _rows().items() if row[-1]}
    return twins | {name: name for name in twins if _rows().get(name, [""])[-1] == name}


def prototype_of(op_type: str) -> Prototype | None:
    return _parsed(op_type) if op_type in _rows() else None


@cache
def _parsed(op_type: str) -> Prototype:
    shape_type, inputs, outputs, attrs, tensorflow_op = _rows()[op_type]
    declared = None if attrs == "?" else dict(map(_attr, filter(None, attrs.split(";"))))
    return Prototype(int(shape_type), parse_ports(inputs), parse_ports(outputs), declared, tensorflow_op)


def _attr(text: str) -> tuple[str, DeclaredAttr]:
    """Read `name:Type` or `name:Type=default`. A default is JSON, or a dtype's name."""
    name, _, rest = text.partition(":")
    kind, _, default = rest.partition("=")
    return name, DeclaredAttr(kind, default if default.startswith("DT_") else json.loads(default or "null"))


@cache
def confirmed_types() -> frozenset[str]:
    """Return the GE types whose rules the tests compare with a recorded run, of a framework or of GE."""
    return frozenset(_lines("confirmed.txt"))
