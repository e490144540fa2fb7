"""Immutable descriptions of tensors and ops, and the checks that build them from loose values."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping, Set
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import force_setattr

from aicpu_engine.dtypes import DataType, parse_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import quoted, suggestion

INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)
UNKNOWN_DIM = -1
UNKNOWN_RANK = -2
MAX_CONSTANT = 256  # readers keep the values of no larger constant

Dims = tuple[int, ...]
Ranges = tuple[tuple[int, int], ...]
T = TypeVar("T")
_Record = TypeVar("_Record", bound=msgspec.Struct)

# The types of the fields are what msgspec's JSON decoder accepts on its own: the usual descriptor.
# Whatever it turns down goes through the parse functions, which take every form and explain errors.
USUAL_RANK = 8
USUAL_NESTING = 8
_Int64 = Annotated[int, msgspec.Meta(ge=INT64_MIN, le=INT64_MAX)]
_Dims = Annotated[tuple[_Int64, ...], msgspec.Meta(max_length=USUAL_RANK)]
_Ranges = Annotated[tuple[tuple[_Int64, _Int64], ...], msgspec.Meta(max_length=USUAL_RANK)]
if TYPE_CHECKING:
    _Attr = Any
else:
    _Attr = bool | int | float | str | list[bool | int | float | str | list[int | float]]


def invalid(reason: str, *path: str | int) -> AicpuError:
    return AicpuError(ErrorCode.INVALID_DESCRIPTOR, reason, path)


def parse_int(value: Any) -> int:
    """Read an int64: an integer, or a decimal string as protobuf's JSON writes one."""
    if type(value) is not int:
        try:
            if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,400}", value):
                value = int(value)
            elif isinstance(value, bool):
                raise TypeError
            value = operator.index(value)
        except TypeError:
            raise invalid(f"expected an integer, found {quoted(value)}") from None
    if not INT64_MIN <= value <= INT64_MAX:
        raise invalid(f"{quoted(value)} does not fit in int64, whose largest value is {INT64_MAX}")
    return int(value)


def parse_list(value: Any, parse_item: Callable[[Any], T]) -> tuple[T, ...]:
    if not isinstance(value, list | tuple) and (
        isinstance(value, str | bytes | Mapping | Set)
        or not isinstance(value, Iterable)
        or getattr(value, "ndim", 1) == 0
    ):
        raise invalid(f"expected a list, found {quoted(value)}")
    items: list[T] = []
    try:
        for item in value:
            items.append(parse_item(item))
    except AicpuError as error:
        raise error.under(len(items)) from None
    return tuple(items)


def parse_dims(value: Any) -> Dims:
    return parse_list(value, parse_int)


def _parse_pair(value: Any) -> tuple[int, int]:
    pair = () if isinstance(value, int) else parse_dims(value)
    if len(pair) != 2:
        raise invalid(f"expected a [min, max] pair, found {quoted(value)}")
    return pair


def parse_ranges(value: Any) -> Ranges:
    return parse_list(value, _parse_pair)


def parse_text(value: Any) -> str:
    if not isinstance(value, str):
        raise invalid(f"expected a string, found {quoted(value)}")
    if not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise invalid(f"{quoted(value)} holds a lone surrogate, which is not Unicode text")
    return value


def _parse_number(value: Any) -> bool | int | float:
    value = value.item() if getattr(value, "ndim", None) == 0 else value
    return value if isinstance(value, bool | int | float) else parse_int(value)


def parse_constant(value: Any) -> tuple[bool | int | float, ...]:
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0
    return parse_list(value, _parse_number) if is_list else (_parse_number(value),)


