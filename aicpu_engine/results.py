"""The answers: one shape behind the library, the command and the service."""

from typing import Any, Literal

import msgspec

from aicpu_engine.descriptors import Dims, Ranges
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError
from aicpu_engine.text import printable

SizeRule = Literal["shape", "max_shape", "shape_range", "result_summary"]
Bound = Literal["exact", "upper", "deferred", "none"]
Engine = Literal["AI_CORE", "AICPU", "HOST", "NONE", "UNKNOWN"]


class Record(msgspec.Struct, gc=False, omit_defaults=True):
    """A plain value that is part of no reference cycle, so the garbage collector can skip it."""


class Notice(Record):
    """A warning."""

    code: str
    """A stable name for the kind of warning, such as UNKNOWN_DIM."""
    output: int | None
    """The index of the output concerned; null if it is about no one output."""
    message: str
    """The cause and the remedy. The wording may change between releases."""


class OutputSize(Record):
    """The size of one output."""

    dtype: DataType
    """The type of its elements."""
    shape: Dims
    """Its dims. -1 is an unknown dim, and `[-2]` is unknown rank."""
    size: int
    """GE's number, in bytes. It may be too small to allocate; see `bound`."""
    rule: SizeRule
    """Which of GE's four rules gave `size`."""
    bound: Bound
    """How far `size` holds: it is `exact`, an `upper` bound, a `deferred` 32-byte summary, or `none`, a placeholder."""
    max_size: int | None
    """The bytes that are always enough; null if nothing bounds them."""
    shape_range: Ranges = ()
    """`[min, max]` for every dim; a max of -1 is open."""
    name: str | None = None
    """The output's name, if it has one."""
    explanation: str | None = None
    """With `explain`, the arithmetic behind `size`."""
    origins: tuple[str, ...] = ()
    """In a graph, the input dims and the nodes that a dynamic shape varies with."""


class Kernel(msgspec.Struct, frozen=True, gc=False):
    """The catalogue entry that takes an op if it runs on AICPU."""

    lib: str
    """The kernel library, such as AICPUKernel or TFKernel."""
    engine: str
    """GE's name for the engine that the library belongs to, such as DNN_VM_AICPU."""
    vendor: str | None
    """The vendor whose catalogue has the entry; null if it is no vendor's."""
    shape_type: int
    """The entry's `subTypeOfInferShape`: 3 if a range bounds the outputs, and 4 if only the run sizes them."""


class Origin(msgspec.Struct, frozen=True, gc=False):
    """The framework's op from which a GE op was made, and what its registration declares."""

    type: str
    """The op's type in the framework."""
    framework: str | None
    """The framework, such as onnx; null if the registration names none."""
    imply_type: str
    """The kind of implementation that the registration declares, such as tvm or ai_cpu."""


class Placement(msgspec.Struct, frozen=True, gc=False):
    """The engine that runs an op on the chosen chip."""

    engine: Engine
    """Where the op runs. NONE is for an op that needs no kernel, and UNKNOWN for one that we cannot place."""
    ge_type: str | None
    """The GE op type by which its kernel was looked up, if there is one."""
    reason: str
    """Why it runs there. For an op on AICPU, this ends with what would move it."""


class OpResult(Record):
    """The sizes of one op's outputs."""

    name: str
    """The op's name."""
    type: str
    """The op's type."""
    output_memsize_vector: list[int]
    """GE's size in bytes for each output, as it stores them in the attr of this name."""
    output_alignment_vector: list[int]
    """GE's alignment in bytes for each output."""
    is_unknown_shape: bool
    """Whether an input or an output has a dim of -1 or -2."""
    outputs: list[OutputSize]
    """Each output's size, with its rule and its bound."""
    warnings: list[Notice]
    """What makes a size doubtful, each with its remedy."""
    graph: str | None = None
    """The subgraph that holds the op, unless that is the root."""
    recorded: list[int] | None = None
    """The sizes that the compiler recorded for the outputs, if the file has them."""
    kernel: Kernel | msgspec.UnsetType | None = msgspec.UNSET
    """The kernel that takes the op; null if none does. It is unset, and so absent, unless the op was resolved."""
    workspace: list[int] | None = None
    """For an op that was resolved, the bytes of each workspace."""
    origin: Origin | None = None
    """The framework's op from which this one was made."""
    placement: Placement | None = None
    """The engine that runs the op, if a chip is named."""


