"""All that a model's ops need of its dims, as `--fit` wants it: subgraphs and indices included."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from aicpu_engine.errors import AicpuError
from aicpu_engine.inference.naming import label_of
from aicpu_engine.inference.provenance import Kind, Provenance
from aicpu_engine.ir.model import GE, Graph, Model, Node
from aicpu_engine.ir.needs import WHOLE_MODEL, Need, Op, Survey
from aicpu_engine.ops.inference import state_demands
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.demands import Counting, LooseIndices, Sweep, Unchecked
from aicpu_engine.symbolic.dims import Atom, Dim, Poly
from aicpu_engine.symbolic.intervals import limits_of
from aicpu_engine.symbolic.requirements import Demand, Requirement, collecting
from aicpu_engine.symbolic.scalars import INTEGER_RANGES
from aicpu_engine.symbolic.spans import Evaluation
from aicpu_engine.symbolic.substitution import Substitution, atoms_in
from aicpu_engine.symbolic.values import Value, is_small

_IFS, _CASES = ("If", "StatelessIf", "_If"), ("Case", "StatelessCase")
_PORT = re.compile(r"^\w+: ")  # a refusal may start with the input that is at fault
_NEVER_MET = Requirement(0, "equals", 1)
_NO_RULE = "no rule says what it requires of its inputs"
_NO_BOUND = "its indices follow from the dim in a way that we cannot bound"
_NO_SHAPE = "it takes a shape or a position that follows from the dim in a way that we cannot work out"


class _Visit(NamedTuple):
    remarks: list[object]
    inputs: Sequence[Value | None]
    values: list[Value] | None
    has_new_dims: bool


class Surveyor:
    """A node's last visit counts, as that is the one that holds for any trip of a loop around it."""

    def __init__(self, input_names: Mapping[Atom, str], is_of_a_range: bool) -> None:
        self._input_names, self._is_of_a_range = input_names, is_of_a_range
        self._visits: dict[Node, _Visit] = {}
        self._by_answer: dict[int, _Visit] = {}
        self._counted: dict[Node, Sequence[Any]] = {}
        self._provenance = Provenance(self._names, self._counted)
        self._stated_before: dict[tuple[Demand, bool], list[Need]] = {}
        self._is_exact: dict[Atom, bool] = {}
        self._aliases: dict[object, str] = {}
        self._sweeps: list[Sweep] = []
        self._failed: set[Node] = set()  # on some trip, which the looser shapes of a later one may hide
        self._loops: set[str] = set()  # the dims that they carry are open, though no data may decide them
        self._free_of_data: set[str] = set()  # ops whose new dims are known once the inputs' dims are

    @contextmanager
    def visit(self, node: Node, inputs: Sequence[Value | None]) -> Iterator[dict[Requirement, str]]:
        """Gather what the node's rule states within the block."""
        remarks: list[object] = []
        newest = dims.newest_variable.id
        try:
            with collecting(remarks) as requirements:
                yield requirements
        except AicpuError as error:
            # The engine passes over a branch that cannot run, but a run may yet take it.
            fault = [Demand(_NEVER_MET, _PORT.sub("", error.reason))] if node.graph.owner and node.domain != GE else []
            self._visits[node] = _Visit([*fault], inputs, [], False)
            self._failed.update([node] if fault else [])
            raise
        remarks += [Demand(*item) for item in requirements.items()]
        remarks += [Unchecked(())] if node in self._failed else []
        with collecting(remarks):
            state_demands(
                node.domain, node.type, inputs, RuleContext(node.attrs, node.opset, output_count=len(node.outputs))
            )
        self._visits[node] = _Visit(remarks, inputs, None, newest != dims.newest_variable.id)

    def answered(self, node: Node, values: list[Value] | None) -> None:
        """`values` is None for an op that no rule knows."""
        self._visits[node] = self._by_answer[id(values)] = self._visits[node]._replace(values=values)

    def repeat(self, node: Node, values: list[Value]) -> None:
        """The node takes the answer that an earlier one was given."""
        self._visits[node] = self._by_answer[id(values)]

    def survey(self, model: Model, user_limits: Iterable[Requirement], guards: Iterable[Demand] = ()) -> Survey:
        """`guards` are what the file itself asks of its dims."""
        self._aliases = {source: name for atom, name in self._input_names.items() for source in atom.sources}
        for node, visit in self._visits.items():
            self._counted[node] = visit.remarks and [
                item.length for item in visit.remarks if isinstance(item, Counting)
            ]
            self._sweeps += (item for item in visit.remarks if isinstance(item, Sweep)) if node.subgraphs else ()
        self._loops = {node.name or node.type for node in self._visits if node.subgraphs}
        self._free_of_data = {
            node.name or node.type
            for node, visit in self._visits.items()
            if visit.has_new_dims and not node.subgraphs and self._follows_from_dims(node)
        }
        needs = [need for item in user_limits for need in self._stated(None, Demand(item, ""), False)]
        needs += (need for guard in guards for need in self._stated(WHOLE_MODEL, guard, False))
        steered: dict[Op, frozenset[str]] = {}
        around = {graph: _choices_around(graph) for graph in model.graphs}
        seen: set[int] = set()
        for node, visit in self._visits.items():
            choices = around.get(node.graph, [])
            if choices is None or not (visit.remarks or visit.has_new_dims or visit.values is None):
                continue
            for owner in choices:
                if (source := self._provenance.of(owner.inputs[0])).kind is Kind.COUNTED:
                    steered[_op(owner)] = source.names
            found = self._needs(node, visit, is_repeat=id(visit) in seen)
            found = (self._in_doubt(need) if self._is_unworked(node, need) else need for need in found)
            needs += (need._replace(choices=tuple(map(_op, choices))) for need in found) if choices else found
            if not node.graph.owner:
                seen.add(id(visit))
        refusal = next(
            (Need(_op(node), _PORT.sub("", node.error.reason)) for node in model.nodes() if node.error), None
        )
        return Survey(needs, steered, dict(self._input_names), refusal)

    def _follows_from_dims(self, node: Node) -> bool:
        kinds = {self._provenance.of(tensor).kind for tensor in node.inputs}
        return trait_of(node) is not Trait.OPAQUE and kinds - {Kind.STORED} == {Kind.COUNTED}

    def _is_unworked(self, node: Node, need: Need) -> bool:
        """Whether a need is open only as we could not compute a few numbers, which no dim and no data decide."""
        return not (need.requirement or need.names) and any(
            tensor
            and (value := tensor.value)
            and value.dims is not None
            and is_small(value.dims)
            and 0 not in value.dims
            and not value.is_constant
            and (value.dtype in INTEGER_RANGES or need.words == _NO_SHAPE)
            and role_of(tensor.producer) is not Role.WEIGHT
            and self._provenance.of(tensor).kind in (Kind.STORED, Kind.COUNTED)
            for tensor in node.inputs
        )

    def _in_doubt(self, need: Need) -> Need:
        """Return a need that casts doubt on every value of every dim."""
        return need._replace(names=need.names.union(self._input_names.values()))

    def _needs(self, node: Node, visit: _Visit, is_repeat: bool) -> Iterator[Need]:
        op = _op(node)
        if visit.values is None:
            shapes = (dim for value in visit.inputs if value for dim in value.dims or [value.elements])
            counted = (self._provenance.of(tensor) for tensor in node.inputs)
            names = self._names(shapes).union(*(source.names for source in counted if source.kind >= Kind.COUNTED))
            yield Need(op, _NO_RULE, names)
        elif visit.has_new_dims and trait_of(node) is not Trait.OPAQUE and _leaves_dims_to_the_run(node):
            sources = map(self._provenance.of, node.inputs)
            yield Need(op, _NO_SHAPE, frozenset().union(*(s.names for s in sources if s.kind is Kind.COUNTED)))
        for item in visit.remarks:
            if isinstance(item, Demand):
                if (key := (item, node.graph.owner is not None)) not in self._stated_before:
                    self._stated_before[key] = list(self._stated(None, *key))
                needs = self._stated_before[key]
                yield from (need._replace(op=op) for need in needs if not (is_repeat and need.requirement))
            elif isinstance(item, Unchecked):
                yield Need(op, _NO_RULE, self._names(item.dims))
            elif isinstance(item, LooseIndices):
                interval, length = limits_of(item.indices), dims.low(item.length)
                if not -length <= interval.low <= interval.high < length:
                    yield Need(op, _NO_BOUND, self._names_of_indices(node, visit, item), is_on_indices=True)

    def _names_of_indices(self, node: Node, visit: _Visit, item: LooseIndices) -> frozenset[str]:
        tensors = (tensor for tensor, value in zip(node.inputs, visit.inputs, strict=False) if value is item.indices)
        source = self._provenance.of(next(tensors, None))
        if source.kind is Kind.FOUND:  # a table that varies with the dim is taken to be the one that was searched
            return source.names - self._names(item.table.dims or ())
        # A stored list of positions, as BERT has, counts up from 0.
        is_short = item.indices.dims and dims.high(item.indices.dims[-1]) <= dims.low(item.length)
        return frozenset() if source.kind is Kind.PICKED and is_short else source.names

    def _stated(self, op: Op | None, demand: Demand, is_in_subgraph: bool) -> Iterator[Need]:
        for first, relation, second in self._at_ends(demand.requirement):
            if relation in ("equals", "is at least"):  # a dim that is on both sides has no say
                first, second = first - second, 0
            if relation == "is at least" and dims.low(first) >= 0:
                continue
            requirement, sides = Requirement(first, relation, second), (first, second)
            if isinstance(first, int) and isinstance(second, int) and not _fails(requirement):
                continue
            need = Need(op, demand.words, self._names(sides), is_on_indices=demand.is_on_indices)
            found = [source for source in dims.sources(sides) if source.kind != "input"]
            of_data = frozenset(source.name for source in found)
            is_up_to_data = any(source.owner not in self._free_of_data for source in found)
            if is_up_to_data and (names := need.names - of_data) and (reach := self._within_reach(requirement)):
                yield need._replace(names=names, requirement=reach)
            if self._are_exact(sides) or (not of_data and _fails(requirement)):
                yield need._replace(requirement=requirement)
            elif not need.names or (found and all(source.owner in self._loops for source in found)):
                yield self._in_doubt(need)
            elif not of_data or demand.is_on_indices or is_in_subgraph:
                yield need
            elif self._is_of_a_range:  # the data decide this one, whatever the inputs' dims
                yield need._replace(names=of_data)

    def _within_reach(self, requirement: Requirement) -> Requirement | None:
        """Return what an input's dim must meet for any data to suit it. The data's dims count with their whole spans.

        That the data may happen to make a dim 1, which broadcasts with anything, is no reason to pass its bound.
        """
        first, relation, second = requirement
        if relation not in ("broadcasts with", "stretches to"):
            return requirement
        for given, found in ((first, second), (second, first)):
            is_of_data = any(item.kind != "input" and item.owner not in self._loops for item in dims.sources([found]))
            if self._are_exact([given]) and dims.high(found) > 1 and (is_of_data or dims.low(found) > 1):
                return Requirement(found, "is at least", given)
        return None

    def _at_ends(self, requirement: Requirement) -> list[Requirement]:
        """What must hold on every trip of a loop must on the first and on the last."""
        found = [requirement]
        if requirement.relation == "is at least":
            for counter, *ends in self._sweeps:
                if isinstance(counter, Poly) and counter.atoms.intersection(atoms_in(requirement[::2])):
                    changes = [Substitution(dict.fromkeys(counter.atoms, end).get) for end in ends]
                    found = [Requirement(put(a), relation, put(b)) for a, relation, b in found for put in changes]
        return found

    def _are_exact(self, sides: Sequence[Dim]) -> bool:
        """Whether the inputs' dims alone give their values."""

        def known(items: Sequence[Dim]) -> bool:
            return all(self._is_exact[atom] for dim in items if isinstance(dim, Poly) for atom in dim.atoms)

        for atom in atoms_in(sides, self._is_exact):
            parts = atom.operands + atom.choices
            self._is_exact[atom] = known(parts) if parts else atom in self._input_names
        return known(sides)

    def _names(self, items: Iterable[Dim]) -> frozenset[str]:
        return frozenset(self._aliases.get(source, source.name) for source in dims.sources(items))


