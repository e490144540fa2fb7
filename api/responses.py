"""JSON answers, and errors as RFC 9457 problems."""

import os
from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from typing import IO

import msgspec
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import quoted

PROBLEM_TYPE = "application/problem+json"
_STATUSES: dict[str, int] = {
    ErrorCode.UNAUTHORIZED: 401,
    ErrorCode.NOT_FOUND: 404,
    ErrorCode.TIMEOUT: 408,
    ErrorCode.TOO_LARGE: 413,
    ErrorCode.INTERNAL_ERROR: 500,
    ErrorCode.BUSY: 503,
    ErrorCode.JOB_TIMEOUT: 504,
}
_HEADERS: dict[str, dict[str, str]] = {
    ErrorCode.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    ErrorCode.TIMEOUT: {"Connection": "close"},
    ErrorCode.BUSY: {"Retry-After": "1"},
}
_SLICE = 2**20
_encode = msgspec.json.Encoder().encode


class Problem(msgspec.Struct):
    """An error (RFC 9457). `pointer` is a JSON pointer to the bad field, and empty for the body as a whole."""

    type: str
    title: str
    status: int
    code: str
    ge_status: int | None
    detail: str
    pointer: str


def json_response(value: object) -> Response:
    return _EncodedResponse(_encode(value))


class _EncodedResponse(Response):
    """Sets the two headers directly, which takes a fraction of the time that `Response` needs to derive them."""

    def __init__(self, content: bytes) -> None:
        self.status_code, self.body, self.background = 200, content, None
        self.raw_headers = [(b"content-length", b"%d" % len(content)), (b"content-type", b"application/json")]


def encoded_response(content: bytes | IO[bytes]) -> Response:
    """Send JSON that is encoded already. A file is sent in slices, and then closed."""
    if isinstance(content, bytes):
        return _EncodedResponse(content)
    headers = {"content-length": str(os.fstat(content.fileno()).st_size)}
    slices = iter(partial(content.read, _SLICE), b"")
    return StreamingResponse(slices, 200, headers, "application/json", BackgroundTask(content.close))


def error_problem(error: AicpuError) -> Response:
    return _problem(error, _STATUSES.get(error.code, 422), _HEADERS.get(error.code))


async def http_problem(request: Request, error: Exception) -> Response:
    """Answer an unknown route or method in the same form as every other error."""
    assert isinstance(error, HTTPException)
    reason = f"there is no route {request.method} {quoted(request.scope['path'])}; /docs lists the routes"
    return _problem(AicpuError(HTTPStatus(error.status_code).name, reason), error.status_code, error.headers)


def _problem(error: AicpuError, status: int, headers: Mapping[str, str] | None) -> Response:
    title = HTTPStatus(status).phrase
    problem = Problem("about:blank", title, status, error.code, error.ge_status, error.detail, error.pointer)
    return Response(_encode(problem), status, headers, PROBLEM_TYPE)
