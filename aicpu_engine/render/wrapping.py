"""Folding lines to a terminal's width. In a pipe or a log a line stays whole, unless COLUMNS gives a width."""

import os
import re
from collections.abc import Iterator
from typing import TextIO

_USUAL_WIDTH, _LEAST_WIDTH = 80, 20
_LEAST_REMARK = 24  # a last column with less room than this goes on at the left
_QUOTED = r"""`[^`]*`|"[^"]*"|(?<!\w)'[^']*'|\[[^][]*\]"""
_FIGURE = r"(?: \([0-9][0-9.,]*(?: \w+)?\)\S*)"  # in brackets, after a name
_WORD = rf"(?:{_QUOTED}|\S)+"
# What reads or is typed as one: a flag with its value, a size with its unit, and anything in quotes or brackets.
_PHRASE = rf"\s*(?:\(?--[\w-]+ (?=['\"A-Z0-9]|\S*[=:]){_WORD}|\S*\d (?:[KMGTPE]i)?B\b\S*|{_WORD}{_FIGURE}?)"
_SMALLER = r"\s*\S+", r"\s*[^/;,]*[/;,]?", r"\s*\S"


def screen_width(stream: TextIO) -> int | None:
    """Return None where lines may have any length."""
    if (stated := os.environ.get("COLUMNS", "")).isdecimal() and int(stated):
        return max(int(stated), _LEAST_WIDTH)
    if stream.isatty():
        return max(os.get_terminal_size(stream.fileno()).columns or _USUAL_WIDTH, _LEAST_WIDTH)
    return None


def cells_of(text: str) -> int:
    """A Chinese character takes two cells."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def wrapped(text: str, width: int | None) -> Iterator[str]:
    """Break at blanks, and never at a hyphen. Only a word that is wider than the screen is split."""
    if width is None or cells_of(text) <= width:
        yield text
        return
    indent, line = _hanging_indent(text, width), ""
    for piece in _pieces(text.rstrip(), width, (_PHRASE, *_SMALLER)):
        if cells_of(line + piece) <= width:
            line += piece
            continue
        if line:
            yield line
        word = piece.lstrip()
        line = " " * min(indent, width - cells_of(word)) + word
    yield line


def _hanging_indent(text: str, width: int) -> int:
    """A table's last column goes on under itself, and anything else a little to the right of its start."""
    words = text.lstrip()
    start = len(text) - len(words)
    if "  " not in words:
        return start + 2
    last_column = cells_of(text[: text.rindex("  ") + 2])
    return last_column if width - last_column >= _LEAST_REMARK else start + 4


def _pieces(text: str, width: int, patterns: tuple[str, ...]) -> Iterator[str]:
    """Yield the largest pieces that fit a line, each with the blanks before it."""
    for piece in re.findall(patterns[0], text):
        if cells_of(piece.lstrip()) <= width:
            yield piece
        else:
            yield from _pieces(piece, width, patterns[1:])
