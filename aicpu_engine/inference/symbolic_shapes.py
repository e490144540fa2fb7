"""Values for a model that states every tensor's shape as expressions of symbols. No rule is applied."""

from functools import reduce
from math import inf

from aicpu_engine.dtypes import DataType
from aicpu_engine.inference.context import PassContext
from aicpu_engine.inference.shape_options import UnknownNameError, bad_option
from aicpu_engine.inference.spelling import respelled
from aicpu_engine.inference.survey import Surveyor
from aicpu_engine.inference.symbol_limits import SymbolLimits, symbols_in
from aicpu_engine.ir.model import RUN_TIME_ARGUMENTS, Guard, Model, Node, Resolution, SymbolFacts, Tensor
from aicpu_engine.ir.needs import Survey
from aicpu_engine.ir.traversal import walk
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims, expressions
from aicpu_engine.symbolic.constraints import Constraint
from aicpu_engine.symbolic.dims import Dim, DimSource, Poly
from aicpu_engine.symbolic.requirements import Demand, Requirement
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode

_DEPENDS_ON_DATA = Resolution(suits_aicpu=True)
_MOST_GUARDS_SHOWN = 3


def evaluate_symbolic_shapes(model: Model, context: PassContext) -> None:
    assert model.symbols is not None
    context.shapes, as_typed = respelled(context.shapes, model)
    scope = _Scope(model, model.symbols, context)
    for node in walk(model):
        scope.evaluate_node(node)
    for name in context.shapes.dims.keys() - context.symbols.known.keys():
        raise UnknownNameError("--dim", name, "varying dim", list(context.symbols.known))
    atoms = context.symbols.input_atoms  # `--fit` looks for its dim in the survey by the name that it was given
    atoms.update({atom: as_typed[name] for atom, name in atoms.items() if name in as_typed})
    scope.check_guards()


