"""The parts of PyTorch's schema that we read. Where it has a union, one field of the record is set."""

import re
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, KeyPath
from aicpu_engine.foreign_dtypes import ElementType, ForeignType
from aicpu_engine.results import Notice
from aicpu_engine.warning_codes import WarningCode

T = TypeVar("T")

MAJOR, NEWEST_MINOR = 8, 20
DTYPES: dict[int, ElementType] = {
    **dict(enumerate(map(DataType, ("uint8", "int8", "int16", "int32", "int64", "float16", "float32", "double")), 1)),
    **dict(enumerate(map(DataType, ("complex32", "complex64", "complex128", "bool", "bfloat16")), 9)),
    **dict(enumerate(map(DataType, ("uint16", "float8_e4m3fn", "float8_e5m2")), 28)),
    31: ForeignType("FLOAT8E4M3FNUZ", 8),
    32: ForeignType("FLOAT8E5M2FNUZ", 8),
    **dict(enumerate(map(DataType, ("float8_e8m0", "uint32", "uint64")), 33)),
}


class Expression(Struct):
    expr_str: str


class Size(Struct):
    as_int: Annotated[int, Meta(ge=0, le=2**63 - 1)] | None = None
    as_expr: Expression | None = None


class TensorMeta(Struct):
    dtype: int
    sizes: list[Size]


class Scalar(Struct):
    as_expr: Expression | None = None


class Named(Struct):
    name: str


class ScalarName(Struct):
    as_name: str | None = None


class NestedGraph(Struct):
    name: str
    graph: Any  # a `GraphBody`, converted when it is reached


class Argument(Struct):
    as_tensor: Named | None = None
    as_tensors: list[Named] | None = None
    as_nested_tensors: list[list[Named]] | None = None
    as_optional_tensor: "Argument | None" = None
    as_optional_tensors: "list[Argument] | None" = None
    as_graph: NestedGraph | None = None
    as_int: int | None = None
    as_bool: bool | None = None
    as_sym_int: ScalarName | None = None
    as_sym_ints: list[ScalarName] | None = None
    as_sym_float: ScalarName | None = None
    as_sym_floats: list[ScalarName] | None = None
    as_sym_bool: ScalarName | None = None

    def tensor_names(self) -> list[str]:
        if self.as_tensor:
            return [self.as_tensor.name]
        listed = [*(self.as_tensors or ()), *(item for items in self.as_nested_tensors or () for item in items)]
        optional = filter(None, (self.as_optional_tensor, *(self.as_optional_tensors or ())))
        return [item.name for item in listed] + [item.as_tensor.name for item in optional if item.as_tensor]

    def scalar_names(self) -> list[str]:
        lists = (*(self.as_sym_ints or ()), *(self.as_sym_floats or ()))
        return [
            item.as_name
            for item in (self.as_sym_int, self.as_sym_float, self.as_sym_bool, *lists)
            if item and item.as_name
        ]


class NamedArgument(Struct):
    name: str
    arg: Argument


class Call(Struct):
    target: str
    inputs: list[NamedArgument]
    outputs: list[Argument]
    name: str | None = None


class GraphBody(Struct):
    inputs: list[Argument]
    outputs: list[Argument]
    nodes: list[Call]
    tensor_values: dict[str, Any]  # each a `TensorMeta`, converted alone so that an error can name it
    sym_int_values: dict[str, Scalar] = {}


class Stored(Struct):
    """A weight, or the write-back of one."""

    arg: Named
    parameter_name: str | None = None
    buffer_name: str | None = None
    user_input_name: str | None = None


class InputSpec(Struct):
    parameter: Stored | None = None
    buffer: Stored | None = None
    tensor_constant: Stored | None = None


class OutputSpec(Struct):
    buffer_mutation: Stored | None = None
    parameter_mutation: Stored | None = None
    user_input_mutation: Stored | None = None


class Signature(Struct):
    input_specs: list[InputSpec]
    output_specs: list[OutputSpec]


class Module(Struct):
    graph: GraphBody
    signature: Signature


class Range(Struct):
    min_val: int | float | None = None
    max_val: int | float | None = None


class Version(Struct):
    major: int
    minor: int


class Header(Struct):
    schema_version: Version


class Program(Struct):
    graph_module: Module
    range_constraints: dict[str, Range]
    guards_code: list[str] | None = None


def converted(value: object, kind: type[T], path: KeyPath = ()) -> T:
    """Raises AicpuError, with the path of what has the wrong shape."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$")
        keys = tuple(key or int(index) for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", place))
    except (RecursionError, UnicodeError):
        cause, keys = "it is nested too deeply, or a key is no valid text", ()
    reason = f"this is not as torch.export.save writes it: {cause[0].lower()}{cause[1:]}"
    raise AicpuError(ErrorCode.DAMAGED_FILE, reason, path + keys)


def version_notes(document: object) -> list[Notice]:
    """PyTorch raises the major number for a change that breaks readers, so only another one is refused."""
    version = converted(document, Header).schema_version
    found, known = f"{version.major}.{version.minor}", f"{MAJOR}.{NEWEST_MINOR}"
    if version.major != MAJOR:
        reason = f"the schema {found} is older than that of torch 2.6; export the model again with 2.6 or later"
        if version.major > MAJOR:
            reason = (
                f"the schema {found} is newer than we know, which is up to {known} (torch 2.13); "
                "upgrade aicpu-engine, or export the model with an older torch"
            )
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, reason, ("schema_version",))
    message = f"The schema {found} is newer than our {known}. What it adds is skipped, so a total may be too small."
    return [Notice(WarningCode.UNKNOWN_PART, None, message)] * (version.minor > NEWEST_MINOR)
