"""An entry of an AI Core table, and how CANN's JSON gives it."""

import codecs
from functools import lru_cache
from typing import Any, NamedTuple

from aicpu_engine.dtypes import DataType, find_dtype
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import printable

MATCHED_BY_COLUMN = ("Cast", "TransData")  # any other op has each port checked alone


class AiCorePort(NamedTuple):
    name: str
    dtypes: tuple[DataType | None, ...]  # empty if the kernel's code decides
    is_dynamic: bool
    needs_constant: bool
    is_promoted: bool  # it may be widened to the dtype of another such port


class AiCoreEntry(NamedTuple):
    vendor: str | None
    inputs: tuple[AiCorePort, ...]
    outputs: tuple[AiCorePort, ...]
    takes_unknown_dims: bool
    takes_unknown_rank: bool
    has_own_check: bool
    needs_range: bool  # its `precision_reduce` is false

    @property
    def lists_dtypes(self) -> bool:
        return any(port.dtypes for port in self.inputs + self.outputs)


@lru_cache(maxsize=8)
def parse_table(data: bytes) -> dict[str, Any]:
    import orjson  # sizing a plain descriptor does not pay for this import

    try:
        table = orjson.loads(data.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise AicpuError(ErrorCode.SYNTAX_ERROR, f"invalid JSON at line {error.lineno}: {error.msg}") from None
    if not isinstance(table, dict):
        raise AicpuError(ErrorCode.INVALID_CATALOGUE, "expected an object with an entry for each op")
    for op_type, record in table.items():
        if not isinstance(record, dict) or not all(isinstance(fields, dict) for fields in record.values()):
            raise AicpuError(ErrorCode.INVALID_CATALOGUE, f"the entry of {op_type} is not an object of objects")
    return table


def parse_entry(vendor: str | None, record: dict[str, dict[str, Any]]) -> AiCoreEntry:
    def flag(key: str) -> str:
        return str(record.get(key, {}).get("flag")).lower()

    flags = (flag(key) == "true" for key in ("dynamicShapeSupport", "dynamicRankSupport", "needCheckSupport"))
    dims, rank, own_check = flags
    inputs, outputs = _ports(record, "input"), _ports(record, "output")
    return AiCoreEntry(vendor, inputs, outputs, dims, rank, own_check, flag("precision_reduce") == "false")


def _ports(record: dict[str, dict[str, Any]], side: str) -> tuple[AiCorePort, ...]:
    promoted = str(record.get("promoteType", {}).get("value", "")).split(",")
    ports: list[AiCorePort] = []
    while (fields := record.get(key := f"{side}{len(ports)}")) is not None:
        name = printable(str(fields.get("name", key)))
        dtypes = tuple(find_dtype(item.strip()) for item in str(fields.get("dtype", "")).split(",") if item.strip())
        is_dynamic, needs_constant = fields.get("paramType") == "dynamic", fields.get("valueDepend") == "required"
        ports.append(AiCorePort(name, dtypes, is_dynamic, needs_constant, name in promoted))
    return tuple(ports)
