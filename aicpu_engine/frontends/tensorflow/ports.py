"""The outputs of TensorFlow's ops. A GraphDef does not list them, and a function's body refers to them by name."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any


@cache
def _table() -> dict[str, str]:
    """The ops that have several outputs. `name*attr` is a list, whose length the attr gives."""
    lines = files(__package__).joinpath("outputs.tsv").read_text("utf-8").splitlines()[1:]
    return {op_type: ports for op_type, _, ports in (line.partition("\t") for line in lines)}


def output_ports(op_type: str, attrs: Mapping[str, Any]) -> dict[str, int] | None:
    """Return how many tensors each output port has. None is for an op with one output, or one that we do not know."""
    if op_type not in _table():
        return None
    ports = (port.partition("*") for port in _table()[op_type].split())
    return {name: _length(attrs.get(attr)) if attr else 1 for name, _, attr in ports}


def _length(attr: object) -> int:
    return max(attr, 0) if isinstance(attr, int) else len(attr) if type(attr) is tuple else 0