class Failure(Record):
    """Why an op was refused."""

    code: str
    """A stable name for the failure; GE's own where GE has one."""
    ge_status: int | None
    """GE's number for the failure; null if it has none."""
    detail: str
    """The place, the cause and the remedy, on one line."""
    pointer: str
    """An RFC 6901 JSON pointer to the bad value; empty for the op as a whole."""


class Refusal(Record):
    """An op that could not be sized."""

    name: str
    """The op's name; empty if it has none."""
    type: str
    """The op's type; empty if that cannot be read."""
    error: Failure
    """Why it was refused."""
    graph: str | None = None
    """The subgraph that holds the op, unless that is the root."""
    recorded: list[int] | None = None
    """The sizes that the compiler recorded for the outputs, if the file has them."""


def refuse(name: object, op_type: object, error: AicpuError) -> Refusal:
    """Build a refusal, from a name and type that may themselves be what is wrong."""
    return Refusal(_label(name), _label(op_type), Failure(error.code, error.ge_status, error.detail, error.pointer))


def _label(value: object) -> str:
    if not isinstance(value, str):
        return ""
    try:
        value.encode()
    except UnicodeEncodeError:
        return printable(value)
    return value


class Summary(Record):
    """The counts and totals of a report."""

    ops: int
    """How many ops the input holds, including those that `selection` leaves out."""
    sized: int
    """How many ops were sized."""
    refused: int
    """How many ops were refused."""
    total_size: int
    """The sum of every output's `size`, in bytes."""
    total_max_size: int | None
    """The sum of every `max_size`; null if it has no bound, an op was refused or the graph is damaged."""
    selection: Literal["aicpu", "all"] | None = None
    """Which ops of a graph are in the results."""
    duplicates: int | None = None
    """The ops that are counted in `ops` but shown once, as their subgraph is stored twice."""
    audited: int | None = None
    """For a graph, how many results have a `recorded` vector."""
    mismatched: int | None = None
    """How many of the `audited` results differ from what was recorded."""


class Aipp(Record):
    """An input's image preprocessing."""

    mode: Literal["static", "dynamic", "parameters"]
    """AIPP's mode. `parameters` marks the input that carries dynamic AIPP's settings."""
    settings: dict[str, Any]
    """The settings, by their names in ATC's AIPP configuration."""
    model_shape: Dims | None
    """What the network reads after preprocessing; null if it is not known."""
    paired_with: str | None
    """In dynamic AIPP, the name of the other of the two inputs."""


class Buffer(Record):
    """An input or an output of a model."""

    name: str
    """The tensor's own name, which is not ACL's `node:index`."""
    dtype: DataType | None
    """The type of its elements; null if it is not known."""
    shape: Dims | None
    """Its dims, with -1 for one that varies; null if they are not known."""
    format: str | None
    """Its layout, such as NCHW; null unless the file or an option sets it."""
    size: int | None
    """The bytes to allocate; null if nothing bounds them."""
    max_shape: Dims | None = None
    """The largest shape, where the shape varies; -1 for a dim with no limit."""
    origins: tuple[str, ...] = ()
    """The input dims and the nodes that the shape varies with."""
    aipp: Aipp | None = None
    """The image preprocessing of an input that has any."""
    graph: str | None = None
    """In a file of several models, the one that has it, unless that is the first."""
    dim_names: tuple[str | None, ...] | None = None
    """The name of each dim that varies, or null. An input's is the one that `dim` takes."""


class Report(Record):
    """The results of a batch or a file, in input order."""

    format: str
    """The format that the input was recognised as, such as onnx."""
    results: list[OpResult | Refusal]
    """For each op, its sizes or its refusal. Only a refusal has `error`."""
    summary: Summary
    """The counts and totals."""
    warnings: list[Notice]
    """The warnings about the input as a whole."""
    file: str | None = None
    """The path that was read, if the input was given as one."""
    inputs: list[Buffer] | None = None
    """The model's inputs, only for a compiled model that has no op on AICPU."""
    outputs: list[Buffer] | None = None
    """The model's outputs, only for a compiled model that has no op on AICPU."""
