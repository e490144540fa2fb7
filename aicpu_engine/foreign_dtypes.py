"""The frameworks' numbers for their dtypes, and the dtypes that GE lacks."""

from typing import NamedTuple

from aicpu_engine.dtypes import DataType, find_dtype


class ForeignType(NamedTuple):
    """A framework's dtype that has a width, but no `ge::DataType`."""

    name: str
    bits: int

    def __str__(self) -> str:
        return self.name


ElementType = DataType | ForeignType

# `TensorProto.DataType`, from 0.
ONNX_DTYPES: dict[int, ElementType] = dict(
    enumerate(
        [
            *map(DataType, ("undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string")),
            *map(DataType, ("bool", "float16", "double", "uint32", "uint64", "complex64", "complex128", "bfloat16")),
            DataType.DT_FLOAT8_E4M3FN,
            ForeignType("FLOAT8E4M3FNUZ", 8),
            DataType.DT_FLOAT8_E5M2,
            ForeignType("FLOAT8E5M2FNUZ", 8),
            ForeignType("UINT4", 4),
            *map(DataType, ("int4", "float4_e2m1", "float8_e8m0", "uint2", "int2", "float6_e2m3", "float6_e3m2")),
        ]
    )
)


def onnx_dtype(number: int) -> ElementType:
    """Return DT_UNDEFINED for a number that a later ONNX has added."""
    return ONNX_DTYPES.get(number, DataType.DT_UNDEFINED)


# TensorFlow's `DataType`, from 1. A reference to a variable of a type has 100 more, or `_REF` after the name.
_TENSORFLOW_NAMES = (
    "FLOAT DOUBLE INT32 UINT8 INT16 INT8 STRING COMPLEX64 INT64 BOOL QINT8 QUINT8 QINT32 BFLOAT16 QINT16 QUINT16 "
    "UINT16 COMPLEX128 HALF RESOURCE VARIANT UINT32 UINT64 FLOAT8_E5M2 FLOAT8_E4M3FN "
    "FLOAT8_E4M3FNUZ FLOAT8_E4M3B11FNUZ FLOAT8_E5M2FNUZ INT4 UINT4 INT2 UINT2 FLOAT4_E2M1FN"
)
_TENSORFLOW_DTYPES: dict[int | str, ElementType] = {
    key: find_dtype(name) or ForeignType(name, 4 if name == "UINT4" else 8)
    for number, name in enumerate(_TENSORFLOW_NAMES.split(), 1)
    for key in (number, number + 100, f"DT_{name}", f"DT_{name}_REF")
}


def tensorflow_dtype(value: int | str) -> DataType:
    """Take a number or, as in the text format, a name. Return DT_UNDEFINED for a dtype that GE lacks."""
    dtype = tensorflow_element_type(value)
    return dtype if isinstance(dtype, DataType) else DataType.DT_UNDEFINED


def tensorflow_element_type(value: int | str) -> ElementType:
    """Return DT_UNDEFINED only for a dtype that a later TensorFlow has added."""
    return _TENSORFLOW_DTYPES.get(value, DataType.DT_UNDEFINED)
