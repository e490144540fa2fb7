"""Giving the shapes that PyTorch traced, such as `[2*s0, 128]`, the values of their symbols."""

import ast
import operator
from collections.abc import Callable
from math import inf

from aicpu_engine.ir.model import Model, Tensor
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.passes.context import PassContext
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, DimSource
from aicpu_engine.symbolic.symbols import Symbols
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

_LONGEST, _HIGHEST_POWER = 200, 4
_OPERATORS: dict[object, Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: dims.floor_div,
    "floordiv": dims.floor_div,
    "max": dims.maximum,
    "min": dims.minimum,
}


def evaluate_traced_shapes(model: Model, context: PassContext) -> None:
    """The trace holds only for inputs like those that were traced. For any others the rules alone decide."""
    tensors = [tensor for node in model.nodes() for tensor in node.outputs if tensor.traced]
    if not tensors:
        return
    scope = _Scope(context.symbols)
    inputs = [tensor for node in inputs_of(model.graphs[0]) for tensor in node.outputs[:1]]
    if not all(map(scope.bind, inputs)) or not all(map(scope.derive, inputs)):
        return
    for tensor in tensors:
        if tensor.traced and tensor.value is None:
            shape = tuple(scope.evaluate(dim, tensor) for dim in tensor.traced.dims)
            tensor.traced = tensor.traced._replace(value=Value(tensor.desc.dtype, shape))


class _Scope:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._bound: dict[str, Dim] = {}

    def bind(self, tensor: Tensor) -> bool:
        """Take the symbols that are dims of an input. Return whether the input is still as it was traced."""
        if not tensor.traced or not tensor.value or tensor.value.dims is None:
            return not tensor.producer.is_stale
        if len(tensor.traced.dims) != len(tensor.value.dims):
            return False
        for traced, dim in zip(tensor.traced.dims, tensor.value.dims, strict=True):
            if isinstance(traced, int) and traced != dim:
                return False
            if isinstance(traced, str) and traced.isidentifier() and self._bound.setdefault(traced, dim) != dim:
                return False
        return True

    def derive(self, tensor: Tensor) -> bool:
        """Work out an input's dims that are expressions. Return False if the user has given one another value."""
        if not tensor.traced or not tensor.value or tensor.value.dims is None:
            return True
        shape = [self.evaluate(dim, tensor) for dim in tensor.traced.dims]
        if any(given != dim and dims.high(given) < inf for given, dim in zip(tensor.value.dims, shape, strict=True)):
            return False
        tensor.value = tensor.value.replace(dims=tuple(shape))
        if (element := tensor.traced.element) and element.isidentifier():
            tensor.value = tensor.value.replace(data=(self.evaluate(element, tensor),))
        return True

    def evaluate(self, dim: int | str, tensor: Tensor) -> Dim:
        if isinstance(dim, int):
            return dim
        if dim not in self._bound:
            try:
                found = self._expression(ast.parse(dim if len(dim) <= _LONGEST else "", mode="eval").body, tensor)
            except (SyntaxError, ValueError):
                return dims.unbounded(f"has a dim that cannot be worked out, {quoted(dim)}")
            self._bound[dim] = found
        return self._bound[dim]

    def _expression(self, tree: ast.expr, tensor: Tensor) -> Dim:
        match tree:
            case ast.Constant(int(number)):
                return number
            case ast.Name(name):
                if name not in self._bound:
                    cause = f"The symbol {quoted(name)} in the shape of {quoted(tensor.producer.name)} varies"
                    self._bound[name] = self._symbols.new_symbol(DimSource("data", name, name, cause), 0, None)
                return self._bound[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -1 * self._expression(operand, tensor)
            case ast.BinOp(ast.Name() as base, ast.Pow(), ast.Constant(int(power))) if power <= _HIGHEST_POWER:
                return dims.product([self._expression(base, tensor)] * power)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return self._apply(type(sign), left, right, tensor)
            case ast.Call(ast.Name(name), [left, right], []) if name.lower() in _OPERATORS:
                return self._apply(name.lower(), left, right, tensor)
        raise ValueError

    def _apply(self, key: object, left: ast.expr, right: ast.expr, tensor: Tensor) -> Dim:
        first, second = self._expression(left, tensor), self._expression(right, tensor)
        if _OPERATORS[key] is dims.floor_div and dims.high(second) <= 0:
            raise ValueError
        return _OPERATORS[key](first, second)
