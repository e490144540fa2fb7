"""Ops that keep a tensor's elements, or repeat them, under another shape."""

import itertools
from collections.abc import Sequence
from math import inf
from typing import Any

import numpy as np

from aicpu_engine.dtypes import DataType
from aicpu_engine.symbolic import dims, reach
from aicpu_engine.symbolic.demands import leave_unchecked
from aicpu_engine.symbolic.dims import Dim, Poly, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import computed, holding
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.intervals import taken_from
from aicpu_engine.symbolic.requirements import Relation, demand, require
from aicpu_engine.symbolic.shapes import broadcast_shapes, is_static, largest_dim
from aicpu_engine.symbolic.values import MAX_CASES, Case, Shape, Value, checked_axis, is_small, to_shape

_MAX_RANK = 256  # no runtime takes more dims


def regrouped(x: Value, shape: Sequence[Dim]) -> Value:
    """Return the same elements under a shape that is known to hold them."""
    return Value(x.dtype, tuple(shape), x.data if is_static(shape) else None, x.max_elements, limits=x.limits)


def no_larger(x: Value, rank: int, count: "Dim | None" = None) -> Value:
    """Return a tensor of the input's dims in an order that only the run decides."""
    largest = largest_dim(x.shape)
    return Value(
        x.dtype, tuple(found_at_run_time(0, largest) for _ in range(rank)), None, x.elements if count is None else count
    )


def shape_of(x: Value, dtype: DataType, start: int = 0, end: int | None = None) -> Value:
    if x.dims is None:
        return Value(dtype, (dims.between(0, _MAX_RANK, ()),))
    part = x.dims[start:end]
    return holding(Value(dtype, (len(part),)), part)


def size_of(x: Value, dtype: DataType) -> Value:
    count = dims.between(0, dims.high(x.elements), [x.elements]) if x.dims is None else dims.product(x.dims)
    return holding(Value(dtype, ()), [count])


def reshape(x: Value, shape: Value | Sequence[int], *, zero_copies: bool = False) -> Value:
    """One -1 takes what is left. With `zero_copies` a 0 stands for the input's dim, as in ONNX."""
    try:
        target = shape.numbers() if isinstance(shape, Value) else list(shape)
    except ShapeUnknownError:
        return x.of_unknown_rank(x.elements)
    given, target = target, [_target_dim(x, axis, dim, zero_copies) for axis, dim in enumerate(target)]
    known = [dim for dim in target if dim is not None and dim != -1]
    if any(dims.low(dim) < 0 for dim in known) or target.count(-1) > 1:
        raise CannotRunError("the shape may hold one -1, and no other negative dim", shape)
    rest = list(x.dims) if x.dims is not None and x.max_elements is None else [x.elements]
    divisors = []
    for dim in known:
        rest.remove(dim) if dim in rest else divisors.append(dim)
    total, divisor = dims.product(rest), dims.product(divisors)
    open_count = len(target) - len(known)
    is_exact = x.max_elements is None and divisor != 0
    is_checkable = is_exact and is_static([total, *known]) and 0 not in known
    if is_checkable and (dims.floor_div(total, divisor) * divisor != total if open_count else total != divisor):
        raise CannotRunError("the new shape does not hold as many elements as the input", shape)
    if is_exact and total != divisor and None not in target and all(dims.high(dim) > 0 for dim in known):
        relation: Relation = "is a multiple of" if open_count else "equals"
        _require_count(total, relation, divisor, [] if open_count else [dim for dim in known if dim not in divisors])
    if None in target:
        leave_unchecked(x)
    for dim in known if zero_copies and -1 in target else ():
        if dims.low(dim) == 0:
            demand(dim, "is at least", 1, "a -1 cannot be worked out beside a dim of 0")
    if 0 in known and x.max_elements is None:
        demand(x.elements, "equals", 0, "the new shape must hold as many elements as the input")
    # The -1 of an empty tensor takes what its other dims hold.
    left = dims.floor_div(total, divisor) if divisor != 0 else _filled_count(x)
    is_beside_0 = dims.low(divisor) == 0 or (any(dims.low(dim) == 0 for dim in known) and dims.ends(total)[1] == 0)
    if x.may_be_empty and None in target and (open_count > 1 or any(dims.low(dim) == 0 for dim in known)):
        ceiling = shape.ceiling if isinstance(shape, Value) else None
        limits = [_limit_if_empty(x, axis, dim, ceiling, zero_copies) for axis, dim in enumerate(given)]
    elif open_count == 1 and is_exact and not zero_copies and is_beside_0 and dims.high(total) < inf:
        limits = [dims.maximum(left, _filled_count(x.shaped(*rest) if x.dims is not None else x))] * len(target)
    elif open_count == 1 and is_exact:
        for dim, copied in zip(target, x.dims or (), strict=False) if zero_copies else ():
            if isinstance(dim, Poly) and dim.low == 0 and dim in given and not _divides(dim, copied):
                left = dims.one_of(left * dims.minimum(dim, 1), left)  # its 0 copies a dim, and the -1 is then 0
        return regrouped(x, [left if dim is None or dim == -1 else dim for dim in target])
    else:
        limits = [left] * len(target)
    least = 0 if x.may_be_empty else 1
    result = tuple(
        found_at_run_time(least, limit) if dim is None or dim == -1 else dim
        for dim, limit in zip(target, limits, strict=True)
    )
    if open_count or dims.high(dims.product(result)) > dims.high(x.elements):
        return reach.regrouped(taken_from(Value(x.dtype, result, None, x.elements), x), x)
    data = x.data if is_static(result) and dims.product(result) == x.elements else None
    return reach.regrouped(taken_from(Value(x.dtype, result, data), x), x)


