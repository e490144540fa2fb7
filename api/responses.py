"""JSON answers, and errors as RFC 9457 problems."""

from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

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
_encode = msgspec.json.Encoder().encode


class Problem(msgspec.Struct):
    """An error, as RFC 9457 writes one."""

    type: str
    """Always `about:blank`; `code` tells the kinds of error apart."""
    title: str
    """The phrase of the HTTP status."""
    status: int
    """The HTTP status."""
    code: str
    """A stable name for the failure; GE's own where GE has one."""
    ge_status: int | None
    """GE's number for the failure; null if it has none."""
    detail: str
    """The place, the cause and the remedy, on one line."""
    pointer: str
    """An RFC 6901 JSON pointer to the bad field; empty for the body as a whole."""


def json_response(value: object) -> Response:
    return EncodedResponse(_encode(value))


class EncodedResponse(Response):
    """Sets the two headers directly, which takes a fraction of the time that `Response` needs to derive them."""

    def __init__(self, content: bytes) -> None:
        self.status_code, self.body, self.background = 200, content, None
        self.raw_headers = [(b"content-length", b"%d" % len(content)), (b"content-type", b"application/json")]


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
