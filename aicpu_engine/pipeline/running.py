"""The largest value of a dim at which a model runs, whatever memory it takes.

The requirements from a range of the dim sift its values. The model is then inferred at the value that is left, where
floats, branches and small tensors are exact. If it fails there, narrower ranges rule out the values below.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from aicpu_engine.inference.shape_options import Span
from aicpu_engine.ir.needs import Need, Op, Survey
from aicpu_engine.pipeline.sieve import (
    Descent,
    Fault,
    Others,
    OutOfEffortError,
    Sieve,
    descend,
    evaluation_at,
    first_unmet,
    settings,
)
from aicpu_engine.symbolic.dims import Atom

Probe = Callable[[Mapping[str, Span]], Survey]  # infers the models with these limits in place of the user's

_PROBES_TO_HALVE = 90
_SHARE_FOR_PINS = 64  # one value may take this part of the probes
_OPS_PROBED, _FEWEST_PROBES, _MOST_PROBES = 60_000, 24, 1500


class Running(NamedTuple):
    value: int | None
    stop: Fault | None = None  # why the next value does not run
    doubts: Sequence[Need] = ()  # what could not be checked at the value
    in_part: Fault | None = None  # values of the other dims with which it does not run
    is_cut_short: bool = False


def merged(surveys: Sequence[Survey]) -> Survey:
    """Models that share a device must all run."""
    return Survey(
        [need for survey in surveys for need in survey.needs],
        {op: names for survey in surveys for op, names in survey.steered.items()},
        {atom: name for survey in surveys for atom, name in survey.input_names.items()},
        next((survey.refusal for survey in surveys if survey.refusal), None),
        frozenset().union(*(survey.derived_names for survey in surveys)),
    )


def _by_halves(sieve: Sieve, low: int, high: int, fault_in: Callable[[int, int], Fault | None]) -> Descent:
    """Find a value that runs, on the guess that none above a failing one does."""
    found, stop = None, None
    while low <= high:
        middle = (low + high + 1) // 2
        value = sieve.largest(low, middle).value
        if value is not None and (fault := fault_in(value, value)):
            high, stop = value - 1, fault
        else:
            found, low = found if value is None else value, middle + 1
    return Descent(found, stop)


def _fault_at_any(names: Mapping[Atom, str], needs: Sequence[Need]) -> Fault | None:
    """Find values of the dims at which a need is not met. An empty tensor is not held against a model."""
    for others in settings(names, frozenset().union(*(need.names for need in needs))):
        if 0 not in others.values() and (failed := first_unmet(evaluation_at(names, others, {}), needs)):
            return Fault(failed, others)
    return None


class RunSearch:
    """`survey` is from a range of the dim that holds every value that is asked about."""

    def __init__(self, survey: Survey, dim: str, probe: Probe, op_count: int) -> None:
        self._survey, self._dim, self._probe, self._names = survey, dim, probe, survey.input_names
        self._probes_left = min(max(_OPS_PROBED // max(op_count, 1), _FEWEST_PROBES), _MOST_PROBES)
        firm = list({need.requirement: need for need in reversed(survey.needs) if self._is_firm(need)}.values())[::-1]
        self._own = [need for need in firm if dim in need.names]
        self._unrelated = [need for need in firm if dim not in need.names and need.op]
        self._open: dict[Op | None, Need] = {}
        tangled: set[str] = set()
        varying = {dim, *self._names.values()}
        for need in survey.needs:
            names = need.names.union(*(survey.steered.get(op, ()) for op in need.choices))
            if names & varying and not self._is_firm(need):
                self._open.setdefault(need.op, need)
                tangled |= names
        shared = list(self._names.values())
        self._tangled = {name for name in tangled - {dim} if shared.count(name) == 1 or self._have_one_span(name)}
        self._settings = settings(self._names, frozenset(tangled.union(*(need.names for need in self._own)) - {dim}))
        self._sound = [others for others in self._settings if self._is_sound(others)] or self._settings[:1]
        self._broken = {need.op for need in self._unrelated if not need.names}
        self._settled = {need.op for need in self._unrelated}  # the ops that a probe can tell no more of
        if (unsure := self._settled & {need.op for need in survey.needs if not need.requirement}) and (
            not self._unrelated_fault()
        ):
            self._settled -= unsure
        self._doubts: dict[int, list[Need]] = {}  # for each value that was probed
        self._failing_pins: Others = {}
        self._is_cut_short = False
        self._is_for_all = True  # the value must run with every value of the other dims

    def largest(self, low: int, high: int) -> Running:
        """It is to run with every value of the other dims. If none does, their highest will do, and then any."""
        limits = [need for need in self._own if need.requirement and need.requirement.relation == "is at least"]
        every = [(others, self._own if others in self._sound else limits) for others in self._settings]
        levels = [(every, self._sound)]
        if set(self._names.values()) - {self._dim}:
            levels += [([(self._sound[0], self._own)], self._sound[:1])]
            at_lowest = evaluation_at(self._names, self._sound[0], {self._dim: (low, low)})
            at_highest = evaluation_at(self._names, {}, {self._dim: (high, high)})
            ceilings = [
                need for need in limits if first_unmet(at_highest, [need]) or not first_unmet(at_lowest, [need])
            ]
            levels += [([(self._sound[0], ceilings), ({}, self._own)], [{}])]
        first_fault, was_cut_short = None, False
        for level, (trials, sound) in enumerate(levels):
            sieve, self._is_cut_short = Sieve(self._dim, self._names, trials), False
            self._is_for_all = level == 0
            try:
                value, fault = self._descend(sieve, sound, low, high)
            except OutOfEffortError:
                was_cut_short = True
                continue
            if value is not None:
                in_part = Sieve(self._dim, self._names, every).fault_in(value, value) or first_fault if level else None
                return Running(
                    value, fault, self._doubts[value], in_part or self._unrelated_fault(), self._is_cut_short
                )
            first_fault, was_cut_short = first_fault or fault, was_cut_short or self._is_cut_short
        return Running(None, first_fault, is_cut_short=was_cut_short)

    def _descend(self, sieve: Sieve, sound: Sequence[Others], low: int, high: int) -> Descent:
        sifted = sieve.largest(low, high)
        is_of_an_input = self._dim in self._names.values() or self._dim in self._survey.derived_names
        if sifted.value is None or not is_of_an_input:  # a dim that the data decide cannot be fixed
            self._doubts[sifted.value or 0] = list(self._open.values())
            return sifted
        tried = self._pins(sound)

        def fault_in(first: int, last: int) -> Fault | None:
            if (left := sieve.largest(first, last)).value is None:
                return left.fault
            if first < last:
                return self._inferred_fault(first, last, self._failing_pins)
            self._doubts[first] = []
            faults = (self._inferred_fault(first, last, pins) for pins in tried)
            return next(filter(None, faults), None)

        try:
            value, fault = descend(low, sifted.value, fault_in)
        except OutOfEffortError:
            self._is_cut_short, self._probes_left = True, _PROBES_TO_HALVE
            value, fault = _by_halves(sieve, low, sifted.value, fault_in)
        return Descent(value, fault or sifted.fault)

    def _pins(self, sound: Sequence[Others]) -> list[Others]:
        """Return values of the tangled dims at which to infer: all, or as many as the probes allow, the ends first."""
        distinct = list(dict.fromkeys(tuple(item for item in o.items() if item[0] in self._tangled) for o in sound))
        stride = -(-len(distinct) // max(self._probes_left // _SHARE_FOR_PINS, 1))
        return [dict(pins) for pins in dict.fromkeys([distinct[0], distinct[-1], *distinct[::stride]])]

    def _inferred_fault(self, first: int, last: int, pins: Others) -> Fault | None:
        if not self._probes_left:
            raise OutOfEffortError
        self._probes_left -= 1
        survey = self._probe({name: (value, value) for name, value in pins.items()} | {self._dim: (first, last)})
        needs = [need for need in survey.needs if need.op in self._open or not need.is_on_indices]
        firm = [need for need in needs if self._is_firm(need) and need.op not in self._broken]
        failed = survey.refusal or first_unmet(evaluation_at(survey.input_names, {}, {}), firm)
        if not failed and first < last:
            own = [need for need in firm if self._dim in need.names]
            value, fault = Sieve(self._dim, survey.input_names, [({}, own)]).largest(first, last)
            failed = fault.need if fault and value is None else None
        if failed:
            self._failing_pins = pins
            return Fault(failed, pins)
        if first == last and self._is_for_all:  # some requirements show only once the dim is one number
            unseen = [need for need in firm if need.op and need.op not in self._settled]
            if fault := _fault_at_any(survey.input_names, unseen):
                self._failing_pins = pins
                return Fault(fault.need, {**pins, **fault.others})
        if first == last:
            self._doubts[first] += [need for need in needs if need.op in self._open and not self._is_firm(need)]
        return None

    def _is_firm(self, need: Need) -> bool:
        """Where the data choose a branch, each must run. Where a dim does, a branch may be meant for some values."""
        return need.requirement is not None and self._survey.steered.keys().isdisjoint(need.choices)

    def _is_sound(self, others: Others) -> bool:
        """Whether the model may run with them at all. An empty tensor is not held against it."""
        return 0 not in others.values() and not first_unmet(evaluation_at(self._names, others, {}), self._unrelated)

    def _have_one_span(self, name: str) -> bool:
        return len({(atom.low, atom.high) for atom, label in self._names.items() if label == name}) == 1

    def _unrelated_fault(self) -> Fault | None:
        """Another dim may have values that the model does not allow, which no value of this one mends."""
        return _fault_at_any(self._names, self._unrelated)
