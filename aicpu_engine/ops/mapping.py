"""Finding the registration that maps a framework's node to GE's ops."""

from collections import defaultdict
from typing import Any, NamedTuple

from aicpu_engine.ir.model import CAFFE, GE, TENSORFLOW, FunctionReference, Node
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.registry import Registry, contents_of
from aicpu_engine.ops.tables import split_origin
from aicpu_engine.results import Notice
from aicpu_engine.symbolic.values import Value, is_small
from aicpu_engine.warning_codes import WarningCode


class Mapped(NamedTuple):
    origin_type: str
    registration: Registration
    notes: tuple[Notice, ...]


class Mapper:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._opsets: dict[tuple[str, str], list[int]] = defaultdict(list)
        for domain, opset, op_type in map(split_origin, contents_of(registry).names()):
            if domain:
                self._opsets[domain, op_type].append(opset)

    def find(self, node: Node) -> Mapped | None:
        """GE looks for the model's opset only. We go on with the nearest, and say so."""
        if node.domain in (TENSORFLOW, CAFFE):
            found = contents_of(self._registry).by_origin(node.type)
            return Mapped(node.type, found, ()) if found and found.framework in (None, node.domain) else None
        if node.domain == GE or not (opsets := self._opsets.get((node.domain, node.type))):
            return None
        nearest = min(opsets, key=lambda opset: abs(opset - node.opset))
        if not (registration := contents_of(self._registry).by_origin(f"{node.domain}::{nearest}::{node.type}")):
            return None
        message = (
            f"GE's plugin for {node.type} takes opsets {min(opsets)} to {max(opsets)}, and would refuse this "
            f"model's opset {node.opset}. Convert the model to opset {nearest}."
        )
        notes = () if nearest == node.opset else (Notice(WarningCode.OPSET_UNSUPPORTED, None, message),)
        return Mapped(origin_type(node), registration, notes)


def origin_type(node: Node) -> str:
    return node.type if node.domain in (GE, TENSORFLOW, CAFFE) else f"{node.domain}::{node.opset}::{node.type}"


def plain_attrs(node: Node) -> dict[str, Any]:
    """Return a node's attrs as a descriptor holds them. A small tensor becomes the list of its elements."""
    return {name: plain for name, value in node.attrs.items() if (plain := _plain(value)) is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, Value):
        return list(value.data or ()) if is_small(value.dims) else None
    if isinstance(value, FunctionReference):
        return value.name
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value if isinstance(value, int | float | str) else None
