"""One place where GE looks for a catalogue, and what it finds there."""

import os
from typing import Literal

import msgspec

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import read_bytes
from aicpu_engine.kernels.catalogue import Entry, parse_json
from aicpu_engine.text import printable

# "dropped": after a vendor's invalid JSON. "unlisted": GE is never told of it. "ignored": another place is preferred.
# "not_read": config.ini cannot be read, so whether it lists the vendor is unknown.
Status = Literal[
    "loaded", "missing", "unreadable", "invalid_json", "invalid_field", "dropped", "unlisted", "ignored", "not_read"
]
_STATUSES: dict[str, Status] = {
    ErrorCode.FILE_NOT_FOUND: "missing",
    ErrorCode.FILE_UNREADABLE: "unreadable",
    ErrorCode.SYNTAX_ERROR: "invalid_json",
}


class CatalogueFile(msgspec.Struct):
    """`entries` are kept even where GE does not load them, so that a trace can say what is lost."""

    lib: str
    vendor: str | None
    file: str
    status: Status
    cause: str = ""
    entries: dict[str, Entry] = {}

    def withhold(self, status: Status, cause: str) -> "CatalogueFile":
        self.status, self.cause = status, printable(cause)
        return self


def read_place(lib: str, vendor: str | None, *parts: str) -> CatalogueFile:
    path = os.path.join(*parts)
    place = CatalogueFile(lib, vendor and printable(vendor), printable(path), "loaded")
    try:
        place.entries = parse_json(read_bytes(path))
    except AicpuError as error:
        cause = error.reason if error.code in (ErrorCode.FILE_NOT_FOUND, ErrorCode.FILE_UNREADABLE) else error.detail
        place.withhold(_STATUSES.get(error.code, "invalid_field"), cause)
    return place
