"""What the dialects share in telling why ATC's parser would refuse a model."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from aicpu_engine.errors import AicpuError
from aicpu_engine.files import read_bytes
from aicpu_engine.findings import Finding, FindingCode, NamedOp
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.kernels.ai_core_entries import parse_table
from aicpu_engine.kernels.engines import CUSTOM
from aicpu_engine.kernels.tree import OppTree
from aicpu_engine.kernels.vendors import vendor_folders
from aicpu_engine.text import binary_size, printable

FILE_SIZE = "::file_size"  # the key in a model's part for the bytes of a binary file
_TOO_LARGE = 2**31
_MOST_NAMES, _LONGEST_NAME = 8, 80


def named_ops(nodes: Iterable[Node]) -> list[NamedOp]:
    return [NamedOp(node.name, node.type) for node in nodes]


def listed(names: Iterable[str]) -> str:
    """Write 'A, B and C', with each name once. A long list is cut."""
    distinct = list(dict.fromkeys(names))
    shown = [printable(name[:_LONGEST_NAME]) or '""' for name in distinct[:_MOST_NAMES]]
    if len(distinct) > _MOST_NAMES:
        shown.append(f"{len(distinct) - _MOST_NAMES:,} more")
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def types_of(nodes: Iterable[Node]) -> str:
    return listed([node.type for node in nodes])


def size_findings(model: Model, remedy: str) -> Iterator[Finding]:
    if (size := model.parts[0].get(FILE_SIZE, 0)) >= _TOO_LARGE:
        message = f"The file has {binary_size(size)}, and ATC reads only one below 2 GiB (E13015 from CANN 8.5)."
        yield Finding("error", FindingCode.FILE_TOO_LARGE, "E19015", message, remedy)


def vendor_findings(nodes: Sequence[Node]) -> Iterator[Finding]:
    if nodes:
        message = (
            f"ATC has no parser of its own for {types_of(nodes)}. A vendor in the OPP tree has the op, "
            "and its package is taken to bring the parser too."
        )
        yield Finding("note", FindingCode.VENDOR_PARSER, None, message, None, named_ops(nodes))


class VendorOps:
    """The op types of the vendors that GE loads. Their AI Core tables are read only when a type is asked for."""

    def __init__(self, tree: OppTree) -> None:
        self._tree = tree

    def __contains__(self, op_type: str) -> bool:
        return op_type in self._types

    @cached_property
    def _types(self) -> set[str]:
        places = self._tree.places
        types = {name for place in places if place.lib == CUSTOM and place.status == "loaded" for name in place.entries}
        for _, folder in vendor_folders(places):
            for path in glob.glob(os.path.join(glob.escape(folder), "op_impl/ai_core/tbe/config/*/aic-*.json")):
                types.update(_table_types(path))
        return types


def _table_types(path: str) -> Iterable[str]:
    """A damaged table vouches for no op. Placement reports it."""
    try:
        return parse_table(read_bytes(path))
    except AicpuError:
        return ()
