"""Telling a binary model that has no magic by its first fields. Any message can share their numbers, so look inside."""

import io
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import IO, NamedTuple

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.protobuf.wire import BYTES, wire_fields

_MOST_FIELDS, _MOST_INNER_FIELDS, _MOST_TEXT = 1000, 64, 256
_OP_TYPE = re.compile(rb"[A-Za-z_][\w>.:-]*")


class Glimpse:
    """The first fields of a message. It `is_cut` if the file, or the message around it, ends before it does."""

    def __init__(self, file: IO[bytes], start: int, end: int, is_cut: bool, most: int) -> None:
        self._file, self._end, self.is_cut = file, end, is_cut
        self.size = end - start
        self.fields = list(islice(wire_fields(file, start, end), most))
        self.numbers = [field.number for field in self.fields]

    @classmethod
    def of(cls, file: IO[bytes]) -> "Glimpse":
        whole = cls(file, 0, file.seek(0, io.SEEK_END), False, _MOST_FIELDS)
        whole.is_cut = any(field.number and field.end > whole._end for field in whole.fields[-1:])
        return whole

    @property
    def is_message(self) -> bool:
        """Whether it has fields, and each that was looked at is whole."""
        return bool(self.fields) and all(field.number and field.end <= self._end for field in self.fields)

    def inner(self, number: int) -> Iterator["Glimpse"]:
        """Yield each field of that number as a message."""
        for field in self.fields:
            if field.number == number and field.kind == BYTES:
                is_cut = self.is_cut and field.end > self._end
                yield Glimpse(self._file, field.start, min(field.end, self._end), is_cut, _MOST_INNER_FIELDS)

    def texts(self, number: int) -> Iterator[bytes]:
        """Yield the start of each field of that number."""
        for field in self.fields:
            if field.number == number and field.kind == BYTES and field.start <= self._end:
                self._file.seek(field.start)
                yield self._file.read(min(field.end - field.start, self._end - field.start, _MOST_TEXT))

    def op_type(self, number: int) -> bytes | None:
        """Return the field of that number, if it could be an op's type."""
        return next(filter(_OP_TYPE.fullmatch, self.texts(number)), None)

    def has_only(self, wire_types: Mapping[int, int]) -> bool:
        """Whether it is a message of such fields and no others, as far as it goes."""
        return all(
            (self.is_cut and field.start > self._end)
            or (wire_types.get(field.number) == field.kind and (self.is_cut or field.end <= self._end))
            for field in self.fields
        )


class Outline(NamedTuple):
    whole: Glimpse
    leading: set[int]  # the numbers of the fields up to the graph

    def check_whole(self, suffix: str) -> None:
        if self.whole.is_cut:
            reason = f"this looks like an {suffix} model, but it is truncated; export or copy it again"
            raise AicpuError(ErrorCode.DAMAGED_FILE, reason)


def outline(file: IO[bytes], wire_types: Mapping[int, int], graph_field: int) -> Outline | None:
    """Return None unless the file has the graph's field, and those before it have the given wire types."""
    whole = Glimpse.of(file)
    if graph_field not in whole.numbers:
        return None
    leading = whole.fields[: whole.numbers.index(graph_field) + 1]
    if any(wire_types.get(field.number, field.kind) != field.kind for field in leading):
        return None
    return Outline(whole, {field.number for field in leading})
