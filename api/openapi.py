"""The OpenAPI description of each route. Examples come from the real code."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec
from fastapi import FastAPI

from aicpu_engine.api import query
from aicpu_engine.api.responses import PROBLEM_TYPE, Problem, error_problem
from aicpu_engine.api.schemas import Schema, array, describe, ref
from aicpu_engine.chips.devices import DEVICES, Devices
from aicpu_engine.descriptors import parse_op
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.descriptors.descriptor_json import listed
from aicpu_engine.kernels import trace
from aicpu_engine.kernels.tree import OppTree
from aicpu_engine.limits import Limits
from aicpu_engine.memory.comparison import Diff
from aicpu_engine.memory.records import Plan
from aicpu_engine.ops import global_registry
from aicpu_engine.ops.resolver import Resolver
from aicpu_engine.option_table import (
    CheckKeywords,
    ComparisonKeywords,
    DescriptorKeywords,
    InfoKeywords,
    MemoryKeywords,
    SizeKeywords,
)
from aicpu_engine.pipeline.check import check_source
from aicpu_engine.pipeline.check_records import Check
from aicpu_engine.pipeline.descriptor_sizes import batch_json
from aicpu_engine.pipeline.diff import diff_sources
from aicpu_engine.pipeline.info import info_source
from aicpu_engine.pipeline.info_records import ModelInfo
from aicpu_engine.pipeline.op_listing import OpListing, OpPort, OpRule
from aicpu_engine.pipeline.options import Installation, Options
from aicpu_engine.pipeline.plan import Question, plan_source
from aicpu_engine.pipeline.size import size_source
from aicpu_engine.results import OpResult, Report
from aicpu_engine.sizing.op import size_op

DESCRIPTION = (
    "Output memory sizes of Ascend AICPU ops, as Huawei's Graph Engine (GE) computes them. `size` is always GE's "
    "number; `bound` says whether it is safe, and `max_size` is the buffer that is always enough. Sizes are "
    "64-bit integers: JavaScript, this page included, rounds those past 2^53."
)


class DtypeInfo(msgspec.Struct):
    """A data type."""

    name: str
    """GE's name for it, such as DT_FLOAT."""
    ge_enum: int
    """Its number in `ge::DataType`."""
    proto_enum: int
    """Its number in GE's protobuf files."""
    aicpu_size: int | None
    """The bytes that the AICPU engine gives an element; null if it has no size for the type."""
    bits: int | None
    """The bits of an element; null where GE has no width."""


class Health(msgspec.Struct):
    """The answer of a service that is up."""

    status: Literal["ok"]
    """Always `ok`."""


class _Route(msgspec.Struct):
    """What FastAPI cannot derive. A route with a `body` also has the errors that reading one can give."""

    answer: Any  # a type that msgspec can describe
    example: object
    body: Schema | None = None
    keywords: type | None = None  # its class in the option table
    errors: tuple[int, ...] = (401,)
    media_type: str = "application/json"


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

_WHERE_RULE = OpRule("Where", "built_in", True, 3, [OpPort("x", False, False)], [OpPort("y", False, False)], [])

_ERRORS = {
    401: ("The token is missing or wrong.", ErrorCode.UNAUTHORIZED, "a token is needed"),
    404: ("The path names no route, or no known op.", ErrorCode.NOT_FOUND, "there is no route"),
    408: ("The body stopped arriving.", ErrorCode.TIMEOUT, "the body stopped arriving"),
    413: ("The input passes a limit.", ErrorCode.TOO_LARGE, "the number of ops is over the limit of 250000"),
    422: ("The input or an option is wrong, or GE refuses the op.", ErrorCode.INVALID_DESCRIPTOR, "expected a list"),
    500: ("A fault in the service, or the job's process died.", ErrorCode.INTERNAL_ERROR, "a fault in the service"),
    503: ("Too much is waiting, or the disk is full.", ErrorCode.BUSY, "too many requests are waiting"),
    504: ("The work passed its deadline and was ended.", ErrorCode.JOB_TIMEOUT, "the work was ended"),
}
_JOB_ERRORS = (500, 503, 504)
_BODY_ERRORS = (408, 413, 422, *_JOB_ERRORS)


def _content(media_type: str, schema: Schema, example: object) -> Schema:
    return {media_type: {"schema": schema, "example": msgspec.json.decode(msgspec.json.encode(example))}}


