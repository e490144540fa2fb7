"""Whether the ops can run for the values that the model's input dims may take."""

from collections.abc import Mapping
from math import inf

from aicpu_engine.errors import cannot_infer
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.constraints import Constraint
from aicpu_engine.symbolic.dims import Atom
from aicpu_engine.symbolic.requirements import Requirement
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode


class RunCheck:
    def __init__(self, model: Model, names: Mapping[Atom, str]) -> None:
        self._model, self._names = model, names
        self._can_hold: set[Requirement] = set()
        self._warned: set[frozenset[str]] = set()  # the first op that a set of dims stops says enough

    def check(self, node: Node, requirements: Mapping[Requirement, str]) -> None:
        """Warn if only some values run, and raise AicpuError if none does."""
        for requirement, words in requirements.items():
            if requirement in self._can_hold:
                continue
            if constraint := Constraint.of(requirement, self._names):
                if not constraint.can_hold():
                    limits = ", ".join(f"{name}={_span(atom)}" for atom, name in constraint.names.items())
                    raise cannot_infer(f"{words}, which no value of {limits} allows", "inputs")
                self._warn(node, constraint, words)
            self._can_hold.add(requirement)

    def _warn(self, node: Node, constraint: Constraint, words: str) -> None:
        """A dim with no limit has a warning of its own."""
        names = frozenset(constraint.names.values())
        if names in self._warned or any(atom.high == inf for atom in constraint.names):
            return
        if example := constraint.counterexample():
            self._warned.add(names)
            values = ", ".join(f"{name}={value}" for name, value in example.items())
            remedy = "Narrow the limit" if len(names) == 1 else "Tie a dim that follows from others, as in --dim c=a+b"
            message = (
                f"Only some values within the limits can run. The {node.type} {quoted(node.name)} cannot with "
                f"{values}, as {words}. The sizes hold for the values that do run. {remedy}."
            )
            self._model.notes.append(Notice(WarningCode.RUNS_IN_PART, None, printable(message)))


def _span(atom: Atom) -> str:
    return dims.text(dims.Poly({(atom,): 1}))
