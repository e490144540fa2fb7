"""Products of matrices."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.elements import multiplied
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import broadcast_shapes
from aicpu_engine.symbolic.values import Value


def product_dtype(x: Value, weights: Value) -> ElementType:
    """Ascend sums the products of a quantised convolution or matmul in int32."""
    narrow = (DataType.DT_INT4, DataType.DT_INT8)
    is_quantised = x.dtype in narrow or (x.dtype is DataType.DT_INT16 and weights.dtype in narrow)
    return DataType.DT_INT32 if is_quantised else x.dtype


def matmul(a: Value, b: Value, transpose_a: bool = False, transpose_b: bool = False) -> Value:
    """Multiply as numpy does: leading dims broadcast, and a vector loses the dim that it is given."""
    left, right = a.with_rank(1, or_more=True), b.with_rank(1, or_more=True)
    rows, inner = (
        ((), left[0]) if len(left) == 1 else ((left[-1],), left[-2]) if transpose_a else ((left[-2],), left[-1])
    )
    columns, other = (
        ((), right[0]) if len(right) == 1 else ((right[-2],), right[-1]) if transpose_b else ((right[-1],), right[-2])
    )
    dims.merge(inner, other, "the inner dims of the two matrices", b)
    return Value(product_dtype(a, b), (*broadcast_shapes([left[:-2], right[:-2]]), *rows, *columns))


def einsum(inputs: Sequence[Value], equation: str) -> Value:
    """Dims with one label broadcast. With no `->`, the output has the labels that occur once, in order."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    if len(terms) != len(inputs):
        raise CannotRunError(f"the equation has {len(terms)} terms, but the op {len(inputs)} inputs", "equation")
    lengths: dict[str, Dim] = {}
    batches = []
    for term, value in zip(terms, inputs, strict=True):
        before, ellipsis, after = term.partition("...")
        shape = value.with_rank(len(before + after), or_more=bool(ellipsis))
        end = len(shape) - len(after)
        batches.append(shape[len(before) : end])
        for label, dim in zip(before + after, shape[: len(before)] + shape[end:], strict=True):
            lengths[label] = dims.broadcast(lengths.get(label, 1), dim)
    if not arrow:
        right = "..." + "".join(sorted(label for label in lengths if left.count(label) == 1))
    before, ellipsis, after = right.partition("...")
    if not lengths.keys() >= set(before + after):
        raise CannotRunError("the output has a label that no input has", "equation")
    batch = broadcast_shapes(batches) if ellipsis else ()
    output = inputs[0].shaped(*map(lengths.__getitem__, before), *batch, *map(lengths.__getitem__, after))
    try:
        return multiplied(output, partial(np.einsum, equation), *inputs)
    except (ValueError, TypeError):  # numpy takes fewer equations than the runtimes do
        return output
