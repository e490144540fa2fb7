"""A graph's inputs, as the file declares them and the user limits them."""

from collections.abc import Sequence
from functools import cached_property, reduce
from math import inf
from typing import NamedTuple

from aicpu_engine.descriptors import TensorDesc
from aicpu_engine.errors import AicpuError
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.frontends.listing import conventions_of
from aicpu_engine.inference.context import PassContext
from aicpu_engine.inference.meeting_inputs import groups_of
from aicpu_engine.inference.shape_options import OPEN, ShapeLimits, Span, UnknownNameError, bad_option, span_text
from aicpu_engine.inference.spelling import respelled
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.ops.roles import inputs_of
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.descriptions import describe, spans_of
from aicpu_engine.symbolic.dims import Dim, DimSource, End, Poly
from aicpu_engine.symbolic.requirements import Requirement
from aicpu_engine.symbolic.symbols import Symbols
from aicpu_engine.symbolic.ties import Tie, parse_tie
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import counted, printable, quoted
from aicpu_engine.warning_codes import WarningCode

_Given = tuple[Span | None, ...] | None  # for each dim of an input, what `--input-shape` or a gear makes it


class _StatedDim(NamedTuple):
    name: str = ""  # dims that share a name are one dim
    span: Span = OPEN


class _Input(NamedTuple):
    node: Node
    dtype: ElementType
    dims: list[_StatedDim] | None
    is_sequence: bool = False


class _Place(NamedTuple):
    """One dim of one input."""

    node: Node
    axis: int
    stated: _StatedDim
    given: Span | None  # by `--input-shape`

    @property
    def own_name(self) -> str:
        return f"{self.node.name}.{self.axis}"


def _places_of(stated: _Input, given: _Given) -> list[_Place]:
    return [
        _Place(stated.node, axis, dim, given[axis] if given else None) for axis, dim in enumerate(stated.dims or ())
    ]


def limit_inputs(model: Model, context: PassContext) -> None:
    """Give each input of the root its value. In a GE graph, one that the user has changed is marked as stale."""
    nodes = [node for node in inputs_of(model.graphs[0]) if node.outputs and not node.error]
    context.shapes, as_typed = respelled(context.shapes, model)
    limits = context.shapes
    if (gear := limits.shared_gear) and not gear.input_format:
        default = conventions_of(model).input_formats[0]
        limits = limits._replace(shared_gear=gear._replace(input_format=default))
    reader = InputReader(context.symbols, limits)
    for node, value in zip(nodes, reader.values(nodes), strict=True):
        tensor = node.outputs[0]
        tensor.value = value
        if model.states_shapes and any(context.shapes):
            found = describe(value)
            node.mark(is_stale=_spans(found.desc()) != _spans(tensor.desc))
    model.notes += reader.notes
    atoms = context.symbols.input_atoms  # `--fit` looks for its dim in the survey by the name that it was given
    atoms.update({atom: as_typed[name] for atom, name in atoms.items() if name in as_typed})
    context.user_limits = reader.overruled


def _some(items: Sequence[str]) -> str:
    return f"{items[0]}, and {len(items) - 1:,} more" if len(items) > 2 else " and ".join(items)


def _spans(desc: TensorDesc) -> list[Span] | None:
    try:
        return spans_of(desc)
    except AicpuError:  # sizing the input reports the bad dim
        return None


def _stated(node: Node) -> _Input:
    tensor = node.outputs[0]
    if not tensor.declared:
        spans = _spans(tensor.desc)
        return _Input(node, tensor.desc.dtype, None if spans is None else [_StatedDim("", span) for span in spans])
    dtype, declared, is_sequence = tensor.declared
    stated = [_StatedDim("", (dim, dim)) if isinstance(dim, int) else _StatedDim(dim) for dim in declared or ()]
    return _Input(node, dtype, None if declared is None else stated, is_sequence)


