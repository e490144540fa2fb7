"""The shapes that a framework's model declares, for an op that no rule knows."""

import itertools
from collections.abc import Sequence
from math import inf

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import cannot_infer
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.ops.mapping import origin_type
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.symbols import Symbols
from aicpu_engine.symbolic.values import Shape, Value
from aicpu_engine.text import quoted
from aicpu_engine.warning_codes import WarningCode

_DECLARED = Notice(
    WarningCode.SHAPE_DECLARED,
    None,
    "No rule knows this op, so its shapes are those that the model declares. A plugin can infer them.",
)
_OUTDATED = "has no rule, and the model declares its shape for other inputs than these (a --plugin can infer it)"


class DeclaredShapes:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._as_declared: set[Node] = set()  # nothing that these follow from differs from its declared shape
        self._outdated: set[Node] = set()
        self._trusted: set[Node] = set()
        self._parameters: dict[Node, frozenset[Tensor]] = {}
        self._first_shapes: dict[Tensor, Shape | None] = {}  # of the inputs of subgraphs

    def outputs_of(self, node: Node) -> tuple[list[Value], tuple[Notice, ...]]:
        """Raises AicpuError if the model does not declare them all."""
        if any(tensor.name and not (tensor.declared and tensor.declared.dims is not None) for tensor in node.outputs):
            raise cannot_infer(f"no rule knows {quoted(origin_type(node))}. Give a --plugin with that origin type")
        values = list(map(self._value, node.outputs))
        if node in self._outdated or self._is_outdated(node) or self._grows(node) or self._was_traced(node):
            self._outdated.add(node)
            count = dims.unbounded(_OUTDATED)
            return [value.of_unknown_rank(count) for value in values], ()
        self._trusted.add(node)
        return values, (_DECLARED,)

    def drop_contradicted(self, model: Model) -> bool:
        """Stop trusting each shape that a later declared shape contradicts. Return whether there is any."""
        if not self._trusted:
            return False
        pending = [node for node in model.nodes() if any(map(self._falls_short, node.outputs))]
        seen = set(pending)
        for node in pending:
            if node not in self._trusted:
                earlier = {tensor.producer for tensor in _sources(node)} - seen
                seen |= earlier
                pending += earlier
        self._outdated |= seen & self._trusted
        return not seen.isdisjoint(self._trusted)

    def _falls_short(self, tensor: Tensor) -> bool:
        """Whether a dim came out as a number, where the model declares one that is larger or that varies."""
        declared, found = tensor.declared and tensor.declared.dims, tensor.value and tensor.value.dims
        if not declared or not found or len(declared) != len(found) or tensor.producer.is_implicit:
            return False
        expected = (self._symbols.inputs.get(dim, 0) if isinstance(dim, str) else dim for dim in declared)
        return any(isinstance(dim, int) and dim < dims.high(other) for dim, other in zip(found, expected, strict=True))

    def _parameters_of(self, last: Node) -> frozenset[Tensor]:
        """Return the inputs of the model and of its subgraphs that a node follows from."""
        stack, opened = [last], set()
        while stack:
            node = stack[-1]
            earlier = [tensor.producer for tensor in _sources(node)]
            if node not in self._parameters and node not in opened:
                opened.add(node)
                stack += [other for other in earlier if other not in opened and other not in self._parameters]
            elif stack.pop() not in self._parameters:
                own = frozenset(node.outputs if role_of(node) is Role.INPUT else ())
                self._parameters[node] = own.union(*(self._parameters.get(other, ()) for other in earlier))
        return self._parameters[last]

    def _grows(self, node: Node) -> bool:
        """Whether it follows from a value that a loop carries, and whose shape changes from trip to trip."""
        shapes = {t: t.value.dims for t in self._parameters_of(node) if t.producer.graph.owner and t.value}
        return any(self._first_shapes.setdefault(tensor, shape) != shape for tensor, shape in shapes.items())

    def _was_traced(self, node: Node) -> bool:
        """Whether a declared number stands where the op's input has a dim that varies, as a trace leaves it."""
        shapes = [tensor.declared.dims for tensor in node.outputs if tensor.declared and tensor.declared.dims]
        sources = [tensor for tensor in node.inputs if tensor and tensor.value and tensor.value.dims]
        for shape, source in itertools.product(shapes, sources):
            found = (source.value and source.value.dims) or ()
            stated = (source.declared and source.declared.dims) or ()
            is_aligned = len(found) == len(shape)
            if not is_aligned and (len(shape) < 2 or shape[0] != 1):
                continue
            for axis, (number, dim) in enumerate(zip(shape if is_aligned else shape[:1], found, strict=False)):
                if isinstance(number, int) and dims.high(dim) > number:
                    is_fixed = len(stated) == len(found) and stated[axis] == dim
                    if not isinstance(dim, int) or (not is_fixed and self._omits_a_dim(source, shape)):
                        return True
        return False

    def _omits_a_dim(self, source: Tensor, shape: Sequence[int | str]) -> bool:
        """Whether the tensor follows from an open dim of an input, which is not 1 and which the shape does not name."""
        for tensor in self._parameters_of(source.producer):
            declared, found = tensor.declared and tensor.declared.dims, tensor.value and tensor.value.dims
            for name, dim in zip(declared or (), found or (), strict=False):
                if isinstance(name, str) and dim != 1 and not (name and name in shape):
                    return True
        return False

    def _value(self, tensor: Tensor) -> Value:
        if not tensor.declared:
            return Value(DataType.DT_UNDEFINED, None, None, dims.between(0, inf, ()))
        dtype, declared, is_sequence = tensor.declared
        named = self._symbols.inputs
        shape = (
            dim if isinstance(dim, int) else named[dim] if dim in named else dims.found_at_run_time()
            for dim in declared or ()
        )
        return Value(dtype, tuple(shape), is_sequence=is_sequence)

    def _is_outdated(self, node: Node) -> bool:
        """A declared shape held for the declared inputs. Any tensor before it that now differs voids it."""
        seen, pending = {node}, [node]
        for reader in pending:
            sources = [tensor for tensor in reader.inputs if tensor]
            if any(tensor.producer in self._outdated or self._differs(tensor) for tensor in sources):
                return True
            inner = (item for graph in reader.subgraphs.values() for item in graph.nodes)
            for other in (*(tensor.producer for tensor in sources), *inner, reader.graph.owner):
                if other and other not in seen and other not in self._as_declared:
                    seen.add(other)
                    pending.append(other)
        if node.graph.owner is None:  # a subgraph is inferred again with other inputs
            self._as_declared |= seen
        return False

    def _differs(self, tensor: Tensor) -> bool:
        if not tensor.declared or tensor.declared.dims is None or not tensor.value:
            return False
        declared, found = tensor.declared.dims, tensor.value.dims
        if found is None or len(found) != len(declared):
            return found is not None
        named = self._symbols.inputs
        expected = (named.get(dim) if isinstance(dim, str) and tensor.producer.is_implicit else dim for dim in declared)
        pairs = zip(expected, found, strict=True)
        return any(dims.is_dim(dim) and dim != other and _follows_from_inputs(other) for dim, other in pairs)


def _sources(node: Node) -> list[Tensor]:
    results = (tensor for graph in node.subgraphs.values() for tensor in graph.outputs)
    return [tensor for tensor in (*node.inputs, *results) if tensor]


def _follows_from_inputs(dim: Dim) -> bool:
    """A dim that only the run decides may well turn out as declared."""
    return all(source.kind == "input" for source in dims.sources([dim]))
