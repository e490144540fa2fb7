"""A binary ModelDef as a tree of fields, parsed by the protobuf runtime."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError, Message
from google.protobuf.unknown_fields import UnknownFieldSet

from aicpu_engine.formats.ge.fields import Fields, damaged
from aicpu_engine.formats.ge.schema import PASSED_OVER, READ, Field

_Field = descriptor_pb2.FieldDescriptorProto


def message_classes(package: str, schema: Mapping[str, Mapping[str, Field]]) -> dict[str, type[Message]]:
    """Build the classes from a table. As proto2 they keep a zero that was written, as a oneof does."""
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package, syntax="proto2")
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for key, (number, kind, repeated) in fields.items():
            label = _Field.LABEL_REPEATED if repeated else _Field.LABEL_OPTIONAL
            field = message.field.add(name=key, number=number, label=label)
            field.type = _Field.TYPE_MESSAGE if kind in schema else _Field.Type.Value(f"TYPE_{kind.upper()}")
            if kind in schema:
                field.type_name = f".{package}.{kind}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"{package}.{name}")) for name in schema}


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
