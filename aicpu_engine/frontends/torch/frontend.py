"""The record of PyTorch's exported programs."""

from typing import IO

from aicpu_engine.frontends.foreign import is_exported_program
from aicpu_engine.frontends.frontend import Dialect, FileKind, Framework, Frontend
from aicpu_engine.frontends.input_files import both_ends, peek
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model


def _is_archive(file: IO[bytes]) -> bool:
    return peek(file, 2) == b"PK" and is_exported_program(*both_ends(file))


def _read(file: IO[bytes], reading: Reading) -> Model:
    from aicpu_engine.frontends.torch.reader import read_program

    return read_program(file, reading)


def _load_dialect() -> Dialect:
    from aicpu_engine.frontends.torch.converters import parser_findings
    from aicpu_engine.frontends.torch.found_dims import limit_of_found_dim

    return Dialect(uses_ge_rules=False, parser_findings=parser_findings, limit_of_found_dim=limit_of_found_dim)


TORCH = Frontend(
    formats=("pt2",),
    expected="a .pt2 from torch.export",
    kinds=(FileKind("a PyTorch export (.pt2)", _read, by_magic=_is_archive),),
    load_dialect=_load_dialect,
    file_names=r".*\.pt2",
    framework=Framework(None, "PyTorch", "pt2", ("NCHW", "ND", "NCDHW"), takes_output_names=True),
)
