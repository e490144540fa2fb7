"""If, Loop and Scan: what holds of their outputs whichever branch is taken and however often a body runs."""

from collections.abc import Callable, Sequence
from math import inf

from onnx import TensorProto

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.data_rules import is_dim, with_axis
from aicpu_engine.formats.onnx.dims import Dim, End
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import Value, join

# Infers the subgraph in an attr from its inputs. Only the last call for an attr is reported.
Run = Callable[[str, Sequence[Value]], list[Value]]
Body = Callable[[list[Value]], list[Value]]


def _if(site: Site, run: Run) -> list[Value]:
    taken, other = run("then_branch", ()), run("else_branch", ())
    if site.input(0).is_constant and (condition := site.input(0).data):
        return taken if condition[0] else other
    return [join(a, b) for a, b in zip(taken, other, strict=True)]


def _carry(site: Site, initial: Sequence[Value], body: Body, trips: Dim) -> tuple[list[Value], list[Value]]:
    """Return what holds of the carried values after any number of trips, and the body's other outputs."""
    state = [value._replace(data=None, most=value.most if value.shape is None else None) for value in initial]
    start = list(state)
    loose: dict[tuple[int, int], Dim] = {}  # the dims that the body changes, each as a variable with no limit
    while True:
        results = body(state)
        before = list(state)
        for index, (value, result) in enumerate(zip(before, results, strict=False)):
            if value.is_sequence and value.shape == (0,) and result.shape and len(result.shape) > 1:
                state[index] = start[index] = value._replace(shape=(0, *(dims.low(d) for d in result.shape[1:])))  # type: ignore[arg-type]
            elif value.shape is None or result.shape is None or len(value.shape) != len(result.shape):
                if value.shape is not None or (dims.high(value.elements) < inf and result.elements != value.elements):
                    state[index] = value._replace(shape=None, most=site.unknown("changes the rank of a value"))
            else:
                for axis, (old, new) in enumerate(zip(value.shape, result.shape, strict=True)):
                    if old != new and (index, axis) not in loose:
                        loose[index, axis] = dims.between(0, inf, ())
                        state[index] = value._replace(
                            shape=with_axis(state[index].shape or (), axis, loose[index, axis])
                        )
        if state == before:
            break
    final = list(state)
    for (index, axis), variable in loose.items():
        shape, first, after = state[index].shape, start[index].shape, results[index].shape
        if shape and first and after:
            most = _most(first[axis], variable, after[axis], trips)
            for values in (state, final):
                dim = site.fresh(index, axis, most)
                values[index] = values[index]._replace(shape=with_axis(values[index].shape or (), axis, dim))
    return final, (body(state) if loose else results)[len(state) :]


def _most(first: Dim, before: Dim, after: Dim, trips: Dim) -> "Dim | None":
    """A carried dim is bounded if the body caps it, or adds a bounded amount on each trip."""
    growth: End = dims.high(after - before)
    if dims.high(after) < inf:
        return dims.maximum(first, after)
    return None if growth == inf else first + trips * max(int(growth), 0)


def _stacked(value: Value, length: Dim, axis: int = 0) -> Value:
    if value.shape is None:
        return Value(value.elem, None, most=value.elements * length)
    axis %= len(value.shape) + 1
    return Value(value.elem, (*value.shape[:axis], length, *value.shape[axis:]))


def _loop(site: Site, run: Run) -> list[Value]:
    initial = [site.input(index) for index in range(2, len(site.inputs))]
    (limit,) = site.numbers(0) or [None]
    # Exporters write a loop with no limit as one with the largest.
    most = dims.maximum(limit, 0) if is_dim(limit) and dims.low(limit) < 2**31 - 1 else None
    trips = site.fresh(len(initial), 0, most)
    step = dims.between(0, max(dims.high(trips) - 1, 0), [trips])
    goes_on: list[Value] = []

    def body(state: list[Value]) -> list[Value]:
        running = Value(TensorProto.BOOL, (), (True,) if site.optional(1) else None)
        condition, *results = run("body", [Value(TensorProto.INT64, (), (step,)), running, *state])
        goes_on[:] = [condition]
        return results

    final, scanned = _carry(site, initial, body, trips)
    if most is not None and site.numbers(1) == [True] and goes_on[0].data == (True,):
        trips = most
    return final + [_stacked(value, trips) for value in scanned]


def _scan(site: Site, run: Run) -> list[Value]:
    """In opset 8 the first input holds the lengths, and every tensor starts with a batch dim."""
    batched = int(site.opset < 9)
    shapes = [site.shape(index) for index in range(batched, len(site.inputs))]
    values = [Value(site.input(index).elem, shape[batched:]) for index, shape in enumerate(shapes, batched)]
    split = len(values) - site.attrs["num_scan_inputs"]
    slices: list[Value] = []
    length: Dim = 0
    for value, axis in zip(values[split:], site.attrs.get("scan_input_axes") or [0] * len(values), strict=False):
        axis = site.axis(axis, len(shape := value.shape or ()))
        length = shape[axis]
        slices.append(Value(value.elem, shape[:axis] + shape[axis + 1 :]))
    final, scanned = _carry(site, values[:split], lambda state: run("body", [*state, *slices]), length)
    axes = site.attrs.get("scan_output_axes") or [0] * len(scanned)
    outputs = final + [_stacked(value, length, axis) for value, axis in zip(scanned, axes, strict=True)]
    return [_stacked(value, shapes[0][0]) for value in outputs] if batched else outputs


RULES = {"If": _if, "Loop": _loop, "Scan": _scan}
