"""Ops that reduce some axes of a tensor to one element."""

from collections.abc import Sequence
from typing import Any

from aicpu_engine.ops.families.reshaping import no_larger
from aicpu_engine.symbolic import dims, intervals, scalars
from aicpu_engine.symbolic.dims import found_at_run_time
from aicpu_engine.symbolic.elements import reduced
from aicpu_engine.symbolic.scalars import Binary
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, checked_axis


def reduce_axes(
    x: Value, axes: Sequence[Any] | None, keep_dims: bool, function: Binary | None = None, culprit: object = "axes"
) -> Value:
    """Reduce the axes, or all of them if `axes` is None. An axis is None where it is not known.

    `function` is the op on two elements, if shapes are computed with it.
    """
    if axes is None and not keep_dims:
        output = x.shaped()
    elif axes is None or is_static(axes):
        gone = set(range(x.rank)) if axes is None else {checked_axis(axis, x.rank, culprit) for axis in axes}
        kept = (1 if axis in gone else dim for axis, dim in enumerate(x.shape) if keep_dims or axis not in gone)
        output = x.shaped(*kept)
    else:
        at_least_one = [dims.maximum(dim, 1) for dim in x.shape]  # an empty axis is reduced to one element
        if keep_dims:
            return x.shaped(*(found_at_run_time(0, dim) for dim in at_least_one))
        count = dims.product(at_least_one)
        if x.may_be_empty:  # the empty axis may be one that stays
            count = dims.between(0, dims.ends(count)[1], [count])
        # Two axes that are not known may be the same one.
        return no_larger(x, max(x.rank - 1, 0), count) if len(axes) == 1 else x.of_unknown_rank(count)
    if function is None:
        return output
    output = reduced(output, function, x, None if axes is None else {axis % x.rank for axis in axes})
    if not x.limits and not x.data:
        return output
    count = x.elements if axes is None else dims.product(x.shape[axis] for axis in {axis % x.rank for axis in axes})
    if function is scalars.add:
        return intervals.summed(output, x, count)
    if function not in (scalars.minimum, scalars.maximum):
        return output
    if dims.low(count) > 0 and x.max_elements is None:
        return intervals.taken_from(output, x)
    # The largest of no elements is the dtype's lowest value, or 0 in some runtimes. The smallest is its highest.
    each, widest = intervals.limits_of(x), intervals.limits_of(x.like())
    if function is scalars.minimum:
        return intervals.within(output, scalars.Real(min(each.low, 0), widest.high, each.operands))
    return intervals.within(output, scalars.Real(widest.low, max(each.high, 0), each.operands))
