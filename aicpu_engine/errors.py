"""The exceptions that this package raises, their codes, and GE's status numbers."""

from enum import Enum

from aicpu_engine.text import printable

KeyPath = tuple[str | int, ...]


class ErrorCode(str, Enum):
    """Every code that an error of ours can have. A member equals its name as a string."""

    # GE's own spellings, typos included: users search its logs for them.
    DATA_TYPE_UNDEFILED = "DATA_TYPE_UNDEFILED"
    GE_SHAPE_SIZE_INVAILD = "GE_SHAPE_SIZE_INVAILD"
    DATA_OVERFLOW = "DATA_OVERFLOW"
    INVOKE_GRAPH_ITF_FAILED = "INVOKE_GRAPH_ITF_FAILED"
    GET_ATTR_FAILED = "GET_ATTR_FAILED"

    # One op cannot be sized.
    UNSAFE_SIZE = "UNSAFE_SIZE"
    INVALID_DESCRIPTOR = "INVALID_DESCRIPTOR"
    UNKNOWN_DTYPE = "UNKNOWN_DTYPE"
    INVALID_SINGLE_OP = "INVALID_SINGLE_OP"
    CANNOT_INFER = "CANNOT_INFER"
    UNSUPPORTED_OP = "UNSUPPORTED_OP"
    PLUGIN_FAILED = "PLUGIN_FAILED"

    # The input cannot be read.
    SYNTAX_ERROR = "SYNTAX_ERROR"
    EMPTY_INPUT = "EMPTY_INPUT"
    UNKNOWN_FORMAT = "UNKNOWN_FORMAT"
    UNSUPPORTED_FILE = "UNSUPPORTED_FILE"
    NO_SHAPES = "NO_SHAPES"
    DAMAGED_FILE = "DAMAGED_FILE"
    FILE_NOT_FOUND = "FILE_NOT_FOUND"
    FILE_UNREADABLE = "FILE_UNREADABLE"
    MISSING_EXTRA = "MISSING_EXTRA"

    # A setting is wrong, or a limit is passed.
    INVALID_OPTION = "INVALID_OPTION"
    INVALID_CONFIG = "INVALID_CONFIG"
    INVALID_CATALOGUE = "INVALID_CATALOGUE"
    INVALID_VALUE = "INVALID_VALUE"
    TOO_LARGE = "TOO_LARGE"
    LIMIT_EXCEEDED = "LIMIT_EXCEEDED"
    NOT_FOUND = "NOT_FOUND"

    # Only the service gives these.
    UNAUTHORIZED = "UNAUTHORIZED"
    METHOD_NOT_ALLOWED = "METHOD_NOT_ALLOWED"
    TIMEOUT = "TIMEOUT"
    JOB_TIMEOUT = "JOB_TIMEOUT"
    BUSY = "BUSY"
    INTERNAL_ERROR = "INTERNAL_ERROR"


GE_STATUS: dict[str, int] = {
    ErrorCode.DATA_TYPE_UNDEFILED: 20000005,
    ErrorCode.GE_SHAPE_SIZE_INVAILD: 20000006,
    ErrorCode.DATA_OVERFLOW: 20000008,
    ErrorCode.INVOKE_GRAPH_ITF_FAILED: 20000034,
    ErrorCode.GET_ATTR_FAILED: 20000046,
}


class AicpuError(Exception):
    """An input that cannot be read or sized.

    Attributes:
        code: a stable name for the failure; GE's own where GE has one.
        ge_status: GE's number for it, or None.
        reason: the cause and the remedy.
        path: the keys and indexes that lead to the bad value.
        source: the file or line that holds it, if known.
    """

    def __init__(self, code: ErrorCode | str, reason: str, path: KeyPath = (), source: str = "") -> None:
        code = code.value if isinstance(code, ErrorCode) else code  # a plugin may bring codes of its own
        super().__init__(code, reason, path, source)
        self.code = code
        self.ge_status = GE_STATUS.get(code)
        self.reason = reason
        self.path = path
        self.source = source

    def under(self, *keys: str | int) -> "AicpuError":
        """Return this error as seen from further out in the document."""
        return self._at(keys + self.path, self.source)

    def within(self, source: str) -> "AicpuError":
        """Return this error with the name of the file or line that holds it."""
        return self._at(self.path, ": ".join(filter(None, (source, self.source))))

    def _at(self, path: KeyPath, source: str) -> "AicpuError":
        return AicpuError(self.code, self.reason, path, source)

    @property
    def pointer(self) -> str:
        """The path as an RFC 6901 JSON pointer."""
        keys = (printable(str(key)).replace("~", "~0").replace("/", "~1") for key in self.path)
        return "".join(f"/{key}" for key in keys)

    @property
    def detail(self) -> str:
        """The place and the cause, on one line."""
        return printable(": ".join(filter(None, (self.source, path_text(self.path), self.reason))))

    def __str__(self) -> str:
        return self.detail


class SeveralOpsError(AicpuError):
    """Several ops or JSON values stand where one is expected. The code is INVALID_DESCRIPTOR."""

    def __init__(self, reason: str, path: KeyPath = (), source: str = "") -> None:
        super().__init__(ErrorCode.INVALID_DESCRIPTOR, reason, path, source)
        self.args = (reason, path, source)  # pickle and copy pass these to the constructor

    def _at(self, path: KeyPath, source: str) -> "SeveralOpsError":
        return SeveralOpsError(self.reason, path, source)


class ArgumentTypeError(AicpuError, TypeError):
    """A library function was given a value of the wrong type. The code is INVALID_OPTION.

    `path` starts with the argument's name.
    """

    def __init__(self, reason: str, path: KeyPath) -> None:
        super().__init__(ErrorCode.INVALID_OPTION, reason, path)
        self.args = (reason, path)


class RefusedFileError(AicpuError):
    """The file cannot be read, for a cause that stops ATC too, with the code `atc_code`."""

    def __init__(self, code: ErrorCode | str, reason: str, path: KeyPath, source: str, atc_code: str) -> None:
        super().__init__(code, reason, path, source)
        self.args, self.atc_code = (*self.args, atc_code), atc_code

    def _at(self, path: KeyPath, source: str) -> "RefusedFileError":
        return RefusedFileError(self.code, self.reason, path, source, self.atc_code)


def cannot_infer(reason: str, *path: str | int) -> AicpuError:
    return AicpuError(ErrorCode.CANNOT_INFER, reason, path)


def rule_failure(error: Exception) -> AicpuError:
    """For what a shape rule raises that it did not mean to. It refuses that rule's op alone."""
    if isinstance(error, AicpuError):
        return error
    if isinstance(error, OverflowError):
        return cannot_infer("an attr or an input makes a dim too large to compute")
    return cannot_infer(f"its rule fails on these inputs and attrs, with {type(error).__name__}: {str(error)[:200]}")


def path_text(path: KeyPath) -> str:
    """Write a path as `[0].output_desc[1].shape`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")