def _require_count(total: Dim, relation: Relation, divisor: Dim, shared: Sequence[Dim]) -> None:
    """`shared` are the dims that both shapes have. Where one is 0, neither holds anything, whatever the others are."""
    words = "the new shape must hold as many elements as the input"
    filled = dims.product(dims.minimum(dim, 1) for dim in shared if dims.low(dim) == 0)
    require(total * filled, relation, divisor * filled, words)
    if any(source.kind != "input" for source in dims.sources([filled])):  # the data cannot be relied on to empty it
        demand(total, relation, divisor, words)


def _filled_count(x: Value) -> Dim:
    """Return the product of the dims that are not 0."""
    if x.dims is None:
        return dims.between(0, inf, [x.elements])
    return dims.product(dims.maximum(dim, 1) for dim in x.dims)


def _limit_if_empty(x: Value, axis: int, dim: Any, ceiling: "Dim | None", zero_copies: bool) -> "Dim | None":
    """Another dim may be 0, and then the number of elements does not limit this one."""
    most = dim if is_dim(dim) else ceiling
    if most is None or x.dims is None:
        return None
    if not is_dim(dim) or dims.low(dim) < 0:
        return dims.maximum(most, _filled_count(x))
    return dims.maximum(most, x.dims[axis]) if zero_copies and axis < x.rank else most


def _target_dim(x: Value, axis: int, dim: Any, zero_copies: bool) -> "Dim | None":
    if not is_dim(dim) or (isinstance(dim, Poly) and dim.low < 0):
        return None
    if not zero_copies or dims.low(dim) != 0:
        return dim
    if x.dims is None:
        return None
    if axis >= len(x.dims):
        return None if dim == 0 else dim
    copied = x.dims[axis]
    if dims.low(copied) < 0:  # its interval is loose, and it must not pass for a negative dim
        copied = dims.maximum(copied, 0)
    if dim == 0 or _divides(dim, copied):
        return copied if dim == 0 else dim
    is_harmless = dims.high(copied) <= dims.high(dim) and _divides(dim, x.elements)
    return dim if is_harmless else dims.either(dim, copied)


def _divides(factor: Dim, dim: Dim) -> bool:
    return dims.floor_div(dim, factor) * factor == dim


def flatten(x: Value, axis: int) -> Value:
    """Return a matrix of the dims before the axis by those from it on."""
    if x.dims is None:
        return reshape(x, Value(DataType.DT_INT64, (2,)))
    at = axis if axis == x.rank else checked_axis(axis, x.rank, "axis")
    return regrouped(x, (dims.product(x.dims[:at]), dims.product(x.dims[at:])))


def squeeze(x: Value, axes: Sequence[Any], culprit: object = None) -> Value:
    """With no axes, every dim of 1 goes. An axis is None where it is not known."""
    if x.dims is None:
        return x.of_unknown_rank(x.elements)
    if not axes and (doubtful := [dim for dim in dict.fromkeys(x.dims) if isinstance(dim, Poly) and dim.low <= 1]):
        return x.of_unknown_rank(x.elements).replace(cases=_squeezed_cases(x, doubtful))
    if not is_static(axes):
        return no_larger(x, x.rank - 1) if len(axes) == 1 else x.of_unknown_rank(x.elements)
    gone = {checked_axis(axis, x.rank, culprit) for axis in axes} or {at for at, dim in enumerate(x.dims) if dim == 1}
    for axis in gone:
        dims.merge(x.dims[axis], 1, f"dim {axis} and 1", x)
    return regrouped(x, [dim for axis, dim in enumerate(x.dims) if axis not in gone])


