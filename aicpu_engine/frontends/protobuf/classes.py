"""Message classes for the protobuf runtime, built from a table."""

from collections.abc import Mapping

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import Message

from aicpu_engine.frontends.protobuf.schema import Field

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
