"""The least and the greatest element of a tensor of integers, as dims, so that `--fit` can keep indices in a table.

An interval only holds the elements. A reach is met by them, so it is kept only through ops that are known to keep it.
"""

import dataclasses
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise, zip_longest
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.symbolic import dims, scalars
from aicpu_engine.symbolic.dims import Dim, is_dim
from aicpu_engine.symbolic.requirements import is_surveying
from aicpu_engine.symbolic.scalars import INTEGER_RANGES, Reach, Real
from aicpu_engine.symbolic.values import Value

_COMPARISONS = (scalars.less, scalars.less_or_equal, scalars.greater, scalars.greater_or_equal)


def reach_of(x: Value, part: int | None = None) -> Reach | None:
    """`part` picks the elements at one place of the last dim."""
    if not is_surveying():
        return None
    width = x.dims[-1] if part is not None and x.dims else 1
    if x.data and all(map(is_dim, x.data)):
        return _of_items(x.data[part::width] if isinstance(width, int) else x.data)
    reach = x.limits.reach if x.limits else None
    if reach is None or width == 1:
        return reach
    return reach.parts[part or 0] if len(reach.parts) == width else None


def _of_items(items: Sequence[Any]) -> Reach:
    if all(isinstance(item, int) for item in items):
        least, most = min(items), max(items)
    else:
        least, most = reduce(dims.minimum, items), reduce(dims.maximum, items)
    step, *others = {after - before for before, after in pairwise(items)} or {0}
    return Reach(least, most, step if isinstance(step, int) and not others else 0)


def reaching(output: Value, reach: Reach | None) -> Value:
    """An output with no interval may have wrapped, and so gets no reach."""
    if reach is None or not output.limits or output.dtype not in INTEGER_RANGES or not is_surveying():
        return output
    return output.replace(limits=dataclasses.replace(output.limits, reach=reach))


def ramp(output: Value, first: Dim, step: int, count: Dim) -> Value:
    """Return an output whose elements go up or down in even steps."""
    return reaching(output, _ramp(first, first + (count - 1) * step, step)) if is_surveying() else output


def _ramp(first: Dim, last: Dim, step: int) -> Reach:
    return Reach(first, last, step) if step >= 0 else Reach(last, first, step)


def _ends(reach: Reach) -> tuple[Dim, Dim]:
    return (reach.least, reach.most) if reach.step >= 0 else (reach.most, reach.least)


def regrouped(output: Value, x: Value) -> Value:
    """Return an output that holds the input's elements in the same order."""
    return reaching(output, reach_of(x))


def repeated(output: Value, x: Value) -> Value:
    """Return an output that holds each of the input's elements once or more, in any order."""
    reach = reach_of(x)
    return reaching(output, reach and reach._replace(step=0, parts=()))


def stretched(output: Value, x: Value) -> Value:
    """As `repeated`, for an input that is broadcast."""
    reach = reach_of(x)
    return reaching(output, reach if not reach or output.elements == x.elements else reach._replace(step=0))


def joined(output: Value, inputs: Sequence[Value], axis: int) -> Value:
    parts = [reach for x in inputs if (reach := reach_of(x))] if output.limits and is_surveying() else []
    if len(parts) < len(inputs):
        return output
    least, most = reduce(dims.minimum, (x.least for x in parts)), reduce(dims.maximum, (x.most for x in parts))
    are_columns = axis == output.rank - 1 and all(x.shape[axis] == 1 for x in inputs)
    return reaching(output, Reach(least, most, parts=tuple(parts) if are_columns else ()))


def cut(output: Value, x: Value, bounds: dict[int, tuple[Any, Any, Any]]) -> Value:
    """Return a slice, which has a reach if the input is a ramp along one axis, or is the same everywhere."""
    if not (reach := reach_of(x)) or reach.least == reach.most:
        return reaching(output, reach)
    long = [axis for axis, dim in enumerate(x.shape) if dim != 1]
    if not reach.step or len(long) != 1:
        return output
    size, (start, _, step) = x.shape[long[0]], bounds.get(long[0], (0, None, 1))
    if not isinstance(step, int) or not is_dim(start) or dims.low(start) < 0 <= dims.high(start):
        return output
    place = dims.maximum(start + size, 0) if dims.low(start) < 0 else dims.minimum(start, size - 1)
    return ramp(output, _ends(reach)[0] + place * reach.step, reach.step * step, output.shape[long[0]])


