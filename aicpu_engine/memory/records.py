"""A memory plan, as the library returns it and the command and the service print it."""

from typing import Literal

from aicpu_engine.descriptors import Dims
from aicpu_engine.dtypes import DataType
from aicpu_engine.memory.made_for import MadeFor as MadeFor
from aicpu_engine.results import Buffer, Notice, Record, Refusal

PLAN_VERSION = 2  # of the JSON, which users save. Raise it only with a migration in `saved_plan`

Stop = Literal["device", "budget", "limit", "model"]


class PlannedTensor(Record):
    """One row of a plan. A tensor that the compiler folds, removes or merges into another has no block."""

    name: str
    """The tensor's name. A copy is named for its form, as in `x:float16`."""
    size: int
    """The bytes of its block, with padding; 0 if it has none."""
    first: int
    """The index in the plan's `ops` of the first op at which it is live."""
    last: int
    """The index in the plan's `ops` of the last op at which it is live."""
    offset: int
    """The block's place in our own layout, which ends at `planned`; 0 if it has no block."""
    bytes: int
    """The bytes of its data."""
    kind: Literal["input", "output", "workspace"]
    """Whether it is an input of the model, an op's output or an op's workspace."""
    op_type: str
    """The type of the op that makes it."""
    aicpu: bool
    """Whether that op runs on AICPU."""
    dtype: DataType | None = None
    """The type of its elements, as stored; absent for a workspace."""
    shape: Dims | None = None
    """Its largest shape; absent for a workspace or an unknown rank."""
    recorded_offset: int | None = None
    """The block's place in GE's layout, for a compiled file."""
    at_run_time: bool = False
    """Whether a compiled model allocates it as it runs, outside its recorded size."""
    origins: tuple[str, ...] = ()
    """The input dims and the nodes that its shape varies with."""
    warnings: tuple[Notice, ...] = ()
    """What makes its size doubtful."""
    estimated_offset: int | None = None
    """The block's place in GE's layout, for a graph that is not compiled."""
    merged_into: str | None = None
    """The row that holds or replaces a tensor with no block of its own."""
    format: str | None = None
    """The padded layout that `shape` is in, where the compiler has chosen one."""


class UnboundedTensor(Record):
    """What is known of a tensor that the totals leave out. An op whose outputs are unknown stands for them."""

    name: str
    """Its name, as in the plan's `unbounded`."""
    op_type: str
    """The type of the op that makes it."""
    aicpu: bool
    """Whether that op runs on AICPU."""
    refused: bool
    """Whether that op is in the plan's `refusals`."""
    dtype: DataType | None = None
    """The type of its elements, if that is known."""
    shape: Dims | None = None
    """Its largest shape, with -1 for a dim that has no limit; absent for an unknown rank."""
    origins: tuple[str, ...] = ()
    """The input dims and the nodes that its shape varies with."""
    warnings: tuple[Notice, ...] = ()
    """BOUND_OVERFLOW, if its largest shape is known and passes int64 bytes."""


class OpenDim(Record):
    """A dim that wants a limit."""

    name: str
    """The name by which the option `dim` limits it."""
    cause: str
    """Why it varies."""
    max: int | None
    """The most that the model's data could make it; null if it has no limit."""


class ModelSummary(Record):
    """The part of `info` that a plan carries, under the same names."""

    soc_version: str | None
    """The chip that the model was compiled for; null if the file does not say."""
    atc_version: str | None
    """The version of the ATC that compiled it; null if the file does not say."""
    inputs: list[Buffer]
    """The input buffers, each at its largest gear. A list of ops has none."""
    outputs: list[Buffer]
    """The output buffers, each at its largest gear. A list of ops has none."""
    op_types: dict[str, int]
    """The count of each op type, the commonest first."""


class Peak(Record):
    """The first op at which `lower_bound` bytes are live."""

    op: int
    """Its index in the plan's `ops`."""
    name: str
    """The op's name."""
    tensors: list[str]
    """The names of the tensors that are live there, largest first."""


class Share(Record):
    """What one tensor or dim accounts for."""

    name: str
    """The name of the tensor or the dim."""
    bytes: int | None
    """The bytes of the peak that it accounts for; null if it has no bound."""


class Blame(Record):
    """What holds most of the work memory. Whatever has no bound comes first."""

    tensors: list[Share]
    """The largest tensors that are live at the peak, or whose blocks are never reused."""
    dims: list[Share]
    """The dims that the most of those bytes vary with."""


class Footprint(Record):
    """All the device memory that a model needs, in bytes."""

    work: int
    """The tensors and workspaces: GE's `memory_size`, plus what dynamic ops allocate as they run."""
    weights: int
    """GE's `weight_size`, plus the constants that are kept outside it."""
    other: int
    """The variables, and the p2p and session pools."""
    buffers: int
    """The caller's input and output buffers."""
    margin: int
    """What covers the estimate's error; 0 for a recorded size."""
    total: int
    """The sum of the five parts, which is what must fit on the device. It is not the plan's `total`."""
    basis: Literal["recorded", "estimate"]
    """Whether `work` is what GE recorded, or our estimate of it."""


