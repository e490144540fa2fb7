"""A Concat or Split that copies nothing, because its parts can lie end to end in the whole."""

from collections import defaultdict
from collections.abc import Iterator
from math import prod

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.inference.safe_bytes import has_shape, tensor_bytes
from aicpu_engine.ir.model import Node, Tensor
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.ops.traits import Trait, trait_of

_PART_ALIGNMENT = 32  # bytes
_CUTS = (Trait.SPLIT, Trait.CONCAT)


def join_in_place(compilation: Compilation) -> None:
    """The Splits are decided first, and then the Concats in their order. Each condition looks through views."""
    nodes = [node for node in compilation.model.nodes() if node.inputs and trait_of(node) in _CUTS]
    nodes = [node for node in nodes if not node.error and node not in compilation.on_aicpu and _is_static(node)]
    if not nodes or not compilation.target.reuses_memory:
        return
    chooser = _Chooser(compilation)
    for node in nodes:
        if trait_of(node) is Trait.SPLIT:
            chooser.try_split(node)
    for node in nodes:
        if trait_of(node) is Trait.CONCAT:
            chooser.try_concat(node)


def _is_static(node: Node) -> bool:
    return all(not tensor.extent and has_shape(tensor) for tensor in (*node.outputs, *node.inputs) if tensor)


class _Chooser:
    def __init__(self, compilation: Compilation) -> None:
        self._on_aicpu, self._wholes = compilation.on_aicpu, compilation.wholes
        self._owners = compilation.views
        self._views: dict[Tensor, list[Tensor]] = defaultdict(list)
        for view, owner in self._owners.items():
            self._views[owner].append(view)
        self._results = set(map(self._owner, compilation.results))
        self._cleared = set(compilation.cleared)
        self._in_place: set[Node] = set()
        self._split_wholes: set[Tensor] = set()

    def _owner(self, tensor: Tensor) -> Tensor:
        return self._owners.get(tensor, tensor)

    def _readers(self, tensor: Tensor) -> Iterator[Node]:
        return (use.node for seen in (tensor, *self._views.get(tensor, ())) for use in seen.uses)

    def _is_movable(self, tensor: Tensor, node: Node) -> bool:
        """Whether an ordinary op of the same graph writes it, to wherever the allocator chooses."""
        source = tensor.producer
        is_computed = role_of(source) is Role.COMPUTE and not source.subgraphs and source.graph is node.graph
        return is_computed and tensor not in self._cleared

    def _needs_own_input(self, reader: Node) -> bool:
        return (
            trait_of(reader) is Trait.SPLIT or reader in self._on_aicpu or not self._cleared.isdisjoint(reader.outputs)
        )

    def try_split(self, node: Node) -> None:
        parts = node.outputs
        whole = next((tensor for tensor in node.inputs if tensor and _cut_axis(tensor, parts) in (0, 1)), None)
        if whole is None or not self._is_movable(whole := self._owner(whole), node) or whole in self._wholes:
            return
        if any(part in self._results or any(map(self._needs_own_input, self._readers(part))) for part in parts):
            return
        self._in_place.add(node)
        self._split_wholes.add(whole)
        self._wholes.update(dict.fromkeys(parts, whole))

    def try_concat(self, node: Node) -> None:
        if len(node.outputs) != 1 or (whole := node.outputs[0]) in self._split_wholes:
            return
        given = [tensor for tensor in node.inputs if tensor and len(tensor.desc.shape) == len(whole.desc.shape)]
        if _cut_axis(whole, given) is None or any((tensor_bytes(t, False) or 0) % _PART_ALIGNMENT for t in given):
            return
        parts = dict.fromkeys(map(self._owner, given))  # in order, as that is the order of their rows
        if len(parts) < len(given) or any(part in self._results or part in self._wholes for part in parts):
            return
        if all(self._is_movable(part, node) and part.producer not in self._in_place for part in parts):
            self._in_place.add(node)
            self._wholes.update(dict.fromkeys(parts, whole))


def _cut_axis(whole: Tensor, parts: list[Tensor]) -> int | None:
    """Return the stored axis along which the parts make up the whole, if every dim before it is 1."""
    shape = whole.desc.shape
    if len(parts) < 2 or any(len(p.desc.shape) != len(shape) or p.desc.dtype is not whole.desc.dtype for p in parts):
        return None
    axis = next((axis for axis, dim in enumerate(shape) if dim != 1), None)
    if axis is None or any(part.desc.shape[axis + 1 :] != shape[axis + 1 :] for part in parts):
        return None
    return axis if sum(prod(part.desc.shape) for part in parts) == prod(shape) else None
