"""ONNX's If, Loop and Scan."""

from collections.abc import Sequence

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.control import carry, either_branch, stacked, subgraph
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value, checked_axis

_NO_LIMIT = 2**31 - 1  # exporters write a loop with no limit as one with this many trips, or more


@onnx.rule("If", outputs="outputs*")
def branch(cond: Value, *, context: RuleContext) -> list[Value]:
    taken, other = subgraph(context, "then_branch")(()), subgraph(context, "else_branch")(())
    if cond.is_constant and cond.data:
        return taken if cond.data[0] else other
    return either_branch([taken, other])


@onnx.rule("Loop", outputs="outputs*")
def loop(
    trip_count: Value | None = None, cond: Value | None = None, *initial: Value, context: RuleContext
) -> list[Value]:
    body, limit = subgraph(context, "body"), trip_count and trip_count.as_dim()
    upper = dims.maximum(limit, 0) if dims.is_dim(limit) and dims.low(limit) < _NO_LIMIT else None
    trips = context.new_symbol("trips", "The number of trips", upper)
    step = Value(DataType.DT_INT64, (), (dims.between(0, max(dims.high(trips) - 1, 0), [trips]),))
    running = Value(DataType.DT_BOOL, (), (True,) if cond else None)
    goes_on: list[Value] = []

    def trip(state: list[Value]) -> list[Value]:
        results = body([step, running, *state])
        goes_on[:] = results[:1]
        return results[1:]

    final, scanned = carry(context, initial, trip, trips)
    if upper is not None and cond and cond.data == (True,) and goes_on and goes_on[0].data == (True,):
        trips = upper
    return final + [stacked(value, trips) for value in scanned]


@onnx.rule("Scan", outputs="outputs*")
def scan(
    first: Value | None = None,
    *others: Value,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    context: RuleContext,
) -> list[Value]:
    """In opset 8 the first input holds the lengths, and every tensor starts with a batch dim."""
    is_batched, body = context.opset < 9, subgraph(context, "body")
    inputs = list(others) if is_batched or first is None else [first, *others]
    if not 0 < num_scan_inputs <= len(inputs):
        raise CannotRunError(f"expected a number from 1 to {len(inputs)}", "num_scan_inputs")
    values = [value.shaped(*value.with_rank(is_batched, or_more=True)[is_batched:]) for value in inputs]
    slices: list[Value] = []
    length: Dim = 0
    for value, axis in zip(values[-num_scan_inputs:], scan_input_axes or [0] * len(values), strict=False):
        at = checked_axis(axis, value.rank, "scan_input_axes")
        length = value.shape[at]
        slices.append(value.shaped(*value.shape[:at], *value.shape[at + 1 :]))
    final, scanned = carry(context, values[:-num_scan_inputs], lambda state: body([*state, *slices]), length)
    axes = scan_output_axes or [0] * len(scanned)
    outputs = final + [stacked(value, length, axis) for value, axis in zip(scanned, axes, strict=False)]
    return [stacked(value, inputs[0].shape[0]) for value in outputs] if is_batched else outputs
