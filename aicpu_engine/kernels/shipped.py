"""The kernel facts that come with the package, in a text form of our own. `make_facts` writes them.

A file's first line names the CANN release. Each other line is one op, with tabs between its fields: the type, flags,
the inputs and the outputs. A port is `name=dtype,dtype`, and blanks separate ports.
"""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.ai_core_entries import MATCHED_BY_COLUMN, AiCoreEntry, AiCorePort
from aicpu_engine.kernels.catalogue import Entry, Port
from aicpu_engine.kernels.catalogue_files import CatalogueFile
from aicpu_engine.kernels.engines import AICPU, ENGINE_OF, HOST, TF
from aicpu_engine.kernels.selection import Candidate

FOLDER = Path(__file__).with_name("facts")
LIBS = (AICPU, TF, HOST)  # cheapest first
_FLAGS = ("dims", "rank", "check", "range")  # the flags of an `AiCoreEntry`, in its order
_MARKS = "*!^"  # after a port's name: the flags of an `AiCorePort`, in its order
_NO_DTYPE = "?"


class Facts:
    """One file. An op's line is parsed when it is asked for."""

    def __init__(self, text: str) -> None:
        self.release, *lines = text.splitlines()
        self._lines = dict(line.split("\t", 1) for line in lines)

    def ai_core_entry(self, op_type: str) -> AiCoreEntry | None:
        if op_type not in self._lines:
            return None
        flags, *sides = self._lines[op_type].split("\t")
        inputs, outputs = (tuple(map(_ai_core_port, side.split())) for side in sides)
        return AiCoreEntry(None, inputs, outputs, *(flag in flags.split() for flag in _FLAGS))

    def candidate(self, lib: str, op_type: str) -> Candidate | None:
        if op_type not in self._lines:
            return None
        shape_type, *sides = self._lines[op_type].split("\t")
        inputs, outputs = (tuple(map(_aicpu_port, side.split())) for side in sides)
        entry = Entry(lib, int(shape_type), 0, False, False, "", inputs, outputs, ())
        return Candidate(ENGINE_OF[lib], CatalogueFile(lib, None, self.release, "loaded"), entry, False)


@cache
def shipped_facts(name: str) -> Facts | None:
    """`name` is a family of chips or an AICPU lib."""
    path = facts_path(FOLDER, name)
    return Facts(path.read_text("utf-8")) if path.is_file() else None


def shipped_candidates(op_type: str) -> list[Candidate]:
    found = (facts.candidate(lib, op_type) for lib in LIBS if (facts := shipped_facts(lib)))
    return [candidate for candidate in found if candidate]


def facts_path(folder: Path, name: str) -> Path:
    return folder / f"{name.lower()}.tsv"


def ai_core_line(op_type: str, entry: AiCoreEntry) -> str:
    """Only where the columns matter are they kept, each once."""
    ports = entry.inputs + entry.outputs
    lists = [sorted(set(_words(port.dtypes))) for port in ports]
    if op_type in MATCHED_BY_COLUMN and all(lists):
        columns = sorted(set(zip(*(_words(port.dtypes) for port in ports), strict=False)))
        lists = [list(words) for words in zip(*columns, strict=True)]
    texts = [
        _port_text(port.name + "".join(mark for mark, is_set in zip(_MARKS, port[2:], strict=True) if is_set), words)
        for port, words in zip(ports, lists, strict=True)
    ]
    flags = [flag for flag, is_set in zip(_FLAGS, entry[3:], strict=True) if is_set]
    return "\t".join(map(" ".join, ([op_type], flags, texts[: len(entry.inputs)], texts[len(entry.inputs) :])))


def aicpu_line(op_type: str, entry: Entry) -> str:
    """The flags are the shape type, and a port's name follows its key and a colon."""
    sides = (
        " ".join(_port_text(f"{port.key}:{port.name or ''}", sorted(_words(port.dtypes))) for port in side)
        for side in (entry.inputs, entry.outputs)
    )
    return "\t".join((op_type, str(entry.shape_type), *sides))


def _words(dtypes: Iterable[DataType | None]) -> list[str]:
    return [dtype.name.removeprefix("DT_").lower() if dtype else _NO_DTYPE for dtype in dtypes]


def _port_text(label: str, words: list[str]) -> str:
    return f"{'_'.join(label.split())}={','.join(words)}"


def _dtypes(text: str) -> tuple[DataType | None, ...]:
    return tuple(None if word == _NO_DTYPE else DataType[f"DT_{word.upper()}"] for word in text.split(",") if word)


def _ai_core_port(text: str) -> AiCorePort:
    label, _, listed = text.rpartition("=")
    return AiCorePort(label.rstrip(_MARKS), _dtypes(listed), *(mark in label for mark in _MARKS))


def _aicpu_port(text: str) -> Port:
    label, _, listed = text.rpartition("=")
    key, _, name = label.partition(":")
    return Port(key, name or None, frozenset(filter(None, _dtypes(listed))))
