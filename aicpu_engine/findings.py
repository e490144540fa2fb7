"""What `check` finds: the causes for which ATC would refuse a model or a command line, or might."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal

import msgspec

Severity = Literal["error", "warning", "note"]
Converts = Literal["yes", "no", "unsure"]


class FindingCode(str, Enum):
    """A member equals its name as a string, and prints as that. `docs/check.md` says what each means."""

    __str__ = str.__str__

    # The model, as ATC's parser meets it.
    FILE_TOO_LARGE = "FILE_TOO_LARGE"
    NO_INPUT_OR_OUTPUT = "NO_INPUT_OR_OUTPUT"
    OPSET_IMPORTS = "OPSET_IMPORTS"
    DUPLICATE_NAME = "DUPLICATE_NAME"
    WRONG_OPSET = "WRONG_OPSET"
    NO_PARSER = "NO_PARSER"
    PARSER_UNCERTAIN = "PARSER_UNCERTAIN"
    VENDOR_PARSER = "VENDOR_PARSER"
    REFUSED_FORM = "REFUSED_FORM"
    ATTR_IGNORED = "ATTR_IGNORED"
    NOT_FROZEN = "NOT_FROZEN"
    CONTROL_FLOW = "CONTROL_FLOW"
    NO_CONVERTER = "NO_CONVERTER"
    NEEDS_EXPORT = "NEEDS_EXPORT"

    # The command line.
    SHELL_SYNTAX = "SHELL_SYNTAX"
    UNKNOWN_FLAG = "UNKNOWN_FLAG"
    RETIRED_FLAG = "RETIRED_FLAG"
    MISSING_FLAG = "MISSING_FLAG"
    BAD_FLAG_VALUE = "BAD_FLAG_VALUE"
    BAD_PATH = "BAD_PATH"
    FLAGS_CONFLICT = "FLAGS_CONFLICT"
    WRONG_FRAMEWORK = "WRONG_FRAMEWORK"
    NO_SUCH_INPUT = "NO_SUCH_INPUT"
    BAD_INPUT_SHAPE = "BAD_INPUT_SHAPE"
    OPEN_INPUT_DIMS = "OPEN_INPUT_DIMS"
    RANGE_UNSUPPORTED = "RANGE_UNSUPPORTED"
    BAD_GEARS = "BAD_GEARS"
    EFFECT_UNKNOWN = "EFFECT_UNKNOWN"

    # The options that change inputs and outputs.
    BAD_AIPP_CONFIG = "BAD_AIPP_CONFIG"
    BAD_IO_OPTION = "BAD_IO_OPTION"
    OPTION_IGNORED = "OPTION_IGNORED"

    # The chip's kernels.
    ENGINE_UNCERTAIN = "ENGINE_UNCERTAIN"
    FRAMEWORK_UNSUPPORTED = "FRAMEWORK_UNSUPPORTED"
    NO_BFLOAT16 = "NO_BFLOAT16"
    NO_KERNEL = "NO_KERNEL"

    # Our own reading of the model.
    UNREADABLE_MODEL = "UNREADABLE_MODEL"
    NOT_PLANNED = "NOT_PLANNED"
    OP_REFUSED = "OP_REFUSED"


_LEAVE_THE_VERDICT = (FindingCode.ENGINE_UNCERTAIN,)


class NamedOp(msgspec.Struct, frozen=True, gc=False):
    """An op, as the model's file gives it."""

    name: str
    """The op's name in the file."""
    type: str
    """The op's type in the file."""


class Finding(msgspec.Struct, gc=False):
    """One cause for which ATC would refuse a model or a command line, or might."""

    severity: Severity
    """An error stops ATC for certain, a warning may, and a note does not."""
    code: str
    """A stable name for the kind of cause, such as NO_PARSER."""
    atc_code: str | None
    """ATC's own code, such as E19010; null if we know of none."""
    message: str
    """What is wrong."""
    remedy: str | None
    """What to change; null if there is nothing to suggest."""
    ops: list[NamedOp] = []
    """The ops concerned."""


def verdict_of(findings: Iterable[Finding]) -> Converts:
    severities = {finding.severity for finding in findings if finding.code not in _LEAVE_THE_VERDICT}
    return "no" if "error" in severities else "unsure" if "warning" in severities else "yes"
