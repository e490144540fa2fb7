"""TensorFlow's and GE's loops, which carry their constants, their counters and their lists along with the rest."""

from collections.abc import Sequence

from aicpu_engine.ops.families.control import Trip, carry, counted
from aicpu_engine.ops.shape_rules import Course, LoopFacts, RuleContext
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Contents, Value


def run_loop(context: RuleContext, initial: Sequence[Value], trip: Trip) -> list[Value]:
    """Return what holds of the carried values after any number of trips."""
    return _Loop(context, initial, trip).run()


class _Loop:
    """`carry` is given the values that change, and then two for each list among them: its length and its item."""

    def __init__(self, context: RuleContext, initial: Sequence[Value], trip: Trip) -> None:
        self._context, self._initial, self._trip = context, list(initial), trip
        self._facts = context.loop or LoopFacts(set(), {}, lambda courses: None)
        self._changing = [index for index in range(len(initial)) if index not in self._facts.unchanged]
        self._lists = {index: held for index in self._changing if (held := initial[index].contents)}
        self._counters: dict[int, Value] = {}
        self._is_ragged: set[int] = set()

    def run(self) -> list[Value]:
        if any(held.item is None for held in self._lists.values()):
            self._seed_lists()
        first = self._flattened(self._initial)
        final = carry(self._context, first, self._flat_trip, self._trips, repeats_last_trip=bool(self._facts.steps))[0]
        return self._state(final)

    def _seed_lists(self) -> None:
        """A list that is empty so far is taken to hold, from the start, what the first trip puts in it."""
        results = self._results(list(self._initial))
        for index, held in self._lists.items():
            if held.item is None and (written := results[index].contents):
                self._lists[index] = held._replace(item=written.item)
                self._initial[index] = self._initial[index].replace(contents=self._lists[index])

    def _results(self, state: list[Value]) -> list[Value]:
        results = self._trip(state)
        if len(results) < len(state):
            raise CannotRunError(f"it carries {len(state)} values, but its body gives {len(results)}")
        return results

    def _flat_trip(self, flat: list[Value]) -> list[Value]:
        results = self._results(self._state(flat))
        self._is_ragged |= {at for at in self._lists if (held := results[at].contents) and held.is_ragged}
        return self._flattened(results)

    def _trips(self, courses: dict[Dim, Course]) -> Dim:
        """From here on the counters have ranges, which bound what they index."""
        trips = self._context.new_symbol("trips", "The number of trips", self._facts.max_trips(courses))
        for index, step in self._facts.steps.items():
            done = dims.between(0, max(dims.high(trips), 1), [trips])
            self._counters[index] = counted(self._initial[index], step, done)
        return trips

    def _flattened(self, state: list[Value]) -> list[Value]:
        flat = [state[index].replace(contents=None) for index in self._changing]
        for index, first in self._lists.items():
            value = state[index]
            lost = None if value.contents else dims.unbounded("carries a list whose contents are not known")
            held = value.contents or Contents(lost or 0, value.of_unknown_rank(lost or 0))
            item = held.item or first.item
            if first.item is None and item:  # it was written on a later trip only
                item = item.of_unknown_rank(dims.unbounded("carries a list whose contents are not known"))
            flat += [value.shaped(held.length), item or value.shaped()]
        return flat

    def _state(self, flat: list[Value]) -> list[Value]:
        state = list(self._initial)
        for index, value in zip(self._changing, flat, strict=False):
            is_counter = index in self._counters and value.dims == self._initial[index].dims
            state[index] = value.replace(data=self._counters[index].data) if is_counter else value
        held = flat[len(self._changing) :]
        for (index, first), length, item in zip(self._lists.items(), held[::2], held[1::2], strict=True):
            is_ragged = first.is_ragged or index in self._is_ragged or item != first.item
            is_empty = first.item is None and item.dims is not None
            contents = Contents(length.elements, None if is_empty else item, is_ragged and not is_empty)
            state[index] = state[index].replace(contents=contents)
        return state
