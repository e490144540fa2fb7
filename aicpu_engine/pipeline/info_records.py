"""A model's summary, as the library returns it and the command and the service print it."""

from aicpu_engine.descriptors import Dims
from aicpu_engine.formats.ge.input_facts import GearKind
from aicpu_engine.memory.records import Footprint
from aicpu_engine.results import Buffer, Notice, Record


class Traffic(Record):
    """Some ops, and the bytes of all their outputs; null if one has no bound."""

    ops: int
    bytes: int | None


class Conversions(Record):
    """The ops that only change a dtype or a layout, beside all the ops that compute."""

    cast: Traffic
    trans_data: Traffic
    all: Traffic


class FileParts(Record):
    """The bytes of each part of an .om, from its `om_info_list`."""

    weights: int
    kernels: int
    custom_aicpu_kernels: int
    tasks: int
    libraries: int | None


class ModelInfo(Record):
    """What a model holds. A field is null if the file lacks it."""

    format: str
    soc_version: str | None
    atc_version: str | None
    atc_cmdline: str | None
    framework_type: str | None
    memory_size: int | None
    weight_size: int | None
    stream_num: int | None
    event_num: int | None
    file_parts: FileParts | None
    compiled: bool
    inputs: list[Buffer] | None  # null for a list of ops
    outputs: list[Buffer] | None
    gears: list[Dims] | None
    gear_kind: GearKind | None
    op_types: dict[str, int]  # the commonest first
    engines: dict[str, int] | None
    op_types_by_engine: dict[str, dict[str, int]] | None
    conversions: Conversions
    footprint: Footprint
    at_least: bool  # the footprint leaves out tensors that have no bound
    refused: int
    warnings: list[Notice]
    file: str | None = None
