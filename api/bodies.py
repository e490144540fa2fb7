"""Receiving a body, within the limits on its size, on its pace, and on the room that all bodies take."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, cast

import anyio
from starlette.requests import ClientDisconnect, Request

from aicpu_engine.api import scratch
from aicpu_engine.api.settings import Settings
from aicpu_engine.api.stalls import StallWatch
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.input_files import discard
from aicpu_engine.limits import setting_names

_UNCOUNTED = 32 * 2**10  # less than a connection's own buffer, so one op gets in however many bodies have stalled
_BODIES_ON_DISK = 2  # together they take at most this many times the largest allowed


class Queue:
    """Counts the requests at one stage, and refuses those past the limit."""

    def __init__(self, settings: Settings) -> None:
        self._free = settings.max_jobs + settings.max_waiting

    def enter(self) -> None:
        if not self._free:
            reason = f"too many requests are waiting; try again, or raise {setting_names('max_waiting')}"
            raise AicpuError(ErrorCode.BUSY, reason)
        self._free -= 1

    def leave(self) -> None:
        self._free += 1

    @contextmanager
    def place(self) -> Iterator[None]:
        self.enter()
        try:
            yield
        finally:
            self.leave()


class Bodies:
    def __init__(self, settings: Settings) -> None:
        self._limits = settings.limits
        self._stalls = StallWatch(settings.body_timeout)
        self._arriving = Queue(settings)
        self._room = _BODIES_ON_DISK * max(self._limits.max_body, self._limits.max_upload)
        self._on_disk: dict[IO[bytes], int] = {}
        scratch.remove_abandoned()

    async def receive(self, request: Request, setting: str) -> bytes | IO[bytes]:
        """Return the body, or a file that holds it and must be given to `discard`."""
        limit = getattr(self._limits, setting)
        for name, value in request.scope["headers"]:
            if name == b"content-length" and value.isdigit() and int(value) > limit:
                raise self._limits.exceeded(setting, f"the body's size in bytes, {int(value)},")
        parts: list[bytes] = []
        file: IO[bytes] | None = None
        size, stored, more, is_counted = 0, 0, True, False
        task = cast("asyncio.Task[None]", asyncio.current_task())
        self._stalls.restart(task)
        try:
            while more:
                message = await request.receive()
                if message["type"] != "http.request":
                    raise ClientDisconnect
                parts.append(message.get("body", b""))
                size, more = size + len(parts[-1]), message.get("more_body", False)
                if size > limit:
                    raise self._limits.exceeded(setting, "the body's size in bytes")
                if more and size > _UNCOUNTED and not is_counted:
                    self._arriving.enter()
                    is_counted = True
                if size - stored > scratch.IN_MEMORY or (file and not more):
                    self._stalls.restart(task)  # with each MiB, not each part, so a trickle cannot keep its room
                    file, stored = file or scratch.body_file(), size
                    await self._store(file, parts, size)
            return file or b"".join(parts)
        except BaseException as error:
            has_stalled = isinstance(error, asyncio.CancelledError) and self._stalls.has_cancelled(task)
            self._stalls.stop(task)
            if file:
                await self.discard(file)
            if has_stalled:
                reason = f"the body stopped arriving; send it again, or raise {setting_names('body_timeout')}"
                raise AicpuError(ErrorCode.TIMEOUT, reason) from None
            if isinstance(error, OSError):
                raise AicpuError(ErrorCode.BUSY, f"the body cannot be stored in TMPDIR: {error.strerror}") from None
            raise
        finally:
            self._stalls.stop(task)
            parts.clear()
            if is_counted:
                self._arriving.leave()

    async def _store(self, file: IO[bytes], parts: list[bytes], size: int) -> None:
        if sum(self._on_disk.values()) - self._on_disk.get(file, 0) + size > self._room:
            self._on_disk.pop(file, None)  # at once, or bodies that keep pace with this one would all be refused too
            reason = f"too many large bodies are waiting; try again, or raise {setting_names('max_upload')}"
            raise AicpuError(ErrorCode.BUSY, reason)
        self._on_disk[file] = size
        await anyio.to_thread.run_sync(_write, file, parts)
        parts.clear()

    async def discard(self, file: IO[bytes]) -> None:
        try:
            await anyio.to_thread.run_sync(discard, file)  # freeing gigabytes would hold up the event loop
        finally:
            self._on_disk.pop(file, None)


def _write(file: IO[bytes], parts: list[bytes]) -> None:
    file.writelines(parts)
    file.flush()
