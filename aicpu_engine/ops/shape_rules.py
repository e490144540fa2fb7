"""A shape rule: a pure function whose signature names an op's inputs and attrs, and how it is called."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import inf
from types import UnionType
from typing import Any, NamedTuple, Protocol, Union, get_args, get_origin, get_type_hints

import msgspec

from aicpu_engine.dtypes import DataType, find_dtype, parse_dtype
from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.ops.arity import LISTED_ARITIES, Arity
from aicpu_engine.ops.prototypes import Port, Prototype, confirmed_types, parse_ports, prototype_of
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

RuleFunction = Callable[..., Value | Sequence[Value]]
Body = Callable[[Sequence[Value]], list[Value]]  # infers a subgraph from its inputs; the last call is the one reported
REQUIRED: Any = inspect.Parameter.empty


def _unnamed_symbol(name: str, what: str, upper: "Dim | None") -> Dim:
    return dims.found_at_run_time(0, upper)


class Course(NamedTuple):
    """A number that starts at `first`, and to which each trip of a loop adds `step`, or more if it is not exact."""

    first: Dim
    step: int
    is_exact: bool = True


class LoopFacts(NamedTuple):
    """What a loop's edges tell of the values that it carries, each known by its index."""

    unchanged: set[int]
    steps: Mapping[int, int]  # what each trip adds to a counter
    # How often the condition can hold. It is called after a trip on values that hold for any trip, with the courses
    # of the variables in those values.
    max_trips: Callable[[Mapping[Dim, Course]], "Dim | None"]
    scalar_ranks: tuple[int, int] = (0, 0)  # how ONNX's body declares the trip's number and the condition


class Blocked(Protocol):
    """The subgraphs of a node, by name, whose last call came to an op that cannot run."""

    def __contains__(self, name: str) -> bool: ...

    def pass_over(self, name: str, *, may_be_taken: bool) -> None:
        """Do not hold that op against the model, which can run without this subgraph."""


class RuleContext(NamedTuple):
    """What a rule may need besides its inputs and attrs. It gets this by having a keyword called `context`."""

    attrs: Mapping[str, Any]
    opset: int = 0
    output_count: int | None = None  # None for a descriptor that gives no outputs
    subgraphs: Mapping[str, Body] = {}
    new_symbol: Callable[[str, str, "Dim | None"], Dim] = _unnamed_symbol  # takes a name, words for it, and a limit
    loop: LoopFacts | None = None
    blocked: Blocked | None = None
    are_outputs_stated: bool = False  # the rule only bounds them, so the inputs that it does not read may be missing
    is_in_subgraph: bool = False  # where an op that cannot run takes its branch out of the outputs' bounds


class Attr(NamedTuple):
    name: str
    type: Any
    default: Any


