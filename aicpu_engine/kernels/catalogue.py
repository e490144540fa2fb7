"""A kernel catalogue: for each op type, the dtypes that its kernel takes and how its outputs are sized."""

import codecs
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import msgspec

from aicpu_engine.arguments import conformed
from aicpu_engine.dtypes import DataType, find_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import FilePath, read_bytes
from aicpu_engine.kernels.op_info import RULES, bad_field, check_op_info
from aicpu_engine.kernels.op_ini import parse_ini
from aicpu_engine.sizing.helpers import dtype_set
from aicpu_engine.text import decode_text, printable, quoted, suggestion

_PORT_KEY = re.compile(r"(dynamic_)?(input|output)(.*)", re.DOTALL)
_DTYPES = [dtype.name for dtype in DataType if dtype.aicpu_size]
_DEFAULT_WORKSPACE, _LARGEST_WORKSPACE = 2048, 512_000


class Port(NamedTuple):
    key: str
    name: str | None
    dtypes: frozenset[DataType]


class Entry(msgspec.Struct, frozen=True, gc=False):
    """One op of a catalogue. `inputs` and `outputs` hold the ports in the order of their numbers."""

    lib: str
    shape_type: int
    workspace: int
    user_defined: bool
    no_tiling: bool
    kernel_so: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    typos: tuple[str, ...]  # what GE drops without a word


def read_catalogue(path: FilePath) -> dict[str, Entry]:
    """Read a catalogue's JSON or an op `.ini`, in any encoding, into its entries by op type. Raises AicpuError."""
    text = decode_text(read_bytes(conformed(path, FilePath | bytes, "path")), errors="replace")
    try:
        return parse_json(text.encode()) if text.lstrip().startswith("{") else _entries(parse_ini(text))
    except AicpuError as error:
        raise error.within(os.fspath(path)) from None


def parse_json(data: bytes) -> dict[str, Entry]:
    """Read the JSON as GE does. The error is SYNTAX_ERROR for all that GE treats as invalid JSON."""
    import orjson  # sizing a plain descriptor does not pay for this import

    try:
        document = orjson.loads(data.removeprefix(codecs.BOM_UTF8).decode())
    except orjson.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise AicpuError(ErrorCode.SYNTAX_ERROR, f"invalid JSON: {error.msg}", source=place) from None
    except UnicodeDecodeError:
        raise AicpuError(ErrorCode.SYNTAX_ERROR, "invalid JSON: the text is not UTF-8") from None
    return _entries(document)


def _object(value: Any, *path: str) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        raise bad_field(f"expected an object, found {quoted(value)}", *path)
    return value


def _entries(document: Any) -> dict[str, Entry]:
    entries = {}
    for op_type, record in _object(document).items():
        try:
            entries[printable(op_type)] = _entry(_object(record))
        except AicpuError as error:
            raise error.under(op_type) from None
    return entries


def _entry(record: Mapping[str, Any]) -> Entry:
    if "opInfo" not in record:
        raise bad_field("this key is required", "opInfo")
    info = _object(record["opInfo"], "opInfo")
    check_op_info(info)
    ports: dict[str, list[tuple[int, Port]]] = {"input": [], "output": []}
    typos = [
        f"the key {quoted(key)} is ignored{near}" for key in info.keys() - RULES if (near := suggestion(key, RULES))
    ]
    for key in sorted(record.keys() - {"opInfo"}):
        if (match := _PORT_KEY.fullmatch(key)) and len(key) >= 6:
            fields = _object(record[key], key)
            number = int(match[3]) if re.fullmatch("[0-9]{1,9}", match[3]) else len(ports[match[2]])
            ports[match[2]].append((number, _port(key, fields)))
            typos += _misspelt(key, fields.get("type", ""))
        elif near := suggestion(key, [f"{side}{key[-1:]}" for side in ports]):
            typos.append(f"the key {quoted(key)} is ignored{near}")
    inputs, outputs = (tuple(port for _, port in sorted(side, key=lambda pair: pair[0])) for side in ports.values())
    workspace = min(int(info["workspaceSize"]) * 1024, _LARGEST_WORKSPACE) if "workspaceSize" in info else None
    return Entry(
        lib=info.get("opKernelLib", ""),
        shape_type=int(info.get("subTypeOfInferShape", 1)),
        workspace=_DEFAULT_WORKSPACE if workspace is None else workspace,
        user_defined=info.get("userDefined", "").lower() == "true",
        no_tiling=info.get("noTiling", "").lower() == "true",
        kernel_so=info.get("kernelSo", ""),
        inputs=inputs,
        outputs=outputs,
        typos=tuple(sorted(typos)),
    )


def _port(key: str, fields: Mapping[str, Any]) -> Port:
    for name in ("name", "type", "format"):
        if not isinstance(fields.get(name, ""), str):
            raise bad_field(f"expected a string, found {quoted(fields[name])}", key, name)
    if fields.get("format", "ND") not in ("ND", "NHWC", "NCHW"):
        raise bad_field(f"expected one of ND, NHWC, NCHW, found {quoted(fields['format'])}", key, "format")
    return Port(printable(key), printable(fields["name"]) if "name" in fields else None, dtype_set(fields, "type"))


def _misspelt(key: str, listed: str) -> Iterator[str]:
    for name in listed.split(","):
        if name and name not in _DTYPES:
            meant = find_dtype(name)
            near = f'; did you mean "{meant}"?' if meant and meant.aicpu_size else suggestion(name, _DTYPES)
            yield f"{printable(key)} lists {quoted(name)}, which is no dtype to GE and is dropped{near}"
