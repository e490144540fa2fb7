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
    """Show a dim that varies by its limit, as in `<=8`, where it has one."""
    if buffer.shape is None:
        return "-"
    if buffer.max_shape is None or len(buffer.max_shape) != len(buffer.shape):
        return dims_text(buffer.shape)
    pairs = zip(buffer.shape, buffer.max_shape, strict=True)
    return dims_text([f"<={most}" if dim < 0 <= most else dim for dim, most in pairs])
