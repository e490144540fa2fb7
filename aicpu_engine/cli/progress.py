"""A progress bar for long reads."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from aicpu_engine.text import printable

_DELAY = 0.25  # seconds; a quick read shows nothing


@contextmanager
def progress_bar(file: str) -> Iterator[Callable[[float], None] | None]:
    """Yield a function that takes the share done, or None if standard error is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    due = time.monotonic() + _DELAY
    show: Callable[[float], None] | None = None

    def report(share: float) -> None:
        nonlocal show
        if show is None and time.monotonic() >= due:
            show = _start(printable(os.path.basename(file)), stack)
        if show:
            show(share)

    with ExitStack() as stack:
        yield report


def _start(label: str, stack: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = (TextColumn("Reading {task.description}", markup=False), BarColumn(), TaskProgressColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task(label, total=1)
    stack.enter_context(bar)
    return lambda share: bar.update(task, completed=share)
