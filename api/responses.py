"""JSON answers, and errors as RFC 9457 problems."""

import asyncio
from collections.abc import Mapping
from http import HTTPStatus

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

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
    return Response(_encode(value), media_type="application/json")


class _LargeResponse(Response):
    """Sent in slices, since copying it whole, or encrypting it, would hold up the event loop."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        for start in range(0, len(self.body), _SLICE):
            await send({"type": "http.response.body", "body": self.body[start : start + _SLICE], "more_body": True})
            await asyncio.sleep(0)
        await send({"type": "http.response.body"})


def encoded_response(content: bytes) -> Response:
    return (_LargeResponse if len(content) > _SLICE else Response)(content, media_type="application/json")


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
