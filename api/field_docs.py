"""The docstrings under the fields of records. Editors show them, but Python drops them, so the source is read."""

import ast
import linecache
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import Any, cast, get_args

import msgspec


def records_in(kinds: Iterable[Any]) -> dict[str, type[msgspec.Struct]]:
    """Return the records that these types hold at any depth, by their names."""
    records: dict[str, type[msgspec.Struct]] = {}
    waiting = list(kinds)
    while waiting:
        kind = waiting.pop()
        waiting += get_args(kind)
        if isinstance(kind, msgspec.StructMeta) and records.get(kind.__name__) is not kind:
            records[kind.__name__] = record = cast("type[msgspec.Struct]", kind)
            waiting += (field.type for field in msgspec.structs.fields(record))
    return records


def field_docs(record: type) -> dict[str, str]:
    """Return the docstring of each field that has one. An install of bytecode alone has none."""
    return _docs_by_class(record.__module__).get(record.__name__, {})


@cache
def _docs_by_class(module: str) -> dict[str, dict[str, str]]:
    names = vars(sys.modules[module])
    tree = ast.parse("".join(linecache.getlines(names["__file__"].removesuffix("c"), names)))
    return {node.name: dict(_docs(node)) for node in tree.body if isinstance(node, ast.ClassDef)}


def _docs(record: ast.ClassDef) -> Iterator[tuple[str, str]]:
    for statements in pairwise(record.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                yield name, " ".join(text.split())
