"""Giving the shapes that PyTorch traced, such as `[2*s0, 128]`, the values of their symbols."""

from math import inf

from aicpu_engine.inference.context import PassContext
from aicpu_engine.ir.model import TRACED, Model, Tensor, Traced
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.symbolic import dims, expressions
from aicpu_engine.symbolic.dims import Dim, DimSource
from aicpu_engine.symbolic.symbols import Symbols
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted


def evaluate_traced_shapes(model: Model, context: PassContext) -> None:
    """The trace holds only for inputs like those that were traced. For any others the rules alone decide."""
    tensors = [tensor for tensor in model.tensors() if TRACED in tensor.attrs] if model.states_shapes else []
    if not tensors:
        return
    scope = _Scope(context.symbols)
    inputs = [tensor for node in inputs_of(model.graphs[0]) for tensor in node.outputs[:1]]
    if not all(map(scope.bind, inputs)) or not all(map(scope.derive, inputs)):
        return
    for tensor in tensors:
        if tensor.value is None:
            shape = tuple(scope.evaluate(dim, tensor) for dim in tensor.attrs[TRACED].dims)
            context.traced[tensor] = Value(tensor.desc.dtype, shape)


class _Scope:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._bound: dict[str, Dim] = {}

    def bind(self, tensor: Tensor) -> bool:
        """Take the symbols that are dims of an input. Return whether the input is still as it was traced."""
        trace: Traced | None = tensor.attrs.get(TRACED)
        if not trace or not tensor.value or tensor.value.dims is None:
            return not tensor.producer.is_stale
        if len(trace.dims) != len(tensor.value.dims):
            return False
        for traced, dim in zip(trace.dims, tensor.value.dims, strict=True):
            if isinstance(traced, int) and traced != dim:
                return False
            if isinstance(traced, str) and traced.isidentifier() and self._bound.setdefault(traced, dim) != dim:
                return False
        return True

    def derive(self, tensor: Tensor) -> bool:
        """Work out an input's dims that are expressions. Return False if the user has given one another value."""
        trace: Traced | None = tensor.attrs.get(TRACED)
        if not trace or not tensor.value or tensor.value.dims is None:
            return True
        shape = [self.evaluate(dim, tensor) for dim in trace.dims]
        if any(given != dim and dims.high(given) < inf for given, dim in zip(tensor.value.dims, shape, strict=True)):
            return False
        tensor.value = tensor.value.replace(dims=tuple(shape))
        if (element := trace.element) and element.isidentifier():
            tensor.value = tensor.value.replace(data=(self.evaluate(element, tensor),))
        return True

    def evaluate(self, dim: int | str, tensor: Tensor) -> Dim:
        if isinstance(dim, int):
            return dim
        if dim not in self._bound:
            try:
                found = expressions.evaluate(expressions.parse(dim), lambda name: self._symbol(name, tensor))
            except expressions.ExpressionError:
                return dims.unbounded(f"has a dim that cannot be worked out, {quoted(dim)}")
            self._bound[dim] = found
        return self._bound[dim]

    def _symbol(self, name: str, tensor: Tensor) -> Dim:
        if name not in self._bound:
            cause = f"The symbol {quoted(name)} in the shape of {quoted(tensor.producer.name)} varies"
            self._bound[name] = self._symbols.new_symbol(DimSource("data", name, name, cause), 0, None)
        return self._bound[name]
