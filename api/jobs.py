"""Receiving a body within its limit, and working on it without holding up other requests."""

import asyncio
import io
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import IO, TypeVar
from weakref import WeakKeyDictionary

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from aicpu_engine.api.settings import Settings
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.input_files import GZIP_MAGIC, open_input, peek
from aicpu_engine.limits import setting_names

T = TypeVar("T")

_INLINE = 32 * 2**10  # descriptors up to this size take about as long as a hand-over to a thread
_SMALL = 2**20  # a larger body waits on disk, so waiting requests hold little memory

_SPOOLED_BODIES = 4  # together they take at most this many times the largest allowed


class Jobs:
    """Large bodies have threads of their own, so small ones never queue behind them."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._small = asyncio.Semaphore(settings.max_jobs)
        self._large = asyncio.Semaphore(settings.max_jobs)
        self._admitted = {self._small: 0, self._large: 0}
        self._spools: WeakKeyDictionary[IO[bytes], int] = WeakKeyDictionary()  # the size of each body on disk

    async def on_json(self, request: Request, work: Callable[[bytes], T]) -> T:
        """Run `work` on a body of descriptors."""
        body = await self._receive(request, "max_body")
        if isinstance(body, bytes) and len(body) <= _INLINE and not body.startswith(GZIP_MAGIC):
            return work(body)
        return await self._in_thread(body, lambda file: work(self._unzipped(file)))

    async def on_file(self, request: Request, work: Callable[[IO[bytes]], T]) -> T:
        """Run `work` on an uploaded file."""
        return await self._in_thread(await self._receive(request, "max_upload"), work)

    def _unzipped(self, file: IO[bytes]) -> bytes:
        limits = self._settings.limits
        with open_input(file, limits) as content:
            if content.seek(0, io.SEEK_END) > limits.max_body:
                raise limits.exceeded("max_body", "the body's size in bytes after gunzip")
            content.seek(0)
            return content.read()

    async def _receive(self, request: Request, setting: str) -> bytes | IO[bytes]:
        limits = self._settings.limits
        limit = getattr(limits, setting)
        for name, value in request.scope["headers"]:
            if name == b"content-length" and value.isdigit() and int(value) > limit:
                raise limits.exceeded(setting, f"the body's size in bytes, {int(value)},")
        chunks: list[bytes] = []
        spool: IO[bytes] | None = None
        size, more = 0, True
        try:
            while more:
                message = await (self._next_part(request) if spool else request.receive())
                if message["type"] != "http.request":
                    raise ClientDisconnect
                chunks.append(message.get("body", b""))
                size, more = size + len(chunks[-1]), message.get("more_body", False)
                if size > limit:
                    raise limits.exceeded(setting, "the body's size in bytes")
                if size > _SMALL:
                    spool = spool or tempfile.TemporaryFile()  # noqa: SIM115
                    self._reserve(spool, size)
                    spool.writelines(chunks)
                    chunks.clear()
        except BaseException as error:
            if spool:
                spool.close()
            if isinstance(error, OSError):
                raise AicpuError(ErrorCode.BUSY, f"the body cannot be stored in TMPDIR: {error.strerror}") from None
            raise
        return spool or b"".join(chunks)

    async def _next_part(self, request: Request) -> Message:
        """A sender that stalls must not keep its room on disk."""
        try:
            return await asyncio.wait_for(request.receive(), self._settings.body_timeout)
        except asyncio.TimeoutError:
            reason = f"the body stopped arriving; send it again, or raise {setting_names('body_timeout')}"
            raise AicpuError(ErrorCode.TIMEOUT, reason) from None

    def _reserve(self, spool: IO[bytes], size: int) -> None:
        self._spools[spool] = size
        limits = self._settings.limits
        room = _SPOOLED_BODIES * max(limits.max_body, limits.max_upload)
        if sum(size for file, size in self._spools.items() if not file.closed) > room:
            raise AicpuError(
                ErrorCode.BUSY, f"too many large bodies are waiting; try again, or raise {setting_names('max_upload')}"
            )

    async def _in_thread(self, body: bytes | IO[bytes], work: Callable[[IO[bytes]], T]) -> T:
        with io.BytesIO(body) if isinstance(body, bytes) else body as file:
            # Text dumps shrink some fortyfold, so a gzipped body is small only if it is tiny.
            small = isinstance(body, bytes) and len(body) <= (_INLINE if peek(file, 2) == GZIP_MAGIC else _SMALL)
            pool = self._small if small else self._large
            if self._admitted[pool] >= self._settings.max_jobs + self._settings.max_waiting:
                names = setting_names("max_waiting")
                raise AicpuError(ErrorCode.BUSY, f"too many requests are waiting; try again, or raise {names}")
            self._admitted[pool] += 1
            try:
                file.seek(0)
                async with pool:
                    return await asyncio.wrap_future(_start(work, file))
            finally:
                self._admitted[pool] -= 1


def _start(work: Callable[[IO[bytes]], T], file: IO[bytes]) -> "Future[T]":
    """Work in a daemon thread. An executor's thread would hold up the exit past the shutdown timeout."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work(file))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future
