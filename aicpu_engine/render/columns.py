"""Plain aligned columns. Nothing is wrapped or cut, so a row stays one line in a pipe and in a log."""

from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len

from aicpu_engine.results import Kernel
from aicpu_engine.text import printable

Line = tuple[str, str]  # a tone ("", "head", "warning" or "error") and the text

_WIDEST = 60  # one very long name must not pad every other row


def kernel_text(kernel: Kernel) -> str:
    return f"{kernel.lib} of {kernel.vendor}" if kernel.vendor else kernel.lib


def columns(rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> Iterator[str]:
    """Yield each row padded to common widths; the columns in `right` are aligned right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(w for cell in column if (w := cell_len(cell)) <= _WIDEST) for column in zip(*cells, strict=True)]
    for row in cells:
        pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        padded = (
            pad + cell if at in right else cell + pad for at, (cell, pad) in enumerate(zip(row, pads, strict=True))
        )
        yield "  ".join(padded).rstrip()
