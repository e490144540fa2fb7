"""GE's attr maps as Python values, with compressed names spelt out."""

import struct
from collections.abc import Callable, Container, Mapping
from math import prod
from typing import Any, NamedTuple

from aicpu_engine.descriptors import MAX_CONSTANT
from aicpu_engine.dtypes import BY_GE_ENUM, DataType
from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.protobuf import fields
from aicpu_engine.frontends.protobuf.fields import Fields, damaged

_PACKING = {
    DataType.DT_BOOL: "?",
    DataType.DT_INT8: "b",
    DataType.DT_UINT8: "B",
    DataType.DT_INT16: "h",
    DataType.DT_UINT16: "H",
    DataType.DT_INT32: "i",
    DataType.DT_UINT32: "I",
    DataType.DT_INT64: "q",
    DataType.DT_FLOAT16: "e",
    DataType.DT_FLOAT: "f",
    DataType.DT_DOUBLE: "d",
}
_KINDS: dict[str, Callable[[Fields, str], list[Any]]] = {
    "i": fields.integers,
    "s": fields.texts,
    "b": fields.bools,
    "f": fields.floats,
    "dt": lambda tree, key: [BY_GE_ENUM.get(number, number) for number in fields.integers(tree, key)],
}


class Codes(NamedTuple):
    """The tables of a model whose attr names, and some string values, are stored as indexes."""

    names: list[Any]
    strings: list[Any]
    is_string: list[Any]

    @classmethod
    def of(cls, model_attrs: Mapping[str, Any]) -> "Codes":
        tables = (model_attrs.get(key) for key in ("attr_name_enum", "attr_value_enum", "attrs_use_string_value"))
        return cls(*(table if isinstance(table, list) else [] for table in tables))


def attr_value(attr: Fields) -> Any:
    """Return an AttrDef's value; None for a kind that no size depends on, such as a tensor or a graph."""
    for kind in attr:
        if kind in _KINDS:
            return (_KINDS[kind](attr, kind) or [None])[-1]
        if kind == "list":
            items = fields.message(attr, kind)
            for key in items:
                if key in _KINDS:
                    return _KINDS[key](items, key)
            return []
        if kind == "list_list_int":
            rows = fields.messages(fields.message(attr, kind), "list_list_i")
            return [fields.integers(row, "list_i") for row in rows]
    return None


def read_attrs(owner: Fields, codes: Codes, wanted: Container[str] | None = None) -> dict[str, Any]:
    attrs = {}
    for entry in fields.messages(owner, "attr"):
        name, is_string = fields.text(entry, "key"), False
        if name[:1] == "\0":
            index = sum((ord(char) - 1) * 127**power for power, char in enumerate(name[1:8]))
            name = _look_up(codes.names, index)
            is_string = index < len(codes.is_string) and codes.is_string[index]
        if wanted is not None and name not in wanted:
            continue
        try:
            attr = fields.message(entry, "value")
            value = fields.message(attr, "t") if name == "value" and "t" in attr else attr_value(attr)
            if name == "aipp" and "func" in attr:
                value = _named_attrs(fields.message(attr, "func"))
            elif is_string and isinstance(value, list):
                value = [_look_up(codes.strings, item) for item in value]
            elif is_string:
                value = _look_up(codes.strings, value)
        except AicpuError as error:
            raise error.under("attr", name[:100]) from None
        attrs[name] = value
    return attrs


def _named_attrs(owner: Fields) -> dict[str, Any]:
    entries = fields.messages(owner, "attr")
    return {fields.text(entry, "key"): attr_value(fields.message(entry, "value")) for entry in entries}


def _look_up(table: list[Any], index: object) -> str:
    if type(index) is not int or not 0 <= index < len(table):
        raise damaged("a compressed attr points outside the model's table of names; build or copy the file again")
    return str(table[index])


def constant(dtype: DataType, shape: tuple[int, ...], data: object) -> tuple[Any, ...] | None:
    """Return the elements of a small constant. Only such a one can be an op's parameter, such as TopK's k."""
    count = prod(shape)
    if dtype not in _PACKING or not isinstance(data, bytes) or not 0 <= count <= MAX_CONSTANT:
        return None
    layout = f"<{count}{_PACKING[dtype]}"
    return struct.unpack(layout, data) if len(data) == struct.calcsize(layout) else None
