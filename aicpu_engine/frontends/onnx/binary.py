"""Parsing an ONNX file. The contents of large tensors are never read from it."""

import io
from typing import IO, Any

from google.protobuf.message import DecodeError
from onnx import ModelProto

from aicpu_engine.frontends.protobuf.fields import damaged
from aicpu_engine.frontends.protobuf.weightless import Needed, WeightlessReader
from aicpu_engine.limits import Limits

_MAX_PARSED_WHOLE = 2**22  # bytes; up to here, reading the weights costs less than looking for them
_ELEMENTS = ("raw_data", "float_data", "double_data", "int32_data", "int64_data", "uint64_data", "string_data")
_NOT_NEEDED = {*_ELEMENTS, "doc_string", "metadata_props", "training_info"}


def parse_model(file: IO[bytes], limits: Limits) -> ModelProto:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    try:
        if size <= min(_MAX_PARSED_WHOLE, limits.max_loaded):
            return ModelProto.FromString(file.read())
        reader = WeightlessReader(file, _needed_fields(), "onnx.NodeProto", limits)
        return ModelProto.FromString(b"".join(reader.fields("onnx.ModelProto", 0, size)))
    except DecodeError:
        raise damaged("the ONNX model is truncated or damaged; export or copy it again") from None


def _needed_fields() -> Needed:
    """Follow ONNX's own schema, so that a tensor is found wherever it can lie."""
    needed: dict[str, dict[int, str]] = {}
    waiting: list[Any] = [ModelProto.DESCRIPTOR]
    while waiting:
        message = waiting.pop()
        if message.full_name not in needed:
            kept = {field.number: field.message_type for field in message.fields if field.name not in _NOT_NEEDED}
            needed[message.full_name] = {number: inner.full_name if inner else "" for number, inner in kept.items()}
            waiting += filter(None, kept.values())
    return needed
