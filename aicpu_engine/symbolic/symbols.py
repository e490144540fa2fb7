"""The names of a model's varying dims, and the limits that the user puts on them."""

from collections.abc import Iterator, Mapping, Sequence
from math import inf
from typing import Any

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Atom, Dim, DimSource, End, Poly
from aicpu_engine.symbolic.substitution import Substitution
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

Span = tuple[int, int]  # a high end of -1 is open


class Symbols:
    def __init__(self, limits: Mapping[str, Span]) -> None:
        self.limits = limits
        self.inputs: dict[str, Dim] = {}  # the named dims of the model's inputs
        self.input_atoms: dict[Atom, str] = {}  # the variables among them, each with its name
        self.known: dict[str, None] = {}  # every name that `--dim` can limit

    def new_symbol(self, source: DimSource, lower: End, upper: "Dim | None", aliases: Sequence[str] = ()) -> Dim:
        """Return a new named dim, within its own limits and the user's."""
        source.upper_bound = inf if upper is None else max(dims.ends(upper)[1], 0)
        own, limits = frozenset([source]), [] if upper is None else [upper]
        interval = self._limited(source, min(lower, source.upper_bound), aliases)
        return dims.variable(*interval, own | dims.sources(limits), dims.blame(limits) or own)

    def narrowed(self, source: DimSource, aliases: Sequence[str]) -> "Dim | None":
        """Return what a dim from a rule becomes now that it has a name, or None if the user does not limit it."""
        atom = source.atom
        assert atom is not None
        interval = self._limited(source, atom.low, aliases)
        return None if interval == (atom.low, atom.high) else dims.variable(*interval, atom.sources, atom.blame)

    def _limited(self, source: DimSource, lower: End, aliases: Sequence[str]) -> tuple[End, End]:
        upper = source.upper_bound
        self.known[source.name] = None
        for name in (source.name, *aliases):
            if name in self.limits:
                self.known[name] = None
                low, high = self.limits[name]
                if low > upper:
                    reason = f"{quoted(name)} cannot be {low} or more, as it is at most {upper}"
                    raise AicpuError(ErrorCode.INVALID_OPTION, reason, source="--dim")
                lower, upper = max(lower, low), upper if high < 0 else min(upper, high)
        return min(lower, upper), upper


def varying_parts(value: Value) -> Iterator[Poly]:
    """Yield each dim, element and limit of a value that is no plain number."""
    for item in (*(value.dims or ()), *(value.data or ()), value.max_elements):
        if isinstance(item, Poly):
            yield item
    if held := value.contents:
        yield from varying_parts(value.shaped(held.length))
        yield from varying_parts(held.item) if held.item else ()


def substituted(value: Value, replacements: Mapping[Atom, Dim]) -> Value:
    put = Substitution(replacements.get, since=min(atom.id for atom in replacements))

    def replaced(item: object) -> object:
        return put(item) if isinstance(item, Poly) else item

    if held := value.contents:
        length: Any = replaced(held.length)
        held = held._replace(length=length, item=held.item and substituted(held.item, replacements))
    return value.replace(
        contents=held,
        cases=tuple(case._replace(value=substituted(case.value, replacements)) for case in value.cases),
        dims=value.dims and tuple(map(replaced, value.dims)),
        data=value.data and tuple(map(replaced, value.data)),
        max_elements=replaced(value.max_elements),
    )
