"""The frameworks' numbers for their dtypes, and the dtypes that GE lacks."""

from typing import NamedTuple

from aicpu_engine.dtypes import DataType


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
