"""ONNX's If, Loop and Scan."""

from collections.abc import Sequence

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.control import carry, counted, either_branch, stacked, subgraph
from aicpu_engine.ops.records import SAME, Trait
from aicpu_engine.ops.shape_rules import Course, LoopFacts, RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.demands import Sweep
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.requirements import remark
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, checked_axis

family = onnx.family(Trait.OPAQUE)

_NO_LIMIT = 2**31 - 1  # exporters write a loop with no limit as one with this many trips, or more


@family.rule("If", outputs="outputs*", is_control_flow=True, ge_types=SAME)
def branch(cond: Value, *, context: RuleContext) -> list[Value]:
    taken = int(not cond.data[0]) if cond.is_constant and cond.data else None
    return either_branch(context, ("then_branch", "else_branch"), (), taken)


@family.rule("Loop", outputs="outputs*", is_control_flow=True)
def loop(
    trip_count: Value | None = None, cond: Value | None = None, *initial: Value, context: RuleContext
) -> list[Value]:
    return _Loop(trip_count, cond, initial, context).run()


class _Loop:
    """`carry` is given the values that change. The body sees the others, and the counters, with their elements."""

    def __init__(
        self, trip_count: Value | None, cond: Value | None, initial: Sequence[Value], context: RuleContext
    ) -> None:
        self._cond, self._initial, self._context = cond, initial, context
        self._body = subgraph(context, "body")
        self._facts = context.loop or LoopFacts(set(), {}, lambda courses: None)
        self._changing = [index for index in range(len(initial)) if index not in self._facts.unchanged]
        given = trip_count and trip_count.as_dim()
        self._count = dims.maximum(given, 0) if dims.is_dim(given) and dims.low(given) < _NO_LIMIT else None
        self._starts = (cond is None or cond.data == (True,)) and (
            trip_count is None or (dims.is_dim(given) and dims.low(given) > 0)
        )
        self._counted_to: Dim | None = None  # the trips that the condition allows
        self._heeds_condition = cond is not None or self._count is None
        limit = trip_count.ceiling if trip_count and given is None else self._count
        self._limit(0 if cond and cond.data == (False,) else limit)
        self._results: list[Value] = []  # of the last trip that was inferred, if it had the latest limit

    def _limit(self, upper: "Dim | None") -> None:
        self._trips = self._context.new_symbol("trips", "The number of trips", upper)
        self._done = dims.between(0, max(dims.high(self._trips) - 1, 0), [self._trips])

    def run(self) -> list[Value]:
        first, blocked = [self._initial[index] for index in self._changing], self._context.blocked
        try:
            final, scanned = carry(self._context, first, self._trip, self._limit_by_condition)
            if not self._results:
                scanned = self._trip(final)[len(final) :]
        except _BlockedError:
            assert blocked
            blocked.pass_over("body", may_be_taken=self._trips != 0)
            return [*self._initial, *map(_never_made, self._results[1 + len(self._initial) :])]
        trips = self._trips
        if self._count is not None and self._cond and self._cond.data == self._results[0].data == (True,):
            trips = self._count
        if (length := self._full_length(trips)) is not None:
            remark(Sweep(self._done, 0, length - 1))
        if not self._starts:
            scanned = list(map(_of_no_trips, scanned))
        return self._state(final, trips) + [stacked(value, trips) for value in scanned]

    def _full_length(self, trips: Dim) -> "Dim | None":
        """Return the number of trips if the data never end the loop early, where that is known."""
        if self._counted_to is not None:
            return self._counted_to if self._count is None else dims.minimum(self._counted_to, self._count)
        return self._count if not self._cond or trips is self._count else None

    def _state(self, changing: Sequence[Value], done: Dim) -> list[Value]:
        state = list(self._initial)
        for index, value in zip(self._changing, changing, strict=True):
            is_counter = index in self._facts.steps and value.dims == state[index].dims
            state[index] = counted(state[index], self._facts.steps[index], done) if is_counter else value
        return state

    def _trip(self, changing: list[Value]) -> list[Value]:
        number_shape, condition_shape = ((1,) * rank for rank in self._facts.scalar_ranks)
        number = Value(DataType.DT_INT64, number_shape, (self._done,))
        running = Value(DataType.DT_BOOL, condition_shape, (True,) if self._cond else None)
        self._results = self._body([number, running, *self._state(changing, self._done)])
        results = self._results[1:]
        if len(results) < len(self._initial) or not self._results:
            raise CannotRunError(f"it carries {len(self._initial)} values, but its body gives {len(results)}")
        if not self._starts and self._context.blocked and "body" in self._context.blocked:
            raise _BlockedError
        return [results[index] for index in self._changing] + results[len(self._initial) :]

    def _limit_by_condition(self, courses: dict[Dim, Course]) -> Dim:
        """The body gives the condition at its end, so it runs once more than that holds."""
        if self._heeds_condition:
            held = self._facts.max_trips({self._done: Course(0, 1)} | courses)
            held = 0 if self._results[0].data == (False,) else held
            self._counted_to = None if held is None else held + 1
            if held is not None and dims.ends(held)[1] + 1 < dims.high(self._trips):
                self._limit(held + 1)
                self._results = []
        return self._trips


class _BlockedError(Exception):
    """The body cannot run, but the loop can end before its first trip."""


def _never_made(value: Value) -> Value:
    return value.shaped(0) if value.dims is None else stacked(_of_no_trips(value), 0)


def _of_no_trips(value: Value) -> Value:
    """After no trips, onnxruntime gives 0 for each dim of a stacked output that the model does not fix."""
    if not value.dims or is_static(value.dims):
        return value
    has_run = dims.between(0, 1, ())
    return value.shaped(*(dim if isinstance(dim, int) else dim * has_run for dim in value.dims))


@family.rule("Scan", outputs="outputs*", is_control_flow=True)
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