def mapped(output: Value, function: scalars.Unary, x: Value) -> Value:
    if not (reach := reach_of(x)):
        return output
    if function is scalars.negate:
        return reaching(output, Reach(-reach.most, -reach.least, -reach.step, reach.is_worst_case))
    if function is scalars.absolute and dims.low(reach.least) >= 0:
        return reaching(output, reach)
    if function is scalars.absolute and dims.high(reach.least) <= 0 <= dims.low(reach.most):
        return reaching(output, Reach(0, dims.maximum(reach.most, -reach.least)))
    return output


def combined(output: Value, function: scalars.Binary, first: Value, second: Value) -> Value:
    if output.data or not is_surveying() or not (a := reach_of(first)) or not (b := reach_of(second)):
        return output
    if function in _COMPARISONS:  # PyTorch tests its indices for a negative one, which a ramp from 0 never holds
        outcome, *others = {function(a.least, b.most), function(a.most, b.least)}
        is_decided = outcome is not None and not others
        return output.replace(limits=Real(outcome, outcome, (), Reach(+outcome, +outcome))) if is_decided else output
    if a.step and b.step and first.dims == second.dims and function in (scalars.add, scalars.subtract):
        start, end = map(function, _ends(a), _ends(b))
        return reaching(output, _ramp(start, end, function(a.step, b.step)))
    if not _are_independent(first, a, second, b) or not (found := _of_pair(function, a, b)):
        return output
    is_stretched = output.elements != (first if a.step else second).elements
    step = 0 if is_stretched else found.step
    return reaching(output, found._replace(step=step, is_worst_case=a.is_worst_case or b.is_worst_case))


def _are_independent(first: Value, a: Reach, second: Value, b: Reach) -> bool:
    """Whether the ends of one meet the ends of the other, as those of a row and a column do."""
    if any(reach.is_worst_case or reach.least == reach.most for reach in (a, b)):
        return True
    if first.dims is None or second.dims is None:
        return False
    return all(1 in pair for pair in zip_longest(reversed(first.dims), reversed(second.dims), fillvalue=1))


def _of_pair(function: Callable[..., Any], a: Reach, b: Reach) -> Reach | None:
    if function is scalars.subtract:
        function, b = scalars.add, Reach(-b.most, -b.least, -b.step)
    if function in (scalars.add, scalars.multiply) and a.least == a.most:
        a, b = b, a
    is_uniform = b.least == b.most
    if function is scalars.add:
        return Reach(a.least + b.least, a.most + b.most, a.step * is_uniform)
    if function is scalars.multiply and is_uniform and isinstance(b.most, int):
        least, most = (a.least, a.most) if b.most >= 0 else (a.most, a.least)
        return Reach(least * b.most, most * b.most, a.step * b.most)
    are_positive = dims.low(b.least) >= 0 and (dims.low(a.least) >= 0 or is_uniform)
    if function in (scalars.minimum, scalars.maximum) or (function is scalars.multiply and are_positive):
        return Reach(function(a.least, b.least), function(a.most, b.most))
    if not is_uniform or dims.low(b.most) < 1:
        return None
    if function in (scalars.truncating_divide, scalars.floor_divide):
        return Reach(function(a.least, b.most), function(a.most, b.most))
    if function is scalars.modulo and a.least == 0 and (abs(a.step) == 1 or a.is_worst_case):
        return Reach(0, dims.minimum(a.most, b.most - 1))
    return None


def chosen(output: Value, condition: Value, first: Value, second: Value) -> Value:
    reach = reach_of(condition)
    return stretched(output, first if reach.most else second) if reach and reach.least == reach.most else output


def accumulated(output: Value, x: Value, count: Dim) -> Value:
    """Return the running sums of up to `count` elements. A mask is taken to be all ones."""
    reach = reach_of(x)
    if not reach or dims.low(reach.least) < 0 or not (reach.is_worst_case or reach.least == reach.most):
        return output
    return reaching(output, Reach(0, reach.most * count, is_worst_case=reach.is_worst_case))


def converted(output: Value, x: Value) -> Value:
    if x.dtype is DataType.DT_BOOL:
        return reaching(output, reach_of(x) or Reach(0, 1, is_worst_case=True))
    return regrouped(output, x)


def any_below(output: Value, length: Dim) -> Value:
    """Return an output whose elements the data can make anything from 0 up to a length, such as ArgMax's."""
    return reaching(output, Reach(0, length - 1, is_worst_case=True)) if is_surveying() else output
