"""The OpenAPI description. Schemas come from the descriptor and result types, and examples from the real code."""

from collections.abc import Callable
from typing import Any, Literal

import msgspec
from fastapi import FastAPI

from aicpu_engine.api import query
from aicpu_engine.api.responses import PROBLEM_TYPE, Problem, error_problem
from aicpu_engine.descriptors import (
    OpDesc,
    TensorDesc,
    fields_of,
    parse_attrs,
    parse_constant,
    parse_dims,
    parse_op,
    parse_ranges,
    parse_tensors,
    parse_text,
)
from aicpu_engine.dtypes import parse_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.descriptor_json import listed
from aicpu_engine.kernels import trace
from aicpu_engine.kernels.tree import OppTree
from aicpu_engine.limits import Limits
from aicpu_engine.memory.devices import DEVICES, Devices
from aicpu_engine.memory.records import Plan
from aicpu_engine.ops import global_registry
from aicpu_engine.ops.resolver import Resolver
from aicpu_engine.pipeline.batch import batch_json
from aicpu_engine.pipeline.op_listing import OpListing, OpPort, OpRule
from aicpu_engine.pipeline.options import Installation, Options
from aicpu_engine.pipeline.plan import Question, plan_source
from aicpu_engine.pipeline.size import size_source
from aicpu_engine.results import OpResult, Refusal, Report
from aicpu_engine.sizing.op import size_op

Schema = dict[str, Any]

DESCRIPTION = (
    "Output memory sizes of Ascend AICPU ops, as Huawei's Graph Engine (GE) computes them. `size` is always GE's "
    "number; `bound` says whether it is safe, and `max_size` is the buffer that is always enough. Sizes are "
    "64-bit integers: JavaScript, this page included, rounds those past 2^53."
)


class DtypeInfo(msgspec.Struct):
    """A data type. `aicpu_size` is in bytes; it and `bits` are null where GE has no width."""

    name: str
    ge_enum: int
    proto_enum: int
    aicpu_size: int | None
    bits: int | None


class Health(msgspec.Struct):
    status: Literal["ok"]


