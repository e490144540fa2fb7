"""A binary GraphDef as a tree of fields. The contents of large tensors are never read from the file."""

import io
from functools import cache
from typing import IO, Any

from google.protobuf.message import DecodeError

from aicpu_engine.frontends.protobuf.classes import message_classes
from aicpu_engine.frontends.protobuf.fields import Fields, damaged
from aicpu_engine.frontends.protobuf.text_format import Folds
from aicpu_engine.frontends.protobuf.weightless import WeightlessReader
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.frontends.tensorflow.schema import ELEMENT_FIELDS, READ
from aicpu_engine.limits import Limits

_DAMAGED = "this looks like a TensorFlow graph, but it is truncated or damaged; export or copy it again"
_NEEDED = {
    kind: {
        field.number: field.type if field.type in READ else ""
        for name, field in fields.items()
        if name not in ("tensor_content", *ELEMENT_FIELDS)
    }
    for kind, fields in READ.items()
}


def parse_graph(file: IO[bytes], limits: Limits, folds: Folds, progress: Progress) -> Fields:
    """A field named in `folds` is replaced by what that function makes of it, as in the text format."""
    size = file.seek(0, io.SEEK_END)
    tree: Fields = {}
    try:
        for field in WeightlessReader(file, _NEEDED, "NodeDef", limits).fields("GraphDef", 0, size):
            progress(file.tell() / size)
            for key, items in _tree(_graph_class().FromString(field), "GraphDef", folds).items():
                tree.setdefault(key, []).extend(items)
    except DecodeError:
        raise damaged(_DAMAGED) from None
    return tree


@cache
def _graph_class() -> Any:
    return message_classes("tensorflow", READ)["GraphDef"]


def _tree(message: Any, kind: str, folds: Folds) -> Fields:
    tree: Fields = {}
    fields = READ[kind]
    for field, value in message.ListFields():
        name = field.name
        _, inner, repeated = fields[name]
        items = list(value) if repeated else [value]
        if inner in READ:
            trees = (_tree(item, inner, folds) for item in items)
            items = [folds[name](item, 0) for item in trees] if name in folds else list(trees)
        tree[name] = items
    return tree
