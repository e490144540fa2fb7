"""How much input is accepted, and the errors that name the setting to raise."""

import os
import re

import msgspec

from aicpu_engine.errors import AicpuError, ErrorCode, KeyPath
from aicpu_engine.text import plain_forms, quoted

_UNITS = {"": 1, "b": 1} | {
    f"{prefix}{suffix}": base**power
    for power, prefix in enumerate("kmgt", 1)
    for suffix, base in (("", 1024), ("i", 1024), ("ib", 1024), ("b", 1000))
}
_LARGEST_SIZE = 2**63 - 1  # a size is repeated in answers, whose numbers are int64
_PER_VALUE = ("max_rank", "max_nesting", "max_outputs")


def parse_size(text: str) -> int:
    """Read a byte count such as `4096`, `1.5GiB` or `24G`. `GB` is decimal; `G` and `GiB` are binary."""
    match = re.fullmatch(r"\s*([0-9]{1,20})(?:\.([0-9]{1,20}))?\s*([a-z]*)\s*", plain_forms(text).lower())
    if not match or match[3] not in _UNITS:
        raise AicpuError(ErrorCode.INVALID_OPTION, f"{quoted(text)} is not a size; write it as 4096, 512MiB or 24GiB")
    fraction = match[2] or ""
    scale: int = 10 ** len(fraction)
    return min(int(match[1] + fraction) * int(_UNITS[match[3]]) // scale, _LARGEST_SIZE)


def variable(setting: str) -> str:
    """Return the environment variable of a setting."""
    return f"AICPU_ENGINE_{setting.upper()}"


def positive_setting(setting: str, value: object) -> int:
    """Read a count or a size that must be above zero."""
    try:
        number = parse_size(str(value))
    except AicpuError:
        number = 0
    if number < 1:
        reason = f"expected a number above 0, such as 1000 or 64MiB, found {quoted(value)}"
        raise AicpuError(ErrorCode.INVALID_OPTION, reason, source=setting_names(setting))
    return number


def setting_names(setting: str) -> str:
    return f"--{setting.replace('_', '-')} or {variable(setting)}"


class Limits(msgspec.Struct, frozen=True):
    max_body: int = 64 * 2**20
    max_upload: int = 4 * 2**30
    max_unzipped: int = 512 * 2**20
    max_ops: int = 250_000
    max_rank: int = 256
    max_nesting: int = 64
    max_loaded: int = 512 * 2**20
    max_outputs: int = 50_000

    @classmethod
    def load(cls, **given: int | str | None) -> "Limits":
        """Take each limit from `given`, else from its environment variable, else its default."""
        for name in given.keys() - cls.__struct_fields__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        values = {name: os.environ.get(variable(name)) or None for name in cls.__struct_fields__}
        values |= {name: str(value) for name, value in given.items() if value is not None}
        return cls(**{name: positive_setting(name, value) for name, value in values.items() if value is not None})

    def exceeded(self, setting: str, what: str, path: KeyPath = ()) -> AicpuError:
        reason = f"{what} is over the limit of {getattr(self, setting)}; raise it with {setting_names(setting)}"
        return AicpuError(ErrorCode.LIMIT_EXCEEDED if setting in _PER_VALUE else ErrorCode.TOO_LARGE, reason, path)
