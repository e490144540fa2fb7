"""`.om` models and `.air` graphs. Of an `.om` only the tables and the graphs are read, never the weights."""

import io
import struct
from typing import IO, NamedTuple

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.ge import binary, model_def
from aicpu_engine.frontends.ge.assembly import Assembly
from aicpu_engine.frontends.protobuf.fields import damaged
from aicpu_engine.frontends.protobuf.wire import BYTES, wire_fields
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.model import Model
from aicpu_engine.results import Notice
from aicpu_engine.text import counted
from aicpu_engine.warning_codes import WarningCode

_HEADER = struct.Struct("<4s4xI64xIBxB73xI24xQxB62x")
_VERSION_2 = 0x20000000
_FLOW, _BUNDLE = 3, 5  # model types
_MODEL_DEF, _FLOW_SUBMODEL, _BUNDLED_MODEL = 0, 7, 24  # partition types
_KNOWN_PARTITIONS = {*range(13), *range(20, 27)}
_TABLES = {False: (struct.Struct("<I"), struct.Struct("<III")), True: (struct.Struct("<I4x"), struct.Struct("<I4xQQ"))}
_MOST_PARTITIONS = 4096
_DEEPEST = 4
_OM_DATA = 3  # the field of a flow submodel that holds a whole `.om`
_LARGEST_MESSAGE = 2**31 - 1
_AGAIN = "build or copy it again"


class _Partition(NamedTuple):
    type: int
    start: int
    end: int


def read_om(file: IO[bytes], reading: Reading) -> Model:
    assembly = Assembly(reading.limits, reading.progress)
    _read_container(file, 0, file.seek(0, io.SEEK_END), assembly, 0)
    model = assembly.model("om")
    model.states_totals = True
    if not model.parts:
        raise AicpuError(
            ErrorCode.NO_SHAPES, "this .om holds no graph (a model for a tiny device has none); give its source"
        )
    return model


def read_air(file: IO[bytes], reading: Reading) -> Model:
    assembly = Assembly(reading.limits, reading.progress)
    _read_model(file, 0, file.seek(0, io.SEEK_END), assembly)
    return assembly.model("air")


def _read(file: IO[bytes], start: int, size: int, end: int) -> bytes:
    """Every length from the file is checked here, against the bytes that there are, before it is used."""
    if start + size > end:
        raise damaged(f"the model ends at byte {end:,}, inside a header or table, so it is truncated; {_AGAIN}")
    file.seek(start)
    return file.read(size)


def _read_model(file: IO[bytes], start: int, end: int, assembly: Assembly) -> None:
    if end - start > _LARGEST_MESSAGE:
        raise damaged(f"the graph passes protobuf's limit of 2 GiB, so the file is damaged; {_AGAIN}")
    model = binary.parse_model(_read(file, start, end - start, end))
    model_def.add_model(model, assembly, lambda op: binary.to_tree(op, "OpDef"))


def _read_container(file: IO[bytes], start: int, end: int, assembly: Assembly, depth: int) -> None:
    header = _HEADER.unpack(_read(file, start, _HEADER.size, end))
    magic, version, length, encrypted, kind, models, long_length, dynamic = header
    if magic != b"IMOD" or depth > _DEEPEST:
        raise damaged(f"there is no .om model at byte {start:,}, so the file is damaged; {_AGAIN}")
    if encrypted == 1:
        reason = "this .om is encrypted, so its graph cannot be read; give an unencrypted build, or a graph dump"
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, reason)
    if version < _VERSION_2 and length:  # the newer fields did not exist, and text can lie in their place
        long_length = long_length if long_length == length else 0
    body = start + _HEADER.size
    stop = (start if kind == _BUNDLE and long_length else body) + (long_length or length)
    if stop > end:
        raise damaged(f"the model is truncated: it has {end - start:,} of its {stop - start:,} bytes; {_AGAIN}")
    if stop < end:
        message = f"The model is followed by {counted(end - stop, 'byte')} that its header does not count."
        assembly.notes.append(Notice(WarningCode.UNKNOWN_PART, None, f"{message} GE refuses such a file."))

    # A phone's model also says type 3, but it is no flow model and has the 32-bit table.
    wide = bool(long_length) or kind == _BUNDLE or (kind == _FLOW and not _is_narrow(file, body, stop))
    groups = max(models, 1) if version >= _VERSION_2 and kind not in (_FLOW, _BUNDLE) and (dynamic or models) else 1
    assembly.open_scope()
    at = body
    for _ in range(groups):
        partitions = _table(file, at, stop, wide, body if kind == _BUNDLE else None)
        at = partitions[-1].end
        for partition in partitions:
            _read_partition(file, partition, assembly, depth)
    if at < stop and kind != _BUNDLE:
        assembly.skip(f"the {counted(stop - at, 'byte')} after the last partition, which may hold more graphs")


def _is_narrow(file: IO[bytes], start: int, end: int) -> bool:
    try:
        return _table(file, start, end, False, None)[-1].end == end
    except AicpuError:
        return False


def _table(file: IO[bytes], start: int, end: int, wide: bool, origin: int | None) -> list[_Partition]:
    """Partitions lie back to back, as GE's loader takes them. Only in a bundle do offsets count, from `origin`."""
    head, entry = _TABLES[wide]
    (count,) = head.unpack(_read(file, start, head.size, end))
    if not 1 <= count <= _MOST_PARTITIONS:
        raise damaged(f"the table at byte {start:,} lists {count:,} partitions, so the file is damaged; {_AGAIN}")
    at = start + head.size + count * entry.size
    partitions = []
    for kind, offset, size in entry.iter_unpack(_read(file, start + head.size, count * entry.size, end)):
        at = at if origin is None else max(at, origin + offset)
        if at + size > end:
            raise damaged(f"a partition of type {kind} runs past the model's end, so the file is damaged; {_AGAIN}")
        partitions.append(_Partition(kind, at, at + size))
        at += size
    return partitions


def _read_partition(file: IO[bytes], partition: _Partition, assembly: Assembly, depth: int) -> None:
    kind, start, end = partition
    if kind == _MODEL_DEF:
        _read_model(file, start, end, assembly)
    elif kind == _BUNDLED_MODEL:
        _read_embedded(file, start, end, assembly, depth)
    elif kind == _FLOW_SUBMODEL:
        for field in wire_fields(file, start, end):
            if not field.number or field.end > end:
                raise damaged(f"the submodel at byte {start:,} is damaged; {_AGAIN}")
            if (field.number, field.kind) == (_OM_DATA, BYTES):
                _read_embedded(file, field.start, field.end, assembly, depth)
                break
    elif kind not in _KNOWN_PARTITIONS:
        assembly.skip(f"a partition of type {kind}")


def _read_embedded(file: IO[bytes], start: int, end: int, assembly: Assembly, depth: int) -> None:
    """A flow model can also hold user functions, which are no `.om`."""
    if _read(file, start, min(4, end - start), end) == b"IMOD":
        _read_container(file, start, end, assembly, depth + 1)
    else:
        assembly.skip(f"the submodel at byte {start:,}, which is not an .om")
