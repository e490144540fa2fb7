"""The files that a question is asked of."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.frontends.input_files import InputFile
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import Limits
from aicpu_engine.text import printable

if TYPE_CHECKING:
    from aicpu_engine.ir.model import Model


@contextmanager
def naming(source: InputFile) -> Iterator[str | None]:
    """Yield the name of a file, and add it to any error."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    try:
        yield printable(name) or None
    except AicpuError as error:
        raise error.within(name) from None


class ParsedFile(NamedTuple):
    """Preparing a model changes it, so a file that `is_reused`, as for several devices, is copied each time."""

    source: InputFile
    parsed: "Model | Batch"
    is_reused: bool = False

    @property
    def has_free_dims(self) -> bool:
        return not isinstance(self.parsed, Batch) and not self.parsed.is_compiled


def parse_file(source: InputFile, limits: Limits, progress: Progress | None = None) -> ParsedFile:
    with naming(source):
        return ParsedFile(source, read_file(source, limits, progress))
