"""The symbols of a model that states every shape as an expression: the file's limits, as the user narrows them.

The expressions hold only inside the file's limits, so what departs from those is refused.
"""

import ast
from collections.abc import Mapping
from math import inf
from typing import NamedTuple

from aicpu_engine.inference.shape_options import OPEN, ShapeLimits, Span, UnknownNameError, bad_option
from aicpu_engine.ir.model import Model, SymbolFacts
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims, expressions
from aicpu_engine.symbolic.dims import Dim, Poly
from aicpu_engine.text import counted, quoted
from aicpu_engine.warning_codes import WarningCode

_EXPORT_AGAIN = "The file's shapes hold only within its limits; export the model again with wider ones"


class Place(NamedTuple):
    """One dim of one input."""

    input: str
    axis: int
    stated: int | str

    @property
    def own_name(self) -> str:
        return f"{self.input}.{self.axis}"

    def __str__(self) -> str:
        return f"dim {self.axis} of {quoted(self.input)}"


class Wish(NamedTuple):
    """What the user says of a dim."""

    flag: str
    place: Place
    span: Span


def places_of(model: Model) -> dict[str, list[Place]]:
    """Return the dims of each input."""
    found = {}
    for node in inputs_of(model.graphs[0]):
        declared = node.outputs[0].declared
        found[node.name] = [Place(node.name, *pair) for pair in enumerate((declared and declared.dims) or ())]
    return found


