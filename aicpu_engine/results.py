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
    """A warning. `code` is stable; `output` is the index of the output concerned, if there is one."""

    code: str
    output: int | None
    message: str


class OutputSize(Record):
    """One output. `size` is GE's number; `max_size` is always enough, or null if nothing bounds it."""

    dtype: DataType
    shape: Dims
    size: int
    rule: SizeRule
    bound: Bound
    max_size: int | None
    shape_range: Ranges = ()
    name: str | None = None
    explanation: str | None = None
    origins: tuple[str, ...] = ()  # in a graph, the input dims and nodes that a dynamic shape varies with


class Kernel(msgspec.Struct, frozen=True, gc=False):
    """The catalogue entry that takes an op if it runs on AICPU. `shape_type` is its `subTypeOfInferShape`."""

    lib: str
    engine: str
    vendor: str | None
    shape_type: int


class Origin(msgspec.Struct, frozen=True, gc=False):
    """The framework's op from which a GE op was made, and what its registration declares."""

    type: str
    framework: str | None
    imply_type: str


class Placement(msgspec.Struct, frozen=True, gc=False):
    """The engine that runs an op on the chosen chip. For an op on AICPU, `reason` ends with what would move it."""

    engine: Engine
    ge_type: str | None
    reason: str


class OpResult(Record):
    """The sizes of one op's outputs."""

    name: str
    type: str
    output_memsize_vector: list[int]
    output_alignment_vector: list[int]
    is_unknown_shape: bool
    outputs: list[OutputSize]
    warnings: list[Notice]
    graph: str | None = None  # the subgraph that holds the op, unless that is the root
    recorded: list[int] | None = None
    kernel: Kernel | msgspec.UnsetType | None = msgspec.UNSET  # unset, and so absent, unless the op was resolved
    workspace: list[int] | None = None
    origin: Origin | None = None
    placement: Placement | None = None


class Failure(Record):
    """Why an op was refused. `ge_status` is null where GE has no number for the failure."""

    code: str
    ge_status: int | None
    detail: str
    pointer: str


class Refusal(Record):
    """An op that could not be sized."""

    name: str
    type: str
    error: Failure
    graph: str | None = None
    recorded: list[int] | None = None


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
    """Counts and totals. `total_max_size` is null if an output has no bound or an op was refused."""

    ops: int
    sized: int
    refused: int
    total_size: int
    total_max_size: int | None
    selection: Literal["aicpu", "all"] | None = None  # which ops of a graph are in the results
    duplicates: int | None = None  # ops counted in `ops` but shown once, as their subgraph is stored twice
    audited: int | None = None  # results with a `recorded` vector
    mismatched: int | None = None  # and those of them that differ from it


class Aipp(Record):
    """An input's image preprocessing. The mode `parameters` marks the input that carries dynamic AIPP's settings."""

    mode: Literal["static", "dynamic", "parameters"]
    settings: dict[str, Any]  # by their names in ATC's AIPP configuration
    model_shape: Dims | None  # what the network reads after preprocessing
    paired_with: str | None  # in dynamic AIPP, the other of the two inputs


class Buffer(Record):
    """An input or an output of a model. `size` is the bytes to allocate, or null if nothing bounds them."""

    name: str
    dtype: DataType | None
    shape: Dims | None
    format: str | None
    size: int | None
    max_shape: Dims | None = None  # where the shape varies; -1 for a dim with no limit
    origins: tuple[str, ...] = ()
    aipp: Aipp | None = None
    graph: str | None = None  # in a file of several models, the one that has it, unless that is the first


class Report(Record):
    """The results of a batch or a file, in input order."""

    format: str
    results: list[OpResult | Refusal]
    summary: Summary
    warnings: list[Notice]
    file: str | None = None
    inputs: list[Buffer] | None = None  # only for a compiled model that has no op on AICPU
    outputs: list[Buffer] | None = None
