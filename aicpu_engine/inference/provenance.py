"""Whether a tensor's elements follow from the inputs' dims, from their data or from the file.

Indices that are data are the caller's affair. Those that follow from a dim can leave their table as the dim grows.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from aicpu_engine.dtypes import DataType
from aicpu_engine.inference.subgraph_ports import results_of
from aicpu_engine.ir.model import Node, Tensor
from aicpu_engine.ops.roles import Role, inputs_of, role_of
from aicpu_engine.ops.traits import EACH_ELEMENT, Trait, record_of
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, Poly
from aicpu_engine.symbolic.scalars import INTEGER_RANGES, Real

Names = Callable[[Iterable[Dim]], frozenset[str]]  # gives the names of the dims that some dims vary with


class Kind(IntEnum):
    STORED = 0  # the file holds them
    PICKED = 1  # a dim decides which of the stored ones are taken
    DATA = 2
    FOUND = 3  # places or counts that a search of the data gave
    COUNTED = 4  # computed from dims and stored numbers alone
    MIXED = 5  # computed from dims and data


class Source(NamedTuple):
    kind: Kind
    names: frozenset[str] = frozenset()


_STORED, _DATA = Source(Kind.STORED), Source(Kind.DATA)


class Provenance:
    """Only what is asked about is traced, back to the nearest tensors whose elements are known."""

    def __init__(self, names: Names, counted: Mapping[Node, Sequence[Dim]]) -> None:
        """`counted` has each node that was inferred, with the dims along which it sums."""
        self._names, self._counted = names, counted
        self._sources: dict[Tensor, Source] = {}
        self._entered: set[Tensor] = set()

    def of(self, tensor: Tensor | None) -> Source:
        pending = [tensor] if tensor else []
        while pending:
            top = pending[-1]
            if top in self._sources:
                pending.pop()
            elif top in self._entered:
                is_inferred = top.producer in self._counted
                self._sources[top] = self._computed(top) if is_inferred else self._unvisited(top)
            elif known := self._known(top):
                self._sources[top] = known
            else:
                self._entered.add(top)
                pending += (item for item in self._inputs(top) if item and item not in self._entered)
        return self._traced(tensor)

    def _traced(self, tensor: Tensor | None) -> Source:
        """One that is still being traced lies on a loop's back edge, and adds nothing."""
        return self._sources.get(tensor, _STORED) if tensor else _STORED

    def _inputs(self, tensor: Tensor) -> Sequence[Tensor | None]:
        node = tensor.producer
        if node not in self._counted:
            return node.graph.owner.inputs if node.graph.owner else ()
        if node.subgraphs:
            return [*node.inputs[:1], *(item for graph in node.subgraphs.values() for item in results_of(graph))]
        if record_of(node).trait in (Trait.VIEW, Trait.SHAPE):
            return node.inputs[: record_of(node).trait is Trait.VIEW]
        is_mask = [item and item.value and item.value.dtype is DataType.DT_BOOL for item in node.inputs]
        is_choice = len(is_mask) == 3 and is_mask[0] and not is_mask[1]  # its mask picks elements, and makes none
        return node.inputs[1:] if is_choice else node.inputs

    def _known(self, tensor: Tensor) -> Source | None:
        if not tensor.value or not (data := tensor.value.data) or None in data:
            return None
        varying: list[Dim] = [item for item in data if isinstance(item, Poly)]
        varying += [dim for item in data if isinstance(item, Real) for dim in item.operands]
        if not varying:
            return _STORED
        is_pure = all(source.kind == "input" for source in dims.sources(varying))
        return Source(Kind.COUNTED if is_pure else Kind.MIXED, self._names(varying))

    def _unvisited(self, tensor: Tensor) -> Source:
        """An integer that a loop carries may count its trips."""
        node, owner = tensor.producer, tensor.producer.graph.owner
        if role_of(node) is Role.WEIGHT:
            return _STORED
        if not owner or not tensor.value or tensor.value.dtype not in INTEGER_RANGES:
            return _DATA
        place = next((index for index, item in enumerate(inputs_of(node.graph)) if item is node), 0)
        if place < len(owner.inputs) and self._traced(owner.inputs[place]).kind is Kind.DATA:
            return _DATA
        shapes = (dim for item in owner.inputs if item and item.value for dim in item.value.dims or ())
        return Source(Kind.MIXED, self._names(shapes).union(*(self._traced(item).names for item in owner.inputs)))

    def _computed(self, tensor: Tensor) -> Source:
        node, value = tensor.producer, tensor.value
        record, is_integer = record_of(node), value is not None and value.dtype in INTEGER_RANGES
        inputs, counted = self._inputs(tensor), self._names(self._counted[node])
        sources = list(map(self._traced, inputs))
        kinds, names = {source.kind for source in sources}, counted.union(*(source.names for source in sources))
        if counted and is_integer:
            return Source(Kind.MIXED if kinds - {Kind.STORED, Kind.COUNTED} else Kind.COUNTED, names)
        found = self._names(value.limits.operands) if value and value.limits and is_integer else frozenset()
        is_arithmetic = record.trait in (*EACH_ELEMENT, Trait.CONCAT) or record.is_control_flow
        if not is_arithmetic and sources and sources[0].kind in (Kind.DATA, Kind.FOUND):
            return Source(Kind.FOUND, found) if found else sources[0] if is_integer else _DATA
        if kinds.isdisjoint((Kind.COUNTED, Kind.MIXED)):
            kind = max(kinds, default=Kind.STORED)
            return Source(Kind.FOUND, found) if found and kind is Kind.STORED else Source(kind, names)
        if not is_arithmetic and sources[0].kind <= Kind.PICKED and _is_large(inputs[0]):
            return Source(Kind.PICKED, names)
        if kinds.isdisjoint((Kind.DATA, Kind.FOUND, Kind.MIXED)):
            return Source(Kind.COUNTED, names)
        return Source(Kind.MIXED, names) if is_integer else _DATA


def _is_large(tensor: Tensor | None) -> bool:
    """Whether it is a constant whose elements were not read."""
    return bool(tensor and tensor.value and tensor.value.data is None and not tensor.value.limits)