def symbols_in(stated: int | str) -> list[str]:
    if isinstance(stated, int):
        return []
    try:
        tree = expressions.parse(stated)
    except expressions.ExpressionError:
        return []
    functions = {node.func for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return sorted({node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and node not in functions})


def stated_span(model: Model, name: str) -> Span:
    """Return the file's limits on a symbol or on `INPUT.AXIS`. Most files set none."""
    if not model.symbols:
        return OPEN
    places = (place for places in places_of(model).values() for place in places)
    stated = next((place.stated for place in places if place.own_name == name), name)
    spans = {symbol: _own_span(model.symbols, symbol) for symbol in symbols_in(stated)}
    return OPEN if (dim := _within(stated, spans)) is None else _span_of(dim)


def span_text(span: Span) -> str:
    low, high = span
    return f"{low} or more" if high < 0 else str(low) if low == high else f"{low}~{high}"


def _own_span(facts: SymbolFacts, symbol: str) -> Span:
    """A tracer gives a minimum of 2 to a dim that the user left alone, although 1 runs too."""
    low, high = facts.ranges.get(symbol, (0, inf))
    return 1 if low == 2 else int(max(low, 0)), -1 if high == inf else int(max(high, 0))


def _span_of(dim: Dim) -> Span:
    low, high = dims.ends(dim)
    return int(max(low, 0)), -1 if high == inf else int(max(high, 0))


def _common(a: Span, b: Span) -> Span | None:
    low, high = max(a[0], b[0]), min((high for _, high in (a, b) if high >= 0), default=-1)
    return (low, high) if high < 0 or low <= high else None


def _within(stated: int | str, spans: Mapping[str, Span]) -> Dim | None:
    """Return None for an expression that cannot be bounded."""
    values = {name: dims.between(low, inf if high < 0 else high, ()) for name, (low, high) in spans.items()}
    try:
        return expressions.evaluate(expressions.parse(str(stated)), values.__getitem__)
    except expressions.ExpressionError:
        return None


def _line(dim: Dim | None) -> tuple[int, int] | None:
    """Return a and b for a dim that is a * n + b, and grows with n."""
    if not isinstance(dim, Poly) or len(dim.atoms) != 1:
        return None
    (atom,) = dim.atoms
    slope = dim.terms.get((atom,), 0)
    is_line = slope > 0 and not atom.function and dim.terms.keys() <= {(), (atom,)}
    return (slope, dim.terms.get((), 0)) if is_line else None


class SymbolLimits:
    """Raises AicpuError for limits under which the file's shapes would be wrong. `--dim` wins over `--input-shape`."""

    def __init__(self, model: Model, facts: SymbolFacts, limits: ShapeLimits) -> None:
        self._facts, self._inputs = facts, places_of(model)
        self.notes: list[Notice] = []
        self.places: dict[str, Place] = {}  # where each symbol of the inputs first stands
        self.named = {place.own_name: place for places in self._inputs.values() for place in places}
        for place in self.named.values():
            for name in symbols_in(place.stated):
                self.places.setdefault(name, place)
        self.named |= {name: place._replace(stated=name) for name, place in self.places.items()}
        by_dim = [Wish("--dim", self.named[name], span) for name, span in limits.dims.items() if name in self.named]
        by_shape, chosen = self._solved(self._shape_wishes(limits)), self._solved(by_dim)
        self.spans = {name: _own_span(facts, name) for name in self.places} | by_shape | chosen
        self.overruled = {name: span for name, span in by_shape.items() if name in chosen and span[0] < span[1]}
        self._warn_below_minimum()

    def _shape_wishes(self, limits: ShapeLimits) -> list[Wish]:
        labels, wishes = list(self._inputs), list[Wish]()
        for key, spans in limits.inputs.items():
            if key not in labels and key not in range(len(labels)):
                raise UnknownNameError("--input-shape", key, "input", labels)
            label = key if isinstance(key, str) else labels[key]
            if len(places := self._inputs[label]) != len(spans):
                reason = f"{quoted(label)} has {counted(len(places), 'dim')}, but is given {len(spans)}"
                raise bad_option("--input-shape", reason)
            wishes += (Wish("--input-shape", place, span) for place, span in zip(places, spans, strict=True))
        return wishes

    def _solved(self, wishes: list[Wish]) -> dict[str, Span]:
        """Return the span of each symbol that the wishes settle. Dims that have fewer symbols go first."""
        distinct = {(wish.place.stated, wish.span): wish for wish in wishes if wish.span != OPEN}
        wishes = sorted(distinct.values(), key=lambda wish: len(symbols_in(wish.place.stated)))
        spans: dict[str, Span] = {}
        firsts: dict[str, Wish] = {}
        unsolved = []
        for wish in wishes:
            names = symbols_in(wish.place.stated)
            fixed = {name: spans[name] for name in names if name in spans and spans[name][0] == spans[name][1]}
            free = names if len(names) == 1 else [name for name in names if name not in fixed]
            if len(free) != 1 or not (line := _line(_within(wish.place.stated, fixed | {free[0]: OPEN}))):
                unsolved.append(wish)
                continue
            name, span = free[0], self._span_on_line(wish, free[0], *line)
            first = firsts.setdefault(name, wish)
            if not (common := _common(span, spans.get(name, span))):
                reason = f"{_tie_text(name, first, wish)}. The export ties these dims, so make them agree"
                raise bad_option(wish.flag, reason)
            if span[1] != spans.get(name, span)[1]:
                message = f"The export ties two dims: {_tie_text(name, first, wish)}. Only what suits both counts."
                self.notes.append(Notice(WarningCode.DIMS_SHARED, None, message))
            spans[name] = common
        for wish in unsolved:
            self._check(wish, spans)
        return spans

    def _span_on_line(self, wish: Wish, name: str, slope: int, offset: int) -> Span:
        (low, high), most = wish.span, _own_span(self._facts, name)[1]
        span = max(-((offset - low) // slope), 0), most if high < 0 else (high - offset) // slope
        if high >= 0 and span[0] > span[1]:
            reason = f"{wish.place} is {wish.place.stated} in the export, so it cannot be {span_text(wish.span)}"
            raise bad_option(wish.flag, reason)
        if 0 <= most < max(span):
            subject = f"{wish.place}, which is {wish.place.stated}, is at most {most * slope + offset} in the export"
            raise bad_option(wish.flag, f"{subject}, but is given {span_text(wish.span)}. {_EXPORT_AGAIN}")
        return span

    def _check(self, wish: Wish, spans: Mapping[str, Span]) -> None:
        """For a dim that is fixed, or that cannot be solved for one symbol."""
        stated = wish.place.stated
        own = {name: _own_span(self._facts, name) for name in symbols_in(stated)}
        if (dim := _within(stated, {name: spans.get(name, span) for name, span in own.items()})) is None:
            return
        span = _span_of(dim)
        if not _common(span, wish.span) or 0 <= span[1] < wish.span[1] or (not own and span != wish.span):
            what = f"fixed at {stated}" if not own else f"{stated}, which is {span_text(span)},"
            reason = f"{wish.place} is {what} in the export, but is given {span_text(wish.span)}. {_EXPORT_AGAIN}"
            raise bad_option(wish.flag, reason)

    def _warn_below_minimum(self) -> None:
        for name, (low, _) in self.spans.items():
            if low < (least := _own_span(self._facts, name)[0]):
                message = (
                    f"The export has a minimum of {least} for {quoted(name)}, in {self.places[name]}, and it is given "
                    f"{low}. PyTorch may refuse such inputs, and the file's shapes may not hold for them."
                )
                self.notes.append(Notice(WarningCode.OUTSIDE_EXPORT, None, message))


def _tie_text(name: str, first: Wish, second: Wish) -> str:
    given = " and ".join(f"{wish.place} is given {span_text(wish.span)}" for wish in (first, second))
    return f"{given}, but both follow from {quoted(name)}"
