"""The AI Core tables of one chip: which ops have a kernel there, and for which dtypes and shapes."""

import os
from glob import escape, glob
from typing import Any

from aicpu_engine.errors import AicpuError
from aicpu_engine.files import read_bytes
from aicpu_engine.kernels.ai_core_entries import AiCoreEntry, parse_entry, parse_table
from aicpu_engine.kernels.shipped import Facts, shipped_facts
from aicpu_engine.kernels.tree import OPP_PATH, OppTree
from aicpu_engine.kernels.vendors import vendor_folders
from aicpu_engine.results import Notice
from aicpu_engine.text import printable
from aicpu_engine.warning_codes import WarningCode

_BUILT_IN = ("built-in/op_impl", "op_impl/built-in")
_CONFIG = "ai_core/tbe/config"


class AiCoreTables:
    """The vendors' tables in their order, and then CANN's: the tree's, or else the shipped facts if they are wanted."""

    def __init__(self, tree: OppTree, family: str, uses_shipped: bool = False) -> None:
        self.problems: list[Notice] = []
        self.shipped: Facts | None = None
        self._tables: list[tuple[str | None, dict[str, Any]]] = []
        self._entries: dict[str, list[AiCoreEntry]] = {}
        self.is_usable = False
        roots = [os.path.join(tree.opp_path, stem) for stem in _BUILT_IN] if tree.opp_path else []
        built_in: list[str] = next(filter(None, (_table_files(root, family) for root in roots)), [])
        if uses_shipped and not built_in:
            self.shipped = shipped_facts(family)
        if not built_in and not self.shipped:
            self._warn(f"No op is placed, as {_absence(roots, family, uses_shipped)}")
            return
        for vendor, folder in vendor_folders(tree.places):
            for path in _table_files(os.path.join(folder, "op_impl"), family):
                self._add(vendor, path, "Ops are placed without this vendor's table")
        added = [self._add(None, path, "No op is placed") for path in built_in]
        self.is_usable = all(added)

    def entries(self, op_type: str) -> list[AiCoreEntry]:
        if op_type in self._entries:
            return self._entries[op_type]
        found = [parse_entry(vendor, table[op_type]) for vendor, table in self._tables if op_type in table]
        if self.shipped and (entry := self.shipped.ai_core_entry(op_type)):
            found.append(entry)
        return self._entries.setdefault(op_type, found) if found else []

    def _add(self, vendor: str | None, path: str, effect: str) -> bool:
        try:
            self._tables.append((vendor, parse_table(read_bytes(path))))
        except AicpuError as error:
            self._warn(f"{path}: {error.reason}. {effect}. Restore the file.")
            return False
        return True

    def _warn(self, message: str) -> None:
        self.problems.append(Notice(WarningCode.NO_AI_CORE_TABLE, None, printable(message)))


def _table_files(root: str, family: str) -> list[str]:
    return sorted(glob(f"{escape(root)}/{_CONFIG}/{family}/aic-{family}-ops-info*.json"))


def _absence(roots: list[str], family: str, uses_shipped: bool) -> str:
    if not roots:
        lacking = f" and no kernel facts are shipped for {family}, so any op may fall to AICPU" * uses_shipped
        return f"there is no OPP tree{lacking}. Give --opp-path, or set {OPP_PATH}."
    found = {path.split(os.sep)[-2] for root in roots for path in _table_files(root, "*")}
    others = f"It has tables for {', '.join(sorted(found))}." if found else "It has none for any chip."
    missing = f"{roots[0]}/{_CONFIG}/{family}/aic-{family}-ops-info.json"
    return f"the OPP tree has no AI Core table for {family}: {missing}. {others}"