class ShapeRule:
    """The function's positional parameters are the op's inputs, and its keyword-only ones are the op's attrs.

    `outputs` names the outputs, and may give each a dtype, which then replaces the function's. An output with none
    has the first input's dtype if the function cannot tell its shape. Where CANN declares `ge_type`, its prototype
    names the ports, and gives the attrs' defaults and the shape type. `name` is a built-in op's name in its table.
    """

    def __init__(
        self,
        function: RuleFunction,
        *,
        outputs: str = "",
        shape_type: int | None = None,
        ge_type: str = "",
        name: str = "",
    ) -> None:
        self.function = function
        self._outputs, self._shape_type, self._ge_type, self._name = outputs, shape_type, ge_type, name

    @cached_property
    def prototype(self) -> Prototype | None:
        return prototype_of(self._ge_type) if self._ge_type else None

    @cached_property
    def is_unconfirmed(self) -> bool:
        return bool(self._ge_type) and self._ge_type not in confirmed_types()

    @cached_property
    def shape_type(self) -> int | None:
        return self._shape_type or (self.prototype.shape_type if self.prototype else None)

    @cached_property
    def outputs(self) -> tuple[Port, ...]:
        return self.prototype.outputs if self.prototype and not self._outputs else parse_ports(self._outputs or "y")

    @cached_property
    def ports(self) -> tuple[Port, ...]:
        """The inputs as users know them. A function that serves a family has names of its own."""
        return self.prototype.inputs if self.prototype and self.prototype.inputs else self.inputs

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    @cached_property
    def inputs(self) -> tuple[Port, ...]:
        """A trailing underscore is dropped, so that an input can have the name of an attr."""
        positional = (item for item in self._parameters if item.kind is not item.KEYWORD_ONLY)
        return tuple(
            Port(item.name.rstrip("_"), item.default is not REQUIRED, item.kind is item.VAR_POSITIONAL)
            for item in positional
        )

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        """Where each name stands among the function's inputs, and then among the ports."""
        positions: dict[str, list[int]] = {}
        for index, port in (*enumerate(self.inputs), *enumerate(self.ports)):
            positions.setdefault(port.name, []).append(index)
        return positions

    @cached_property
    def _arity_of_function(self) -> Arity:
        return Arity.of(self.inputs)

    @cached_property
    def arity(self) -> Arity:
        """An op that only a catalogue knows has no prototype to go by: its ports may be lists, or not be given."""
        declared = LISTED_ARITIES.get(self._name)
        if not declared and self.prototype and self.prototype.attrs is not None:
            declared = Arity.of(self.prototype.inputs)
        return declared.within(self._arity_of_function) if declared else self._arity_of_function

    @cached_property
    def attrs(self) -> tuple[Attr, ...]:
        hints = get_type_hints(getattr(self.function, "func", self.function))
        keywords = (item for item in self._parameters if item.kind is item.KEYWORD_ONLY and item.name != "context")
        declared = (self.prototype and self.prototype.attrs) or {}
        defaults = {name: attr.default for name, attr in declared.items() if attr.default is not None}
        attrs = (Attr(item.name, hints.get(item.name, Any), item.default) for item in keywords)
        return tuple(
            attr._replace(default=_attr_value(attr, defaults)) if attr.name in defaults else attr for attr in attrs
        )

    @cached_property
    def takes_context(self) -> bool:
        return any(item.name == "context" for item in self._parameters)

    def apply(self, inputs: Sequence[Value | None], context: RuleContext, arity: Arity | None = None) -> list[Value]:
        """Return the op's outputs. Raises AicpuError, with the port or the attr, for an op that cannot run.

        `arity` is the op's in one opset, where the rule serves them all.
        """
        arguments = self._arguments(inputs, context, arity and arity.within(self.arity))
        keywords = self._keywords(context)
        try:
            result = self.function(*arguments, **keywords)
        except CannotRunError as error:
            raise self._placed(error, inputs) from error
        except ShapeUnknownError as error:
            first = next(filter(None, inputs), Value(DataType.DT_UNDEFINED, None))
            count = len(self.outputs) if context.output_count is None else context.output_count
            result = [first.of_unknown_rank(unknown_count(inputs, error.reason))] * count
        outputs, ports = [result] if isinstance(result, Value) else list(result), self.outputs
        for index, output in enumerate(outputs):
            if source := ports and ports[index if index < len(ports) else -1].dtype:
                dtype = self._dtype(source, inputs, keywords)
                outputs[index] = output if dtype == output.dtype else output.like(dtype)
        return outputs

    def state(self, inputs: Sequence[Value | None], context: RuleContext) -> None:
        """Call a function that gives no outputs, and only states demands."""
        keywords = self._keywords(context)
        self.function(*self._arguments(inputs, context, None), **keywords)

    def _keywords(self, context: RuleContext) -> dict[str, Any]:
        keywords: dict[str, Any] = {"context": context} if self.takes_context else {}
        for attr in self.attrs:
            keywords[attr.name] = _attr_value(attr, context.attrs)
        return keywords

    def _arguments(
        self, inputs: Sequence[Value | None], context: RuleContext, of_schema: Arity | None
    ) -> Sequence[Value | None]:
        arity = of_schema or (self._arity_of_function if context.are_outputs_stated else self.arity)
        if all(inputs):
            arity.check(len(inputs))
            return inputs
        given, ports = list(inputs[: input_count(inputs)]), self.inputs
        arity.check(len(given))
        for index in range(arity.least):
            if given[index] is None and self._needs(index, bool(of_schema)):
                name = self._port_name(index, len(given))
                raise cannot_infer(f"the input {name} is left out, but the op needs it", "inputs", index)
        return given[: len(ports) - 1] + [v for v in given[len(ports) - 1 :] if v] if ports else given

    def _needs(self, index: int, has_schema: bool) -> bool:
        """Whether an input among the first `least` must be given. An op may have optional ones before needed ones."""
        if index < self._arity_of_function.least:
            return True
        if any(port.is_optional for port in self.inputs[index : index + 1]):
            return False
        return has_schema or any(not port.is_optional and not port.is_dynamic for port in self.ports[index : index + 1])

    def _placed(self, error: CannotRunError, inputs: Sequence[Value | None]) -> AicpuError:
        if isinstance(error.culprit, str):
            return cannot_infer(error.reason, "attrs", error.culprit)
        for index, value in enumerate(inputs):
            if value is not None and value is error.culprit:
                return cannot_infer(f"{self._port_name(index, len(inputs))}: {error.reason}", "inputs", index)
        return cannot_infer(error.reason, "inputs")

    def _port_name(self, index: int, count: int) -> str:
        """A dynamic port takes the inputs that the ports before and after it leave."""
        ports = self.ports
        first = next((at for at, port in enumerate(ports) if port.is_dynamic), len(ports))
        if index < first or first == len(ports):
            return ports[index].name if index < len(ports) else f"input {index}"
        if sum(port.is_dynamic for port in ports) > 1:
            return f"input {index}"
        from_end = count - index
        return ports[-from_end].name if from_end < len(ports) - first else f"{ports[first].name}{index - first}"

    def arranged(self, inputs: list[Value | None], names: Sequence[str | None]) -> list[Value | None]:
        """Put inputs in their ports' order if each names a port, so that an optional one can simply be left out."""
        if None in names:
            return inputs
        ports = [port.name for port in self.ports]
        by_name = dict(zip(names, inputs, strict=False))
        is_named = len(by_name) == len(inputs) and by_name.keys() <= set(ports)
        return (
            [by_name.get(name) for name in ports] if is_named and not any(p.is_dynamic for p in self.ports) else inputs
        )

    def _dtype(self, source: str, inputs: Sequence[Value | None], keywords: Mapping[str, Any]) -> ElementType:
        for index in self._positions.get(source, ()):
            if index < len(inputs) and (value := inputs[index]) is not None:
                return value.dtype
        return keywords.get(source) or find_dtype(source) or DataType.DT_UNDEFINED


