"""GE's ops that join tensors, or cut one into several."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import indexing, reshaping
from aicpu_engine.ops.families.elementwise import check_same_dtype
from aicpu_engine.ops.families.reshaping import divided
from aicpu_engine.ops.ge.array_parameters import along, checked_count, items_of
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.elements import computed
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.PLAIN)

_CAST_BY_GE = (DataType.DT_FLOAT16, DataType.DT_FLOAT)


def _check_joinable(x: Sequence[Value]) -> None:
    if not x:
        raise CannotRunError("there is nothing to join")
    if not all(value.dtype in _CAST_BY_GE for value in x):
        check_same_dtype(*x)


@family.rule("Concat", outputs="y:x", trait=Trait.CONCAT, twin_inputs=slice(1, None))
def concat_after_axis(concat_dim: Value, x: Value, *others: Value) -> Value:
    return concat(x, *others, concat_dim)


@family.rule("ConcatV2", trait=Trait.CONCAT, twin_inputs=slice(-1))
def concat(*inputs: Value) -> Value:
    """The last input is the axis."""
    x = inputs[:-1]
    _check_joinable(x)
    if any(value.dims is None for value in x):
        return indexing.concat(x, 0)
    return along(inputs[-1], max(value.rank for value in x), lambda at: [indexing.concat(x, at, inputs[-1])])[0]


@family.rule("ConcatOffset", trait=Trait.UNCOMMON)
def concat_offsets(concat_dim: Value, *x: Value) -> list[Value]:
    return [value.shaped(*value.with_rank(1)) for value in x]


@family.rule("Pack")
def pack(*x: Value, axis: int = 0) -> Value:
    _check_joinable(x)
    ranked = [value for value in x if value.dims is not None]
    if not ranked:
        return x[0].of_unknown_rank(x[0].elements * len(x))
    shape = ranked[0].shape
    for value in ranked[1:]:
        shape = merge_shapes(shape, value.shape, value)
    at = checked_axis(axis, len(shape) + 1, "axis")
    return computed(x[0].shaped(*shape[:at], len(x), *shape[at:]), lambda *arrays: np.stack(arrays, at), *x)


@family.rule("Unpack")
def unpack(x: Value, *, num: int, axis: int = 0, context: RuleContext) -> list[Value]:
    at = 0 if x.dims is None else checked_axis(axis, x.rank, "axis")
    count = checked_count(num, "num", context, least=0, rank=len((x.dims or ())[1:]))
    if x.dims is None:
        return [x.like()] * count
    dims.merge(x.dims[at], count, f"dim {at} and num", "num")
    rest = (*x.dims[:at], *x.dims[at + 1 :])
    return [reshaping.regrouped(part, rest) for part in indexing.split(x, at, [1] * count, "num")]


@family.rule("Split", outputs="y*:x", trait=Trait.SPLIT, twin_inputs=slice(1, None))
def split(split_dim: Value, x: Value, *, num_split: int, context: RuleContext) -> list[Value]:
    count = checked_count(num_split, "num_split", context, rank=len(x.dims or ()))

    def parts(at: int) -> list[Value]:
        return indexing.split(x, at, [divided(x.shape[at], count, f"dim {at}", x)] * count, x)

    try:
        return along(split_dim, x.rank, parts)
    except ShapeUnknownError:
        return [x.of_unknown_rank(dims.floor_div(x.elements, count))] * count


@family.rule("SplitV", trait=Trait.SPLIT, twin_inputs=slice(1))
def split_by_sizes(
    x: Value, size_splits: Value, split_dim: Value, *, num_split: int, context: RuleContext
) -> list[Value]:
    sizes = items_of(size_splits, checked_count(num_split, "num_split", context, rank=len(x.dims or ())))
    if sizes.count(-1) > 1:
        raise CannotRunError("only one size may be -1", size_splits)
    try:
        return along(split_dim, x.rank, partial(_parts, x, sizes, size_splits))
    except ShapeUnknownError:
        return [x.of_unknown_rank(x.elements)] * num_split


def _parts(x: Value, sizes: list[Any], culprit: Value, at: int) -> list[Value]:
    """A size of -1 takes what is left, and so does the only size that is not known."""
    is_open = [size is None or dims.low(size) <= -1 <= dims.high(size) for size in sizes]
    left = x.shape[at] - dims.total(size for size, unknown in zip(sizes, is_open, strict=True) if not unknown)
    if dims.high(left) < 0:
        raise CannotRunError(f"the sizes add up to more than dim {at}, which is {dims.text(x.shape[at])}", culprit)
    is_only = sum(is_open) == 1
    lengths = [
        size if not unknown else left if is_only else dims.found_at_run_time(0, left)
        for size, unknown in zip(sizes, is_open, strict=True)
    ]
    return indexing.split(x, at, lengths, culprit)
