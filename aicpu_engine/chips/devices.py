"""Ascend boards and cards, with the memory that a model can use on each."""

from typing import NamedTuple

from msgspec.structs import replace

from aicpu_engine.arguments import conformed
from aicpu_engine.chips.target import Target
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import parse_size
from aicpu_engine.results import Record
from aicpu_engine.text import plain_forms, quoted


class Device(Record):
    """An Ascend board or card."""

    name: str
    """The name that the option `device` takes."""
    soc_version: str | None
    """Its chip, as ATC names it; null for a device that is given by its size."""
    capacity: int
    """The bytes that models can use on one chip."""
    source: str
    """Where the capacity comes from."""


class Devices(Record):
    """The devices that can be named."""

    devices: list[Device]
    """Every board and card that we know."""


class _Reserve(NamedTuple):
    """What is in use before any model is loaded. Where listings differ, it is the most that they show."""

    mebibytes: int
    reason: str


_LINUX = _Reserve(1536, "assumed for Linux, which shares it")
_IDLE_310 = _Reserve(615, "in use when idle")
_IDLE_310P = _Reserve(1946, "in use when idle")
_IDLE_A2 = _Reserve(3482, "in use when idle")
_AS_A2 = _Reserve(_IDLE_A2.mebibytes, "assumed idle, as on an Atlas A2")
_LISTED, _NOMINAL = "in public npu-smi listings", "in CANN's platform_config"


def _device(name: str, soc: str, mebibytes: int, origin: str, reserve: _Reserve) -> Device:
    source = f"{mebibytes:,} MiB {origin}, less {reserve.mebibytes:,} {reserve.reason}"
    return Device(name, soc, (mebibytes - reserve.mebibytes) * 2**20, source)


def _server_chips(suffixes: str, mebibytes: int, origin: str, reserve: _Reserve) -> list[Device]:
    """These have their memory on the package, so the SoC's name fixes it."""
    return [_device(f"Ascend{suffix}", f"Ascend{suffix}", mebibytes, origin, reserve) for suffix in suffixes.split()]


DEVICES = Devices(
    [
        _device("Atlas-200-DK", "Ascend310", 7759, _LISTED, _LINUX),
        _device("Atlas-300I", "Ascend310", 7759, _LISTED, _IDLE_310),
        _device("Atlas-200I-DK-A2", "Ascend310B4", 3513, _LISTED, _LINUX),
        _device("OrangePi-AIpro-8T-8GB", "Ascend310B4", 7545, _LISTED, _LINUX),
        _device("OrangePi-AIpro-8T-16GB", "Ascend310B4", 15610, _LISTED, _LINUX),
        _device("OrangePi-AIpro-20T-12GB", "Ascend310B1", 11577, _LISTED, _LINUX),
        _device("OrangePi-AIpro-20T-24GB", "Ascend310B1", 23673, _LISTED, _LINUX),
        _device("Atlas-300I-Pro", "Ascend310P3", 21527, _LISTED, _IDLE_310P),
        _device("Atlas-300V-Pro", "Ascend310P3", 44280, _LISTED, _IDLE_310P),
        _device("Atlas-300I-Duo-48GB", "Ascend310P3", 21527, f"a chip {_LISTED}", _IDLE_310P),
        _device("Atlas-300I-Duo-96GB", "Ascend310P3", 43693, f"on the smaller of its two chips {_LISTED}", _IDLE_310P),
        *_server_chips("910A", 32768, _NOMINAL, _AS_A2),
        *_server_chips("910B4", 32768, _NOMINAL, _IDLE_A2),
        *_server_chips("910B1 910B2 910B2C 910B3 910B4-1", 65536, _LISTED, _IDLE_A2),
        *_server_chips("910_9372 910_9381 910_9382 910_9391 910_9392", 65536, _LISTED, _IDLE_A2),
        *_server_chips("950PR_9579 950PR_9599", 131072, _NOMINAL, _AS_A2),
    ]
)


def devices() -> list[Device]:
    """Return the boards and cards that the keyword `device` can name. It also takes any of them itself."""
    return [replace(device) for device in DEVICES.devices]


def find_device(given: Device | float | str) -> Device:
    """Take a device, its name in any letter case and with any punctuation, or a size. Raises AicpuError."""
    if isinstance(given, Device):  # a caller may have made it
        name = conformed(given.name, str, "device", "name")
        soc = Target.parse(conformed(given.soc_version, str | None, "device", "soc_version")).soc_version
        return Device(name, soc, conformed(given.capacity, int, "device", "capacity"), given.source)
    text = plain_forms(str(given)).strip()
    for device in DEVICES.devices:
        if _letters(device.name) == _letters(text):
            return device
    try:
        return Device(text, None, parse_size(text), "given")
    except AicpuError:
        names = ", ".join(device.name for device in DEVICES.devices)
        reason = f"{quoted(text)} is neither a size, such as 8GiB, nor one of {names}"
        raise AicpuError(ErrorCode.INVALID_OPTION, reason, source="--device") from None


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
