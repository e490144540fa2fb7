"""Plain aligned columns that fit a terminal. In a pipe or a log each row is one whole line."""

import re
import sys
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Sequence

from aicpu_engine.render.wrapping import cells_of, screen_width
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
    """Yield each row padded to common widths, with long names shortened. The columns in `right` are aligned right."""
    table = [[printable(cell) for cell in column] for column in zip(*rows, strict=True)]
    if table and (room := screen_width(sys.stdout)):
        table = _fitted(table, right, room)
    widths = [_padded_width(column) for column in table]
    for row in zip(*table, strict=True):
        pads = (" " * (width - cells_of(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (
            pad + cell if at in right else cell + pad for at, (cell, pad) in enumerate(zip(row, pads, strict=True))
        )
        yield _GAP.join(padded).rstrip()


def spaced(sections: Iterable[Iterable[Line]]) -> Iterator[Line]:
    """Put a blank line between the sections that have lines, and keep users' text as text."""
    for index, lines in enumerate(filter(None, map(list, sections))):
        yield from [("", "")] * bool(index)
        yield from ((tone, printable(text)) for tone, text in lines)


def fits_screen(rows: Sequence[Sequence[str]]) -> bool:
    widths = [max(cells_of(printable(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return _span(widths) <= (screen_width(sys.stdout) or sys.maxsize)


def table_of(rows: Sequence[Sequence[str]], right: Collection[int], has_remarks: bool = False) -> Iterator[Line]:
    """Yield the lines of `whole_columns`, with the first row as the head."""
    for index, lines in enumerate(whole_columns(rows, right, has_remarks)):
        yield from (("" if index else "head", line) for line in lines)


def whole_columns(
    rows: Sequence[Sequence[str]], right: Collection[int], has_remarks: bool = False
) -> Iterator[list[str]]:
    """Yield the lines of each row, and cut nothing. After a cell that is too wide, the row goes on in the next line.

    A last column of remarks takes no room from the others, as it can be wrapped.
    """
    if not (room := screen_width(sys.stdout)):
        yield from ([line] for line in columns(rows, right))
        return
    cells = [list(map(printable, row)) for row in rows]
    lengths = [list(map(cells_of, column)) for column in zip(*cells, strict=True)]
    widths = _narrowed(lengths[: len(lengths) - has_remarks], right, room) + [0] * has_remarks
    for row in cells:
        lines, start = [""], 0
        for at, (cell, width) in enumerate(zip(row, widths, strict=True)):
            column = start + (width - cells_of(cell) if at in right else 0)
            start += width + len(_GAP) * bool(width)
            if not cell:
                continue
            if cells_of(cell) > width > 0:
                column = max(min(column, room - cells_of(cell)), 0)
            if lines[-1] and cells_of(lines[-1] + _GAP) > column:
                lines.append("")
            lines[-1] += " " * (column - cells_of(lines[-1])) + cell
        yield lines


def _span(widths: Sequence[int]) -> int:
    return sum(width + len(_GAP) for width in widths if width) - len(_GAP)


def _narrowed(lengths: list[list[int]], right: Collection[int], room: int) -> list[int]:
    """Narrow the columns where that gains the most room for each cell that no longer fits."""
    widths = list(map(max, lengths))
    while (excess := _span(widths) - room) > 0:
        steps = [
            (min(widths[at] - width, excess) / sum(width < length <= widths[at] for length in column), at, width)
            for at, column in enumerate(lengths)
            if at not in right and widths[at] > _ALWAYS_WHOLE
            for width in {len(_GAP), *column}
            if max((n for n in column if n <= _ALWAYS_WHOLE), default=0) <= width < widths[at]
        ]
        if not steps:
            break
        _, at, width = max(steps)
        widths[at] = width
    return widths


def _padded_width(cells: Sequence[str]) -> int:
    return max((width for width in map(cells_of, cells) if width <= _WIDEST), default=0)


def _is_long_name(cell: str) -> bool:
    return cells_of(cell) > _ALWAYS_WHOLE and any(map(str.isalpha, cell)) and not _FIGURES.search(cell)


def _fitted(table: list[list[str]], right: Collection[int], room: int) -> list[list[str]]:
    """Shorten the longest names first. A last column of remarks is left whole, to run on past the edge."""
    has_remarks = not any(table[-1]) or (len(table) - 1 not in right and any(" " in cell for cell in table[-1]))
    counted = table[: len(table) - has_remarks]
    names = [set() if at in right else set(filter(_is_long_name, column)) for at, column in enumerate(counted)]
    least = [_padded_width([c for c in column if c not in long]) for column, long in zip(counted, names, strict=True)]
    most = [max(map(cells_of, long), default=0) for long in names]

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
    if cells_of(name) <= width:
        return name
    mark = "\N{HORIZONTAL ELLIPSIS}" if "utf" in (sys.stdout.encoding or "utf").lower() else "..."
    room = width - len(mark)
    if ", " in name and (whole_items := _start_of(name, room).rpartition(",")[0]):  # a list loses its last items
        return f"{whole_items},{mark}"
    head = _start_of(name, room // 3)  # the end of a name tells more than its scope does
    return head + mark + _start_of(name[::-1], room - cells_of(head))[::-1]


def _start_of(text: str, width: int) -> str:
    from rich.cells import set_cell_size

    start = set_cell_size(text, width).rstrip()
    return start.rstrip(_DIGITS) if text[len(start) : len(start) + 1].isdigit() else start
