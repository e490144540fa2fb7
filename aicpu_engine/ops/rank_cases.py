"""Applying a rule to each shape that an input of unknown rank can have, as after a Squeeze with no axes."""

import itertools
from collections.abc import Callable, Sequence
from math import prod

from aicpu_engine.errors import AicpuError
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.demands import leave_unchecked
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.requirements import Requirement, collecting, require
from aicpu_engine.symbolic.symbols import varying_parts
from aicpu_engine.symbolic.values import MAX_CASES, Case, Value, one_of_cases

Inputs = Sequence[Value | None]


def without_cases(inputs: Inputs) -> list[Value | None]:
    return [value.replace(cases=()) if value and value.cases else value for value in inputs]


def in_each_case(rule: Callable[[Inputs], list[Value] | None], inputs: Inputs) -> list[Value] | None:
    """A case in which the op cannot run is dropped. Raises AicpuError if it runs in none."""
    varying = list(dict.fromkeys(value for value in inputs if value and value.cases))
    leave_unchecked(*inputs)  # what each case demands is dropped, so `--fit` must look again at one value
    if prod(len(value.cases) for value in varying) > MAX_CASES**2:
        return rule(without_cases(inputs))
    results: list[list[Case]] = []
    required: list[dict[Requirement, str]] = []
    errors = []
    for chosen in itertools.product(*(value.cases for value in varying)):
        is_one = frozenset().union(*(case.is_one for case in chosen))
        if len(dict(is_one)) < len(is_one):
            continue
        taken = {v: c.value.replace(dtype=v.dtype, layout=v.layout) for v, c in zip(varying, chosen, strict=True)}
        try:
            with collecting() as requirements:
                outputs = rule([value and taken.get(value, value) for value in inputs])
        except AicpuError as error:
            errors.append(error)
            continue
        if outputs is None:
            return None
        results.append([Case(output, is_one) for output in outputs])
        required.append(requirements)
    if not results and errors:
        raise errors[0]
    if len({len(outputs) for outputs in results}) != 1:
        return rule(without_cases(inputs))
    for requirement, words in required[0].items():
        if all(requirement in others for others in required):
            require(*requirement, words)
    return [_joined(cases, inputs) for cases in zip(*results, strict=True)]


def _joined(cases: Sequence[Case], inputs: Inputs) -> Value:
    """Where each case has left a dim to the run, they become one dim, which has one name for `--dim`."""
    whole = one_of_cases(cases)
    if len(cases) == 1 or not any(map(_is_new, varying_parts(whole))):
        return whole
    given = [part for value in inputs if value for part in varying_parts(value)]

    def anew(dim: Dim) -> Dim:
        return dims.found_at_run_time(0, dims.between(0, dims.ends(dim)[1], given)) if _is_new(dim) else dim

    if whole.dims is None:
        return Value(whole.dtype, None, None, anew(whole.elements), whole.is_sequence)
    return Value(whole.dtype, tuple(map(anew, whole.dims)), is_sequence=whole.is_sequence)


def _is_new(dim: Dim) -> bool:
    return any(source.kind == "data" and not source.owner for source in dims.sources([dim]))
