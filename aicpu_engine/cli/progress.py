"""A progress bar for work that takes a while."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from aicpu_engine.text import printable

_DELAY = 0.25  # seconds; quick work shows nothing


@contextmanager
def progress_bar(file: str) -> Iterator[Callable[[float], None] | None]:
    """Yield a function that takes the share done of the current step, or None if standard error is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    shown: list[Callable[[float], None]] = []

    def report(share: float) -> None:
        for show in shown:
            show(share)

    with ExitStack() as stack:
        # A timer starts it, since not every step can tell how far it is.
        timer = threading.Timer(_DELAY, lambda: shown.append(_start(printable(os.path.basename(file)), stack)))
        timer.start()
        try:
            yield report
        finally:
            timer.cancel()
            timer.join()


def _start(label: str, stack: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    text = TextColumn("Reading {task.description}", markup=False)
    columns = (text, BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False)
    task = bar.add_task(label, total=None)
    stack.enter_context(bar)
    return lambda share: bar.update(task, total=1, completed=min(share, 0.99))
