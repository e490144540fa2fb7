"""GE's ops that deal rows out to several tensors, or collect them in one."""

from collections import Counter
from functools import reduce

from aicpu_engine.allowance import expect_outputs
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.elementwise import check_same_dtype
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Shape, Value

family = ge.family(Trait.OPAQUE)

INT64 = DataType.DT_INT64
_MAX_PARTITIONS = 10_000


def _row_shape(x: Value, indices: Value) -> Shape:
    """Return the dims of `x` after those that it shares with its indices."""
    shape = x.with_rank(indices.rank, or_more=True)
    merge_shapes(indices.shape, shape[: indices.rank], x)
    return shape[indices.rank :]


@family.rule("DynamicPartition")
def partitioned(x: Value, partitions: Value, *, num_partitions: int, context: RuleContext) -> list[Value]:
    if not 1 <= num_partitions <= _MAX_PARTITIONS:
        raise CannotRunError(f"expected 1 to {_MAX_PARTITIONS} outputs, found {num_partitions}", "num_partitions")
    expect_outputs(num_partitions, len(x.dims or ()) - len(partitions.dims or ()) + 1, context.output_count or 0)
    if x.dims is None or partitions.dims is None:
        return [x.of_unknown_rank(found_at_run_time(0, x.elements)) for _ in range(num_partitions)]
    row = _row_shape(x, partitions)
    if partitions.is_constant:
        counts = Counter(partitions.integers())
        if strays := [index for index in counts if not 0 <= index < num_partitions]:
            raise CannotRunError(f"there is no partition {strays[0]} among {num_partitions}", partitions)
        return [x.shaped(counts[index], *row) for index in range(num_partitions)]
    rows = dims.product(merge_shapes(partitions.dims, x.dims[: partitions.rank]))
    return [x.shaped(rows if num_partitions == 1 else found_at_run_time(0, rows), *row) for _ in range(num_partitions)]


@family.rule("DynamicStitch ParallelDynamicStitch")
def stitched(*inputs: Value) -> Value:
    """The output reaches to the largest index, however few rows there are."""
    if not inputs or len(inputs) % 2:
        raise CannotRunError(f"expected as many tensors as lists of indices, found {len(inputs)} inputs in all")
    lists, tensors = inputs[: len(inputs) // 2], inputs[len(inputs) // 2 :]
    check_same_dtype(*tensors)
    ranked = [(x, indices) for x, indices in zip(tensors, lists, strict=True) if None not in (x.dims, indices.dims)]
    if not ranked:
        return tensors[0].of_unknown_rank(dims.unbounded("has an input of unknown rank"))
    row = _row_shape(*ranked[0])
    for x, indices in ranked[1:]:
        row = merge_shapes(row, _row_shape(x, indices), x)
    output = tensors[0].shaped(reduce(dims.maximum, map(_rows_reached, lists)), *row)
    length = output.shape[0]
    if row or not isinstance(length, int) or not all(indices.is_constant for indices in lists):
        return output
    # TensorFlow's gradients build the shape of a reduction in this way.
    items = {
        index: x.data[at] if x.data else None
        for x, indices in zip(tensors, lists, strict=True)
        for at, index in enumerate(indices.integers())
    }
    return holding(output, [items[index] for index in range(length)] if len(items) == length else None)


def _rows_reached(indices: Value) -> Dim:
    if dims.high(indices.elements) == 0:
        return 0
    if not indices.data or not all(map(is_dim, indices.data)):
        return found_at_run_time(why="it reaches to the largest index; give the indices' const_value if they have one")
    if any(dims.high(index) < 0 for index in indices.data):
        raise CannotRunError("an index must not be negative", indices)
    largest: Dim = reduce(dims.maximum, indices.data)
    return largest + 1


@family.rule("Batch")
def batched(first: Value, *others: Value, max_batch_size: int, allowed_batch_sizes: list[int]) -> list[Value]:
    """One of the steps that run together gets the rows of them all, and an index with a row for each step."""
    if max_batch_size < 1:
        raise CannotRunError(f"expected 1 or more, found {max_batch_size}", "max_batch_size")
    rows = found_at_run_time(0, max([max_batch_size, *allowed_batch_sizes]))
    tensors = [
        x.of_unknown_rank(dims.unbounded("has an input of unknown rank"))
        if x.dims is None
        else x.shaped(rows, *x.with_rank(1, or_more=True)[1:])
        for x in (first, *others)
    ]
    limit = max_batch_size if first.dims and dims.low(first.dims[0]) > 0 else None
    steps = found_at_run_time(0, limit, why="any number of steps with no rows fit in a batch")
    return [*tensors, Value(INT64, (steps, 3)), Value(INT64, ())]