def _json(schema: Schema, example: object) -> Schema:
    return _content("application/json", schema, example)


_FILE = msgspec.json.encode(_SINGLE_OP)
_UPLOAD = _content("application/octet-stream", {"type": "string", "format": "binary"}, _FILE.decode())
_PLAN = plan_source(_FILE, _OPTIONS, Question())

_ROUTES: Mapping[str, _Route] = {
    "/v1/size": _Route(OpResult, size_op(_WHERE), _json(ref("Descriptor"), _WHERE), DescriptorKeywords),
    "/v1/size/batch": _Route(
        Report,
        msgspec.Raw(batch_json(listed([parse_op(_WHERE), parse_op(_OPEN)], ()), _OPTIONS)[0]),
        _json({"anyOf": [ref("Batch"), array(ref("Descriptor"))]}, {"ops": [_WHERE, _OPEN]}),
        DescriptorKeywords,
    ),
    "/v1/size/file": _Route(Report, size_source(_FILE, _OPTIONS), _UPLOAD, SizeKeywords),
    "/v1/check": _Route(Check, check_source(_FILE, _OPTIONS), _UPLOAD, CheckKeywords),
    "/v1/memory": _Route(Plan, _PLAN, _UPLOAD, MemoryKeywords),
    "/v1/info": _Route(ModelInfo, info_source(_FILE, _OPTIONS, Question()), _UPLOAD, InfoKeywords),
    "/v1/diff": _Route(
        Diff,
        diff_sources(_PLAN, _PLAN, _OPTIONS, None),
        _json(ref("PlanPair"), {"before": _PLAN, "after": _PLAN}),
        ComparisonKeywords,
    ),
    "/v1/dtypes": _Route(list[DtypeInfo], [DtypeInfo("DT_FLOAT", 0, 1, 4, 32)]),
    "/v1/devices": _Route(Devices, Devices(DEVICES.devices[:1])),
    "/v1/ops": _Route(OpListing, OpListing([_WHERE_RULE]), errors=(401, *_JOB_ERRORS)),
    "/v1/ops/{op_type}": _Route(OpRule, _WHERE_RULE, errors=(401, 404, *_JOB_ERRORS)),
    "/v1/vendors": _Route(trace.Vendors, trace.vendors(_NO_TREE)),
    "/v1/kernels": _Route(trace.Listing, trace.listing(_NO_TREE)),
    "/v1/kernels/{op_type}": _Route(trace.Trace, trace.trace(_NO_TREE, "Where"), errors=(401, 404)),
    "/metrics": _Route(str, "aicpu_engine_ops_sized_total 12.0", media_type="text/plain"),
    "/healthz": _Route(Health, Health("ok"), errors=()),
}


def complete(app: FastAPI, secured: bool) -> None:
    """Add what FastAPI cannot derive, since the routes read raw bodies and answer with msgspec types."""
    document = app.openapi()  # FastAPI keeps this dict and serves it
    (problem, *answers), named = describe([Problem, *(route.answer for route in _ROUTES.values())])
    answer_of = dict(zip(_ROUTES, answers, strict=True))
    for path, methods in document["paths"].items():
        for operation in methods.values():
            _describe_operation(operation, _ROUTES[path], answer_of[path], problem)
            if "401" in operation["responses"]:
                # With auth off the token is optional, not absent: a client generated here must work where it is on.
                operation["security"] = [{"token": []}] if secured else [{"token": []}, {}]
    document["components"] = {"schemas": named, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}}


def _describe_operation(operation: Schema, route: _Route, answer: Schema, problem: Schema) -> None:
    responses = {"200": {"description": "Success.", "content": _content(route.media_type, answer, route.example)}}
    for status in sorted({*route.errors, *(_BODY_ERRORS if route.body else ())}):
        description, code, reason = _ERRORS[status]
        example = msgspec.json.decode(error_problem(AicpuError(code, reason)).body)
        responses[str(status)] = {"description": description, "content": _content(PROBLEM_TYPE, problem, example)}
    operation["responses"] = responses
    if route.body:
        operation["requestBody"] = {"required": True, "content": route.body}
    for parameter in operation.get("parameters", ()):  # the only one in any path
        parameter["description"] = "The op's type, such as Where."
    if route.keywords:
        operation.setdefault("parameters", []).extend(query.described(route.keywords))
