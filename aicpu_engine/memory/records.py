"""A memory plan, as the library returns it and the command and the service print it."""

from typing import Literal

from aicpu_engine.descriptors import Dims
from aicpu_engine.dtypes import DataType
from aicpu_engine.results import Notice, Record


class PlannedTensor(Record):
    """`size` is its block, and `bytes` its data. It is live from op `first` to op `last`, inclusive."""

    name: str
    size: int
    first: int
    last: int
    offset: int
    bytes: int
    kind: Literal["input", "output", "workspace"]
    op_type: str
    aicpu: bool
    dtype: DataType | None = None
    shape: Dims | None = None  # the largest; absent for a workspace or an unknown rank
    recorded_offset: int | None = None
    at_run_time: bool = False  # a compiled model allocates it as it runs, outside its recorded size
    origins: tuple[str, ...] = ()
    warnings: tuple[Notice, ...] = ()


class Peak(Record):
    """The first op at which `lower_bound` bytes are live, and the tensors that hold them, largest first."""

    op: int
    name: str
    tensors: list[str]


class Share(Record):
    """A tensor or a dim, and the bytes of the peak that it accounts for; null if it has no bound."""

    name: str
    bytes: int | None


class Verdict(Record):
    """Whether `needed` is within the budget. Weights are not part of it."""

    bytes: int
    needed: int
    basis: Literal["recorded", "rebuilt", "planned"]
    fits: bool
    tensors: list[Share]
    dims: list[Share]


class Fit(Record):
    """The largest value of a dim within the budget; null if none is known to fit, or if every value does."""

    dim: str
    value: int | None
    unlimited: bool


class Gear(Record):
    values: tuple[int, ...]
    planned: int
    lower_bound: int
    at_least: bool
    sets_footprint: bool


class Plan(Record):
    """Where `at_least` is true, the totals leave out the `unbounded` tensors."""

    format: str
    total: int
    lower_bound: int
    planned: int
    recorded: int | None
    rebuilt: int | None
    weights: int
    estimate: bool
    at_least: bool
    assumes: str
    peak: Peak | None
    tensors: list[PlannedTensor]
    unbounded: list[str]
    ops: list[str]
    live: list[int]
    refused: int
    warnings: list[Notice]
    file: str | None = None
    budget: Verdict | None = None
    fit: Fit | None = None
    gears: list[Gear] | None = None
