"""Sparing the cyclic garbage collector work that would free nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """A graph is many objects that all stay alive while it is built, and the collector would scan them again and again.

    Only the caller that found the collector running stops and restarts it, so pauses may nest or overlap in threads.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
