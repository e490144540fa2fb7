"""The memory that ATC would give a graph."""

from typing import NamedTuple

from aicpu_engine.ir.model import Model
from aicpu_engine.memory.records import Share
from aicpu_engine.target import Target


class Estimate(NamedTuple):
    work: int
    weights: int  # constants, whether they lie in the model or outside it; not variables
    margin: int
    tensors: list[Share]  # what holds the work memory at its peak, largest first, by the source graph's names
    dims: list[Share]  # the same bytes by the dims that they vary with
    assumes: str


def estimate(model: Model, target: Target) -> Estimate:
    """The model must be connected and not compiled. It stays as it is."""
    raise NotImplementedError
