"""The placements that call for a warning. Their type says why, so they need no field that a report would show."""

from collections.abc import Iterable

from aicpu_engine.ir.model import Node
from aicpu_engine.results import Notice, Placement
from aicpu_engine.text import counted, printable, quoted
from aicpu_engine.warning_codes import WarningCode

_MAX_NAMES = 3


class Doubt(Placement, frozen=True, gc=False):
    pass


class Uncertain(Doubt, frozen=True, gc=False):
    """Code that is not public decides whether the op runs on AI Core."""


class MayLackKernel(Doubt, frozen=True, gc=False):
    """No engine takes the op as it is, but a pass may rewrite it."""


class NoKernel(Doubt, frozen=True, gc=False):
    """Every engine that has the op refuses its dtypes."""


def doubted(nodes: Iterable[Node]) -> dict[tuple[str, Doubt], list[str]]:
    """Return the names of the ops in doubt, by their type and their placement. Both are as the file gives them."""
    groups: dict[tuple[str, Doubt], dict[Node, str]] = {}
    for node in nodes:
        if isinstance(node.placement, Doubt):
            source = node.mapped_from or node
            groups.setdefault((source.type, node.placement), {})[source] = source.name
    return {key: list(names.values()) for key, names in groups.items()}


def uncertain_notes(nodes: Iterable[Node]) -> list[Notice]:
    return [
        Notice(WarningCode.ENGINE_UNCERTAIN, None, f"{ops_text(op_type, names)} may not run on AI Core. {doubt.reason}")
        for (op_type, doubt), names in doubted(nodes).items()
        if isinstance(doubt, Uncertain)
    ]


def ops_text(op_type: str, names: list[str]) -> str:
    shown = ", ".join(quoted(name) for name in names[:_MAX_NAMES] if name)
    more = f" and {counted(len(names) - _MAX_NAMES, 'other')}" if len(names) > _MAX_NAMES else ""
    return printable(f"{op_type} {shown}{more}" if shown else op_type)
