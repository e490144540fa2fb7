"""The routes. Bodies are read as bytes whatever their content type, so a plain `curl -d` works."""

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from aicpu_engine.api import openapi, query
from aicpu_engine.api.responses import json_response
from aicpu_engine.dtypes import DataType
from aicpu_engine.formats.descriptor_json import read_batch, read_one
from aicpu_engine.report.run import Options, size_batch, size_one, size_source

router = APIRouter(generate_unique_id_function=lambda route: route.name)


def _options(request: Request, known: query.Parameters) -> Options:
    return Options(limits=request.app.state.limits, **query.read_query(request, known))


@router.post("/v1/size", summary="Size one op")
async def size(request: Request) -> Response:
    """Return GE's size for each output of one descriptor, with the rule and the bound."""
    options = _options(request, query.SIZE)
    return json_response(size_one(read_one(await request.body(), options.limits), options))


@router.post("/v1/size/batch", summary="Size many ops")
async def batch(request: Request) -> Response:
    """Size a list of descriptors. An op that is malformed or refused fails alone, inside a 200."""
    options = _options(request, query.SIZE)
    return json_response(size_batch(read_batch(await request.body(), options.limits), options))


@router.post("/v1/size/file", summary="Size the ops in a file")
async def file(request: Request) -> Response:
    """Size a file in any format that the command reads, gzipped or not. Send it with `curl --data-binary`."""
    options = _options(request, query.SIZE)
    return json_response(await run_in_threadpool(size_source, await request.body(), options))


@router.get("/v1/dtypes", summary="List the data types")
async def dtypes() -> Response:
    """All of `ge::DataType`, with the bytes that the AICPU engine gives an element."""
    return json_response([openapi.DtypeInfo(d.name, d.ge_enum, d.proto_enum, d.aicpu_size, d.bits) for d in DataType])


@router.get("/healthz", summary="Probe")
async def healthz() -> Response:
    """Answers while the service is up. It never needs a token."""
    return json_response(openapi.Health("ok"))
