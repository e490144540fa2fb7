"""One node while its outputs are inferred, and the names and limits of the dims that arise in a model."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from math import inf
from typing import Any

from onnx import NodeProto, TypeProto, helper

from aicpu_engine.formats.ge.fields import as_text
from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim, End, Source
from aicpu_engine.formats.onnx.values import Value
from aicpu_engine.formats.shape_options import Span, bad_option
from aicpu_engine.text import quoted

_NAMELESS = {"", "?", "-1", "None", "none", "unk", "dynamic"}


def text(name: str | bytes) -> str:
    """Protobuf hands over a string that is not UTF-8 as bytes."""
    return name if isinstance(name, str) else as_text(name)


def declared_shape(declared: TypeProto | None) -> list[int | str] | None:
    """Each dim is a number, a name, or "" if it has neither."""
    if declared is None or not declared.tensor_type.HasField("shape"):
        return None
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else ("" if dim.dim_param in _NAMELESS else text(dim.dim_param))
        for dim in declared.tensor_type.shape.dim
    ]


class DimNames:
    def __init__(self, limits: Mapping[str, Span]) -> None:
        self.limits = limits
        self.inputs: dict[str, Dim] = {}  # the named dims of the model's inputs
        self.known: dict[str, None] = {}  # every name that `--dim` can limit

    def mint(self, source: Source, least: End = 0, most: "Dim | None" = None, aliases: Sequence[str] = ()) -> Dim:
        """A new dim, limited by its op's rule and by the user."""
        top = inf if most is None else max(most.tight[1] if isinstance(most, dims.Poly) else most, 0)
        source = source._replace(high=top)
        self.known[source.name] = None
        for name in (source.name, *aliases):
            if name in self.limits:
                self.known[name] = None
                low, high = self.limits[name]
                if low > top:
                    raise bad_option("--dim", f"{quoted(name)} cannot be {low} or more, as it is at most {top}")
                least, top = max(least, low), top if high < 0 else min(top, high)
        own = frozenset([source])
        if most is None:
            return dims.variable(min(least, top), top, own, own)
        return dims.variable(min(least, top), top, own | dims.sources([most]), dims.blame([most]) or own)


class Site:
    def __init__(
        self,
        node: NodeProto,
        label: str,
        opset: int,
        inputs: list[Value | None],
        outputs: list[str],
        declared: Mapping[str, TypeProto],
        names: DimNames,
    ) -> None:
        self.node, self.label, self.opset = node, label, opset
        self.op_type = text(node.op_type)
        self.domain = "" if node.domain == "ai.onnx" else text(node.domain)
        self.inputs, self.outputs = inputs, outputs
        self.names = names
        self._declared = declared

    @cached_property
    def attrs(self) -> dict[str, Any]:
        found = {text(attr.name): helper.get_attribute_value(attr) for attr in self.node.attribute}
        return {name: as_text(value) if isinstance(value, bytes) else value for name, value in found.items()}

    def declared(self, output: int) -> TypeProto | None:
        return self._declared.get(self.node.output[output]) if output < len(self.outputs) else None

    def optional(self, index: int) -> Value | None:
        return self.inputs[index] if index < len(self.inputs) else None

    def input(self, index: int) -> Value:
        if (value := self.optional(index)) is None:
            raise ValueError(f"input {index} is missing")
        return value

    def shape(self, index: int) -> tuple[Dim, ...]:
        if (shape := self.input(index).shape) is None:
            raise UnknownRankError
        return shape

    def numbers(self, index: int, attr: str = "") -> list[Any] | None:
        """A parameter's elements, from an input or from the attr that older opsets use. None if it is absent."""
        if (value := self.optional(index)) is None:
            given = self.attrs.get(attr)
            return given if given is None or isinstance(given, list) else [given]
        if value.data is not None:
            return list(value.data)
        length = dims.product(self.shape(index))
        if not isinstance(length, int) or length > 1024:
            raise UnknownRankError
        return [None] * length

    def axis(self, axis: object, rank: int) -> int:
        if not isinstance(axis, int) or not -rank <= axis < rank:
            raise ValueError(f"there is no axis {axis} in a tensor of rank {rank}")
        return axis % rank

    def fresh(self, output: int, axis: int, most: "Dim | None" = None, least: End = 0) -> Dim:
        """A dim of an output that only the run decides. It has the name that the model gives it, if that is free."""
        tensor = self.outputs[output] if output < len(self.outputs) else ""
        own = f"{tensor or self.label}.{axis}"
        shape = declared_shape(self.declared(output)) or []
        given = shape[axis] if axis < len(shape) else ""
        name = given if isinstance(given, str) and given and given not in self.names.inputs else own
        cause = f'Dim {axis} of "{tensor}", from the {self.op_type} "{self.label}", is known only at run time'
        return self.names.mint(Source("data", name, self.label, cause), least, most, [own])

    def inner(self, name: str, what: str, most: "Dim | None") -> Dim:
        """A number that only the run decides, and that is no dim of an output."""
        cause = f'{what} of the {self.op_type} "{self.label}" is known only at run time'
        return self.names.mint(Source("data", f"{self.label}.{name}", self.label, cause), 0, most)

    def unknown(self, cause: str) -> Dim:
        """The number of elements of an output of unknown rank. An input of unknown rank passes its own blame on."""
        if inherited := [v.elements for v in self.inputs if v and v.shape is None and dims.high(v.elements) == inf]:
            return dims.between(0, inf, inherited)
        source = frozenset([Source("failure", "", self.label, f'The {self.op_type} "{self.label}" {cause}')])
        return dims.variable(0, inf, source, source)


class UnknownRankError(Exception):
    """A rule needs a rank that is not known."""
