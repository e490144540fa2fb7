"""Reading the axes, shapes and counts that GE's array ops take. Any of them may be known only at run time."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from aicpu_engine.allowance import expect_outputs
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.requirements import collecting
from aicpu_engine.symbolic.values import Shape, Value, checked_axis, to_shape
from aicpu_engine.text import quoted

Ints = Sequence[int]

MAX_LISTED = 4096  # the most outputs, or numbers in a list, that an attr alone may ask for
_MAX_AXES_TRIED = 32


def items_of(parameter: Value, count: int | None = None) -> list[Any]:
    """Return a parameter's integers, with None for those that are not known. `count` is how many it must have."""
    if count is not None and parameter.dims is not None:
        dims.merge(dims.product(parameter.dims), count, "the number of elements and the number expected", parameter)
    items = [None] * count if count is not None and parameter.data is None else parameter.numbers()
    if wrong := [item for item in items if isinstance(item, float)]:
        raise CannotRunError(f"expected integers, found {quoted(wrong[0])}", parameter)
    return [item + 0 if is_dim(item) else None for item in items]  # numpy would take a bool index as a mask


def has_known_length(parameter: Value) -> bool:
    try:
        parameter.numbers()
    except ShapeUnknownError:
        return False
    return True


def check_list(parameter: Value) -> None:
    if parameter.dims is not None and parameter.rank > 1:
        raise CannotRunError(f"expected rank 1, found rank {parameter.rank}", parameter)


def shape_in(parameter: Value) -> Shape:
    check_list(parameter)
    return to_shape(items_of(parameter), parameter)


def checked_count(count: int, attr: str, context: RuleContext, least: int = 1, rank: int = 0) -> int:
    """Return the number of outputs that an attr asks for. `rank` is theirs, where it may be high."""
    most = max(MAX_LISTED, context.output_count or 0)
    if not least <= count <= most:
        raise CannotRunError(f"expected from {least} to {most} outputs, found {count}", attr)
    expect_outputs(count, rank, context.output_count or 0)
    return count


def up_to(x: Value) -> Value:
    """Return a tensor that is no larger than the input in any dim."""
    return x.like() if x.dims is None else x.like().replace(dims=tuple(found_at_run_time(0, dim) for dim in x.dims))


def along(axis: Value, rank: int, rule: Callable[[int], Sequence[Value]]) -> list[Value]:
    """Apply a rule to the axis that an input names. If that is not a constant, cover every axis that can run."""
    given = axis.as_dim()
    if isinstance(given, int):
        return list(rule(checked_axis(given, rank, axis)))
    if rank > _MAX_AXES_TRIED:
        raise ShapeUnknownError("has an axis that is not a constant")
    found, fault = [], CannotRunError("a scalar has no axis", axis)
    for at in range(rank):
        try:
            with collecting():  # what one axis requires need not hold
                found.append(rule(at))
        except CannotRunError as error:
            fault = error
    if not found:
        raise fault
    return [_any_of(choices) for choices in zip(*found, strict=True)]


def _any_of(choices: Sequence[Value]) -> Value:
    first = choices[0]
    if all(choice.dims == first.dims for choice in choices):
        return first if len(choices) == 1 else first.shaped(*first.shape)
    shape = tuple(map(_any_dim, zip(*(choice.shape for choice in choices), strict=True)))
    return Value(first.dtype, shape, None, reduce(dims.maximum, (choice.elements for choice in choices)))


def _any_dim(choices: Sequence[Dim]) -> Dim:
    return choices[0] if len(set(choices)) == 1 else found_at_run_time(0, reduce(dims.maximum, choices))
