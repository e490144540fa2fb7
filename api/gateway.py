"""What every request passes through: its id, the token check, error answers, metrics and the log."""

import asyncio
import hmac
import os
import random
import re
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aicpu_engine.api.logs import log
from aicpu_engine.api.metrics import Metrics
from aicpu_engine.api.responses import error_problem
from aicpu_engine.api.settings import Settings
from aicpu_engine.errors import AicpuError, ErrorCode

Endpoint = Callable[[Request], Awaitable[Response]]

# A browser cannot send a token when it opens a page. None of these tells anything about the data.
_OPEN = re.compile(r"/(|healthz|openapi\.json|docs|docs/static/[\w.-]+)")
_REQUEST_ID = re.compile(rb"[ -~]{1,200}")
_CLIENT_GONE = 499


class Gateway:
    """ASGI middleware. It calls the `direct` POST endpoints itself: routing costs more than sizing an op."""

    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics, direct: Mapping[str, Endpoint]) -> None:
        self._app = app
        self._settings = settings
        self._metrics = metrics
        self._direct = direct
        self._random = random.Random()  # ids need only differ, and this takes no system call
        self._token = os.fsencode(settings.token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started = time.perf_counter()
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % self._random.getrandbits(64)
        status = 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            await send(message)

        path, failure = scope["path"], None
        endpoint = self._direct.get(path) if scope["method"] == "POST" else None
        try:
            if self._token:
                self._authorise(path.removeprefix(scope.get("root_path", "")), headers.get(b"authorization", b""))
            answer = await endpoint(Request(scope, receive)) if endpoint else self._app
            await answer(scope, receive, send_with_id)
        except AicpuError as error:
            # Its traceback and this frame would form a cycle that keeps the body until a full collection.
            failure = error.with_traceback(None)
            failure.__context__ = failure.__cause__ = None
        except ClientDisconnect:
            status = _CLIENT_GONE
        except asyncio.CancelledError:  # the shutdown timeout has passed
            failure = AicpuError(ErrorCode.BUSY, "the service is stopping; try again")
        except Exception:
            log(self._settings.log_format, "error", traceback.format_exc(), request_id=request_id.decode())
            failure = AicpuError(
                ErrorCode.INTERNAL_ERROR, "a fault in the service; its log has the cause under this request's id"
            )
        if failure and not status:
            self._metrics.count_refusal(failure.code)
            await error_problem(failure)(scope, receive, send_with_id)

        seconds = time.perf_counter() - started
        self._metrics.count_request(path if endpoint else getattr(scope.get("route"), "path", "other"), status, seconds)
        if self._settings.access_log:
            log(
                self._settings.log_format,
                "info",
                f"{scope['method']} {path[:200]}",
                status=status,
                ms=round(seconds * 1000, 2),
                request_id=request_id.decode(),
                **({"code": failure.code} if failure else {}),
            )

    def _authorise(self, path: str, header: bytes) -> None:
        scheme, _, token = header.partition(b" ")
        valid = hmac.compare_digest(token.strip(), self._token) and scheme.lower() == b"bearer"
        if not valid and not _OPEN.fullmatch(path):
            cause = "the token is wrong" if header else "a token is needed"
            raise AicpuError(ErrorCode.UNAUTHORIZED, f"{cause}; send the header Authorization: Bearer <token>")
