"""What an op requires of dims that vary, where their intervals cannot tell whether it holds."""

import threading
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from aicpu_engine.symbolic.dims import Dim

Relation = Literal["equals", "is at least", "is a multiple of", "broadcasts with"]


class Requirement(NamedTuple):
    first: "Dim"
    relation: Relation
    second: "Dim"


class _Collected(threading.local):
    items: dict[Requirement, str] | None = None


_collected = _Collected()


def require(first: "Dim", relation: Relation, second: "Dim", words: str) -> None:
    """Note a requirement for whoever collects them. `words` state it, as in "the dims must be equal"."""
    if _collected.items is not None and not (isinstance(first, int) and isinstance(second, int)):
        _collected.items.setdefault(Requirement(first, relation, second), words)


class collecting:  # noqa: N801
    """Gather what is required within the block. A rule that tries alternatives uses this to drop theirs."""

    def __enter__(self) -> dict[Requirement, str]:
        items: dict[Requirement, str] = {}
        self._outer, _collected.items = _collected.items, items
        return items

    def __exit__(self, *_: object) -> None:
        _collected.items = self._outer
