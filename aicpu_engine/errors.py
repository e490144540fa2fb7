"""The one exception that this package raises, and GE's status numbers."""

from aicpu_engine.text import printable

KeyPath = tuple[str | int, ...]

# GE's own spellings, typos included: users search its logs for them.
GE_STATUS = {
    "DATA_TYPE_UNDEFILED": 20000005,
    "GE_SHAPE_SIZE_INVAILD": 20000006,
    "DATA_OVERFLOW": 20000008,
    "INVOKE_GRAPH_ITF_FAILED": 20000034,
    "GET_ATTR_FAILED": 20000046,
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

    def __init__(self, code: str, reason: str, path: KeyPath = (), source: str = "") -> None:
        super().__init__(code, reason, path, source)
        self.code = code
        self.ge_status = GE_STATUS.get(code)
        self.reason = reason
        self.path = path
        self.source = source

    def under(self, *keys: str | int) -> "AicpuError":
        """Return this error as seen from further out in the document."""
        return AicpuError(self.code, self.reason, keys + self.path, self.source)

    def within(self, source: str) -> "AicpuError":
        """Return this error with the name of the file or line that holds it."""
        return AicpuError(self.code, self.reason, self.path, ": ".join(filter(None, (source, self.source))))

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


def path_text(path: KeyPath) -> str:
    """Write a path as `[0].output_desc[1].shape`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")
