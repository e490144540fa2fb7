"""A memory plan, as the library returns it and the command and the service print it."""

from typing import Literal

from aicpu_engine.descriptors import Dims
from aicpu_engine.dtypes import DataType
from aicpu_engine.results import Notice, Record

PLAN_VERSION = 1  # of the JSON, which users save. Raise it only with a migration in `saved_plan`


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


class Blame(Record):
    """The tensors and the dims that hold most of the work memory. Those with no bound come first."""

    tensors: list[Share]
    dims: list[Share]


class Footprint(Record):
    """All the device memory that a model needs. `total` is the sum of the five parts before it."""

    work: int
    weights: int
    other: int  # variables, and the p2p and session pools
    buffers: int  # the caller's inputs and outputs
    margin: int
    total: int
    basis: Literal["recorded", "estimate"]


class DeviceVerdict(Record):
    """`needed` is the footprint's total, summed over the files given."""

    name: str
    capacity: int
    needed: int
    fits: bool


class Verdict(Record):
    """Whether the work memory, `needed`, is within the budget."""

    bytes: int
    needed: int
    basis: Literal["recorded", "rebuilt", "planned"]
    fits: bool
    tensors: list[Share]
    dims: list[Share]


class Fit(Record):
    """The largest value of a dim that fits; null if none is known to fit, or if every value does."""

    dim: str
    value: int | None
    unlimited: bool


class Gear(Record):
    values: tuple[int, ...]
    planned: int
    lower_bound: int
    at_least: bool
    sets_footprint: bool
    footprint: Footprint


class AicpuOp(Record):
    """`reason` is given where the user names a chip."""

    name: str
    type: str
    reason: str | None = None


class Plan(Record):
    """Where `at_least` is true, the totals leave out the `unbounded` tensors, or what a damaged graph lacks."""

    version: int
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
    footprint: Footprint
    blame: Blame
    aicpu_ops: list[AicpuOp]
    placed: bool  # the file or a chip's tables give the engines; if not, `aicpu_ops` holds those that suit AICPU
    file: str | None = None
    budget: Verdict | None = None
    fit: Fit | None = None
    gears: list[Gear] | None = None
    device: DeviceVerdict | None = None
