"""Writing to the terminal or a pipe."""

import os
import sys
from collections.abc import Iterable

import click
import msgspec

from aicpu_engine.text import printable

_COLOURS = {"warning": "yellow", "error": "red"}


def show_lines(lines: Iterable[tuple[str, str]]) -> None:
    coloured = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for tone, text in lines:
        print(click.style(text, fg=_COLOURS.get(tone), bold=tone == "head") if coloured and tone else text)
    sys.stdout.flush()


def show_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def show_error(message: str, kind: str = "error") -> None:
    click.echo(printable(f"aicpu-engine: {kind}: {message}"), err=True)
