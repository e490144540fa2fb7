"""A dim that is written as an expression of others, such as `past + seq`."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from aicpu_engine.symbolic.dims import Dim

_MAX_LENGTH = 200
_WORD = re.compile(r"[^\s+\-*()]+")
_OPERATORS: dict[type, Callable[[Dim, Dim], Dim]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
}


class Tie(NamedTuple):
    text: str
    names: tuple[str, ...]
    tree: ast.expr

    @property
    def is_offset(self) -> bool:
        """Whether it only adds a number to one dim, as `past + 1` does."""
        is_sum = isinstance(self.tree, ast.BinOp) and isinstance(self.tree.op, ast.Add)
        return (
            is_sum
            and len(self.names) == 1
            and self.evaluate({self.names[0]: 1}) - self.evaluate({self.names[0]: 0}) == 1
        )

    def evaluate(self, values: Mapping[str, Dim]) -> Dim:
        def value_of(node: ast.expr) -> Dim:
            if isinstance(node, ast.BinOp):
                return _OPERATORS[type(node.op)](value_of(node.left), value_of(node.right))
            assert isinstance(node, ast.Name)
            kind, number = node.id[0], int(node.id[1:])
            return number if kind == "n" else values[self.names[number]]

        return value_of(self.tree)


def parse_tie(text: str) -> Tie | None:
    """Read sums, differences and products of names and integers. Return None for anything else, or with no name."""
    names: list[str] = []

    def placeholder(word: re.Match[str]) -> str:
        if word[0].isascii() and word[0].isdecimal():
            return f"n{word[0]}"
        names.append(word[0])
        return f"d{len(names) - 1}"

    if len(text) > _MAX_LENGTH:
        return None
    try:
        tree = ast.parse(_WORD.sub(placeholder, " ".join(text.split())), mode="eval").body
    except SyntaxError:
        return None
    is_plain = all(isinstance(node, (ast.BinOp, ast.Name, ast.Load, *_OPERATORS)) for node in ast.walk(tree))
    is_named = names and all(any(map(str.isalpha, name)) and "~" not in name for name in names)
    return Tie(text.strip(), tuple(names), tree) if is_plain and is_named else None