def parse_object(value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise invalid(f"expected an object, found {quoted(value)}")
    return value


def parse_field(record: Mapping[str, Any], key: str, parse: Callable[[Any], T]) -> T:
    """Parse a required member of an object, naming it in any error."""
    if key not in record:
        raise invalid(f'the key "{key}" is missing', key)
    try:
        return parse(record[key])
    except AicpuError as error:
        raise error.under(key) from None


def parse_attrs(value: Any) -> dict[str, Any]:
    attrs = parse_object(value).items()  # a numpy scalar counts as the Python value that it holds
    return {key: attr.item() if getattr(attr, "ndim", None) == 0 else attr for key, attr in attrs}


def parse_op(value: Any) -> "OpDesc":
    """Build an op from a dict in the descriptor format. Raises AicpuError."""
    return _parse_record(OpDesc, value)


def parse_tensors(value: Any) -> "tuple[TensorDesc, ...]":
    return parse_list(value, lambda item: _parse_record(TensorDesc, item))


def _parse_record(cls: type[_Record], value: Any) -> _Record:
    if isinstance(value, cls):
        return value
    record, fields = parse_object(value), fields_of(cls)
    for key in record:
        if key not in fields:
            hint = suggestion(key, fields) or f"; the keys are {', '.join(fields)}"
            raise invalid(f"unknown key {quoted(key)}{hint}", str(key)[:100])
    for key, field in fields.items():
        if field.required and key not in record:
            raise invalid(f'the key "{key}" is missing', key)
    return cls(**record)


class Field(NamedTuple):
    """A descriptor's field. Its annotation gives the parser, and `fields_of` adds the rest."""

    parse: Callable[[Any], Any]
    required: bool = False
    default: Any = None


@cache
def fields_of(cls: type[msgspec.Struct]) -> Mapping[str, Field]:
    """Return a descriptor's fields by name, for the parsers and for the service's request schemas."""
    return {
        field.name: field.type.__metadata__[-1]._replace(
            required=field.required,
            default=field.default_factory() if callable(field.default_factory) else field.default,
        )
        for field in msgspec.structs.fields(cls)
    }


class _Checked(msgspec.StructMeta):
    """Parses each field when Python code builds a descriptor. None stands for a field's default.

    msgspec's decoder, which has checked the fields already, does not call the class and so skips this.
    """

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        descriptor = super().__call__(*args, **kwargs)
        for key, (parse, required, default) in fields_of(cls).items():
            value = getattr(descriptor, key)
            try:
                if value is None and not required:
                    value = default
                if value is not default or parse is parse_attrs:  # each op gets a dict of its own
                    value = parse(value)
            except AicpuError as error:
                raise error.under(key) from None
            force_setattr(descriptor, key, value)
        return descriptor


class _Descriptor(
    msgspec.Struct, metaclass=_Checked, frozen=True, gc=False, forbid_unknown_fields=True, omit_defaults=True
):
    pass


class TensorDesc(_Descriptor, frozen=True):
    """One input or output. Raises AicpuError for a value of the wrong form."""

    dtype: Annotated[DataType, Field(parse_dtype)]
    """GE's name in any letter case, an ATC, numpy or torch spelling, or a ge::DataType number."""
    shape: Annotated[_Dims, Field(parse_dims)]
    """The dims. -1 is an unknown dim, `[-2]` is unknown rank, and `[]` is a scalar."""
    shape_range: Annotated[_Ranges, Field(parse_ranges)] = ()
    """`[min, max]` for every dim; a max of -1 is open."""
    max_shape: Annotated[_Dims, Field(parse_dims)] = ()
    """GE's `_tensor_max_shape`."""
    name: Annotated[str | None, Field(parse_text)] = None
    """The port's name. It changes no size."""
    format: Annotated[str | None, Field(parse_text)] = None
    """The layout, such as NCHW. It changes no size."""
    const_value: Annotated[tuple[bool | int | float, ...] | None, Field(parse_constant)] = None
    """A constant's elements, flat, such as TopK's k. Only resolving reads them."""


class OpDesc(_Descriptor, frozen=True):
    """One op. Tensors may be given as dicts. Raises AicpuError for a value of the wrong form."""

    type: Annotated[str, Field(parse_text)]
    """The op's type, such as Where."""
    name: Annotated[str, Field(parse_text)] = ""
    """The op's name, which its result repeats."""
    inputs: Annotated[tuple[TensorDesc, ...], Field(parse_tensors)] = ()
    """The input tensors, in the order of the op's ports."""
    outputs: Annotated[tuple[TensorDesc, ...] | None, Field(parse_tensors)] = None
    """The output tensors. They are required, unless the op is resolved."""
    attrs: Annotated[dict[str, _Attr], Field(parse_attrs)] = {}
    """The attrs by name. Sizing reads `_aicpu_unknown_shape`, `_unknown_shape_type` and `_op_no_tiling`."""


# `unchecked(TensorDesc, ...)` builds a descriptor from fields that are known to be in their final form.
unchecked: Callable[..., Any] = msgspec.StructMeta.__call__
