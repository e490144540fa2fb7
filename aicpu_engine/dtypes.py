"""GE's 42 data types: names, numbers and widths, in one table."""

import operator
from enum import Enum
from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import quoted, suggestion


class DataType(str, Enum):
    """A `ge::DataType`. `DataType("float32")` and `DataType(0)` both give `DT_FLOAT`.

    Attributes:
        ge_enum: its number in `ge::DataType`.
        proto_enum: its number in GE's protobuf files, which differs.
        aicpu_size: the bytes that the AICPU engine gives an element; None if it has no size.
        bits: the width that the rest of GE uses; None if it has none.
    """

    ge_enum: int
    proto_enum: int
    aicpu_size: int | None
    bits: int | None

    # name, ge_enum, proto_enum, aicpu_size, bits
    DT_FLOAT = "DT_FLOAT", 0, 1, 4, 32
    DT_FLOAT16 = "DT_FLOAT16", 1, 2, 2, 16
    DT_INT8 = "DT_INT8", 2, 3, 1, 8
    DT_INT32 = "DT_INT32", 3, 7, 4, 32
    DT_UINT8 = "DT_UINT8", 4, 4, 1, 8
    DT_INT16 = "DT_INT16", 6, 5, 2, 16
    DT_UINT16 = "DT_UINT16", 7, 6, 2, 16
    DT_UINT32 = "DT_UINT32", 8, 9, 4, 32
    DT_INT64 = "DT_INT64", 9, 8, 8, 64
    DT_UINT64 = "DT_UINT64", 10, 10, 8, 64
    DT_DOUBLE = "DT_DOUBLE", 11, 12, 8, 64
    DT_BOOL = "DT_BOOL", 12, 11, 1, 8
    DT_STRING = "DT_STRING", 13, 13, 16, None
    DT_DUAL_SUB_INT8 = "DT_DUAL_SUB_INT8", 14, 14, None, 8
    DT_DUAL_SUB_UINT8 = "DT_DUAL_SUB_UINT8", 15, 15, None, 8
    DT_COMPLEX64 = "DT_COMPLEX64", 16, 16, 8, 64
    DT_COMPLEX128 = "DT_COMPLEX128", 17, 17, 16, 128
    DT_QINT8 = "DT_QINT8", 18, 18, 1, 8
    DT_QINT16 = "DT_QINT16", 19, 19, 2, 16
    DT_QINT32 = "DT_QINT32", 20, 20, 4, 32
    DT_QUINT8 = "DT_QUINT8", 21, 21, 1, 8
    DT_QUINT16 = "DT_QUINT16", 22, 22, 2, 16
    DT_RESOURCE = "DT_RESOURCE", 23, 23, 8, 64
    DT_STRING_REF = "DT_STRING_REF", 24, 24, 16, None
    DT_DUAL = "DT_DUAL", 25, 25, None, 40
    DT_VARIANT = "DT_VARIANT", 26, 26, 8, 64
    DT_BF16 = "DT_BF16", 27, 27, 2, 16
    DT_UNDEFINED = "DT_UNDEFINED", 28, 0, None, None
    DT_INT4 = "DT_INT4", 29, 28, None, 4
    DT_UINT1 = "DT_UINT1", 30, 29, 1, 1
    DT_INT2 = "DT_INT2", 31, 30, None, 2
    DT_UINT2 = "DT_UINT2", 32, 31, None, 2
    DT_COMPLEX32 = "DT_COMPLEX32", 33, 32, 4, 32
    DT_HIFLOAT8 = "DT_HIFLOAT8", 34, 33, 1, 8
    DT_FLOAT8_E5M2 = "DT_FLOAT8_E5M2", 35, 34, 1, 8
    DT_FLOAT8_E4M3FN = "DT_FLOAT8_E4M3FN", 36, 35, 1, 8
    DT_FLOAT8_E8M0 = "DT_FLOAT8_E8M0", 37, 36, 1, 8
    DT_FLOAT6_E3M2 = "DT_FLOAT6_E3M2", 38, 37, None, 6
    DT_FLOAT6_E2M3 = "DT_FLOAT6_E2M3", 39, 38, None, 6
    DT_FLOAT4_E2M1 = "DT_FLOAT4_E2M1", 40, 39, 1, 4
    DT_FLOAT4_E1M2 = "DT_FLOAT4_E1M2", 41, 40, 1, 4
    DT_HIFLOAT4 = "DT_HIFLOAT4", 42, 41, None, 4

    def __new__(cls, name: str, *row: Any) -> "DataType":
        member = str.__new__(cls, name)
        member._value_ = name
        member.ge_enum, member.proto_enum, member.aicpu_size, member.bits = row
        return member

    @classmethod
    def _missing_(cls, value: object) -> "DataType | None":
        return find_dtype(value)

    def __str__(self) -> str:
        return self._name_

    def __repr__(self) -> str:
        return f"DataType.{self._name_}"