class _Scope:
    def __init__(self, model: Model, facts: SymbolFacts, context: PassContext) -> None:
        self._model, self._facts, self._context, self._symbols = model, facts, context, context.symbols
        self._limits = limits = SymbolLimits(model, facts, context.shapes)
        self._dims: dict[str, Dim] = {}  # by expression
        self._values: dict[object, Value] = {}
        self._guards: list[Demand] = []
        model.notes += limits.notes
        self._symbols.known |= dict.fromkeys([*limits.places, *(limits.named.keys() & context.shapes.dims.keys())])
        for name in limits.places:
            self._add_input_symbol(name)
        self._tie_symbols()

    def _add_input_symbol(self, name: str) -> None:
        place, (low, high) = self._limits.places[name], self._limits.spans[name]
        cause = f"Dim {place.axis} of the input {quoted(place.input)} varies"
        source = frozenset([DimSource("input", name, name, cause, upper_bound=inf if high < 0 else high)])
        dim = self._dims[name] = self._symbols.inputs[name] = dims.variable(
            low, inf if high < 0 else high, source, source
        )
        aliases = (own for own in self._context.shapes.dims if own in self._limits.named)
        typed = next((own for own in aliases if self._limits.named[own].stated == name), name)
        self._symbols.input_atoms |= dict.fromkeys(dim.atoms if isinstance(dim, Poly) else (), typed)
        if span := self._limits.overruled.get(name):
            self._context.user_limits += [
                Requirement(dim, "is at least", span[0]),
                Requirement(span[1], "is at least", dim),
            ]

    def _tie_symbols(self) -> None:
        """Each tie is put in place after those that it reads."""
        ties, named = dict(self._context.shapes.ties), self._limits.named
        for part in (part for own, tie in ties.items() for part in (own, *tie.names) if part not in named):
            raise UnknownNameError("--dim", part, "input dim", list(self._limits.places))
        while ties:
            waiting = {named[name].stated for name in ties}
            ready = (
                n for n, tie in ties.items() if all(waiting.isdisjoint(symbols_in(named[p].stated)) for p in tie.names)
            )
            if (name := next(ready, None)) is None:
                raise bad_option("--dim", f"{quoted(next(iter(ties)))} is tied to itself")
            tie, symbol = ties.pop(name), str(named[name].stated)
            if symbol not in self._limits.places:
                raise bad_option("--dim", f"{quoted(name)} is {symbol} in the export, and only a symbol can be tied")
            dim = tie.evaluate({part: self._plain(named[part].stated) or 0 for part in tie.names})
            most = self._facts.ranges.get(symbol, (0, inf))[1]
            if dims.high(dim) < 0 or dims.low(dim) > most:
                raise bad_option("--dim", f"{quoted(name)} would be outside the export's limits")
            if most != inf:
                words = f"it was exported for a {name} of at most {int(most)}"
                self._guards.append(Demand(Requirement(int(most), "is at least", dim), words))
                dim = dims.minimum(dim, int(most))
            self._dims[symbol] = self._symbols.inputs[symbol] = dims.maximum(dim, 0)

    def _plain(self, stated: int | str) -> Dim | None:
        """Return None for an expression that cannot be bounded, or has a symbol that is not yet known."""
        try:
            return expressions.evaluate(expressions.parse(str(stated)), self._dims.__getitem__)
        except expressions.ExpressionError:
            return None

    def evaluate_node(self, node: Node) -> None:
        for tensor in node.outputs:
            if (declared := tensor.declared) is None or declared.dims is None:
                count = self._unbounded(node, "has an output whose shape the file lacks")
                tensor.value = Value(DataType.DT_UNDEFINED, None, None, count)
                continue
            if declared not in self._values:
                shape = tuple(self._dim(stated, tensor, axis) for axis, stated in enumerate(declared.dims))
                self._values[declared] = Value(declared.dtype, shape)
            tensor.value = self._values[declared]
        if (arguments := node.attrs.get(RUN_TIME_ARGUMENTS)) and all(map(self._is_fixed, arguments)):
            node.attrs = {name: value for name, value in node.attrs.items() if name != RUN_TIME_ARGUMENTS}

    def _is_fixed(self, stated: str) -> bool:
        return isinstance(self._dims[stated] if stated in self._dims else self._plain(stated), int)

    def _dim(self, stated: int | str, tensor: Tensor, axis: int) -> Dim:
        if isinstance(stated, int):
            return stated
        if stated not in self._dims:
            for name in symbols_in(stated):
                if name not in self._dims:
                    self._dims[name] = self._data_symbol(name, tensor, axis, is_the_dim=name == stated)
            if (dim := self._plain(stated)) is None:
                dim = self._unbounded(tensor.producer, f"has a dim that cannot be worked out, {quoted(stated)}")
            self._dims[stated] = dim
        dim = self._dims[stated]
        return max(dim, 0) if isinstance(dim, int) else dim

    @staticmethod
    def _unbounded(node: Node, why: str) -> Dim:
        source = frozenset([DimSource("failure", "", node.name, f'The {node.type} "{node.name}" {why}')])
        return dims.variable(0, inf, source, source)

    def _data_symbol(self, name: str, tensor: Tensor, axis: int, *, is_the_dim: bool) -> Dim:
        """The file's limit is for the largest inputs, if it has one. What the op reads can give a lower one."""
        node, (low, high) = tensor.producer, self._facts.ranges.get(name, (-inf, inf))
        limits: list[Dim] = [] if high == inf else [int(high)]
        if is_the_dim and (by_op := self._context.dialect.limit_of_found_dim(tensor, axis)) is not None:
            limits.append(by_op)
            node.resolution = None if node.subgraphs else _DEPENDS_ON_DATA
        cause = f'Dim {axis} of "{tensor.name}", from the {node.type} "{node.name}", is known only at run time'
        source, upper = DimSource("data", name, node.name, cause), reduce(dims.minimum, limits) if limits else None
        return self._symbols.new_symbol(source, 0 if is_the_dim else min(low, 0), upper, [f"{tensor.name}.{axis}"])

    def check_guards(self) -> None:
        """Note what the export assumed of its inputs, so that `--fit` keeps to it. Warn where no value does."""
        names, broken = self._symbols.input_atoms, []
        for guard in self._facts.guards:
            if requirement := self._requirement(guard):
                self._guards.append(Demand(requirement, f"the export assumed {guard.text}"))
                if (constraint := Constraint.of(requirement, names)) and not constraint.can_hold():
                    broken.append(guard.text)
        if self._context.survey:
            self._model.survey = self._survey()
        if broken:
            message = (
                f"The export assumed {'; '.join(broken[:_MOST_GUARDS_SHOWN])}, which these inputs never meet. "
                "PyTorch would refuse them, and the file's shapes may not hold for them."
            )
            self._model.notes.append(Notice(WarningCode.OUTSIDE_EXPORT, None, printable(message)))

    def _survey(self) -> Survey:
        """A dim such as `2*s0` has no atom of its own, so only a probe can check the guards on its symbol."""
        is_range = self._context.survey == "range"
        surveyor = Surveyor(self._symbols.input_atoms, is_range)
        survey = surveyor.survey(self._model, self._context.user_limits, self._guards)
        derived = {
            name: frozenset(symbols_in(place.stated))
            for name, place in self._limits.named.items()
            if name in self._context.shapes.dims and place.stated not in self._limits.places
        }
        needs = []
        for need in survey.needs:
            through = {name for name, symbols in derived.items() if symbols & need.names} if is_range else None
            needs.append(need._replace(names=frozenset(through), requirement=None) if through else need)
        return survey._replace(needs=needs, derived_names=frozenset(derived))

    def _requirement(self, guard: Guard) -> Requirement | None:
        first, second = self._plain(guard.first), self._plain(guard.second)
        if first is None or second is None or first == second:
            return None
        return Requirement(first, "equals" if guard.is_equality else "is at least", second)
