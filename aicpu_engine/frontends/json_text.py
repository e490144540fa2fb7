"""Parsing JSON exactly: integers of any size, and errors placed by line and column.

A repeated key keeps its last value, as in GE.
"""

import json
import re
from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import Limits
from aicpu_engine.text import decode_text, plain_forms

_BLANKS = re.compile("[ \t\r\n\ufeff]*")  # files joined by `cat` keep their BOMs
_DECODER = json.JSONDecoder()
_MARK = re.compile(r"[ \t\r\n\ufeff]*([\[{,:]?)[ \t\r\n]*")

NO_COMMENTS = "invalid JSON: this is a comment, which JSON does not allow; remove it"
COUNTED_FIRST = 4 * 2**20  # a shorter text is cheap to parse, however many ops it holds
_VALUES_PER_OP = 96  # enough for four tensors of rank 4 with ranges, in every op that the limit allows


def check_value_count(data: bytes, limits: Limits) -> None:
    """Refuse a text that would take far more memory than the ops allowed, wherever in it the bulk lies."""
    allowed = max(_VALUES_PER_OP * limits.max_ops, COUNTED_FIRST)
    if len(data) > allowed and sum(map(data.count, b"[{,")) > allowed:  # each value follows one of these
        raise limits.exceeded("max_ops", f"the number of ops, at one for every {_VALUES_PER_OP} JSON values,")


def to_text(data: bytes) -> str:
    try:
        text = decode_text(data)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, "replace")
        reason = f"the text is not valid {error.encoding.upper()}; save it as UTF-8"
        raise AicpuError(ErrorCode.SYNTAX_ERROR, reason, source=place(before, len(before))) from None
    if not text or text.isspace():
        raise AicpuError(ErrorCode.EMPTY_INPUT, "the input is empty")
    return text


def place(text: str, offset: int, first_line: int = 1) -> str:
    line = first_line + text.count("\n", 0, offset)
    column = offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}"


def parse_values(text: str, limits: Limits, first_line: int = 1) -> list[tuple[int, Any]]:
    """Parse one JSON value, or several objects that follow each other. Return each with its line."""
    if len(text) > COUNTED_FIRST and _lists_too_many(text, limits.max_ops):
        raise limits.exceeded("max_ops", "the number of ops")
    values: list[tuple[int, Any]] = []
    line, start, end = first_line, 0, 0
    while (blanks := _BLANKS.match(text, end)) and blanks.end() < len(text):
        line += text.count("\n", start, blanks.end())
        start = blanks.end()
        try:
            if values and text[start] != "{":
                raise json.JSONDecodeError("Extra data after the value", text, start)
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise AicpuError(ErrorCode.SYNTAX_ERROR, _cause(error), source=place(text, error.pos, first_line)) from None
        except RecursionError:
            raise limits.exceeded("max_nesting", "the nesting depth") from None
        except ValueError:  # Python refuses to convert thousands of digits
            digits = re.search(r"[0-9]{640}", text)
            where = place(text, digits.start() if digits else start, first_line)
            raise AicpuError(ErrorCode.SYNTAX_ERROR, "the number is far too large for int64", source=where) from None
        values.append((line, value))
        if len(values) > limits.max_ops:
            raise limits.exceeded("max_ops", "the number of ops")
    return values


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :]
    if rest.startswith(("//", "/*", "#")):
        return NO_COMMENTS
    reason = f"invalid JSON: {error.msg.removesuffix(' at')}"
    if not rest.strip():
        return f"{reason}; the text ends too early"
    if (plain := plain_forms(rest[0])) != rest[0]:
        return f'{reason}; this is a full-width "{rest[0]}", so write "{plain}"'
    return reason


def _lists_too_many(text: str, max_ops: int) -> bool:
    """Count the items of the outer list, or of the one under "ops", keeping none and stopping at the limit."""

    def mark_at(offset: int) -> tuple[str, int]:
        found = _MARK.match(text, offset)
        assert found is not None
        return found[1], found.end()

    try:
        mark, at = mark_at(0)
        while mark in ("{", ","):
            key, at = _DECODER.raw_decode(text, at)
            at = mark_at(at)[1]
            mark, at = mark_at(at if key == "ops" else _DECODER.raw_decode(text, at)[1])
        if mark != "[":
            return False
        for _ in range(max_ops):
            mark, at = mark_at(_DECODER.raw_decode(text, at)[1])
            if mark != ",":
                return False
    except (ValueError, RecursionError):  # the full parse says where and why
        return False
    return True


def check_nesting(value: Any, limits: Limits) -> None:
    """Refuse nesting past the limit, anywhere in an op."""
    pending: list[tuple[Any, tuple[str | int, ...]]] = [(value, ())]
    while pending:
        item, path = pending.pop()
        if len(path) >= limits.max_nesting:
            raise limits.exceeded("max_nesting", "the nesting depth", path[:4])
        members = item.items() if isinstance(item, dict) else enumerate(item) if isinstance(item, list) else ()
        pending += [(member, (*path, key)) for key, member in members if isinstance(member, dict | list)]


def check_ranks(record: Any, sides: tuple[str, str], limits: Limits) -> None:
    """Refuse a shape, range or max shape that is longer than the limit."""
    for side in sides:
        tensors = record.get(side) if isinstance(record, dict) else None
        for index, tensor in enumerate(tensors if isinstance(tensors, list) else ()):
            for key in ("shape", "shape_range", "max_shape") if isinstance(tensor, dict) else ():
                if isinstance(dims := tensor.get(key), list) and len(dims) > limits.max_rank:
                    raise limits.exceeded("max_rank", f"the rank, {len(dims)},", (side, index, key))
