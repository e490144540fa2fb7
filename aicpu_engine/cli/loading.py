"""Importing the command's code, which is most of the time that a small question takes."""

import gc
from functools import cache
from importlib import import_module
from types import ModuleType


@cache
def load(name: str) -> ModuleType:
    """Import a module of this package. Code lives for good, so the collector scans it neither now nor at exit."""
    gc.disable()
    try:
        return import_module(f"{__package__}.{name}")
    finally:
        gc.freeze()
        gc.enable()
