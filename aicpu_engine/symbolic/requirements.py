"""What an op requires of dims that vary, where their intervals cannot tell whether it holds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def collecting() -> Iterator[dict[Requirement, str]]:
    """Gather what is required within the block. A rule that tries alternatives uses this to drop theirs."""
    outer = _collected.items
    items: dict[Requirement, str] = {}
    _collected.items = items
    try:
        yield items
    finally:
        _collected.items = outer
