"""Walking the fields of a binary protobuf message in a file, without reading their contents."""

from collections.abc import Iterator
from typing import IO, NamedTuple

VARINT, BYTES = 0, 2
_FIXED = {1: 8, 5: 4}


class WireField(NamedTuple):
    number: int
    kind: int
    start: int
    end: int  # past the end of the message if that is cut short


def _varint(data: bytes, at: int) -> tuple[int, int]:
    if at < len(data) and data[at] < 0x80:
        return data[at], at + 1
    value = 0
    for power, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << 7 * power
        if byte < 0x80:
            return value, at + power + 1
    return value, len(data) + 1


def field_head(number: int, size: int) -> bytes:
    """Return the tag and the length that go before the content of a field."""
    head = bytearray()
    for value in (number << 3 | BYTES, size):
        rest = value
        while rest >= 0x80:
            head.append(rest & 0x7F | 0x80)
            rest >>= 7
        head.append(rest)
    return bytes(head)


def wire_fields(file: IO[bytes], start: int, end: int) -> Iterator[WireField]:
    """Yield the top-level fields between two offsets. What is no field comes as number 0, and ends the walk."""
    while start < end:
        file.seek(start)
        head = file.read(min(20, end - start))
        tag, used = _varint(head, 0)
        number, kind, size = tag >> 3, tag & 7, 0
        if kind in (VARINT, BYTES):
            value, used = _varint(head, used)
            size = value if kind == BYTES else 0
        elif kind in _FIXED:
            size = _FIXED[kind]
        else:
            number = 0
        yield WireField(number, kind, start + used, start + used + size)
        start = start + used + size if number else end
