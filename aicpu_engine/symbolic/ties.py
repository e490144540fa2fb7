"""A dim that is written as an expression of others, such as `past + seq`."""

import ast
import re
from collections.abc import Mapping
from typing import NamedTuple

from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.expressions import ExpressionError, evaluate, parse

_MAX_LENGTH = 200
_WORD = re.compile(r"[^\s+\-*()]+")
_PARTS = (ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Name, ast.Load)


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
        return evaluate(self.tree, lambda word: int(word[1:]) if word[0] == "n" else values[self.names[int(word[1:])]])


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
        tree = parse(_WORD.sub(placeholder, " ".join(text.split())))
    except ExpressionError:
        return None
    is_plain = all(isinstance(node, _PARTS) for node in ast.walk(tree))
    is_named = names and all(any(map(str.isalpha, name)) and "~" not in name for name in names)
    return Tie(text.strip(), tuple(names), tree) if is_plain and is_named else None
