"""What an op requires of dims that vary, where their intervals cannot tell whether it holds."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

from aicpu_engine.symbolic.polynomials import Dim

Relation = Literal["equals", "is at least", "is a multiple of", "broadcasts with", "stretches to"]


class Requirement(NamedTuple):
    first: Dim
    relation: Relation
    second: Dim


class Demand(NamedTuple):
    """A requirement that only `--fit` asks for. It may be on two numbers, and it never refuses an op."""

    requirement: Requirement
    words: str
    is_on_indices: bool = False


class _Collected(threading.local):
    items: dict[Requirement, str] | None = None
    remarks: list[object] | None = None


_collected = _Collected()


def require(first: Dim, relation: Relation, second: Dim, words: str) -> None:
    """Note a requirement for whoever collects them. `words` state it, as in "the dims must be equal"."""
    if isinstance(first, int) and isinstance(second, int):
        demand(first, relation, second, words)
    elif _collected.items is not None:
        _collected.items.setdefault(Requirement(first, relation, second), words)


def demand(first: Dim, relation: Relation, second: Dim, words: str) -> None:
    """As `require`, for `--fit` alone."""
    if _collected.remarks is not None and first != second:
        _collected.remarks.append(Demand(Requirement(first, relation, second), words))


def remark(item: object) -> None:
    """Note a Demand, or one of the records of `symbolic.demands`."""
    if _collected.remarks is not None:
        _collected.remarks.append(item)


def is_surveying() -> bool:
    """Whether remarks are wanted. If not, a rule can spare itself the work of making them."""
    return _collected.remarks is not None


@contextmanager
def collecting(remarks: list[object] | None = None) -> Iterator[dict[Requirement, str]]:
    """Gather what is required within the block. A rule that tries alternatives uses this to drop theirs."""
    outer = _collected.items, _collected.remarks
    items: dict[Requirement, str] = {}
    _collected.items, _collected.remarks = items, remarks
    try:
        yield items
    finally:
        _collected.items, _collected.remarks = outer
