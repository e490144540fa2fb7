"""Matching a name typed with full-width characters, such as a full-width colon in `x:0`, with the model's own.

An input that is known by another name than its op's may be called by either.
"""

import re
from collections.abc import Iterator

from aicpu_engine.inference.shape_options import ShapeLimits
from aicpu_engine.ir.model import KNOWN_AS, Model
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.symbolic.ties import Tie, parse_tie
from aicpu_engine.text import plain_forms

# A dim is called by its own name, or as TENSOR.AXIS, or as NODE:OUTPUT.AXIS.
_SUFFIXES = ("$", r"\.\w+$", r":[0-9]+\.\w+$")


def respelled(limits: ShapeLimits, model: Model) -> tuple[ShapeLimits, dict[str, str]]:
    """Return the limits with the model's spelling of each name, and how the user typed each of those dims."""
    typed = [*limits.inputs, *limits.dims, *limits.ties, *(tie.text for tie in limits.ties.values())]
    aliases = _aliases(model) if typed else {}
    if not aliases and all(plain_forms(str(text)) == str(text) for text in typed):
        return limits, {}
    names = _ModelNames(model, aliases)
    limits_as_in_model = limits._replace(
        inputs={names.spell(key) if isinstance(key, str) else key: spans for key, spans in limits.inputs.items()},
        dims={names.spell(name): span for name, span in limits.dims.items()},
        searched=limits.searched and names.spell(limits.searched),
        ties={names.spell(name): names.spell_tie(tie) for name, tie in limits.ties.items()},
    )
    return limits_as_in_model, {names.spell(name): name for name in limits.dims}


def _aliases(model: Model) -> dict[str, str]:
    inputs = {node.name: str(node.attrs.get(KNOWN_AS, node.name)) for node in inputs_of(model.graphs[0])}
    return {alias: name for name, alias in inputs.items() if alias not in inputs}


class _ModelNames:
    def __init__(self, model: Model, aliases: dict[str, str]) -> None:
        self._aliases = aliases
        self._exact = dict.fromkeys(_names_in(model))
        self._by_plain_form = {plain_forms(name): name for name in self._exact}

    def find(self, typed: str) -> str | None:
        """A name that the model has exactly as typed wins over one that differs only in width."""
        plain = plain_forms(typed)
        ends = [found.start() for suffix in _SUFFIXES if (found := re.search(suffix, plain))]
        exact = (typed[:end] + plain[end:] for end in ends if typed[:end] in self._exact)
        alike = (self._by_plain_form[plain[:end]] + plain[end:] for end in ends if plain[:end] in self._by_plain_form)
        return next(exact, None) or next(alike, None)

    def spell(self, typed: str) -> str:
        name = self.find(typed) or typed
        stem, _, axis = name.rpartition(".")
        return self._aliases.get(name) or (f"{self._aliases[stem]}.{axis}" if stem in self._aliases else name)

    def spell_tie(self, tie: Tie) -> Tie:
        """A full-width plus is an operator, unless the model has a dim whose name holds it."""
        if not all(map(self.find, tie.names)):
            tie = parse_tie(plain_forms(tie.text)) or tie
        return tie._replace(names=tuple(map(self.spell, tie.names)))


def _names_in(model: Model) -> Iterator[str]:
    for node in model.nodes():
        yield node.name
        for tensor in node.outputs:
            yield tensor.name or node.name
            if tensor.declared:
                yield from (dim for dim in tensor.declared.dims or () if isinstance(dim, str))
