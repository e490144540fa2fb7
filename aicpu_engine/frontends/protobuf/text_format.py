"""Protobuf's text format as a tree of fields."""

import codecs
import json
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.input_files import peek
from aicpu_engine.frontends.protobuf.fields import Fields
from aicpu_engine.frontends.protobuf.text_tokens import CLOSE, OPEN, VALUE, cut_short, events
from aicpu_engine.limits import Limits

Folds = Mapping[str, Callable[[Fields, int], Any]]

_CHUNK = 2**15  # so that its lines stay in the cache of the processor until they are read


def line_chunks(file: IO[bytes]) -> Iterator[list[bytes]]:
    """Yield runs of whole lines as UTF-8, whatever the file's encoding and line ends."""
    encoding = json.detect_encoding(peek(file, 4))
    decoder = None if encoding.startswith("utf-8") else codecs.getincrementaldecoder(encoding)("replace")
    file.seek(len(codecs.BOM_UTF8) if encoding == "utf-8-sig" else 0)
    pending: list[bytes] = []
    while data := file.read(_CHUNK):
        if decoder:
            data = decoder.decode(data).encode()
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join([*pending, data[:end]]).splitlines()
            pending.clear()
        pending.append(data[end:])
    yield b"".join(pending).splitlines()


def parse(chunks: Iterator[list[bytes]], limits: Limits, folds: Folds) -> Fields:
    """Return the fields, each as a list of its values.

    A message named in `folds` is replaced, as soon as it closes, by what that function makes of it and of its
    line. So only one op at a time is held as a tree.
    """
    tree: Fields = {}
    stack: list[tuple[Fields, str, int]] = []
    deepest, line = limits.max_nesting, 1
    for run in events(chunks):
        for line, (kind, name, value) in run:
            if kind == VALUE:
                pass
            elif kind == OPEN:
                stack.append((tree, name, line))
                tree = {}
                if len(stack) > deepest:
                    raise limits.exceeded("max_nesting", "the nesting depth").within(f"line {line}")
                continue
            elif kind == CLOSE:
                if not stack:
                    raise AicpuError(ErrorCode.SYNTAX_ERROR, 'this "}" closes no message', source=f"line {line}")
                value = tree
                tree, name, start = stack.pop()
                if name in folds:
                    value = folds[name](value, start)
            else:
                continue
            if name in tree:
                tree[name].append(value)
            else:
                tree[name] = [value]
    if stack:
        raise cut_short(line)
    return tree
