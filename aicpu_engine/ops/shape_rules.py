"""A shape rule: a pure function whose signature names an op's inputs and attrs, and how it is called."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Any, NamedTuple, get_args, get_type_hints

import msgspec

from aicpu_engine.dtypes import DataType, find_dtype, parse_dtype
from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.foreign_dtypes import ElementType
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import counted, quoted

RuleFunction = Callable[..., Value | Sequence[Value]]
Body = Callable[[Sequence[Value]], list[Value]]  # infers a subgraph from its inputs; the last call is the one reported
REQUIRED: Any = inspect.Parameter.empty


def _unnamed_symbol(name: str, what: str, upper: "Dim | None") -> Dim:
    return dims.found_at_run_time(0, upper)


class RuleContext(NamedTuple):
    """What a rule may need besides its inputs and attrs. It gets this by having a keyword called `context`."""

    attrs: Mapping[str, Any]
    opset: int = 0
    output_count: int | None = None  # None for a descriptor that gives no outputs
    subgraphs: Mapping[str, Body] = {}
    new_symbol: Callable[[str, str, "Dim | None"], Dim] = _unnamed_symbol  # takes a name, words for it, and a limit


class Port(NamedTuple):
    name: str
    is_optional: bool = False
    is_dynamic: bool = False
    dtype: str = ""  # of an output: the input or the attr that gives it, or its name


class Attr(NamedTuple):
    name: str
    type: Any
    default: Any


def parse_ports(text: str) -> tuple[Port, ...]:
    """Read ports such as `x bias? rest*`, or outputs such as `y:x count:int64`."""
    parts = (item.partition(":") for item in text.split())
    return tuple(Port(name.rstrip("?*"), "?" in name, "*" in name, dtype) for name, _, dtype in parts)


class ShapeRule:
    """The function's positional parameters are the op's inputs, and its keyword-only ones are the op's attrs.

    `outputs` names the outputs, and may give each a dtype, which then replaces the function's. An output with none
    has the first input's dtype if the function cannot tell its shape.
    """

    def __init__(self, function: RuleFunction, *, outputs: str = "y", shape_type: int | None = None) -> None:
        self.function = function
        self.outputs = parse_ports(outputs)
        self.shape_type = shape_type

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
    def attrs(self) -> tuple[Attr, ...]:
        hints = get_type_hints(getattr(self.function, "func", self.function))
        keywords = (item for item in self._parameters if item.kind is item.KEYWORD_ONLY and item.name != "context")
        return tuple(Attr(item.name, hints.get(item.name, Any), item.default) for item in keywords)

    @cached_property
    def takes_context(self) -> bool:
        return any(item.name == "context" for item in self._parameters)

    def apply(self, inputs: Sequence[Value | None], context: RuleContext) -> list[Value]:
        """Return the op's outputs. Raises AicpuError, with the port or the attr, for an op that cannot run."""
        arguments = self._arguments(inputs)
        keywords = {attr.name: _attr_value(attr, context.attrs) for attr in self.attrs}
        try:
            result = self.function(*arguments, **keywords, **({"context": context} if self.takes_context else {}))
        except CannotRunError as error:
            raise self._placed(error, inputs) from None
        except ShapeUnknownError as error:
            first = next(filter(None, inputs), Value(DataType.DT_UNDEFINED, None))
            count = len(self.outputs) if context.output_count is None else context.output_count
            result = [first.of_unknown_rank(unknown_count(inputs, error.reason))] * count
        outputs = [result] if isinstance(result, Value) else list(result)
        for index, output in enumerate(outputs):
            if source := self.outputs and self.outputs[min(index, len(self.outputs) - 1)].dtype:
                dtype = self._dtype(source, inputs, keywords)
                outputs[index] = output if dtype == output.dtype else output.like(dtype)
        return outputs

    def _arguments(self, inputs: Sequence[Value | None]) -> list[Value | None]:
        given = list(inputs)
        while given and given[-1] is None:
            given.pop()
        ports = self.inputs
        needed = sum(not port.is_optional and not port.is_dynamic for port in ports)
        if len(given) < needed:
            raise cannot_infer(f"the op needs {counted(needed, 'input')}, but has {len(given)}", "inputs")
        if len(given) > len(ports) and not (ports and ports[-1].is_dynamic):
            raise cannot_infer(f"the op takes {counted(len(ports), 'input')}, but has {len(given)}", "inputs")
        for index, port in enumerate(ports[:needed]):
            if given[index] is None:
                raise cannot_infer(f"the input {port.name} is left out, but the op needs it", "inputs", index)
        return given[: len(ports) - 1] + [v for v in given[len(ports) - 1 :] if v] if ports else given

    def _placed(self, error: CannotRunError, inputs: Sequence[Value | None]) -> AicpuError:
        if isinstance(error.culprit, str):
            return cannot_infer(error.reason, "attrs", error.culprit)
        for index, value in enumerate(inputs):
            if value is not None and value is error.culprit:
                port = self.inputs[min(index, len(self.inputs) - 1)]
                return cannot_infer(f"{port.name}: {error.reason}", "inputs", index)
        return cannot_infer(error.reason, "inputs")

    def _dtype(self, source: str, inputs: Sequence[Value | None], keywords: Mapping[str, Any]) -> ElementType:
        for port, value in zip(self.inputs, inputs, strict=False):
            if port.name == source and value is not None:
                return value.dtype
        return keywords.get(source) or find_dtype(source) or DataType.DT_UNDEFINED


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
