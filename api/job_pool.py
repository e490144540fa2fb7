"""The server's side of its job processes: starting them, reusing those that are sound, and ending them."""

import os
import pickle
import signal
import subprocess
import sys
import time
import weakref
from collections import deque
from contextlib import suppress
from typing import IO, cast

import anyio
from anyio import to_thread

from aicpu_engine.api.job_process import Job, Outcome, Reply, Setup

if sys.platform == "linux":
    import fcntl

# The server's own program is not run again: with no main guard, that would start another server.
_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; from aicpu_engine.api.job_process import main; main()"
)
_START_SECONDS = 30
_PING_SECONDS = 1  # to mistake a slow process for a frozen one costs only a start
_IDLE_SECONDS = 300


class ProcessDiedError(Exception):
    """A job process ended, or did not start, before it had replied."""


class JobPool:
    """It belongs to no event loop, since a test client starts one for each request. Threads wait on the pipes."""

    def __init__(self) -> None:
        self._idle: deque[_Process] = deque()

    async def run(
        self, setup: Setup, job: Job, output_path: str | None, seconds: float, threads: anyio.CapacityLimiter
    ) -> Outcome:
        """Raises ProcessDiedError, or TimeoutError after `seconds`. Cancelling the call kills the process."""
        process = await self._sound_idle_process(threads) or await _new_process(threads)
        reply = cast("Reply", await process.ask((setup, job, output_path), seconds, threads))
        if reply.has_left_children:  # the plugin may count on them, so its state goes with them
            await process.end(threads)
        else:
            self._idle.append(process)
        return reply.outcome

    async def _sound_idle_process(self, threads: anyio.CapacityLimiter) -> "_Process | None":
        await self._end_idle(time.monotonic() - _IDLE_SECONDS, threads)
        while self._idle:
            try:
                await (process := self._idle.pop()).ask(None, _PING_SECONDS, threads)
                return process
            except TimeoutError:  # what froze one may have frozen all, and to try each would take too long
                await self._end_idle(time.monotonic(), threads)
            except (ProcessDiedError, IndexError):  # another thread's event loop may have taken the last
                continue
        return None

    async def _end_idle(self, unused_since: float, threads: anyio.CapacityLimiter) -> None:
        with suppress(IndexError):
            while self._idle[0].last_used < unused_since:
                await self._idle.popleft().end(threads)


async def _new_process(threads: anyio.CapacityLimiter) -> "_Process":
    try:
        await (process := _Process()).ask(None, _START_SECONDS, threads)
    except TimeoutError:
        raise ProcessDiedError from None
    return process


class _Process:
    """It leads a process group of its own, which holds whatever a plugin starts."""

    def __init__(self) -> None:
        watched, lifeline = os.pipe()
        try:
            self._popen = subprocess.Popen(
                [sys.executable, "-u", "-c", _PROGRAM, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[watched] if sys.platform == "linux" else [],
                start_new_session=True,
            )
            _kill_group_on_close(watched, self._popen.pid)
        except BaseException:
            os.close(lifeline)
            raise
        finally:
            os.close(watched)
        self._end = weakref.finalize(self, _end, self._popen, lifeline)  # it runs once, at the latest on exit
        self.last_used = time.monotonic()

    async def ask(self, request: object, seconds: float, threads: anyio.CapacityLimiter) -> object:
        """Return the reply. If there is none, for whatever reason, the process is ended."""
        try:
            with anyio.fail_after(seconds):
                return await to_thread.run_sync(self._exchange, request, abandon_on_cancel=True, limiter=threads)
        except BaseException:
            await self.end(threads)
            raise

    def _exchange(self, request: object) -> object:
        requests, replies = cast("tuple[IO[bytes], IO[bytes]]", (self._popen.stdin, self._popen.stdout))
        try:
            requests.write(pickle.dumps(request))
            requests.flush()
            reply = pickle.load(replies)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            raise ProcessDiedError from None
        self.last_used = time.monotonic()
        return reply

    async def end(self, threads: anyio.CapacityLimiter) -> None:
        if self._end.alive:
            _kill(self._popen)  # not in the thread, which a server that is stopping may never start
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(self._end, limiter=threads)  # freeing gigabytes would hold up the event loop


def _kill_group_on_close(pipe: int, group: int) -> None:
    """Only the server holds the pipe's other end, so the kernel ends the group even if the server is killed."""
    if sys.platform == "linux":
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -group)
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, os.O_ASYNC)


def _kill(process: "subprocess.Popen[bytes]") -> None:
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(OSError):  # the leader has not been waited for, so no other group can have its id
            os.killpg(process.pid, signal.SIGKILL)


def _end(process: "subprocess.Popen[bytes]", lifeline: int) -> None:
    with suppress(OSError), process:  # this closes the pipes and waits
        _kill(process)
        os.close(lifeline)
