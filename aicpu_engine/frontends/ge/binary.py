"""A binary ModelDef as a tree of fields, parsed by the protobuf runtime."""

from functools import cache
from typing import Any

from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from aicpu_engine.frontends.ge.schema import PASSED_OVER, READ
from aicpu_engine.frontends.protobuf.classes import message_classes
from aicpu_engine.frontends.protobuf.fields import Fields, damaged


@cache
def _model_class() -> type[Message]:
    return message_classes("ge", READ)["ModelDef"]


def parse_model(data: bytes) -> Fields:
    """Return a ModelDef's tree. Each op stays a message, for `to_tree` to open when its turn comes."""
    try:
        return to_tree(_model_class().FromString(data), "ModelDef")
    except DecodeError:
        raise damaged("the graph is not valid protobuf, so the file is damaged; build or copy it again") from None


def to_tree(message: Any, kind: str) -> Fields:
    tree: Fields = {}
    fields = READ[kind]
    for field, value in message.ListFields():
        _, inner, repeated = fields[field.name]
        if inner not in READ or inner == "OpDef":
            tree[field.name] = list(value) if repeated else value
        else:
            tree[field.name] = [to_tree(item, inner) for item in value] if repeated else to_tree(value, inner)
    if kind in PASSED_OVER:
        unknowns: Any = UnknownFieldSet(message)
        for unknown in unknowns:
            if unknown.field_number not in PASSED_OVER[kind]:
                tree[str(unknown.field_number)] = []
    return tree
