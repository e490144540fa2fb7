"""What a model's ops need of its dims, in a form that holds on to no graph. Inference writes it for `--fit`."""

from collections.abc import Mapping
from typing import NamedTuple

from aicpu_engine.symbolic.dims import Atom
from aicpu_engine.symbolic.requirements import Requirement


class Op(NamedTuple):
    """The same in every copy of a model."""

    type: str
    name: str
    graph: str
    output: str


WHOLE_MODEL = Op("model", "", "", "")


class Need(NamedTuple):
    op: Op | None  # None for a limit of the user's
    words: str
    names: frozenset[str] = frozenset()  # of the dims that it varies with
    requirement: Requirement | None = None  # None if the inputs' dims alone do not tell whether it is met
    is_on_indices: bool = False
    choices: tuple[Op, ...] = ()  # the branching ops around it whose conditions are not known


class Survey(NamedTuple):
    needs: list[Need]
    steered: Mapping[Op, frozenset[str]]  # the branching ops whose conditions follow from dims, and those dims
    input_names: Mapping[Atom, str]
    refusal: Need | None  # the first op that cannot run at all
    derived_names: frozenset[str] = frozenset()  # of input dims that a file gives as expressions of its symbols
