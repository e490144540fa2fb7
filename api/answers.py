"""Sending a large answer, within the limits on its client's pace and on the room that all answers take."""

import io
from functools import partial
from typing import IO

import anyio
from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from aicpu_engine.api import scratch
from aicpu_engine.api.responses import EncodedResponse
from aicpu_engine.api.settings import Settings
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.limits import setting_names

_SLICE = 2**15
_BODIES_OF_ROOM = 8  # an answer is a few times as large as its request


class Answers:
    def __init__(self, settings: Settings) -> None:
        self.seconds = settings.body_timeout
        self._room = _BODIES_OF_ROOM * settings.limits.max_body
        self._waiting: dict[IO[bytes], int] = {}

    def response(self, content: bytes | IO[bytes]) -> Response:
        """Send JSON that is encoded already. A large answer comes as bytes only if the disk had no room for it."""
        if not isinstance(content, bytes):
            return _LargeResponse(content, self)
        return EncodedResponse(content) if len(content) <= scratch.IN_MEMORY else self.response(io.BytesIO(content))

    def enter(self, file: IO[bytes], size: int) -> None:
        """An answer that waits alone always has room, or else it could never be had."""
        if self._waiting and sum(self._waiting.values()) + size > self._room:
            reason = f"too many large answers are waiting to be read; try again, or raise {setting_names('max_body')}"
            raise AicpuError(ErrorCode.BUSY, reason)
        self._waiting[file] = size

    def leave(self, file: IO[bytes]) -> None:
        self._waiting.pop(file, None)
        file.close()


class _LargeResponse(StreamingResponse):
    """Sends a file in slices, and closes it however that ends."""

    def __init__(self, file: IO[bytes], answers: Answers) -> None:
        self._file, self._answers, self._size = file, answers, file.seek(0, io.SEEK_END)
        file.seek(0)
        slices = iter(partial(file.read, _SLICE), b"")
        super().__init__(slices, 200, {"content-length": str(self._size)}, "application/json")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            with anyio.move_on_after(self._answers.seconds):
                return await send(message)
            raise ClientDisconnect

        try:
            self._answers.enter(self._file, self._size)
            await super().__call__(scope, receive, send_in_time)
            if self._file.tell() < self._size:
                raise ClientDisconnect
        finally:
            self._answers.leave(self._file)