_ALIASES = {
    DataType.DT_FLOAT: "float32 fp32 f32 single",
    DataType.DT_FLOAT16: "half fp16 f16",
    DataType.DT_DOUBLE: "float64 fp64 f64",
    DataType.DT_BF16: "bfloat16",
    DataType.DT_BOOL: "bool_",
    DataType.DT_INT8: "byte",
    DataType.DT_UINT8: "ubyte",
    DataType.DT_INT16: "short",
    DataType.DT_UINT16: "ushort",
    DataType.DT_INT32: "intc torch.int",
    DataType.DT_UINT32: "uintc",
    DataType.DT_INT64: "long longlong",
    DataType.DT_UINT64: "ulong ulonglong",
    DataType.DT_COMPLEX32: "chalf",
    DataType.DT_COMPLEX64: "csingle torch.cfloat",
    DataType.DT_COMPLEX128: "cdouble",
    DataType.DT_FLOAT8_E8M0: "float8_e8m0fnu",
    DataType.DT_FLOAT4_E2M1: "float4_e2m1fn",
}
_BY_SPELLING = {dtype.name[3:].lower(): dtype for dtype in DataType} | {
    alias: dtype for dtype, aliases in _ALIASES.items() for alias in aliases.split()
}
# These have one width in numpy and another in torch or GE.
_AMBIGUOUS = {"int", "uint", "complex", "cfloat", "np.float", "numpy.float"}
BY_GE_ENUM = {dtype.ge_enum: dtype for dtype in DataType}
SUB_BYTE = frozenset(dtype for dtype in DataType if dtype.bits is not None and dtype.bits < 8)


def find_dtype(value: Any) -> DataType | None:
    """Look up a name in any spelling, a `ge::DataType` number, or a numpy or torch dtype."""
    if isinstance(value, str):
        if value in _BY_SPELLING and value not in _AMBIGUOUS:
            return _BY_SPELLING[value]
        name = value.strip().lower()
        if name in _AMBIGUOUS:
            return None
        prefix, dot, rest = name.partition(".")
        bare = rest if dot and prefix in ("torch", "numpy", "np") else name.removeprefix("dt_")
        return _BY_SPELLING.get(name) or _BY_SPELLING.get(bare)
    if isinstance(value, type):
        return find_dtype(value.__name__) if value.__module__ in ("numpy", "ml_dtypes") else None
    if hasattr(value, "__index__"):
        try:
            return None if isinstance(value, bool) else BY_GE_ENUM.get(operator.index(value))
        except TypeError:
            return None
    if type(value).__module__.partition(".")[0] in ("numpy", "torch"):
        return find_dtype(str(value))
    return None


def parse_dtype(value: object) -> DataType:
    """Return the type that `value` names, or raise AicpuError."""
    dtype = value if isinstance(value, DataType) else find_dtype(value)
    if dtype is not None:
        return dtype
    if isinstance(value, str) and value.strip().lower() in _AMBIGUOUS:
        hint = "; its width differs between frameworks, so name the width, as in int32 or float64"
    else:
        hint = suggestion(value, _BY_SPELLING) if isinstance(value, str) else ""
    hint = hint or "; give a name such as DT_FLOAT or int64, or a ge::DataType number"
    raise AicpuError(ErrorCode.UNKNOWN_DTYPE, f"unknown dtype {quoted(value)}{hint}")
