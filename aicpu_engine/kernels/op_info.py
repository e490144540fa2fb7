"""The `opInfo` of a catalogue entry, checked as GE checks it."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import quoted

_Rule = tuple[str, Callable[[str], object]]


def _one_of(*words: str) -> _Rule:
    return f"one of {', '.join(words)}", words.__contains__


def _is_int32(text: str) -> bool:
    return bool(re.fullmatch("0|-?[1-9][0-9]{0,9}", text)) and -(2**31) <= int(text) < 2**31


_BOOL: _Rule = ("True or False", lambda text: text.lower() in ("true", "false"))
_INT: _Rule = ("an integer", _is_int32)
_TEXT: _Rule = ("a string", lambda text: True)
_RESOURCES = {"RES_QUEUE", "RES_CHANNEL", "RES_VDEC_CHANNEL", ""}
_PATTERNS = "elemwise elemwiseBroadcast broadcast slidingWindow slidingWindowDeconv cubeMatmul reduce resize scatter"
_REQUIRED = ("computeCost", "flagAsync", "flagPartial")
RULES: dict[str, _Rule] = {
    "computeCost": _INT,
    **dict.fromkeys(("flagAsync", "flagPartial", "formatAgnostic", "userDefined", "noTiling"), _BOOL),
    **dict.fromkeys(("engine", "opKernelLib", "kernelSo", "functionName"), _TEXT),
    "subTypeOfInferShape": _one_of("1", "2", "3", "4"),
    "opsFlag": _one_of("OPS_FLAG_OPEN", "OPS_FLAG_CLOSE"),
    "workspaceSize": ("a number of KiB, 0 or more", lambda text: _is_int32(text) and int(text) >= 0),
    "topicType": _one_of("DEVICE_ONLY", "DEVICE_FIRST", "HOST_ONLY", "HOST_FIRST"),
    "resource": ("RES_QUEUE, RES_CHANNEL or RES_VDEC_CHANNEL", lambda text: _RESOURCES.issuperset(text.split(","))),
    "slicePattern": _one_of(*_PATTERNS.split(), "segment"),
    **dict.fromkeys(("flagSupportBlockDim", "optionalInputPlaceholder"), _BOOL),
    **dict.fromkeys(("blockDimByIndex", "implementType"), _INT),
}
# GE reports success on a bad value of one of these, and then treats the file as it does invalid JSON.
_SILENT = {"flagSupportBlockDim", "optionalInputPlaceholder", "blockDimByIndex", "implementType"}
_MAY_BE_EMPTY = {"opsFlag", "slicePattern"}


def bad_field(reason: str, *path: str) -> AicpuError:
    return AicpuError(ErrorCode.INVALID_CATALOGUE, reason, path)


def check_op_info(info: Mapping[str, Any]) -> None:
    for key in _REQUIRED:
        if key not in info:
            raise bad_field("this key is required", "opInfo", key)
    for key, (expected, is_valid) in RULES.items():
        value = info.get(key, "")
        if key not in info or (isinstance(value, str) and (is_valid(value) or (not value and key in _MAY_BE_EMPTY))):
            continue
        reason = f"expected {expected}{'' if isinstance(value, str) else ', in quotes'}, found {quoted(value)}"
        raise AicpuError(
            ErrorCode.SYNTAX_ERROR if key in _SILENT else ErrorCode.INVALID_CATALOGUE, reason, ("opInfo", key)
        )
