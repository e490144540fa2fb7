"""A model's inputs and outputs as a table for people."""

from collections.abc import Iterator

from aicpu_engine.render.columns import Line, columns
from aicpu_engine.results import Buffer
from aicpu_engine.text import binary_size, dims_text

_HEADER = ["", "name", "dtype", "shape", "format", "bytes", "size"]


def buffer_lines(inputs: list[Buffer], outputs: list[Buffer]) -> Iterator[Line]:
    rows = [("head", _HEADER)]
    for side, buffers in (("input", inputs), ("output", outputs)):
        for index, buffer in enumerate(buffers):
            rows.append(("warning" if buffer.size is None else "", [f"{side} {index}", *_cells(buffer)]))
    if len(rows) == 1:
        yield "", "The graph has no inputs or outputs."
        return
    yield "", "Inputs and outputs, with the bytes to allocate for each:"
    yield from zip((tone for tone, _ in rows), columns([cells for _, cells in rows], (5, 6)), strict=True)


def _cells(buffer: Buffer) -> list[str]:
    name = f"{buffer.name} (in {buffer.graph})" if buffer.graph else buffer.name
    sizes = ["no bound", "-"] if buffer.size is None else [str(buffer.size), binary_size(buffer.size)]
    return [name, buffer.dtype.name if buffer.dtype is not None else "-", _shape(buffer), buffer.format or "-", *sizes]


def _shape(buffer: Buffer) -> str:
    if buffer.shape is None:
        return "-"
    return dims_text(buffer.shape) + (f" up to {dims_text(buffer.max_shape)}" if buffer.max_shape else "")
