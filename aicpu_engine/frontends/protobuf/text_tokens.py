"""Protobuf's text format as a stream of events: a message opens, a field has a value, a message closes."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, count
from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import quoted

VALUE, OPEN, CLOSE, BLANK = range(4)
Event = tuple[int, str, Any]  # the kind, the field's name, and its value: bytes if it was quoted
Token = tuple[int, int, bytes]  # the line, the column and the text

_USUAL_LINE = re.compile(rb"\s*(?:([A-Za-z_]\w*)(?::\s*|\s*(\{)\s*$)|(\})\s*$|$)")
_TOKEN = re.compile(rb"""\#.*|"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'|[\w.+-]+|\S""")
_NAME = re.compile(rb"-?[A-Za-z_]\w*")
_INTEGER = re.compile(rb"-?(?:0[xX][0-9a-fA-F]{1,40}|(0[0-7]{1,40})|[0-9]{1,40})")
_FLOAT = re.compile(rb"(-?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)[fF]?")
# Applied once each `\\` is out of the way.
_ODD_ESCAPE = re.compile(rb"""\\(?![0-3abfnrtv'"]|x[0-9a-fA-F]{2}|[4-7](?![0-7]{2}))""")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U(000[0-9a-fA-F]{5})|([0-3]?[0-7]{1,2})|(.))")
_LETTERS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_WORDS = {b"true": True, b"True": True, b"t": True, b"false": False, b"False": False, b"f": False}
_CLOSERS = (b"}", b">")
_REMEMBERED_LINES, _REMEMBERED_LENGTH = 50_000, 200


class _UnusualError(Exception):
    """A line that is not just one `name {`, `name: value` or `}`."""


class _Lines(dict[bytes, Event]):
    """The event of each line. A dump repeats the same few lines, so most are parsed once."""

    def __missing__(self, line: bytes) -> Event:
        match = _USUAL_LINE.match(line)
        if not match:
            raise _UnusualError
        name, opens, closes = match.groups()
        event: Event
        if name is None:
            event = (CLOSE if closes else BLANK, "", None)
        elif opens:
            event = (OPEN, name.decode(), None)
        elif (value := _scalar(line[match.end() :].rstrip())) is not None:
            event = (VALUE, name.decode(), value)
        else:
            raise _UnusualError
        if len(line) <= _REMEMBERED_LENGTH:
            if len(self) > _REMEMBERED_LINES:
                self.clear()
            self[line] = event
        return event


def _unescape(match: re.Match[bytes]) -> bytes:
    byte, short, long, octal, other = match.groups()
    if short or long:
        return chr(int(short or long, 16)).encode(errors="replace")
    return bytes([int(byte, 16) if byte else int(octal, 8) if octal else _LETTERS.get(other[0], other[0])])


def _scalar(token: bytes) -> Any:
    """Return the value of one literal, or None if the text is not exactly one."""
    quote = token[:1]
    if quote in (b'"', b"'"):
        body = token[1:-1]
        if b"\\" not in body:
            return body if token.find(quote, 1) == len(token) - 1 else None
        bare = body.replace(b"\\\\", b"_")
        if token[-1:] != quote or bare.endswith(b"\\") or quote in bare.replace(b"\\" + quote, b""):
            return None
        return _ESCAPE.sub(_unescape, body) if _ODD_ESCAPE.search(bare) else codecs.escape_decode(body)[0]
    if token.isdigit() and quote != b"0" and len(token) < 20:
        return int(token)
    if match := _INTEGER.fullmatch(token):
        return int(token, 8 if match[1] else 16 if b"x" in token.lower() else 10)
    if match := _FLOAT.fullmatch(token):
        return float(match[1])
    return _WORDS.get(token, token.decode()) if _NAME.fullmatch(token) else None


def events(chunks: Iterator[list[bytes]]) -> Iterator[Iterable[tuple[int, Event]]]:
    """Turn runs of lines into runs of (line number, event). From the first unusual line on, go token by token."""
    known, number = _Lines(), 1
    for lines in chunks:
        try:
            found = list(map(known.__getitem__, lines))
        except _UnusualError:
            yield _by_tokens(chain(lines, chain.from_iterable(chunks)), number)
            return
        yield zip(count(number), found)
        number += len(lines)


def _tokens(lines: Iterable[bytes], first: int) -> Iterator[Token]:
    number = first
    for number, line in enumerate(lines, first):
        for match in _TOKEN.finditer(line):
            if not match[0].startswith(b"#"):
                yield number, match.start() + 1, match[0]
                if match[0] in (b'"', b"'"):
                    break
    while True:
        yield number, 0, b""


def _syntax_error(expected: str, token: Token) -> AicpuError:
    line, column, found = token
    if not found:
        return cut_short(line)
    if found in (b'"', b"'"):
        reason = "the string has no closing quote, so the file is truncated or damaged; dump or copy it again"
    else:
        reason = f"expected {expected}, found {quoted(found[:100].decode(errors='replace'))}"
    return AicpuError(ErrorCode.SYNTAX_ERROR, reason, source=f"line {line}, column {column}")


def cut_short(line: int) -> AicpuError:
    reason = "the text ends inside a message, so the file is truncated; dump or copy it again"
    return AicpuError(ErrorCode.DAMAGED_FILE, reason, source=f"line {line}")


def _by_tokens(lines: Iterable[bytes], first: int) -> Iterator[tuple[int, Event]]:
    """The whole grammar: several fields on a line, comments, `[a, b]` lists, `< >` and adjacent strings."""
    tokens = _tokens(lines, first)
    token = next(tokens)
    depth = 0
    lists: list[tuple[int, str]] = []  # the depth and field of each list that is open
    while token[2] or lists:
        listed = bool(lists) and lists[-1][0] == depth
        if token[2] in (b",", b";") or (listed and token[2] == b"]"):
            if token[2] == b"]":
                lists.pop()
            token = next(tokens)
            continue
        if token[2] in _CLOSERS and not listed:
            yield token[0], (CLOSE, "", None)
            depth -= 1
            token = next(tokens)
            continue
        if listed:
            name = lists[-1][1]
        else:
            if not _NAME.fullmatch(token[2]) and not token[2].isdigit():  # an unknown field is written as its number
                raise _syntax_error("a field's name", token)
            name = token[2].decode()
            token = next(tokens)
            if token[2] == b":":
                token = next(tokens)
            elif token[2] not in (b"{", b"<", b"["):
                raise _syntax_error(f'":" or "{{" after {quoted(name)}', token)
            if token[2] == b"[":
                lists.append((depth, name))
                token = next(tokens)
                continue
        line = token[0]
        if token[2] in (b"{", b"<"):
            yield line, (OPEN, name, None)
            depth += 1
            token = next(tokens)
            continue
        pieces = [_scalar(token[2])]
        if pieces[0] is None:
            raise _syntax_error(f"a value for {quoted(name)}", token)
        token = next(tokens)
        while type(pieces[0]) is bytes and type(piece := _scalar(token[2])) is bytes:
            pieces.append(piece)
            token = next(tokens)
        yield line, (VALUE, name, b"".join(pieces) if len(pieces) > 1 else pieces[0])
