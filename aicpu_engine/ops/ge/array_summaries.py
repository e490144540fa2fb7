"""GE's array ops that compare shapes or sequences, or sum a sequence up."""

from functools import reduce
from typing import Any

from aicpu_engine.ops.ge.array_parameters import Ints, has_known_length, items_of, shape_in
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, to_shape

family = ge.family(Trait.UNCOMMON)

_FINGERPRINT_BYTES = 8


def _longer(x1: Value, x2: Value) -> Dim:
    return dims.maximum(x1.with_rank(1)[0], x2.with_rank(1)[0])


def _aligned(x1: Value, x2: Value) -> list[list[Any]]:
    """Return two shapes, with 1s in front of the shorter."""
    shapes = [items_of(x1), items_of(x2)]
    return [[1] * (max(map(len, shapes)) - len(shape)) + shape for shape in shapes]


@family.rule("BroadcastArgs", trait=Trait.OPAQUE)
def broadcast_shape(x1: Value, x2: Value) -> Value:
    output = x1.shaped(_longer(x1, x2))
    if not has_known_length(x1) or not has_known_length(x2):
        return output
    pairs = zip(*_aligned(x1, x2), strict=True)
    return holding(output, [None if None in pair else reduce(dims.broadcast, to_shape(pair)) for pair in pairs])


@family.rule("BroadcastGradientArgs", trait=Trait.OPAQUE)
def broadcast_axes(x1: Value, x2: Value) -> list[Value]:
    """Each output lists the axes where its shape has 1, unless the shapes are equal."""
    longer = _longer(x1, x2)
    if not has_known_length(x1) or not has_known_length(x2):
        return [x1.shaped(found_at_run_time(0, longer)) for _ in range(2)]
    broadcast_shape(x1, x2)  # refuses shapes that do not broadcast
    if x1.data is not None and None not in x1.data and x1.data == x2.data:
        return [x1.shaped(0)] * 2
    shapes = _aligned(x1, x2)
    may_be_equal = x1.dims == x2.dims and not is_static(shapes[0] + shapes[1])
    outputs = []
    for shape in shapes:
        axes = [axis for axis, dim in enumerate(shape) if dim is None or dims.low(dim) <= 1 <= dims.high(dim)]
        is_sure = not axes or (not may_be_equal and all(shape[axis] == 1 for axis in axes))
        outputs.append(holding(x1.shaped(len(axes)), axes) if is_sure else x1.shaped(found_at_run_time(0, len(axes))))
    return outputs


@family.rule("EditDistance", outputs="output:float32")
def edit_distance(
    hypothesis_indices: Value,
    hypothesis_values: Value,
    hypothesis_shape: Value,
    truth_indices: Value,
    truth_values: Value,
    truth_shape: Value,
) -> Value:
    first, second = shape_in(hypothesis_shape), shape_in(truth_shape)
    if len(first) != len(second) or len(first) < 2:
        raise CannotRunError(
            f"the shapes need one rank, 2 or more, but have {len(first)} and {len(second)}", truth_shape
        )
    return truth_values.shaped(*map(dims.maximum, first[:-1], second[:-1]))


@family.rule("Fingerprint", outputs="y:uint8")
def fingerprint(data: Value, method: Value) -> Value:
    return data.shaped(data.with_rank(1, or_more=True)[0], _FINGERPRINT_BYTES)


@family.rule("TfIdfVectorizer", outputs="output:float32")
def count_ngrams(x: Value, *, ngram_indexes: Ints) -> Value:
    if x.rank not in (1, 2):
        raise CannotRunError(f"expected rank 1 or 2, found rank {x.rank}", x)
    if not ngram_indexes or min(ngram_indexes) < 0:
        raise CannotRunError("expected one index or more, none of them negative", "ngram_indexes")
    return x.shaped(*x.shape[:-1], max(ngram_indexes) + 1)
