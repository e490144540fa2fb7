"""The answers of `ops`, for people."""

from collections.abc import Iterator, Sequence

import msgspec

from aicpu_engine.pipeline.op_listing import OpAttr, OpListing, OpPort, OpRule
from aicpu_engine.render.columns import Line, columns
from aicpu_engine.text import counted, printable

_LEGEND = "A port with ? is optional, and one with * stands for any number of tensors."


def _ports(ports: Sequence[OpPort]) -> str:
    return printable(", ".join(port.name + "?" * port.optional + "*" * port.dynamic for port in ports))


def _default(attr: OpAttr) -> str:
    return "required" if attr.required else printable(msgspec.json.encode(attr.default).decode())


def _status(op: OpRule) -> str:
    return "plugin" if op.source == "plugin" else "confirmed" if op.confirmed else "unconfirmed"


def listing_lines(listing: OpListing) -> Iterator[Line]:
    rows = [(printable(op.type), _status(op), f"({_ports(op.inputs)}) -> ({_ports(op.outputs)})") for op in listing.ops]
    for index, text in enumerate(columns([("TYPE", "RULE", "PORTS"), *rows], ())):
        yield "" if index else "head", text
    confirmed = sum(op.confirmed for op in listing.ops)
    yield "", ""
    yield (
        "head",
        f"{counted(len(listing.ops), 'op')} can be inferred; recorded runs confirm the rules of {confirmed:,}.",
    )
    yield "", f"{_LEGEND} Give a TYPE to see its attrs."


def op_lines(op: OpRule) -> Iterator[Line]:
    meaning = {
        "plugin": "inferred by a plugin",
        "confirmed": "a recorded run confirms its rule",
        "unconfirmed": "no run has confirmed its rule",
    }[_status(op)]
    yield "head", printable(f"{op.type}: {meaning}")
    yield "", f"Inputs: {_ports(op.inputs) or 'none declared'}"
    yield "", f"Outputs: {_ports(op.outputs) or 'none declared'}"
    if op.shape_type:
        yield "", f"Shape type: {op.shape_type}"
    if any(port.optional or port.dynamic for port in (*op.inputs, *op.outputs)):
        yield "", _LEGEND
    if op.attrs:
        yield "", ""
        rows = [(printable(attr.name), attr.type, _default(attr)) for attr in op.attrs]
        for index, text in enumerate(columns([("ATTR", "TYPE", "DEFAULT"), *rows], ())):
            yield "" if index else "head", text
