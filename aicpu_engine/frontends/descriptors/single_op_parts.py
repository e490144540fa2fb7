"""The tensors and attrs of single-op JSON, checked as ATC checks them."""

from collections.abc import Callable, Mapping
from typing import Any

from aicpu_engine.descriptors import (
    UNKNOWN_RANK,
    Dims,
    Ranges,
    TensorDesc,
    parse_dims,
    parse_field,
    parse_int,
    parse_list,
    parse_object,
    parse_text,
)
from aicpu_engine.dtypes import DataType, find_dtype, parse_dtype
from aicpu_engine.errors import AicpuError, ErrorCode, KeyPath, path_text
from aicpu_engine.frontends.layout_names import FORMAT_NAMES
from aicpu_engine.text import counted, dims_text, quoted, suggestion

_ATC_TYPES = (
    *("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "int4", "uint1"),
    *("float16", "float", "float32", "double", "bfloat16", "complex32", "complex64", "complex128"),
    *("hifloat8", "hifloat4", "float8_e5m2", "float8_e4m3fn"),
)
_ATC_SPELLING = {find_dtype(name): name for name in _ATC_TYPES}
_FORMATS = {name.upper(): name for name in FORMAT_NAMES}
_ATC_FORMATS = set(FORMAT_NAMES[:40]) - {"FRACTAL_ZZ", "C1HWNCoC0"}
_NO_FORMAT = ("RESERVED", "FORMAT_RESERVED", "UNDEFINED")


def atc_refuses(reason: str, *path: str | int) -> AicpuError:
    return AicpuError(ErrorCode.INVALID_SINGLE_OP, f"ATC refuses this: {reason}", path)


def read_tensor(
    record: Mapping[str, Any], name: str | None, path: KeyPath, column: tuple[int, int] | None
) -> tuple[TensorDesc, list[str]]:
    """Return a tensor, and remarks on what is clear to us but not to ATC.

    `column` is (which, of how many) of the dtypes that an msopst case lists; None for ATC's own files.
    """
    for key in ("type", "shape") if column else ("type", "shape", "format"):
        if key not in record:
            raise atc_refuses(f'the key "{key}" is missing', key)
    spelling, layout = record["type"], record.get("format")
    if column and isinstance(spelling, list):
        if len(spelling) not in (1, column[1]):
            reason = f"{counted(len(spelling), 'dtype')} listed, but the case has {column[1]}; list one, or all"
            raise AicpuError(ErrorCode.INVALID_SINGLE_OP, reason, ("type",))
        spelling = spelling[column[0] % len(spelling)]
    if column and isinstance(layout, list):
        layout = layout[column[0] % len(layout)] if layout else None
    dtype = parse_field({"type": spelling}, "type", lambda value: parse_dtype(parse_text(value)))
    written = {"format": layout, "origin_format": record.get("origin_format")}
    layout = None if column and not layout else parse_field({"format": layout}, "format", _parse_format)

    remarks = []
    omitted = dtype is DataType.DT_UNDEFINED
    if path[-2] == "output_desc" and (omitted or layout == "FORMAT_RESERVED"):
        key = "type" if omitted else "format"
        raise atc_refuses(f"an output's {key} is undefined; only an omitted optional input may be", key)
    if not column and omitted != (layout == "FORMAT_RESERVED"):
        raise atc_refuses('an omitted input needs both "type": "UNDEFINED" and "format": "RESERVED"')
    if not omitted and spelling.lower() not in _ATC_TYPES:
        fix = f'Write "{_ATC_SPELLING[dtype]}".' if dtype in _ATC_SPELLING else "It has no spelling for this type."
        remarks.append(f"{path_text((*path, 'type'))}: read as {dtype}, but ATC refuses {quoted(spelling)}. {fix}")
    for key, value in written.items():
        if not omitted and value is not None and (value or not column) and (remark := _format_remark(value, column)):
            remarks.append(f"{path_text((*path, key))}: {remark}")

    shape = parse_field(record, "shape", parse_dims)
    given = record.get("shape_range")
    pairs = () if given is None else parse_field(record, "shape_range", lambda value: parse_list(value, parse_dims))
    ranges = () if column and not pairs else _full_ranges(shape, pairs)
    return TensorDesc(dtype, shape, ranges, name=name, format=layout, const_value=_constant(record)), remarks


def _format_remark(value: Any, column: tuple[int, int] | None) -> str | None:
    if column and isinstance(value, list):
        value = value[column[0] % len(value)]
    name = value.upper() if isinstance(value, str) else ""
    if _FORMATS.get(name) in _ATC_FORMATS:
        return None
    meant = _FORMATS.get(name.strip().removeprefix("FORMAT_"))
    if meant in _ATC_FORMATS:
        return f'read as {meant}, but ATC refuses {quoted(value)}. Write "{meant}".'
    return f"ATC refuses the format {meant or quoted(value)} in single-op JSON."


def _constant(record: Mapping[str, Any]) -> tuple[Any, ...] | None:
    values = record.get("const_value") if record.get("is_const") else None
    return tuple(values) if isinstance(values, list) and all(isinstance(v, int | float) for v in values) else None


def _parse_format(value: Any) -> str:
    name = parse_text(value).strip().upper()
    if name in _NO_FORMAT:
        return "FORMAT_RESERVED"
    if name.removeprefix("FORMAT_") not in _FORMATS:
        raise atc_refuses(f"unknown format {quoted(value)}{suggestion(value, FORMAT_NAMES)}")
    return _FORMATS[name.removeprefix("FORMAT_")]


def _full_ranges(shape: Dims, pairs: tuple[Dims, ...]) -> Ranges:
    """Spread the file's pairs, one for each negative dim, over all dims."""
    if UNKNOWN_RANK in shape:
        if len(shape) > 1:
            raise atc_refuses(f"unknown rank must be written [-2], with no other dim, not {dims_text(shape)}", "shape")
        if pairs:
            raise atc_refuses("a shape_range is given with unknown rank, [-2]; remove it", "shape_range")
        return ()
    for index, pair in enumerate(pairs):
        if len(pair) != 2:
            raise atc_refuses(f"the range {dims_text(pair)} is not a [min, max] pair", "shape_range", index)
    unknown = sum(dim < 0 for dim in shape)
    if len(pairs) != unknown:
        reason = (
            f"{counted(len(pairs), 'range')} given, but the shape {dims_text(shape)} has "
            f"{counted(unknown, 'unknown dim')}; give one [min, max] pair for each -1 only"
        )
        raise atc_refuses(reason, "shape_range")
    remaining = ((low, high) for low, high in pairs)
    return tuple(next(remaining) if dim < 0 else (dim, dim) for dim in shape) if unknown else ()


def _of_type(expected: str, *types: type) -> Callable[[Any], Any]:
    def parse(value: Any) -> Any:
        if type(value) not in types:
            raise atc_refuses(f"expected {expected}, found {quoted(value)}")
        return value

    return parse


def _list_of(parse: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda value: list(parse_list(value, parse))


def _parse_whole(value: Any) -> int:
    return parse_int(int(value) if isinstance(value, float) and value.is_integer() else value)


_SCALARS: dict[str, Callable[[Any], Any]] = {
    "bool": _of_type("true or false", bool),
    "int": _parse_whole,
    "float": _of_type("a number", int, float),
    "string": parse_text,
}
_ATTR_TYPES = (
    _SCALARS
    | {f"list_{name}": _list_of(parse) for name, parse in _SCALARS.items()}
    | {"list_list_int": _list_of(_list_of(_parse_whole)), "data_type": parse_dtype}
)


def read_attrs(value: Any, is_case: bool) -> dict[str, Any]:
    def parse(item: Any) -> tuple[str, Any]:
        record = parse_object(item)
        name, kind = parse_field(record, "name", parse_text), parse_field(record, "type", parse_text)
        if is_case and (record.get("value") is None or kind not in _ATTR_TYPES):
            return name, record.get("value")  # msopst's templates leave values to be filled in
        if not name:
            raise atc_refuses("an attr's name is empty", "name")
        if kind not in _ATTR_TYPES:
            raise atc_refuses(f"unknown attr type {quoted(kind)}{suggestion(kind, _ATTR_TYPES)}", "type")
        return name, parse_field(record, "value", _ATTR_TYPES[kind])

    return {name: attr for name, attr in parse_list(value or (), parse) if attr is not None}
