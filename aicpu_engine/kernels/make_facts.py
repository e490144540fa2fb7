"""Write the shipped kernel facts from an OPP tree, or from a folder of its tables, which may be gzipped."""

import argparse
import gzip
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import read_bytes
from aicpu_engine.kernels.ai_core_entries import parse_entry, parse_table
from aicpu_engine.kernels.catalogue import parse_json
from aicpu_engine.kernels.shipped import ai_core_line, aicpu_line, facts_path
from aicpu_engine.kernels.tree import CATALOGUES

_LIB_OF_FILE = {os.path.basename(file): lib for lib, file in CATALOGUES.items()}


def make_facts(opp: Path, out: Path, release: str) -> list[Path]:
    """Return the files written. Vendors' tables are left out. Raises AicpuError, and then writes nothing."""
    roots = [root for root in (opp / "built-in/op_impl", opp / "op_impl/built-in") if root.is_dir()] or [opp]
    files: dict[str, dict[str, str]] = {}
    for path in (path for root in roots for path in sorted(root.rglob("*.json*"))):
        try:
            for name, op_type, line in _lines(path):
                files.setdefault(name, {}).setdefault(op_type, line)
        except AicpuError as error:
            raise error.within(str(path)) from None
    if not files:
        raise AicpuError(ErrorCode.FILE_NOT_FOUND, "it holds no AI Core table or AICPU catalogue", source=str(opp))
    out.mkdir(parents=True, exist_ok=True)
    for name, lines in files.items():
        text = "\n".join((f"CANN {release}", *sorted(lines.values()), ""))
        facts_path(out, name).write_text(text, "utf-8", newline="\n")
    return [facts_path(out, name) for name in files]


def _lines(path: Path) -> Iterator[tuple[str, str, str]]:
    """Yield the family or the lib, the op's type and its line."""
    name = path.name.removesuffix(".gz")
    if lib := _LIB_OF_FILE.get(name):
        for op_type, entry in parse_json(_contents(path)).items():
            yield lib, op_type, aicpu_line(op_type, entry)
    elif name.startswith("aic-") and "-ops-info" in name and name.endswith(".json"):
        for op_type, record in parse_table(_contents(path)).items():
            yield name.split("-")[1], op_type, ai_core_line(op_type, parse_entry(None, record))


def _contents(path: Path) -> bytes:
    data = read_bytes(path)
    try:
        return gzip.decompress(data) if path.suffix == ".gz" else data
    except (OSError, EOFError, zlib.error) as error:
        raise AicpuError(ErrorCode.SYNTAX_ERROR, f"invalid gzip: {error}") from None


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m aicpu_engine.kernels.make_facts", description=__doc__)
    parser.add_argument("opp", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--release", required=True, help="CANN's version, such as 8.1.RC1")
    given = parser.parse_args()
    try:
        print(*make_facts(given.opp, given.out, given.release), sep="\n")
    except (AicpuError, OSError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
