"""The answer of `check`, as the library returns it and the command and the service print it."""

import msgspec

from aicpu_engine.findings import Converts, Finding
from aicpu_engine.memory.records import AicpuOp, DeviceVerdict, Footprint, Plan
from aicpu_engine.results import Buffer, Notice


class Check(msgspec.Struct, gc=False):
    """Whether ATC will take a model, and what will come out. Every field is always in the JSON."""

    converts: Converts | None
    """`yes` if we know of no obstacle; null for a compiled model, or a line that builds none."""
    findings: list[Finding]
    """One finding for each cause, the errors first."""
    inputs: list[Buffer] = []
    """The input buffers that ACL will ask for, in its order."""
    outputs: list[Buffer] = []
    """The output buffers that ACL will ask for, in its order."""
    aicpu_ops: list[AicpuOp] = []
    """The ops that run on AICPU; a guess unless `placed`."""
    footprint: Footprint | None = None
    """The device memory needed; null if a tensor has no bound, or the model cannot be planned."""
    device: DeviceVerdict | None = None
    """Whether the model fits the device; null if none was given."""
    passes: bool = False
    """Whether the command's exit status would be 0."""
    placed: bool = False
    """Whether the file or a chip's facts give the engines."""
    soc_version: str | None = None
    """The chip that the answer is for; null if none was named."""
    unchecked: tuple[str, ...] = ()
    """What is true of this model, and of none that the estimate was checked on."""
    warnings: list[Notice] = []
    """The warnings of the memory plan."""
    format: str | None = None
    """The format that the file was recognised as; null if no model was planned."""
    file: str | None = None
    """The path that was read, if the model was given as one."""
    plan: Plan | None = None
    """The memory plan that the answer was taken from. Null unless `with_plan` asks for it."""
