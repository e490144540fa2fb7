"""The log: one line an event, as text or JSON, on standard error."""

import logging
import os
from contextlib import suppress
from functools import lru_cache
from time import gmtime, strftime, time_ns
from typing import Any

import msgspec

from aicpu_engine.text import printable

_encode = msgspec.json.Encoder().encode


@lru_cache(1)
def _clock(second: int) -> str:
    return strftime("%Y-%m-%dT%H:%M:%S", gmtime(second))


def log(log_format: str, level: str, message: str, **fields: object) -> None:
    """Write a line in one system call, so that the lines of several workers never mix."""
    second, millisecond = divmod(time_ns() // 10**6, 1000)
    time = f"{_clock(second)}.{millisecond:03}Z"
    if log_format == "json":
        line = _encode({"time": time, "level": level, "message": printable(message), **fields})
    else:
        pairs = [f"{key}={value}" for key, value in fields.items()]
        line = printable(" ".join([time, level.upper(), message, *pairs])).encode()
    with suppress(OSError):  # a closed log must not fail the request
        os.write(2, line + b"\n")


class Handler(logging.Handler):
    """Sends the records of uvicorn and other libraries to the same log."""

    def __init__(self, log_format: str) -> None:
        super().__init__()
        self.log_format = log_format

    def emit(self, record: logging.LogRecord) -> None:
        log(self.log_format, record.levelname.lower(), self.format(record))


def logging_config(log_format: str) -> dict[str, Any]:
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "handlers": {"line": {"()": f"{__name__}.Handler", "log_format": log_format}},
        "root": {"handlers": ["line"], "level": "WARNING"},
        "loggers": {"uvicorn.error": {"level": "INFO"}},
    }