def _squeezed_cases(x: Value, doubtful: Sequence[Dim]) -> tuple[Case, ...]:
    """Each of the doubtful dims is either 1, and goes, or stays."""
    if 2 ** len(doubtful) > MAX_CASES:
        return ()
    cases = []
    for choice in itertools.product((False, True), repeat=len(doubtful)):
        is_one = dict(zip(doubtful, choice, strict=True))
        kept = regrouped(x, [dim for dim in x.shape if not is_one.get(dim, dim == 1)])
        cases.append(Case(kept, frozenset(is_one.items())))
    return tuple(cases)


def unsqueeze(x: Value, axes: Sequence[Any], culprit: object = None) -> Value:
    if x.dims is None:
        return x.of_unknown_rank(x.elements)
    rank = x.rank + len(axes)
    if not is_static(axes):
        return no_larger(x, rank)
    added = {checked_axis(axis, rank, culprit) for axis in axes}
    if len(added) < len(axes):
        raise CannotRunError("an axis is given twice", culprit)
    kept = iter(x.dims)
    return regrouped(x, [1 if axis in added else next(kept) for axis in range(rank)])


def transpose(x: Value, order: Sequence[Any] | None, culprit: object = None) -> Value:
    """With no order, the dims are reversed."""
    if x.dims is None:
        return x.like()
    if order is not None and not is_static(order):
        return no_larger(x, x.rank)
    axes = range(x.rank)[::-1] if order is None else [checked_axis(axis, x.rank, culprit) for axis in order]
    if sorted(axes) != list(range(x.rank)):
        raise CannotRunError(f"the order must name each of the input's {x.rank} axes once", culprit)
    output = Value(x.dtype, tuple(x.dims[axis] for axis in axes), None, x.max_elements)
    return reach.repeated(taken_from(computed(output, lambda array: array.transpose(axes), x), x), x)


def expand(x: Value, shape: Value) -> Value:
    """Broadcast the input and the shape against each other."""
    target = shape.numbers()
    target = [1] * (x.rank - len(target)) + target
    if None in target:
        leave_unchecked(x)
    for back, dim in enumerate(reversed(x.shape), 1):
        if not is_dim(target[-back]) and dims.low(dim) > 1:
            target[-back] = dim
    result: Any = broadcast_shapes([x.shape, to_shape(target, shape, shape.ceiling)])
    output = computed(Value(x.dtype, result), lambda array: np.broadcast_to(array, result), x)
    return reach.stretched(taken_from(output, x), x)


def fill(shape: Shape, value: Value) -> Value:
    """Return a tensor of the value's dtype that holds it everywhere."""
    output = value.shaped(*shape)
    count: Any = dims.product(shape)
    if value.data and is_small(shape):
        return holding(output, value.data[:1] * count)
    return reach.repeated(taken_from(output, value), value)


def tile(x: Value, repeats: Sequence[Any], culprit: object = None, ceiling: "Dim | None" = None) -> Value:
    """`ceiling` limits the repeats that are not known."""
    if len(repeats) != x.rank:
        raise CannotRunError(f"expected {x.rank} repeats, one for each dim, found {len(repeats)}", culprit)

    def length(dim: Dim, count: Any) -> Dim:
        if is_dim(count):
            demand(count, "is at least", 0, "no count of repeats may be negative")
            return dim * count
        return 0 if dim == 0 else found_at_run_time(0, None if ceiling is None else dim * ceiling)

    shape = to_shape(list(map(length, x.shape, repeats)), culprit)
    is_followed = is_static(repeats) and min(repeats, default=0) >= 0
    output = x.shaped(*shape)
    output = computed(output, lambda array: np.tile(array, repeats), x) if is_followed else output
    return reach.repeated(taken_from(output, x), x)


def pad(
    x: Value, before: Sequence[Any], after: Sequence[Any], culprit: object = None, ceiling: "Dim | None" = None
) -> Value:
    """Each list has an amount for every dim. A negative one crops. `ceiling` limits those that are not known."""
    if not len(before) == len(after) == x.rank:
        raise CannotRunError(f"expected two amounts for each of the input's {x.rank} dims", culprit)

    def length(dim: Dim, *amounts: Any) -> Dim:
        if all(map(is_dim, amounts)):
            return dims.without_remainders(dims.total([dim, *amounts]))
        if ceiling is None:
            return found_at_run_time()
        return found_at_run_time(0, dims.total([dim, *(item if is_dim(item) else ceiling for item in amounts)]))

    return x.shaped(*to_shape(list(map(length, x.shape, before, after)), culprit))


def divided(dim: Dim, parts: int, what: str, culprit: object) -> Dim:
    """Divide a dim that must be a multiple of `parts`."""
    part = dims.floor_div(dim, parts)
    if dims.high(part) * parts < dims.low(dim):
        raise CannotRunError(f"{what} is {dims.text(dim)}, which is not a multiple of {parts}", culprit)
    require(dim, "is a multiple of", parts, f"{what} must be a multiple of {parts}")
    return part
