"""The shapes that a framework's model declares, for an op that no rule knows."""

from math import inf

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import cannot_infer
from aicpu_engine.ir.model import Node, Tensor
from aicpu_engine.ops.mapping import origin_type
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.symbols import Symbols
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

_DECLARED = Notice(
    "SHAPE_DECLARED",
    None,
    "No rule knows this op, so its shapes are those that the model declares. A plugin can infer them.",
)
_OUTDATED = "has no rule, and the model declares its shape for other inputs than these (a --plugin can infer it)"


class DeclaredShapes:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._as_declared: set[Node] = set()  # nothing that these follow from differs from its declared shape
        self._outdated: set[Node] = set()

    def outputs_of(self, node: Node) -> tuple[list[Value], tuple[Notice, ...]]:
        """Raises AicpuError if the model does not declare them all."""
        if any(tensor.name and not (tensor.declared and tensor.declared.dims is not None) for tensor in node.outputs):
            raise cannot_infer(f"no rule knows {quoted(origin_type(node))}. Give a --plugin with that origin type")
        values = list(map(self._value, node.outputs))
        if self._is_outdated(node):
            self._outdated.add(node)
            count = dims.unbounded(_OUTDATED)
            return [value.of_unknown_rank(count) for value in values], ()
        return values, (_DECLARED,)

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


def _follows_from_inputs(dim: Dim) -> bool:
    """A dim that only the run decides may well turn out as declared."""
    return all(source.kind == "input" for source in dims.sources([dim]))
