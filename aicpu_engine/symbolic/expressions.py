"""The one reader of dims that are written as expressions, as users, PyTorch and sympy write them. It runs no text."""

import ast
import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim

_LONGEST, _HIGHEST_POWER = 1000, 16

Names = Callable[[str], Dim]  # gives a name's value, or raises KeyError


class ExpressionError(ValueError):
    """The text is no expression, or is one that cannot be bounded."""


class _Ratio(NamedTuple):
    """sympy writes a division that rounds as `floor(a/b)`, so a part of an expression need not be whole."""

    top: Dim
    bottom: Dim = 1

    @property
    def whole(self) -> Dim:
        if self.bottom != 1:
            raise ExpressionError
        return self.top


def _sum(a: _Ratio, b: _Ratio) -> _Ratio:
    if a.bottom == b.bottom:
        return _Ratio(a.top + b.top, a.bottom)
    return _Ratio(a.top * b.bottom + b.top * a.bottom, a.bottom * b.bottom)


def _negated(a: _Ratio) -> _Ratio:
    return _Ratio(-a.top, a.bottom)


def _divisor(dim: Dim) -> Dim:
    if dims.low(dim) < 0 or dims.high(dim) <= 0:
        raise ExpressionError
    return dim


def _floor_div(a: _Ratio, b: _Ratio) -> Dim:
    return dims.floor_div(a.whole, _divisor(b.whole))


def _remainder(a: _Ratio, b: _Ratio) -> Dim:
    return dims.remainder(a.whole, _divisor(b.whole))


_OPERATORS: dict[type, Callable[[_Ratio, _Ratio], _Ratio]] = {
    ast.Add: _sum,
    ast.Sub: lambda a, b: _sum(a, _negated(b)),
    ast.Mult: lambda a, b: _Ratio(a.top * b.top, a.bottom * b.bottom),
    ast.Div: lambda a, b: _Ratio(a.top * b.bottom, a.bottom * b.top),
    ast.FloorDiv: lambda a, b: _Ratio(_floor_div(a, b)),
    ast.Mod: lambda a, b: _Ratio(_remainder(a, b)),
}
# By name in lower case: how many arguments each takes, where None is one or more, and what it makes of them.
_FUNCTIONS: dict[str, tuple[int | None, Callable[..., Dim]]] = {
    "floor": (1, lambda a: dims.floor_div(a.top, _divisor(a.bottom))),
    "ceiling": (1, lambda a: dims.ceil_div(a.top, _divisor(a.bottom))),
    "floordiv": (2, _floor_div),
    "cleandiv": (2, _floor_div),
    "ceildiv": (2, lambda a, b: dims.ceil_div(a.whole, _divisor(b.whole))),
    "mod": (2, _remainder),
    "pythonmod": (2, _remainder),
    "identity": (1, lambda a: a.whole),
    "abs": (1, lambda a: dims.maximum(a.whole, -a.whole)),
    "max": (None, lambda *items: reduce(dims.maximum, (item.whole for item in items))),
    "min": (None, lambda *items: reduce(dims.minimum, (item.whole for item in items))),
}
# sympy also writes operators as functions.
_NAMED_OPERATORS: dict[str, type[ast.operator]] = {"Add": ast.Add, "Mul": ast.Mult, "Rational": ast.Div}
_POWERS = ("Pow", "PowByNatural")
# PyTorch computes some dims in doubles, as for a scale factor. Each of these never falls as its argument grows.
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "TruncToInt": math.trunc,
    "FloorToInt": math.floor,
    "CeilToInt": math.ceil,
    "RoundToInt": round,
}
_ON_DOUBLES: dict[str, Callable[[float, float], float]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "FloatTrueDiv": operator.truediv,
    "IntTrueDiv": operator.truediv,
}


def parse(text: str) -> ast.expr:
    """Raises ExpressionError if the text is not in Python's syntax."""
    if len(text) > _LONGEST:
        raise ExpressionError
    try:
        return ast.parse(text, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise ExpressionError from None


def evaluate(tree: ast.expr, names: Names) -> Dim:
    """Raises ExpressionError for an unknown name or function, and for a result that need not be whole."""
    try:
        return _ratio(tree, names).whole
    except (KeyError, RecursionError):
        raise ExpressionError from None


def _ratio(tree: ast.expr, names: Names) -> _Ratio:
    match tree:
        case ast.Constant(int(number)):
            return _Ratio(number)
        case ast.Name(name):
            return _Ratio(names(name))
        case ast.UnaryOp(ast.USub(), operand):
            return _negated(_ratio(operand, names))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))) if power <= _HIGHEST_POWER:
            if not any(map(_is_power, ast.walk(base))):  # a tower would fill the memory
                return _Ratio(dims.product([_ratio(base, names).whole] * power))
        case ast.BinOp(left, sign, right):
            return _OPERATORS[type(sign)](_ratio(left, names), _ratio(right, names))
        case ast.Call(ast.Name("Pow"), [base, ast.UnaryOp(ast.USub(), ast.Constant(1))], []):
            return _Ratio(*reversed(_ratio(base, names)))
        case ast.Call(ast.Name(name), [base, power], []) if name in _POWERS:
            return _ratio(ast.BinOp(base, ast.Pow(), power), names)
        case ast.Call(ast.Name(name), [_, *_] as arguments, []) if name in _NAMED_OPERATORS:
            return reduce(_OPERATORS[_NAMED_OPERATORS[name]], (_ratio(argument, names) for argument in arguments))
        case ast.Call(ast.Name(name), [argument], []) if name in _ROUNDINGS:
            operands: list[Dim] = []
            ends = [_ROUNDINGS[name](end) if math.isfinite(end) else end for end in _doubles(argument, names, operands)]
            if ends[0] < math.inf and ends[1] > -math.inf:
                return _Ratio(dims.between(ends[0], ends[1], operands))
        case ast.Call(ast.Name(name), [_, *_] as arguments, []):
            count, function = _FUNCTIONS[name.lower()]
            if count in (None, len(arguments)):
                return _Ratio(function(*(_ratio(argument, names) for argument in arguments)))
    raise ExpressionError


def _is_power(part: ast.AST) -> bool:
    return isinstance(part, ast.Pow) or (isinstance(part, ast.Name) and part.id in _POWERS)


def _doubles(tree: ast.expr, names: Names, operands: list[Dim]) -> tuple[float, float]:
    """Return the lowest and highest value, rounded as a run rounds them. `operands` gains the dims that it reads."""
    try:
        match tree:
            case ast.Call(ast.Name("Float"), [ast.Constant(str(text))]) if math.isfinite(float(text)):
                return float(text), float(text)
            case ast.Call(ast.Name("ToFloat"), [argument], []):
                tree = argument
            case ast.Call(ast.Name(name), [_, *_] as arguments, []) if name in _ON_DOUBLES:
                return reduce(partial(_corners, _ON_DOUBLES[name]), (_doubles(a, names, operands) for a in arguments))
        operands.append(_ratio(tree, names).whole)
        low, high = dims.ends(operands[-1])
        return float(low), float(high)
    except (ValueError, OverflowError):
        raise ExpressionError from None


def _corners(
    function: Callable[[float, float], float], a: tuple[float, float], b: tuple[float, float]
) -> tuple[float, float]:
    if function is operator.truediv and b[0] <= 0 <= b[1]:
        raise ExpressionError
    corners = [function(x, y) for x in a for y in b]
    return (-math.inf, math.inf) if any(map(math.isnan, corners)) else (min(corners), max(corners))
