"""Writing to the terminal or a pipe."""

import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

import click
import msgspec

from aicpu_engine.render.wrapping import screen_width, wrapped
from aicpu_engine.text import printable

_COLOURS = {"warning": "yellow", "error": "red"}


def open_streams() -> None:
    """Python has None for a stream that the caller closed. Using such an input or output is to fail with OSError."""
    sys.stdin = sys.stdin or os.fdopen(os.open(os.devnull, os.O_WRONLY))
    sys.stdout = sys.stdout or os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    sys.stderr = sys.stderr or os.fdopen(os.open(os.devnull, os.O_WRONLY), "w")
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")


def drop_unwritten_output() -> None:
    """Python would try to write it again as it exits, and would then change the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                stream.close()


def show_lines(lines: Iterable[tuple[str, str]]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    width = screen_width(sys.stdout)
    for tone, text in lines:
        for line in wrapped(_as_shown(text, sys.stdout) if width else text, width):
            print(click.style(line, fg=_COLOURS.get(tone), bold=tone == "head") if coloured and tone else line)
    sys.stdout.flush()


def _as_shown(text: str, stream: TextIO) -> str:
    """A character that the stream cannot encode is written as an escape, which is wider."""
    encoding = stream.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def show_json(value: object) -> None:
    click.echo(msgspec.json.encode(value), nl=False)
    click.echo(b"")  # an unbuffered stream takes part of a long write in silence, and fails only at the next


def show_error(message: str, kind: str = "error") -> None:
    lines = wrapped(printable(f"aicpu-engine: {kind}: {message}"), screen_width(sys.stderr))
    click.echo("\n".join(lines), err=True)
