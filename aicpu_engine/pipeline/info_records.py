"""A model's summary, as the library returns it and the command and the service print it."""

from aicpu_engine.descriptors import Dims
from aicpu_engine.frontends.ge.input_facts import GearKind
from aicpu_engine.memory.records import Footprint
from aicpu_engine.results import Buffer, Notice, Record


class Traffic(Record):
    """Some ops, and what they write."""

    ops: int
    """How many ops there are."""
    bytes: int | None
    """The bytes of all their outputs; null if one has no bound, or they pass int64."""


class Conversions(Record):
    """The ops that only change a dtype or a layout, beside all the ops that compute."""

    cast: Traffic
    """The ops that only change a dtype."""
    trans_data: Traffic
    """The ops that only change a layout."""
    all: Traffic
    """All the ops that compute, those included."""


class FileParts(Record):
    """The bytes of each part of an .om, from its `om_info_list`."""

    weights: int
    """The bytes of the weights."""
    kernels: int
    """The bytes of the AI Core kernels."""
    custom_aicpu_kernels: int
    """The bytes of the custom AICPU kernels."""
    tasks: int
    """The bytes of the task list."""
    libraries: int | None
    """The bytes of the shared libraries; null in a file that is too old to list them."""


class ModelInfo(Record):
    """What a model holds. A field is null if the file lacks it."""

    format: str
    """The format that the file was recognised as, such as om."""
    soc_version: str | None
    """The chip that the model was compiled for."""
    atc_version: str | None
    """The version of the ATC that compiled it. That is not CANN's version."""
    atc_cmdline: str | None
    """The command line that compiled it."""
    framework_type: str | None
    """The framework that it was converted from."""
    memory_size: int | None
    """The recorded bytes of work memory, summed over the models in the file."""
    weight_size: int | None
    """The recorded bytes of weights, summed over the models in the file."""
    stream_num: int | None
    """The recorded number of streams, summed over the models in the file."""
    event_num: int | None
    """The recorded number of events, summed over the models in the file."""
    file_parts: FileParts | None
    """The bytes of each part of an .om."""
    compiled: bool
    """Whether GE had chosen engines or assigned memory when it wrote the file."""
    inputs: list[Buffer] | None
    """The input buffers, in ACL's order; null for a list of ops."""
    outputs: list[Buffer] | None
    """The output buffers, in ACL's order; null for a list of ops."""
    gears: list[Dims] | None
    """Each gear's values, as in `[[1], [4]]`."""
    gear_kind: GearKind | None
    """What the gears set: the batch, an image's height and width, or any dims."""
    op_types: dict[str, int]
    """The count of each op type, the commonest first."""
    engines: dict[str, int] | None
    """The count of ops on each engine; null if nothing places them."""
    op_types_by_engine: dict[str, dict[str, int]] | None
    """For each engine, the count of each op type; null if nothing places them."""
    conversions: Conversions
    """The ops that only convert a dtype or a layout, and the bytes that they write."""
    footprint: Footprint
    """The device memory that the model needs."""
    at_least: bool
    """Whether the footprint leaves something out, such as a tensor that has no bound."""
    refused: int
    """How many ops were refused."""
    warnings: list[Notice]
    """What makes a figure doubtful, each with its remedy."""
    file: str | None = None
    """The path that was read, if the model was given as one."""
    opset: int | None = None
    """The version of the standard ops that an ONNX model imports."""
