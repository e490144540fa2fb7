"""Copying a binary protobuf message out of a file, without the contents of its large tensors."""

from collections.abc import Iterator, Mapping
from typing import IO

from google.protobuf.message import DecodeError

from aicpu_engine.frontends.protobuf.wire import BYTES, field_head, wire_fields
from aicpu_engine.limits import Limits

# For each type of message, the numbers of the fields that are needed, each with its type if it is a message.
Needed = Mapping[str, Mapping[int, str]]

_SMALL = 4096  # bytes; more than any constant whose values we keep
_MAX_DEPTH = 100  # protobuf parses no deeper
_MAX_FIELDS_WALKED = 2**21  # a file with more is dense with small fields, which protobuf parses far faster


class WeightlessReader:
    """Of the fields that a message does not need, such as a tensor's elements, only the first 4 KiB are read."""

    def __init__(self, file: IO[bytes], needed: Needed, op_message: str, limits: Limits) -> None:
        self._file, self._needed, self._op_message, self._limits = file, needed, op_message, limits
        self._field_count = self._op_count = 0

    def fields(self, kind: str, start: int, end: int, depth: int = 0) -> Iterator[bytes]:
        """Yield the encoded fields of the message between two offsets. Raises DecodeError and AicpuError."""
        if depth > _MAX_DEPTH:
            raise DecodeError
        needed, allowance = self._needed[kind], _SMALL
        for field in wire_fields(self._file, start, end):
            if not field.number or field.end > end:
                raise DecodeError
            self._field_count += 1
            if self._field_count > _MAX_FIELDS_WALKED:
                yield self._read(start, end)
                return
            inner = needed.get(field.number)
            if inner is None:
                allowance -= field.end - start
            elif inner == self._op_message:
                self._count_op()
            if inner and field.kind == BYTES and field.end - field.start > _SMALL:
                content = b"".join(self.fields(inner, field.start, field.end, depth + 1))
                yield field_head(field.number, len(content)) + content
            elif inner is not None or allowance >= 0:
                yield self._read(start, field.end)
            elif field.end - start > _SMALL:  # a long note must not cost a small constant its elements
                allowance += field.end - start
            start = field.end

    def _count_op(self) -> None:
        self._op_count += 1
        if self._op_count > self._limits.max_ops:
            raise self._limits.exceeded("max_ops", "the number of ops")

    def _read(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)
