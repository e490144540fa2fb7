"""Expressions of dims, against Python's own arithmetic."""

import itertools
import math

import pytest

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.expressions import ExpressionError, evaluate, parse
from aicpu_engine.symbolic.polynomials import value_at
from aicpu_engine.symbolic.ties import parse_tie

CASES = {
    "2*a + b - 1": lambda a, b: 2 * a + b - 1,
    "-a + 40": lambda a, b: 40 - a,
    "(a + 1)**2": lambda a, b: (a + 1) ** 2,
    "a // b": lambda a, b: a // b,
    "FloorDiv(a - 1, 2) + 1": lambda a, b: (a - 1) // 2 + 1,
    "floor(a/2 + b/3)": lambda a, b: (3 * a + 2 * b) // 6,
    "ceiling(a/b)": lambda a, b: math.ceil(a / b),
    "Mod(a, 4) + a % b": lambda a, b: a % 4 + a % b,
    "Max(1, a - 5, b) * min(a, 3)": lambda a, b: max(1, a - 5, b) * min(a, 3),
}
POINTS = list(itertools.product(range(1, 10), range(1, 5)))


def varying(low, high):
    return dims.between(low, high, ())


@pytest.mark.parametrize(("text", "expected"), CASES.items(), ids=list(CASES))
def test_numbers_give_the_exact_value_and_ranges_hold_every_one(text, expected):
    values = [expected(a, b) for a, b in POINTS]
    assert [evaluate(parse(text), {"a": a, "b": b}.__getitem__) for a, b in POINTS] == values
    ranged = evaluate(parse(text), {"a": varying(1, 9), "b": varying(1, 4)}.__getitem__)
    assert dims.ends(ranged) == (min(values), max(values))


@pytest.mark.parametrize(
    "text",
    [
        *("", "a +", "a\0", "c", "a/2", "1.5", "a.b", "'a'", "a << 1", "a // 0", "a % -2", "floor(a/0)", "floor(a, 2)"),
        *("Max()", "print(a)", "max(a, key=a)", "a**a", "a**-1", "a**99", "(a**9)**9", "a" + "+a" * 999),
    ],
    ids=lambda text: repr(text[:16]),
)
def test_what_cannot_be_bounded_is_refused(text):
    with pytest.raises(ExpressionError):
        evaluate(parse(text), {"a": 3}.__getitem__)


def test_a_tie_takes_any_word_for_a_name_and_only_sums_and_products():
    assert parse_tie("past.len + 2*(in:0 - 1)").evaluate({"past.len": 7, "in:0": 4}) == 13
    assert parse_tie("past + 1").is_offset
    assert [parse_tie(text) for text in ("3 + 4", "a ** 2", "max(a)", "a +")] == [None] * 4


def test_a_dim_has_a_value_at_a_point():
    a, b = varying(1, 9), varying(1, 4)
    point = {next(iter(a.atoms)): 5, next(iter(b.atoms)): 3}
    assert [value_at(dim, point) for dim in (7, a * a * b - 2 * b + 1)] == [7, 70]