# msgspec cannot describe a union of untagged structs, so `complete` fills in the items of `results`.
_REPORT = msgspec.defstruct(
    "Report", [(f.name, list if f.name == "results" else f.type, f.default) for f in msgspec.structs.fields(Report)]
)
_ANSWERS = [
    OpListing,
    _REPORT,
    OpResult,
    Refusal,
    Problem,
    DtypeInfo,
    Health,
    trace.Trace,
    trace.Listing,
    trace.Vendors,
    Plan,
    Devices,
]


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _array(items: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": items, **more}


def _object(required: list[str], **properties: Schema) -> Schema:
    return {"type": "object", "required": required, "additionalProperties": False, "properties": properties}


# The JSON that each parser of a descriptor's fields accepts.
_ACCEPTED: dict[Callable[[Any], Any], Schema] = {
    parse_attrs: {"type": "object"},
    parse_constant: _array({"type": ["number", "boolean"]}),
    parse_dims: _array(_ref("Dim")),
    parse_dtype: {"anyOf": [_ref("DataType"), {"type": "string"}, {"type": "integer"}]},
    parse_ranges: _array(_array(_ref("Dim"), minItems=2, maxItems=2)),
    parse_tensors: _array(_ref("Tensor")),
    parse_text: {"type": "string"},
}


def _request_schema(descriptor: type[msgspec.Struct]) -> Schema:
    fields = fields_of(descriptor)
    properties = {
        name: _ACCEPTED[field.parse] | ({"description": field.description} if field.description else {})
        for name, field in fields.items()
    }
    return _object([name for name, field in fields.items() if field.required], **properties)


_REQUEST_SCHEMAS = {
    "Dim": {
        "description": "An int64, as a number or a decimal string. -1 is unknown; -2 is unknown rank.",
        "anyOf": [{"type": "integer", "format": "int64"}, {"type": "string", "pattern": "^-?[0-9]+$"}],
    },
    "Tensor": _request_schema(TensorDesc),
    "Descriptor": _request_schema(OpDesc),
}

_WHERE = {
    "name": "where_1",
    "type": "Where",
    "inputs": [{"dtype": "DT_BOOL", "shape": [64, 128]}],
    "outputs": [{"dtype": "DT_INT64", "shape": [-1, 2], "shape_range": [[0, 8192], [2, 2]]}],
    "attrs": {"_aicpu_unknown_shape": True, "_unknown_shape_type": 3},
}
_OPEN = {"name": "pad_1", "type": "Pad", "outputs": [{"dtype": "float32", "shape": [4, -1, 16]}]}
_SINGLE_OP = [{"op": "Abs", "output_desc": [{"format": "ND", "type": "float16", "shape": [8, 16]}]}]
_NO_TREE = OppTree(None, None, ())
_OPTIONS = Options(limits=Limits(), installation=Installation())
_OPTIONS.installation.resolver = Resolver(_NO_TREE, global_registry)  # examples do not depend on what is installed

_ERRORS = {
    401: ("The token is missing or wrong.", ErrorCode.UNAUTHORIZED, "a token is needed"),
    404: ("The path names no route.", ErrorCode.NOT_FOUND, "there is no route"),
    413: ("The input passes a limit.", ErrorCode.TOO_LARGE, "the number of ops is over the limit of 250000"),
    503: ("Too many large requests are waiting.", ErrorCode.BUSY, "too many requests are waiting"),
    422: (
        "The input or an option is wrong, or GE refuses the op.",
        ErrorCode.INVALID_DESCRIPTOR,
        "expected an integer",
    ),
}


def _content(media_type: str, schema: Schema, example: object) -> Schema:
    return {media_type: {"schema": schema, "example": msgspec.json.decode(msgspec.json.encode(example))}}


def _json(schema: Schema, example: object) -> Schema:
    return _content("application/json", schema, example)


def _operation(
    answer: Schema,
    errors: tuple[int, ...] = (),
    body: Schema | None = None,
    known: query.Parameters | None = None,
) -> Schema:
    responses = {"200": {"description": "Success.", "content": answer}}
    for status in errors:
        description, code, reason = _ERRORS[status]
        example = msgspec.json.decode(error_problem(AicpuError(code, reason)).body)
        responses[str(status)] = {
            "description": description,
            "content": _content(PROBLEM_TYPE, _ref("Problem"), example),
        }
    operation: Schema = {"responses": responses}
    if body:
        operation["requestBody"] = {"required": True, "content": body}
    if known:
        operation["parameters"] = [
            {"name": name, "in": "query", "schema": schema, "description": text}
            for name, (schema, text) in known.items()
        ]
    return operation


_WHERE_RULE = OpRule("Where", "built_in", True, 3, [OpPort("x", False, False)], [OpPort("y", False, False)], [])
_POST_ERRORS = (401, 413, 422, 503)
_OPS = _array(_ref("Descriptor"))
_UPLOAD = _content(
    "application/octet-stream",
    {"type": "string", "format": "binary"},
    msgspec.json.encode(_SINGLE_OP).decode(),
)

_OPERATIONS = {
    "/v1/size": _operation(
        _json(_ref("OpResult"), size_op(_WHERE)), _POST_ERRORS, _json(_ref("Descriptor"), _WHERE), query.SIZE
    ),
    "/v1/size/batch": _operation(
        _json(_ref("Report"), msgspec.Raw(batch_json(listed([parse_op(_WHERE), parse_op(_OPEN)], ()), _OPTIONS)[0])),
        _POST_ERRORS,
        _json({"anyOf": [_object(["ops"], ops=_OPS), _OPS]}, {"ops": [_WHERE, _OPEN]}),
        query.SIZE,
    ),
    "/v1/size/file": _operation(
        _json(_ref("Report"), size_source(msgspec.json.encode(_SINGLE_OP), _OPTIONS)), _POST_ERRORS, _UPLOAD, query.FILE
    ),
    "/v1/memory": _operation(
        _json(_ref("Plan"), plan_source(msgspec.json.encode(_SINGLE_OP), _OPTIONS, Question())),
        _POST_ERRORS,
        _UPLOAD,
        query.MEMORY,
    ),
    "/v1/dtypes": _operation(_json(_array(_ref("DtypeInfo")), [DtypeInfo("DT_FLOAT", 0, 1, 4, 32)]), (401,)),
    "/v1/devices": _operation(_json(_ref("Devices"), Devices(DEVICES.devices[:1])), (401,)),
    "/v1/ops": _operation(_json(_ref("OpListing"), OpListing([_WHERE_RULE])), (401,)),
    "/v1/ops/{op_type}": _operation(_json(_ref("OpRule"), _WHERE_RULE), (401, 404)),
    "/v1/vendors": _operation(_json(_ref("Vendors"), trace.vendors(_NO_TREE)), (401,)),
    "/v1/kernels": _operation(_json(_ref("Listing"), trace.listing(_NO_TREE)), (401,)),
    "/v1/kernels/{op_type}": _operation(_json(_ref("Trace"), trace.trace(_NO_TREE, "Where")), (401, 404)),
    "/metrics": _operation(_content("text/plain", {"type": "string"}, "aicpu_engine_ops_sized_total 12.0"), (401,)),
    "/healthz": _operation(_json(_ref("Health"), Health("ok"))),
}


def complete(app: FastAPI, secured: bool) -> None:
    """Add what FastAPI cannot derive, since the routes read raw bodies and answer with msgspec types."""
    document = app.openapi()  # FastAPI keeps this dict and serves it
    for path, methods in document["paths"].items():
        for operation in methods.values():
            operation.update(_OPERATIONS[path])
            if secured and "401" in operation["responses"]:
                operation["security"] = [{"token": []}]
    _, answers = msgspec.json.schema_components(_ANSWERS, ref_template="#/components/schemas/{name}")
    answers["Report"]["properties"]["results"] = _array({"oneOf": [_ref("OpResult"), _ref("Refusal")]})
    document["components"] = {"schemas": answers | _REQUEST_SCHEMAS}
    if secured:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
