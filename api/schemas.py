"""The JSON schemas of requests and answers, made from their types, in the forms that client generators read."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from aicpu_engine.api.field_docs import field_docs, records_in
from aicpu_engine.descriptors import (
    OpDesc,
    TensorDesc,
    fields_of,
    parse_attrs,
    parse_constant,
    parse_dims,
    parse_ranges,
    parse_tensors,
    parse_text,
)
from aicpu_engine.dtypes import parse_dtype
from aicpu_engine.results import OpResult, Refusal, Report

Schema = dict[str, Any]

_REF = "#/components/schemas/{name}"


def ref(name: str) -> Schema:
    return {"$ref": _REF.format(name=name)}


def array(items: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": items, **more}


def _object(required: list[str], **properties: Schema) -> Schema:
    return {"type": "object", "required": required, "additionalProperties": False, "properties": properties}


# The JSON that each parser of a descriptor's fields accepts.
_ACCEPTED: dict[Callable[[Any], Any], Schema] = {
    parse_attrs: {"type": "object"},
    parse_constant: array({"anyOf": [{"type": "integer"}, {"type": "number"}, {"type": "boolean"}]}),
    parse_dims: array(ref("Dim")),
    parse_dtype: {"anyOf": [ref("DataType"), {"type": "string"}, {"type": "integer"}]},
    parse_ranges: array(array(ref("Dim"), minItems=2, maxItems=2)),
    parse_tensors: array(ref("Tensor")),
    parse_text: {"type": "string"},
}


def _request_schema(descriptor: type[msgspec.Struct]) -> Schema:
    fields = fields_of(descriptor)
    properties = {name: _ACCEPTED[field.parse] for name, field in fields.items()}
    return _documented(_object([name for name, field in fields.items() if field.required], **properties), descriptor)


def _documented(schema: Schema, record: type) -> Schema:
    docs = {name: {"description": text} for name, text in field_docs(record).items()}
    return schema | {"properties": {name: field | docs.get(name, {}) for name, field in schema["properties"].items()}}


_REQUEST_SCHEMAS = {
    "Dim": {
        "description": "An int64, as a number or a decimal string. -1 is unknown; -2 is unknown rank.",
        "anyOf": [{"type": "integer"}, {"type": "string", "pattern": "^-?[0-9]+$"}],
    },
    "Tensor": _request_schema(TensorDesc),
    "Descriptor": _request_schema(OpDesc),
    "Batch": _object(["ops"], ops=array(ref("Descriptor"), description="The ops to size, each on its own.")),
    "PlanPair": _object(
        ["before", "after"],
        before=ref("Plan") | {"description": "The earlier plan, as `/v1/memory` gave it."},
        after=ref("Plan") | {"description": "The later plan, as `/v1/memory` gave it."},
    ),
}

# msgspec cannot describe a union of untagged structs, so `describe` fills in the items of `results`.
_REPORT = msgspec.defstruct(
    "Report",
    [(f.name, list if f.name == "results" else f.type, f.default) for f in msgspec.structs.fields(Report)],
    namespace={"__doc__": Report.__doc__},
)


def describe(answers: Sequence[Any]) -> tuple[list[Schema], dict[str, Schema]]:
    """Return the schema of each type of answer, and the named schemas that they and the requests refer to."""
    types = [_REPORT if answer is Report else answer for answer in answers]
    schemas, named = msgspec.json.schema_components([*types, _REPORT, OpResult, Refusal], ref_template=_REF)
    named["Report"]["properties"]["results"] = array({"oneOf": [ref("OpResult"), ref("Refusal")]})
    for name, record in records_in([*answers, Report]).items():
        named[name] = _documented(named[name], record)
    return (
        [_portable(schema) for schema in schemas[: len(answers)]],
        {name: _portable(schema) for name, schema in (named | _REQUEST_SCHEMAS).items()},
    )


def _portable(original: Schema) -> Schema:
    """Rewrite what generators refuse or misread: tuples, enums with no type, and integers with no width."""
    schema = dict(original)
    if members := schema.pop("prefixItems", None):
        kinds = [member for index, member in enumerate(members) if member not in members[:index]]
        schema["items"] = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
    if "enum" in schema:
        schema["type"] = "string" if isinstance(schema["enum"][0], str) else "integer"
    if schema.get("type") == "integer":
        schema["format"] = "int64"  # counts too, so that no size added later can be left at 32 bits
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _portable(schema[key])
    for key in ("anyOf", "oneOf"):
        if key in schema:
            schema[key] = [_portable(choice) for choice in schema[key]]
    if "properties" in schema:
        schema["properties"] = {name: _portable(field) for name, field in schema["properties"].items()}
    return schema
