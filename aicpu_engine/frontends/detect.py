"""Choosing a reader by a file's content, never by its name."""

import io
from typing import IO, TYPE_CHECKING

from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.descriptors.descriptor_json import read_usual_file
from aicpu_engine.frontends.input_files import InputFile, open_input, peek
from aicpu_engine.frontends.reading import Progress, Reading
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import Limits

if TYPE_CHECKING:
    from aicpu_engine.ir.model import Model

_SHORT = 2**16  # bytes; so little is lost if it is something else


def read_file(source: InputFile, limits: Limits, progress: Progress | None = None) -> "Model | Batch":
    """Parse a file in any format that we know. Raises AicpuError."""
    try:
        with open_input(source, limits) as file:
            if batch := _few_descriptors(file, limits):
                return batch
            from aicpu_engine.frontends.file_kinds import check_path, read_any

            check_path(source)
            return read_any(file, Reading(limits, progress))
    except AicpuError:
        from aicpu_engine.frontends.file_kinds import check_path

        check_path(source)  # it knows better than the error from opening, as for a SavedModel's folder
        raise


def _few_descriptors(file: IO[bytes], limits: Limits) -> Batch | None:
    """Well-formed descriptors are in no other format, so no other front end need be loaded to rule itself out."""
    file.seek(0, io.SEEK_END)
    return read_usual_file(peek(file, _SHORT), limits) if file.tell() <= _SHORT else None
