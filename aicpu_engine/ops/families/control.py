"""Branches and loops: what holds of their outputs whichever branch is taken and however often a body runs."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from math import inf

from aicpu_engine.ops.families.elementwise import may_wrap
from aicpu_engine.ops.shape_rules import Body, Course, RuleContext
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.shapes import with_dim
from aicpu_engine.symbolic.values import Value, join

Trip = Callable[[list[Value]], list[Value]]  # from the carried values to the next ones, and then any other outputs
CarriedDim = tuple[int, int]  # a carried value, and an axis of it

_MAX_TRIPS_TRIED = 33
_TRIPS_TO_SETTLE = 3


def subgraph(context: RuleContext, key: str | int) -> Body:
    """Return a subgraph by its attr's name or, as GE names them freely, by its position."""
    return context.subgraphs[_name(context, key)]


def _name(context: RuleContext, key: str | int) -> str:
    names = list(context.subgraphs)
    if key not in names and key not in range(len(names)):
        raise ShapeUnknownError("lacks one of its subgraphs")
    return names[key] if isinstance(key, int) else key


def either_branch(
    context: RuleContext, keys: Sequence[str | int], inputs: Sequence[Value], taken: int | None = None
) -> list[Value]:
    """Infer every branch. One that cannot run has no say in the outputs, if one that may be taken can."""
    results = {_name(context, key): subgraph(context, key)(inputs) for key in keys}
    possible = list(results) if taken is None else [_name(context, keys[taken])]
    if blocked := context.blocked:
        running = [name for name in possible if name not in blocked]
        for name in results:
            if name in blocked and (running or name not in possible):
                blocked.pass_over(name, may_be_taken=name in possible)
        possible = running or possible
    branches = [results[name] for name in possible]
    if len({len(outputs) for outputs in branches}) != 1:
        raise CannotRunError("its branches must give the same number of outputs")
    return [reduce(join, values) for values in zip(*branches, strict=True)]


def carry(
    context: RuleContext,
    initial: Sequence[Value],
    trip: Trip,
    trips: "Dim | Callable[[dict[Dim, Course]], Dim]",
    *,
    repeats_last_trip: bool = False,
) -> tuple[list[Value], list[Value]]:
    """Return what holds of the carried values after any number of trips, and the body's other outputs.

    A function for `trips` is called once the body has run on values that hold for any trip. It is given the
    course of each dim in them that grows on every trip.
    """
    start, changes, results = _loosen(initial, trip)
    if callable(trips):
        growths = {at: dims.low(_dim_at(results, at) - before) for at, before in changes.items()}
        trips = trips({changes[at]: Course(_dim_at(start, at), int(n), False) for at, n in growths.items() if n > 0})
    limits = {at: _limit(_dim_at(start, at), before, _dim_at(results, at), trips) for at, before in changes.items()}
    if None in limits.values():
        limits |= _by_trial(start, limits, trip, trips)
    during = {
        (index, axis): context.new_symbol(f"carried{index}.{axis}", f"Dim {axis} of carried value {index}", limit)
        for (index, axis), limit in limits.items()
    }
    after = {at: found_at_run_time(0, dim) for at, dim in during.items()}  # a limit on these is none on the body
    return _with(start, after), (trip(_with(start, during)) if during or repeats_last_trip else results)[len(start) :]


def counted(first: Value, step: int, done: Dim) -> Value:
    """Return a counter after some trips. Its value is not known if it may have wrapped."""
    return may_wrap(holding(first.like(), [first.numbers()[0] + done * step]))


def stacked(value: Value, length: Dim, axis: int = 0) -> Value:
    if value.dims is None:
        return value.of_unknown_rank(value.elements * length)
    axis %= value.rank + 1
    return value.shaped(*value.dims[:axis], length, *value.dims[axis:])


def _dim_at(values: list[Value], at: CarriedDim) -> Dim:
    return values[at[0]].shape[at[1]]


def _with(values: list[Value], changes: Mapping[CarriedDim, Dim]) -> list[Value]:
    changed = list(values)
    for (index, axis), dim in changes.items():
        changed[index] = changed[index].replace(dims=with_dim(changed[index].shape, axis, dim))
    return changed


def _loosen(initial: Sequence[Value], trip: Trip) -> tuple[list[Value], dict[CarriedDim, Dim], list[Value]]:
    """Find the dims that the body changes. Return the start, a variable with no limit for each, and the results."""
    start = [
        value.replace(data=None, limits=None, max_elements=value.max_elements if value.dims is None else None, cases=())
        for value in initial
    ]
    changes: dict[CarriedDim, Dim] = {}
    while True:
        state = _with(start, changes)
        results = trip(state)
        if len(results) < len(state):
            raise CannotRunError(f"it carries {len(state)} values, but its body gives {len(results)}")
        for index, (value, result) in enumerate(zip(state, results, strict=False)):
            if value.is_sequence and value.dims == (0,) and result.dims and len(result.dims) > 1:
                start[index] = value.replace(dims=(0,) * len(result.dims))
            elif value.dims is None or result.dims is None or len(value.dims) != len(result.dims):
                if value.dims is not None or (dims.high(value.elements) < inf and result.elements != value.elements):
                    start[index] = value.replace(dims=None, max_elements=dims.unbounded("changes the rank of a value"))
                    changes = {at: dim for at, dim in changes.items() if at[0] != index}
            else:
                for axis, (old, new) in enumerate(zip(value.dims, result.dims, strict=True)):
                    if old != new and (index, axis) not in changes:
                        changes[index, axis] = dims.between(0, inf, ())
        if state == _with(start, changes):
            return start, changes, results


def _limit(first: Dim, before: Dim, after: Dim, trips: Dim) -> "Dim | None":
    """A carried dim is bounded if the body caps it, or adds a bounded amount on each trip."""
    if dims.high(after) < inf:
        return dims.maximum(first, after)
    growth = dims.high(after - before)
    return None if growth == inf else first + trips * max(int(growth), 0)


def _by_trial(
    start: list[Value], limits: Mapping[CarriedDim, "Dim | None"], trip: Trip, trips: Dim
) -> dict[CarriedDim, Dim]:
    """Run the body on growing ranges, until they stop growing or the trips are used up."""
    known = {at: dims.between(0, dims.high(limit), [limit]) for at, limit in limits.items() if limit is not None}
    tried = {at: _dim_at(start, at) for at in limits.keys() - known}
    for count in range(_MAX_TRIPS_TRIED):
        if count >= dims.high(trips):
            return tried
        # A limit is taken at its tightest, so that is the end which a trip must not pass.
        highs = {at: dims.ends(dim)[1] for at, dim in tried.items()}
        ranges = {at: dims.between(0, highs[at], [dim]) for at, dim in tried.items()}
        results = trip(_with(start, known | ranges))
        if any(results[index].dims is None or results[index].rank != start[index].rank for index, _ in tried):
            break
        grown = {at: _dim_at(results, at) for at in tried if dims.ends(_dim_at(results, at))[1] > highs[at]}
        if not grown:
            return tried
        tried |= grown
        if dims.high(trips) >= _MAX_TRIPS_TRIED and count >= _TRIPS_TO_SETTLE:
            for at in grown:
                known[at] = dims.between(0, inf, [tried.pop(at)])
    return {}
