"""Fuzzing of the readers, outside CI: `pip install atheris; python -m tests.fuzz -max_total_time=60`."""

import contextlib
import sys
import tempfile
from pathlib import Path

import atheris
import msgspec

with atheris.instrument_imports(include=["aicpu_engine"]):
    import aicpu_engine.frontends.ge.dumps
    import aicpu_engine.frontends.ge.om  # noqa: F401
    from aicpu_engine import AicpuError, size_file

from tests.ge_files import DYNAMIC, WRITERS


def read(data):
    with contextlib.suppress(AicpuError):
        msgspec.json.encode(size_file(data, all=True))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for name, write in WRITERS.items():
            Path(corpus, name).write_bytes(write(DYNAMIC))
        atheris.Setup([*sys.argv, corpus], read)
        atheris.Fuzz()
