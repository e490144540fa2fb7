"""Plain aligned columns. Long names are shortened to fit a terminal; in a pipe or a log nothing is cut."""

import os
import re
import shutil
import sys
from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from aicpu_engine.results import Kernel
from aicpu_engine.text import printable

Line = tuple[str, str]  # a tone ("", "head", "warning" or "error") and the text

_GAP = "  "
_WIDEST = 60  # one very long name must not pad every other row
_ALWAYS_WHOLE = 13  # wide enough for a dtype and for most op types
_NARROWEST_NAME = 8
_NAME_IN_WRAPPED_ROW = 32  # where no shortening makes the table fit, a name stays readable
_FIGURES = re.compile(r"^[-+0-9.,~%]+(\s|$)|(^|\s)\[-?[0-9]")  # a cell that starts with a number, or holds a shape
_DIGITS = "0123456789"


def kernel_text(kernel: Kernel) -> str:
    return f"{kernel.lib} of {kernel.vendor}" if kernel.vendor else kernel.lib


def columns(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> Iterator[str]:
    """Yield each row padded to common widths; the columns in `right` are aligned right, and never shortened."""
    table = [[printable(cell) for cell in column] for column in zip(*rows, strict=True)]
    if table and (sys.stdout.isatty() or os.environ.get("COLUMNS", "").isdecimal()):
        table = _fitted(table, right, shutil.get_terminal_size((sys.maxsize, 0)).columns)
    widths = [_padded_width(column) for column in table]
    for row in zip(*table, strict=True):
        pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (
            pad + cell if at in right else cell + pad for at, (cell, pad) in enumerate(zip(row, pads, strict=True))
        )
        yield _GAP.join(padded).rstrip()


def _padded_width(cells: Sequence[str]) -> int:
    return max((width for width in map(cell_len, cells) if width <= _WIDEST), default=0)


def _is_long_name(cell: str) -> bool:
    return cell_len(cell) > _ALWAYS_WHOLE and any(map(str.isalpha, cell)) and not _FIGURES.search(cell)


def _fitted(table: list[list[str]], right: Collection[int], room: int) -> list[list[str]]:
    """Shorten the longest names first. A last column of remarks is left whole, to run on past the edge."""
    has_remarks = not any(table[-1]) or (len(table) - 1 not in right and any(" " in cell for cell in table[-1]))
    counted = table[: len(table) - has_remarks]
    names = [set() if at in right else set(filter(_is_long_name, column)) for at, column in enumerate(counted)]
    least = [_padded_width([c for c in column if c not in long]) for column, long in zip(counted, names, strict=True)]
    most = [max(map(cell_len, long), default=0) for long in names]

    def widths(limit: int) -> list[int]:
        return [max(low, min(limit, high)) for low, high in zip(least, most, strict=True)]

    limits = range(_NARROWEST_NAME, max([_NARROWEST_NAME, *most]) + 1)
    fitting = bisect_right(limits, room - len(_GAP) * (len(counted) - 1), key=lambda limit: sum(widths(limit)))
    chosen = widths(limits[fitting - 1] if fitting else _NAME_IN_WRAPPED_ROW)
    shortened = [
        [_shortened(cell, width) if cell in long else cell for cell in column]
        for column, long, width in zip(counted, names, chosen, strict=True)
    ]
    return shortened + table[len(counted) :]


def _shortened(name: str, width: int) -> str:
    """Keep both ends. A number is kept or dropped whole, so that layer 12 never reads as layer 1."""
    if cell_len(name) <= width:
        return name
    mark = "\N{HORIZONTAL ELLIPSIS}" if "utf" in (sys.stdout.encoding or "utf").lower() else "..."
    room = width - len(mark)
    if ", " in name and (whole_items := _start_of(name, room).rpartition(",")[0]):  # a list loses its last items
        return f"{whole_items},{mark}"
    head = _start_of(name, room // 3)  # the end of a name tells more than its scope does
    return head + mark + _start_of(name[::-1], room - cell_len(head))[::-1]


def _start_of(text: str, width: int) -> str:
    start = set_cell_size(text, width).rstrip()
    return start.rstrip(_DIGITS) if text[len(start) : len(start) + 1].isdigit() else start
