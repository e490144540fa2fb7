"""Ops that no edge connects: descriptors, and the entries of a single-op file."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.ir.location import Location
from aicpu_engine.results import Notice, Refusal


class Batch(NamedTuple):
    """An op that could not be read holds its place as a refusal. No graph is built until a pass needs one."""

    format: str
    ops: Sequence[OpDesc | Refusal]
    location: Callable[[int], Location]  # of the op with this index
    op_notes: Mapping[int, tuple[Notice, ...]] = {}
    notes: tuple[Notice, ...] = ()
    resolves_unasked: bool = False  # its ops are from before compilation
