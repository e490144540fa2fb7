"""The AI Core tables of one chip: which ops have a kernel there, and for which dtypes and shapes."""

import codecs
import os
from functools import lru_cache
from glob import escape, glob
from typing import Any, NamedTuple

from aicpu_engine.dtypes import DataType, find_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.files import read_bytes
from aicpu_engine.kernels.tree import OPP_PATH, OppTree
from aicpu_engine.kernels.vendors import vendor_folders
from aicpu_engine.results import Notice
from aicpu_engine.text import printable

_BUILT_IN = ("built-in/op_impl", "op_impl/built-in")
_CONFIG = "ai_core/tbe/config"


class AiCorePort(NamedTuple):
    name: str
    dtypes: tuple[DataType | None, ...]  # the columns line up across an entry's ports; empty if the kernel decides
    is_dynamic: bool
    needs_constant: bool


class AiCoreEntry(NamedTuple):
    vendor: str | None
    inputs: tuple[AiCorePort, ...]
    outputs: tuple[AiCorePort, ...]
    takes_unknown_dims: bool
    takes_unknown_rank: bool
    has_own_check: bool


class AiCoreTables:
    """The vendors' tables in their order, and then CANN's. Without CANN's no op can be placed."""

    def __init__(self, tree: OppTree, family: str) -> None:
        self.problems: list[Notice] = []
        self._tables: list[tuple[str | None, dict[str, Any]]] = []
        self._entries: dict[str, list[AiCoreEntry]] = {}
        self.is_usable = False
        if not tree.opp_path:
            self._warn(f"No op is placed, as there is no OPP tree. Give --opp-path, or set {OPP_PATH}.")
            return
        roots = [os.path.join(tree.opp_path, stem) for stem in _BUILT_IN]
        built_in = next(filter(None, (_table_files(root, family) for root in roots)), None)
        if not built_in:
            found = {path.split(os.sep)[-2] for root in roots for path in _table_files(root, "*")}
            others = f"It has tables for {', '.join(sorted(found))}." if found else "It has none for any chip."
            missing = f"{roots[0]}/{_CONFIG}/{family}/aic-{family}-ops-info.json"
            self._warn(f"No op is placed, as the OPP tree has no AI Core table for {family}: {missing}. {others}")
            return
        for vendor, folder in vendor_folders(tree.places):
            for path in _table_files(os.path.join(folder, "op_impl"), family):
                self._add(vendor, path, "Ops are placed without this vendor's table")
        added = [self._add(None, path, "No op is placed") for path in built_in]
        self.is_usable = all(added)

    def entries(self, op_type: str) -> list[AiCoreEntry]:
        if op_type in self._entries:
            return self._entries[op_type]
        found = [_entry(vendor, table[op_type]) for vendor, table in self._tables if op_type in table]
        return self._entries.setdefault(op_type, found) if found else []

    def _add(self, vendor: str | None, path: str, effect: str) -> bool:
        try:
            self._tables.append((vendor, _parse(read_bytes(path))))
        except AicpuError as error:
            self._warn(f"{path}: {error.reason}. {effect}. Restore the file.")
            return False
        return True

    def _warn(self, message: str) -> None:
        self.problems.append(Notice("NO_AI_CORE_TABLE", None, printable(message)))


def _table_files(root: str, family: str) -> list[str]:
    return sorted(glob(f"{escape(root)}/{_CONFIG}/{family}/aic-{family}-ops-info*.json"))


@lru_cache(maxsize=8)
def _parse(data: bytes) -> dict[str, Any]:
    import orjson  # sizing a plain descriptor does not pay for this import

    try:
        table = orjson.loads(data.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise AicpuError(ErrorCode.SYNTAX_ERROR, f"invalid JSON at line {error.lineno}: {error.msg}") from None
    if not isinstance(table, dict):
        raise AicpuError(ErrorCode.INVALID_CATALOGUE, "expected an object with an entry for each op")
    for op_type, record in table.items():
        if not isinstance(record, dict) or not all(isinstance(fields, dict) for fields in record.values()):
            raise AicpuError(ErrorCode.INVALID_CATALOGUE, f"the entry of {op_type} is not an object of objects")
    return table


def _entry(vendor: str | None, record: dict[str, dict[str, Any]]) -> AiCoreEntry:
    def flag(key: str) -> bool:
        return str(record.get(key, {}).get("flag")).lower() == "true"

    inputs, outputs = _ports(record, "input"), _ports(record, "output")
    return AiCoreEntry(
        vendor, inputs, outputs, flag("dynamicShapeSupport"), flag("dynamicRankSupport"), flag("needCheckSupport")
    )


def _ports(record: dict[str, dict[str, Any]], side: str) -> tuple[AiCorePort, ...]:
    ports: list[AiCorePort] = []
    while (fields := record.get(key := f"{side}{len(ports)}")) is not None:
        dtypes = tuple(find_dtype(name.strip()) for name in str(fields.get("dtype", "")).split(",") if name.strip())
        is_dynamic, needs_constant = fields.get("paramType") == "dynamic", fields.get("valueDepend") == "required"
        ports.append(AiCorePort(printable(str(fields.get("name", key))), dtypes, is_dynamic, needs_constant))
    return tuple(ports)