def _op(node: Node) -> Op:
    return Op(node.type, node.name, node.graph.name, label_of(node.outputs[0]) if node.outputs else "")


def _fails(requirement: Requirement) -> bool:
    return Evaluation(lambda atom: (atom.low, atom.high)).never_holds(requirement)


def _leaves_dims_to_the_run(node: Node) -> bool:
    values = (tensor.value for tensor in node.outputs if tensor.value)
    sources = dims.sources(dim for value in values for dim in value.dims or ())
    return any(source.kind != "input" and source.owner == (node.name or node.type) for source in sources)


def _choices_around(graph: Graph) -> list[Node] | None:
    """Return the ops around a graph that may or may not run it, or None if one never does."""
    choices = []
    while owner := graph.owner:
        if owner.type in _IFS + _CASES and owner.inputs and (condition := owner.inputs[0]):
            if not (condition.value and condition.value.is_constant and condition.value.data):
                choices.append(owner)
            elif _branch_taken(owner, int(condition.value.data[0])) is not graph:
                return None
        elif owner.type == "Loop" and owner.inputs and (count := owner.inputs[0]) and count.value:
            trips = limits_of(count.value)
            if trips.high < 1:
                return None
            choices += [owner] if trips.low < 1 else []
        graph = owner.graph
    return choices


def _branch_taken(owner: Node, condition: int) -> Graph:
    branches = list(owner.subgraphs.values())
    index = condition if owner.type in _CASES else int(not condition)
    named = owner.subgraphs.get("then_branch" if condition else "else_branch")
    return named or branches[index if 0 <= index < len(branches) else -1]