class InputReader:
    """What the user writes wins: `--dim` first, then `--input-shape`, then a shared name, and last the file."""

    def __init__(self, symbols: Symbols, limits: ShapeLimits = ShapeLimits()) -> None:  # noqa: B008
        self._symbols, self._limits = symbols, limits
        self._made: dict[tuple[str, Span, object], Dim] = {}
        self._nodes: Sequence[Node] = ()
        self._by_name: dict[str, Span] = {}  # what the user says of each named dim, input by input
        self._shared: dict[str, list[str]] = {}  # the dims that took their limit through each name
        self._merged: dict[object, list[str]] = {}  # the dims that `--input-shape` limits one by one, for each symbol
        self._places: dict[str, list[_Place]] = {}  # where each name stands
        self._dims: dict[tuple[Node, int], Dim | None] = {}  # None while a tie is being followed
        self._computed: dict[str, None] = {}  # the model's names that were read as expressions
        self._overrides: dict[str, list[str]] = {}  # for each `--dim`, what `--input-shape` gave in its place
        self.overruled: list[Requirement] = []  # the ranges of `--input-shape` that `--dim` or `--fit` replaced

    @property
    def notes(self) -> list[Notice]:
        messages = []
        if self._shared:
            listed = "; ".join(f"{quoted(name)} in {', '.join(users)}" for name, users in self._shared.items())
            messages.append(
                "The limits leave out some inputs, so their dims are taken to equal those of the same name: "
                f"{listed}. If they can differ, give those inputs too."
            )
        if merged := [names for names in self._merged.values() if len(names) > 1]:
            remedy = " ".join(f"--dim {name}=LOW~HIGH" for name in merged[0][:2])
            messages.append(
                "These dims have one name and one range, and their inputs meet, so they are taken to be equal: "
                f"{'; '.join(_some(list(map(quoted, names))) for names in merged)}. "
                f"If they can differ, limit each by itself, as in {remedy}."
            )
        if self._computed:
            messages.append(
                f"These dims are taken to be what their names say: {', '.join(map(quoted, self._computed))}. "
                "If a name is wrong, give that dim its own --dim."
            )
        notes = [Notice(WarningCode.DIMS_SHARED, None, printable(message)) for message in messages]
        if self._overrides:
            clashes = (f"{flag} overrides --input-shape's {_some(lost)}" for flag, lost in self._overrides.items())
            message = f"{'; '.join(clashes)}. The figures follow --dim, but ATC is given only --input_shape."
            notes.append(Notice(WarningCode.DIM_OVERRIDES, None, printable(message)))
        return notes

    def values(self, nodes: Sequence[Node]) -> list[Value]:
        self._nodes, labels = nodes, [node.name for node in nodes]
        for key in self._limits.inputs:
            if key not in labels and key not in range(len(labels)):
                raise UnknownNameError("--input-shape", key, "input", labels)
        inputs = [self._with_given(_stated(node), index) for index, node in enumerate(nodes)]
        for place in (place for pair in inputs for place in _places_of(*pair)):
            for name in filter(None, dict.fromkeys((place.stated.name, place.own_name))):
                self._places.setdefault(name, []).append(place)
            if span := self._symbols.limits.get(place.own_name):
                self._share(place.stated.name, span)
        for name in self._limits.ties.keys() - self._places.keys():
            raise UnknownNameError("--dim", name, "input dim", list(self._places))
        return [self._value(*pair) for pair in inputs]

    def _with_given(self, stated: _Input, index: int) -> tuple[_Input, _Given]:
        label = stated.node.name
        given = self._limits.inputs.get(label, self._limits.inputs.get(index))
        if given is None:
            return stated, self._geared(stated)
        if stated.dims is None or not (stated.dims or stated.node.outputs[0].declared):  # GE's scalar may be no shape
            return stated._replace(dims=[_StatedDim()] * len(given)), given
        if len(stated.dims) != len(given):
            reason = f"{quoted(label)} has {counted(len(stated.dims), 'dim')}, but is given {len(given)}"
            raise bad_option("--input-shape", reason)
        for axis, ((name, _), span) in enumerate(zip(stated.dims, given, strict=True)):
            self._share(name, self._symbols.limits.get(f"{label}.{axis}", span))
        return stated, given

    def _geared(self, stated: _Input) -> _Given:
        """Return what the gear makes of an input that `--input-shape` leaves out. `--dim` wins over it."""
        if not (gear := self._limits.shared_gear):
            return None
        places, limited = _places_of(stated, None), self._symbols.limits.keys() | self._limits.ties.keys()
        spans = gear.spans([place.axis for place in places if place.stated.span[1] < 0], len(places))
        for place in places:
            if not limited.isdisjoint((place.stated.name, place.own_name)):
                spans.pop(place.axis, None)
            elif place.axis in spans:
                self._share(place.stated.name, spans[place.axis])
        return tuple(map(spans.get, range(len(places))))

    def _share(self, name: str, span: Span) -> None:
        if name:
            (low, high), (least, most) = span, self._by_name.get(name, span)
            self._by_name[name] = min(least, low), -1 if -1 in (most, high) else max(most, high)

    def _value(self, stated: _Input, given: _Given) -> Value:
        label = stated.node.name
        if stated.dims is None:
            cause = f'The input {quoted(label)} has no shape, which --input-shape "{label}:DIMS" would give it'
            source = frozenset([DimSource("failure", "", label, cause)])
            return Value(stated.dtype, None, None, dims.variable(0, inf, source, source), stated.is_sequence)
        shape = tuple(map(self._dim, _places_of(stated, given)))
        return Value(stated.dtype, shape, is_sequence=stated.is_sequence)

    def _dim(self, place: _Place) -> Dim:
        if (key := (place.node, place.axis)) not in self._dims:
            self._dims[key] = None
            tie = self._tie(place)
            self._dims[key] = made = self._tied_dim(place, tie) if tie else self._free_dim(place)
            self._note_override(place, made)
        if (dim := self._dims[key]) is None:
            raise bad_option("--dim", f"{quoted(place.stated.name or place.own_name)} is tied to itself")
        return dim

    def _note_override(self, place: _Place, dim: Dim) -> None:
        """A -1 of `--input-shape` is there to be limited, and `--fit` is asked to try other values."""
        names, limits = list(filter(None, (place.own_name, place.stated.name))), self._limits
        if place.given is None or place.given == OPEN or dims.ends(dim) == place.given or limits.searched in names:
            return
        texts = [f"{name}={limits.ties[name].text}" for name in names if name in limits.ties]
        texts += [f"{name}={span_text(limits.dims[name])}" for name in names if name in limits.dims]
        if texts:
            lost = f"{span_text(place.given)} for dim {place.axis} of {quoted(place.node.name)}"
            self._overrides.setdefault(f"--dim {texts[0]}", []).append(lost)

    def _tie(self, place: _Place) -> Tie | None:
        """The model's name for a dim is read as an expression only where the user says nothing of that dim."""
        name, ties = place.stated.name, self._limits.ties
        if tie := ties.get(place.own_name) or ties.get(name):
            return tie
        if place.given or name in self._by_name or not self._symbols.limits.keys().isdisjoint((name, place.own_name)):
            return None
        tie = parse_tie(name)
        if not tie or tie.names == (name,) or not all(part in self._places for part in tie.names):
            return None
        if self._leads_back(tie, place) or self._may_stand_for_a_dim(tie, place):
            return None
        self._computed[name] = None
        return tie

    def _may_stand_for_a_dim(self, tie: Tie, place: _Place) -> bool:
        """Whether the number in `past + 1` may be just the value that another input's dim had at export."""
        if not tie.is_offset:
            return False
        number = dims.high(tie.evaluate({tie.names[0]: 0}))
        holders = {place.node, *(other.node for other in self._places[tie.names[0]])}
        for name, places in self._places.items():
            first = places[0]
            if name in tie.names or name != (first.stated.name or first.own_name) or self._is_expression_of(name, tie):
                continue
            is_in_all = holders <= {other.node for other in places} if first.stated.name else first.node in holders
            is_batch = is_in_all and all(not p.axis for p in places if p.node is place.node or not p.stated.name)
            if not is_batch and any(self._can_pass(other, number) for other in places):
                return True
        return False

    def _can_pass(self, place: _Place, number: End) -> bool:
        name, limits = place.stated.name, self._symbols.limits
        if place.stated.span[0] == place.stated.span[1] and place.given in (None, place.stated.span):
            return False
        span = limits.get(place.own_name) or limits.get(name) or place.given or self._by_name.get(name, OPEN)
        return span[1] < 0 or span[1] > number

    @staticmethod
    def _is_expression_of(name: str, tie: Tie) -> bool:
        return (other := parse_tie(name)) is not None and set(other.names) <= set(tie.names)

    def _leads_back(self, tie: Tie, place: _Place) -> bool:
        """Whether the user has tied one of the tie's parts to this very dim, which is then the free one."""
        names = list(tie.names)
        for name in names:
            if further := self._limits.ties.get(name):
                names += set(further.names).difference(names)
        return place.stated.name in names or place.own_name in names

    def _tied_dim(self, place: _Place, tie: Tie) -> Dim:
        name, operands = place.stated.name or place.own_name, {}
        for part in tie.names:
            if part not in self._places:
                raise UnknownNameError("--dim", part, "input dim", list(self._places))
            operands[part] = reduce(dims.either, map(self._dim, self._places[part]))
        dim = tie.evaluate(operands)
        if dims.high(dim) < 0:
            raise bad_option("--dim", f"{quoted(name)} would be negative")
        self._symbols.known[name] = None
        self._symbols.inputs.setdefault(name, dims.maximum(dim, 0))
        return dims.maximum(dim, 0)

    def _kin(self, place: _Place) -> object:
        """Return what dims of one name and one range must share to be one dim, if each has its own limit."""
        places, limits = self._places[place.stated.name or place.own_name], self._symbols.limits
        limited = [other for other in places if other.given or other.own_name in limits]
        if len(limited) < 2:
            return None
        if place.own_name in limits:
            return place.own_name
        return self._groups[place.node], [other for other in places if other.node is place.node].index(place)

    @cached_property
    def _groups(self) -> dict[Node, int]:
        return groups_of(self._nodes)

    def _free_dim(self, place: _Place) -> Dim:
        (node, axis, stated, given), own = place, place.own_name
        name, span = stated.name or own, given or stated.span
        is_limited = name in self._symbols.limits
        # A GE graph has no way to leave a dim open but -1, which ATC has often replaced, so --dim can change any.
        if not given and span[0] == span[1] and not (is_limited and not node.outputs[0].declared):
            return span[0]
        if self._limits.is_gear and given and is_limited:
            raise bad_option("--dim", f"{quoted(name)} is set by --input-shape and the gears; leave it out here")
        is_own = own != name and own in self._symbols.limits and not (self._limits.is_gear and given)
        if is_own:
            span = self._symbols.limits[own]
            self._symbols.known[own] = None
        elif is_limited:
            span = OPEN
        elif not given and name in self._by_name:
            span = self._by_name[name]
            self._shared.setdefault(name, []).append(quoted(node.name))
        key = name, span, self._kin(place) if span[0] != span[1] and (is_own or not is_limited) else None
        if key not in self._made:
            source = DimSource("input", name, name, f"Dim {axis} of the input {quoted(node.name)} varies")
            self._made[key] = self._symbols.new_symbol(source, span[0], None if span[1] < 0 else span[1], [own])
            self._symbols.inputs.setdefault(name, self._made[key])
        if given and key[2] is not None:
            self._merged.setdefault(key, []).append(own)
        dim = self._made[key]
        if isinstance(dim, Poly):
            atoms = self._symbols.input_atoms
            is_apart = not is_limited and (is_own or dim != self._symbols.inputs[name])
            atoms.update(
                {atom: own if is_own and is_apart else atoms.get(atom, own if is_apart else name) for atom in dim.atoms}
            )
            if (is_limited or is_own) and given and given[0] < given[1]:
                self.overruled += [Requirement(dim, "is at least", given[0]), Requirement(given[1], "is at least", dim)]
        return dim
