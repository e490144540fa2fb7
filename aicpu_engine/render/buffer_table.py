"""A model's inputs and outputs as a table for people."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

from aicpu_engine.render.columns import Line, fits_screen, whole_columns
from aicpu_engine.render.numbered_names import families, number_list
from aicpu_engine.results import Buffer
from aicpu_engine.text import binary_size, dims_text

_MOST_STEPS = 2  # as from a key to its value, and from there to the next key


def buffer_lines(inputs: list[Buffer], outputs: list[Buffer], explain: bool = True) -> Iterator[Line]:
    """Without `explain`, buffers that differ only by a number in their names share a row."""
    rows = [*_rows("input", inputs, explain), *_rows("output", outputs, explain)]
    if not rows:
        yield "", "The graph has no inputs or outputs."
        return
    yield "head", "Inputs and outputs, with the bytes to allocate for each:"
    table = [cells for _, cells in rows]
    if not any(buffer.format for buffer in (*inputs, *outputs)):
        table = [[*cells[:4], *cells[5:]] for cells in table]
    numbers = len(table[0]) - 2, len(table[0]) - 1
    if not fits_screen(table):
        table = [cells[:-1] for cells in table]  # the rounded size only repeats the bytes
    for (tone, _), lines in zip(rows, whole_columns(table, numbers), strict=True):
        yield from ((tone, line) for line in lines)


def _rows(side: str, buffers: list[Buffer], explain: bool) -> Iterator[tuple[str, list[str]]]:
    facts = list(map(_facts, buffers))
    kinds = range(len(buffers)) if explain else [(*cells, b.graph) for cells, b in zip(facts, buffers, strict=True)]
    for places, name in sorted(_groups([buffer.name for buffer in buffers], kinds)):
        first = buffers[places[0]]
        cells = [
            f"{side} {number_list(list(map(str, places)), '-')}",
            f"{name} (in {first.graph})" if first.graph else name,
        ]
        yield "warning" if first.size is None else "", [*cells, *facts[places[0]]]


def _groups(names: list[str], kinds: Sequence[Hashable]) -> Iterator[tuple[list[int], str]]:
    """The caller passes buffers by their index, so only those that stand in a regular pattern share a row."""
    for family in families(names, kinds):
        if len({later - earlier for earlier, later in pairwise(family.members)}) <= _MOST_STEPS:
            yield family.members, family.name
        else:
            yield from (([at], names[at]) for at in family.members)


def _facts(buffer: Buffer) -> list[str]:
    sizes = ["no bound", ""] if buffer.size is None else [str(buffer.size), binary_size(buffer.size)]
    return [buffer.dtype.name if buffer.dtype is not None else "-", _shape(buffer), buffer.format or "-", *sizes]


def _shape(buffer: Buffer) -> str:
    """A dim that varies shows its name and its limit, as far as it has them: `batch<=8`."""
    if buffer.shape is None:
        return "-"
    largest, names = buffer.max_shape or buffer.shape, buffer.dim_names or (None,) * len(buffer.shape)
    if len(largest) != len(buffer.shape):
        return f"{dims_text(buffer.shape)} up to {dims_text(largest)}"
    dims = zip(buffer.shape, names, largest, strict=True)
    return dims_text([f"{name or ''}<={most}" if dim < 0 <= most else name or dim for dim, name, most in dims])
