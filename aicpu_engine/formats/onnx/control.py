"""If, Loop and Scan: what holds of their outputs whichever branch is taken and however often a body runs."""

from collections.abc import Callable, Mapping, Sequence
from math import inf

from onnx import TensorProto

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.data_rules import is_dim, with_axis
from aicpu_engine.formats.onnx.dims import Dim
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import Value, join

# Infers the subgraph in an attr from its inputs. Only the last call for an attr is reported.
Run = Callable[[str, Sequence[Value]], list[Value]]
Body = Callable[[list[Value]], list[Value]]
Place = tuple[int, int]  # a carried value, and an axis of it

_TRIALS, _SETTLING = 33, 3


def _if(site: Site, run: Run) -> list[Value]:
    taken, other = run("then_branch", ()), run("else_branch", ())
    if site.input(0).is_constant and (condition := site.input(0).data):
        return taken if condition[0] else other
    return [join(a, b) for a, b in zip(taken, other, strict=True)]


def _carry(site: Site, initial: Sequence[Value], body: Body, trips: Dim) -> tuple[list[Value], list[Value]]:
    """Return what holds of the carried values after any number of trips, and the body's other outputs."""
    start, changes, results = _loosen(site, initial, body)
    limits = {place: _most(_at(start, place), before, _at(results, place), trips) for place, before in changes.items()}
    if None in limits.values():
        limits |= _by_trial(start, limits, body, trips)
    during = {
        (i, axis): site.inner(f"carried{i}.{axis}", f"Dim {axis} of carried value {i}", most)
        for (i, axis), most in limits.items()
    }
    after = {place: site.fresh(*place, dim) for place, dim in during.items()}  # a limit on these is none on the body
    return _with(start, after), (body(_with(start, during)) if during else results)[len(start) :]


def _at(values: list[Value], place: Place) -> Dim:
    return (values[place[0]].shape or ())[place[1]]


def _with(values: list[Value], changes: Mapping[Place, Dim]) -> list[Value]:
    changed = list(values)
    for (index, axis), dim in changes.items():
        changed[index] = changed[index]._replace(shape=with_axis(changed[index].shape or (), axis, dim))
    return changed


def _loosen(site: Site, initial: Sequence[Value], body: Body) -> tuple[list[Value], dict[Place, Dim], list[Value]]:
    """Find the dims that the body changes. Return the start, a variable with no limit for each, and the results."""
    start = [value._replace(data=None, most=value.most if value.shape is None else None) for value in initial]
    changes: dict[Place, Dim] = {}
    while True:
        state = _with(start, changes)
        results = body(state)
        for index, (value, result) in enumerate(zip(state, results[: len(state)], strict=True)):
            if value.is_sequence and value.shape == (0,) and result.shape and len(result.shape) > 1:
                start[index] = value._replace(shape=(0,) * len(result.shape))
            elif value.shape is None or result.shape is None or len(value.shape) != len(result.shape):
                if value.shape is not None or (dims.high(value.elements) < inf and result.elements != value.elements):
                    start[index] = value._replace(shape=None, most=site.unknown("changes the rank of a value"))
                    changes = {place: dim for place, dim in changes.items() if place[0] != index}
            else:
                for axis, (old, new) in enumerate(zip(value.shape, result.shape, strict=True)):
                    if old != new and (index, axis) not in changes:
                        changes[index, axis] = dims.between(0, inf, ())
        if state == _with(start, changes):
            return start, changes, results


def _most(first: Dim, before: Dim, after: Dim, trips: Dim) -> "Dim | None":
    """A carried dim is bounded if the body caps it, or adds a bounded amount on each trip."""
    if dims.high(after) < inf:
        return dims.maximum(first, after)
    growth = dims.high(after - before)
    return None if growth == inf else first + trips * max(int(growth), 0)


def _by_trial(start: list[Value], limits: Mapping[Place, "Dim | None"], body: Body, trips: Dim) -> dict[Place, Dim]:
    """Run the body on growing ranges, until they stop growing or the trips are used up."""
    known = {place: dims.between(0, dims.high(most), [most]) for place, most in limits.items() if most is not None}
    tried = {place: _at(start, place) for place in limits.keys() - known}
    for trip in range(_TRIALS):
        if trip >= dims.high(trips):
            return tried
        ranges = {place: dims.between(0, dims.high(dim), [dim]) for place, dim in tried.items()}
        results = body(_with(start, known | ranges))
        grown = {
            place: _at(results, place) for place in tried if dims.high(_at(results, place)) > dims.high(tried[place])
        }
        if not grown:
            return tried
        tried |= grown
        if dims.high(trips) >= _TRIALS and trip >= _SETTLING:
            for place in grown:
                known[place] = dims.between(0, inf, [tried.pop(place)])
    return {}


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
    trips = site.inner("trips", "The number of trips", most)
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
