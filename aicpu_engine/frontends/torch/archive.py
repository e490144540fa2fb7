"""Taking the graph's JSON out of the archive. No other member is opened."""

import io
import re
import struct
import zipfile
import zlib
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.foreign import PROGRAM_MEMBER
from aicpu_engine.frontends.input_files import count_as_loaded
from aicpu_engine.frontends.json_text import check_value_count, parse_values, to_text
from aicpu_engine.limits import Limits
from aicpu_engine.text import printable

_GRAPH = re.compile(r"(.*/)?(serialized_exported_program|models/[^./][^/]*)\.json")
_SAVE = "give the file that torch.export.save wrote"
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, NotImplementedError, ValueError, OverflowError)


class Member(NamedTuple):
    name: str
    document: Any
    others: list[str]  # the archive's other programs


def graph_member(file: IO[bytes], limits: Limits) -> Member:
    size = file.seek(0, io.SEEK_END)
    # zipfile asks for `seekable`, which a spooled file lacks in Python 3.10.
    seekable: Any = SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell, seekable=lambda: True)
    try:
        archive = zipfile.ZipFile(seekable)
    except _DAMAGE:
        raise _cut_off(size) from None
    with archive:
        graphs = [info for info in archive.infolist() if _GRAPH.fullmatch(info.filename)]
        if not graphs:
            raise _no_graph(archive.namelist(), size)
        chosen = min(graphs, key=lambda info: not info.filename.endswith("models/model.json"))
        name = printable(chosen.filename)
        try:
            if chosen.compress_type != zipfile.ZIP_STORED:
                count_as_loaded(file, chosen.file_size)
            data = _unpacked(archive, chosen, limits)
            check_value_count(data, limits)
            values = parse_values(to_text(data), limits)
        except AicpuError as error:
            raise error.within(name) from None
    if len(values) != 1:
        raise AicpuError(ErrorCode.DAMAGED_FILE, f"expected one JSON value, found {len(values)}", source=name)
    return Member(name, values[0][1], [info.filename for info in graphs if info is not chosen])


def _unpacked(archive: zipfile.ZipFile, info: zipfile.ZipInfo, limits: Limits) -> bytes:
    """Only deflate can be made to stop at the stated size, which a damaged archive may understate."""
    if info.file_size > limits.max_unzipped:
        raise limits.exceeded("max_unzipped", "the size in bytes after unzipping")
    if info.flag_bits & 1 or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        reason = f"the member is encrypted, or packed by another method than deflate; {_SAVE}"
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
    try:
        if info.header_offset < 0:
            raise zipfile.BadZipFile("it would start before the file")
        with archive.open(info) as member:
            return member.read(info.file_size + 1)
    except _DAMAGE as error:
        reason = f"the member is damaged ({str(error) or 'it ends early'}); copy the file again"
        raise AicpuError(ErrorCode.DAMAGED_FILE, reason) from None


def _cut_off(size: int) -> AicpuError:
    reason = "the .pt2 archive is truncated or damaged: it ends here, without a valid index of members; copy it again"
    return AicpuError(ErrorCode.DAMAGED_FILE, reason, source=f"byte {size}")


def _no_graph(names: list[str], size: int) -> AicpuError:
    if any("data/aotinductor/" in name for name in names):
        reason = f"this is an AOTInductor package, which holds compiled code and no graph; {_SAVE}"
        return AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
    if not any(re.fullmatch(PROGRAM_MEMBER, name.encode(errors="replace")) for name in names):
        return _cut_off(size)  # the index is that of a pickle, which is a zip inside the zip
    reason = f"this PyTorch export (.pt2) holds no graph: it lacks models/model.json; {_SAVE}"
    return AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
