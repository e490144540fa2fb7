"""GE's AutoMappingFn and AutoMappingFnDynamic: what a TensorFlow node gives the op that it is mapped to."""

from collections.abc import Mapping, Sequence
from typing import Any

from aicpu_engine.ops.declarations import DynamicPort

_NOT_COPIED = ("input_tensor_desc", "output_tensor_desc")


def mapped_attrs(attrs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attrs.items() if name not in _NOT_COPIED}


def port_count(port: DynamicPort | None, attrs: Mapping[str, Any]) -> int:
    """The attr is a number or a list of types. With none, or none above 0, GE adds no port."""
    value = attrs.get(port.attr) if port else None
    return max(value, 0) if type(value) is int else len(value) if isinstance(value, list | tuple) else 0


def port_names(port: DynamicPort, count: int, fixed: Sequence[str | None]) -> list[str | None]:
    """Return the names of an op's ports, once `count` dynamic ones have joined the fixed ones."""
    added = [f"{port.name}{index}" for index in range(count)]
    return [*added, *fixed] if port.in_front else [*fixed, *added]
