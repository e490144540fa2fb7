"""A binary GraphDef as a tree of fields. The contents of large tensors are never read from the file."""

import io
from functools import cache
from typing import IO, Any

from google.protobuf.message import DecodeError

from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.ge.binary import message_classes
from aicpu_engine.formats.ge.fields import Fields, damaged
from aicpu_engine.formats.ge.text_format import Folds
from aicpu_engine.formats.ge.wire import BYTES, wire_fields
from aicpu_engine.formats.tensorflow.schema import READ
from aicpu_engine.limits import Limits

_MAX_PARSED_WHOLE = 2**14  # bytes; more than any constant whose values we keep
_DAMAGED = "this looks like a TensorFlow graph, but it is truncated or damaged; export or copy it again"


def parse_graph(file: IO[bytes], limits: Limits, folds: Folds, progress: Progress) -> Fields:
    """A field named in `folds` is replaced by what that function makes of it, as in the text format."""
    size = file.seek(0, io.SEEK_END)
    try:
        return _Parser(file, size, limits, folds, progress).walked("GraphDef", 0, size, 0)
    except DecodeError:
        raise damaged(_DAMAGED) from None


@cache
def _classes() -> dict[str, Any]:
    return message_classes("tensorflow", READ)


class _Parser:
    def __init__(self, file: IO[bytes], size: int, limits: Limits, folds: Folds, progress: Progress) -> None:
        self._file, self._size, self._limits, self._folds, self._progress = file, size, limits, folds, progress

    def walked(self, kind: str, start: int, end: int, depth: int) -> Fields:
        """Go through a large message one field at a time."""
        if depth > self._limits.max_nesting:
            raise self._limits.exceeded("max_nesting", "the nesting depth")
        known = {field.number: (name, field.type) for name, field in READ[kind].items()}
        tree: Fields = {}
        for field in wire_fields(self._file, start, end):
            if not field.number or field.end > end:
                raise DecodeError
            if not depth:
                self._progress(field.end / self._size)
            name, inner = known.get(field.number, ("", ""))
            if inner in READ and field.kind == BYTES and field.end - field.start > _MAX_PARSED_WHOLE:
                found = {name: [self._folded(name, self.walked(inner, field.start, field.end, depth + 1))]}
            elif name and (kind != "TensorProto" or field.end - field.start <= _MAX_PARSED_WHOLE):
                self._file.seek(start)
                found = self._tree(_classes()[kind].FromString(self._file.read(field.end - start)), kind)
            else:
                found = {}
            for key, items in found.items():
                tree.setdefault(key, []).extend(items)
            start = field.end
        return tree

    def _tree(self, message: Any, kind: str) -> Fields:
        tree: Fields = {}
        fields = READ[kind]
        for field, value in message.ListFields():
            name = field.name
            _, inner, repeated = fields[name]
            items = list(value) if repeated else [value]
            tree[name] = [self._folded(name, self._tree(item, inner)) for item in items] if inner in READ else items
        return tree

    def _folded(self, name: str, tree: Fields) -> Any:
        return self._folds[name](tree, 0) if name in self._folds else tree