def input_count(inputs: Sequence[Value | None]) -> int:
    """Those that are left out at the end do not count."""
    count = len(inputs)
    while count and inputs[count - 1] is None:
        count -= 1
    return count


def unknown_count(inputs: Sequence[Value | None], why: str) -> Dim:
    """The number of elements of an output of unknown rank. An input with no rank and no bound passes its blame on."""
    unranked = [value.elements for value in inputs if value and value.dims is None]
    return dims.between(0, inf, unranked) if dims.blame(unranked) else dims.unbounded(why)


def _attr_value(attr: Attr, given: Mapping[str, Any]) -> Any:
    value = given.get(attr.name)
    if value is None:
        if attr.default is REQUIRED:
            raise cannot_infer("the op needs this attr, but it is missing", "attrs", attr.name)
        return attr.default
    kinds = get_args(attr.type) if type(None) in get_args(attr.type) else (attr.type,)
    if type(value) in kinds or attr.type is Any:
        return value
    try:
        if DataType in kinds:
            return parse_dtype(value)
        if Value not in kinds:
            is_list = bool(get_args(kinds[0]))
            return msgspec.convert(
                [value] if is_list and isinstance(value, int | float) else value, attr.type, strict=False
            )
    except AicpuError as error:
        raise error.under("attrs", attr.name) from None
    except msgspec.ValidationError:
        pass
    raise cannot_infer(f"expected {type_text(kinds[0])}, found {quoted(value)}", "attrs", attr.name)


_TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a number", str: "a string", Value: "a tensor"}


def type_text(kind: Any) -> str:
    if items := get_args(kind):
        return f"a list, each item {type_text(items[0])}"
    return _TYPE_NAMES.get(kind, "a dtype" if kind is DataType else "a value")


def ge_type_name(kind: Any) -> str:
    """Return GE's name for an attr's type, such as ListInt."""
    if items := [item for item in get_args(kind) if item is not type(None)]:
        return ge_type_name(items[0]) if get_origin(kind) in (Union, UnionType) else f"List{ge_type_name(items[0])}"
    return {bool: "Bool", int: "Int", float: "Float", str: "String", Value: "Tensor", DataType: "Type"}.get(kind, "Any")