class DeviceVerdict(Record):
    """Whether the models fit a device together."""

    name: str
    """The device's name, or its size as it was given."""
    capacity: int
    """The bytes that models can use on it."""
    needed: int
    """The footprint's total in bytes, summed over the models given."""
    fits: bool
    """Whether they fit. A model with no bound, with a refused op or compiled for another chip never does."""


class Verdict(Record):
    """Whether the work memory is within the budget."""

    bytes: int
    """The budget, in bytes."""
    needed: int
    """The bytes of work memory, which are the footprint's `work`."""
    basis: Literal["recorded", "rebuilt", "planned"]
    """Whether `needed` comes from the file's `memory_size`, from the end of its offsets, or from planning."""
    fits: bool
    """Whether it is met. It never is by a model with no bound, with a refused op or compiled for another chip."""
    tensors: list[Share]
    """The tensors of the plan's `blame`."""
    dims: list[Share]
    """The dims of the plan's `blame`."""


class Fit(Record):
    """The largest value of a dim that fits and runs."""

    dim: str
    """The dim's name."""
    value: int | None
    """That value; null if none is known to fit and run, or if every value does."""
    unlimited: bool
    """Whether every value fits."""
    stopped_by: Stop | None = None
    """What rules out the next value, where `limit` is the user's own."""
    cause: str | None = None
    """If the model stops it, the op and what that requires."""


class Gear(Record):
    """One of the shapes that a model is compiled for."""

    values: tuple[int, ...]
    """The gear's batch, its height and width, or its value for each open dim."""
    planned: int
    """The end of our own layout for this gear, in bytes."""
    lower_bound: int
    """The most bytes that are live at once in this gear."""
    at_least: bool
    """Whether its figures leave something out, such as a tensor that has no bound."""
    sets_footprint: bool
    """Whether this is the gear with the largest total, whose tensors the plan lists."""
    footprint: Footprint
    """What the model would need with this gear alone."""


class AicpuOp(Record):
    """An op that runs on AICPU."""

    name: str
    """The op's name."""
    type: str
    """The op's type."""
    reason: str | None = None
    """Why it runs there and what would move it, if a chip is named."""


class Plan(Record):
    """A model's memory. What it needs on a device is `footprint.total`, which is not the plan's own `total`."""

    version: int
    """The version of this JSON. Every later release reads it."""
    format: str
    """The format that the file was recognised as, such as onnx."""
    total: int
    """The bytes of all blocks, with no reuse.

    It is not the footprint's total: for the device, read `footprint.total`.
    """
    lower_bound: int
    """The most bytes that are live at once."""
    planned: int
    """The end of our own layout, in bytes. GE's layout usually takes more."""
    recorded: int | None
    """The file's `memory_size`, summed over its models; null if it records none."""
    rebuilt: int | None
    """The end of the file's own offsets, summed over its models; null if it records no layout."""
    weights: int
    """The file's `weight_size`, or else the bytes of its constants and variables."""
    estimate: bool
    """Whether the file records no size and no offsets."""
    at_least: bool
    """Whether the totals leave out the `unbounded` tensors, what a damaged graph lacks, or what passes int64."""
    assumes: str
    """What the figures take for granted, in words."""
    peak: Peak | None
    """Where the most bytes are live; null if no tensor has a block."""
    tensors: list[PlannedTensor]
    """A row for each input, output and workspace."""
    unbounded: list[str]
    """The names of the tensors that have no bound."""
    ops: list[str]
    """The names of the ops, in the order in which they run."""
    live: list[int]
    """The bytes that are live at each of `ops`."""
    refused: int
    """How many ops were refused."""
    warnings: list[Notice]
    """What makes a figure doubtful, each with its remedy."""
    footprint: Footprint
    """All the device memory that the model needs."""
    blame: Blame
    """The tensors and the dims that hold most of the work memory."""
    aicpu_ops: list[AicpuOp]
    """The ops that run on AICPU; unless `placed`, those that suit it."""
    placed: bool
    """Whether the file or a chip's tables give the engines."""
    unbounded_tensors: list[UnboundedTensor]
    """What is known of each tensor in `unbounded`."""
    refusals: list[Refusal]
    """The ops that were refused, each with its error."""
    open_dims: list[OpenDim]
    """The dims that the option `dim` can limit, those with no limit first."""
    model: ModelSummary | None = None
    """The model's buffers and op types."""
    made_for: MadeFor | None = None
    """The options that the figures depend on."""
    file: str | None = None
    """The path that was read, if the model was given as one."""
    budget: Verdict | None = None
    """The verdict on the work memory, if a budget was given."""
    fit: Fit | None = None
    """The largest value of a dim, if one was asked for."""
    gears: list[Gear] | None = None
    """The figures of each gear, if gears were given."""
    device: DeviceVerdict | None = None
    """The verdict on the device, if one was given. Models that are planned together share it."""
    made_by: str | None = None
    """The version of the product that made the plan."""
    unchecked: tuple[str, ...] = ()
    """What is true of this model, and of none that the estimate was checked on."""
    shareable: int = 0
    """The bytes of work memory that `share_io` would save."""
    removed_ops: tuple[str, ...] = ()
    """The file's ops that the compiler folds, fuses or drops, and that `ops` so lacks."""
    unsure_ops: dict[str, int] | None = None
    """If `placed`, how many ops have an engine that is not certain, by their type and first dtype."""
