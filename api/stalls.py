"""The timeout on bodies. All share one timer, since a timer for each would add a tenth to the cost of one op."""

import asyncio
import sys
from typing import Any

_CHECK_EVERY = 0.25  # seconds


class StallWatch:
    """Cancels each task that passes its deadline."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._deadlines: dict[asyncio.Task[Any], float] = {}
        self._checking_on: asyncio.AbstractEventLoop | None = None

    def restart(self, task: "asyncio.Task[Any]") -> None:
        loop = task.get_loop()
        self._deadlines[task] = loop.time() + self._seconds
        if self._checking_on is not loop:
            self._checking_on = loop
            loop.call_later(_CHECK_EVERY, self._check, loop)

    def stop(self, task: "asyncio.Task[Any]") -> None:
        self._deadlines.pop(task, None)

    def has_cancelled(self, task: "asyncio.Task[Any]") -> bool:
        """Say whether the deadline is what cancelled a watched task. If so, the task may go on, to send its answer."""
        if task in self._deadlines:
            return False
        if sys.version_info >= (3, 11):
            task.uncancel()
        return True

    def _check(self, loop: asyncio.AbstractEventLoop) -> None:
        for task, deadline in list(self._deadlines.items()):
            if task.get_loop() is loop and deadline <= loop.time():
                self.stop(task)
                task.cancel()
        if self._deadlines:
            loop.call_later(_CHECK_EVERY, self._check, loop)
        else:
            self._checking_on = None
