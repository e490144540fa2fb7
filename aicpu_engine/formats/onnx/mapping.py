"""Mapping an ONNX node to GE's ops through the registry, and letting a plugin infer its outputs."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from msgspec.structs import replace
from onnx import TensorProto

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.errors import AicpuError
from aicpu_engine.formats.ge.fields import as_text
from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import GE_TYPES, Value, is_small, of_tensor
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.lowering import Lowered, lower
from aicpu_engine.ops.registry import Registry
from aicpu_engine.ops.shapes import Span, cannot_infer, spans
from aicpu_engine.results import Notice

_ONNX_TYPES = {dtype: number for number, dtype in GE_TYPES.items() if dtype}
_AT_THE_ENDS = (
    "The plugin gives no range, so the bound is from its shapes for the smallest and the largest inputs. Have infer "
    "return a shape_range if an output can be larger in between."
)


class Mapped(NamedTuple):
    origin_type: str
    registration: Registration
    notes: tuple[Notice, ...]


class Mapper:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._opsets: dict[tuple[str, str], list[int]] = defaultdict(list)
        for name in registry._names():
            if len(parts := name.split("::")) == 3 and parts[1].isdecimal():
                self._opsets[parts[0], parts[2]].append(int(parts[1]))

    def find(self, site: Site) -> Mapped | None:
        """GE looks for the model's opset only. We go on with the nearest, and say so."""
        domain = site.domain or "ai.onnx"
        if not (opsets := self._opsets.get((domain, site.op_type))):
            return None
        nearest = min(opsets, key=lambda opset: abs(opset - site.opset))
        if not (registration := self.registry._by_origin(f"{domain}::{nearest}::{site.op_type}")):
            return None
        message = (
            f"GE's plugin for {site.op_type} takes opsets {min(opsets)} to {max(opsets)}, and would refuse this "
            f"model's opset {site.opset}. Convert the model to opset {nearest}."
        )
        notes = () if nearest == site.opset else (Notice("OPSET_UNSUPPORTED", None, message),)
        return Mapped(f"{domain}::{site.opset}::{site.op_type}", registration, notes)

    def lower(
        self, site: Site, mapped: Mapped, inputs: Sequence[TensorDesc], outputs: Sequence[TensorDesc] | None
    ) -> Lowered:
        attrs = {name: plain for name, value in site.attrs.items() if (plain := _plain(value)) is not None}
        op = OpDesc(mapped.origin_type, site.label, tuple(inputs), None if outputs is None else tuple(outputs), attrs)
        return lower(op, self.registry, mapped.registration)

    def infer(
        self, site: Site, mapped: Mapped, inputs: Sequence[TensorDesc]
    ) -> tuple[list[Value], tuple[Notice, ...]] | None:
        """Return a custom op's outputs as its plugin infers them, or None if it has no rule for them."""
        if (outputs := self.lower(site, mapped, inputs, None).outputs) is None:
            return None
        if len(outputs) < len(site.outputs) and any(site.outputs[len(outputs) :]):
            raise cannot_infer(f"the node has {len(site.outputs)} outputs, but its plugin gives {len(outputs)}")
        given = [dim for value in site.inputs if value for dim in value.shape or (value.elements,)]
        found, notes = list(map(spans, outputs)), ()
        varies = any(not isinstance(dim, int) for dim in given)
        if varies and any(high < 0 for shape in found for _, high in shape or ()) and not dims.blame(given):
            ends = self._at_the_ends(site, mapped, inputs, found)
            return _values(site, outputs, ends or found, given), (
                Notice("BOUND_ASSUMED", None, _AT_THE_ENDS),
            ) if ends else ()
        return _values(site, outputs, found, given), notes

    def _at_the_ends(
        self, site: Site, mapped: Mapped, inputs: Sequence[TensorDesc], found: list[list[Span] | None]
    ) -> list[list[Span] | None] | None:
        """A rule written for static shapes, such as `(2, *x.shape)`, loses its input's range."""
        trials = []
        for end in (0, 1):
            fixed = [replace(t, shape=[r[end] for r in t.shape_range] or t.shape, shape_range=()) for t in inputs]
            try:
                trials.append(list(map(spans, self.lower(site, mapped, fixed, None).outputs or ())))
            except AicpuError:
                return None
        merged: list[list[Span] | None] = []
        for shape, small, large in zip(found, *trials, strict=False):
            if shape is None or small is None or large is None or not len(shape) == len(small) == len(large):
                return None
            if any(high < 0 for _, high in small + large):
                return None
            merged.append([(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(small, large, strict=True)])
        return merged if len(merged) == len(found) else None


def _values(
    site: Site, outputs: Sequence[TensorDesc], shapes: list[list[Span] | None], given: list[Dim]
) -> list[Value]:
    def dim_of(index: int, axis: int, low: int, high: int) -> Dim:
        if low == high:
            return low
        if high < 0 and not dims.blame(given):
            return site.fresh(index, axis, None, low)
        return site.fresh(index, axis, dims.between(0, inf if high < 0 else high, given), low)

    values = []
    for index, (output, shape) in enumerate(zip(outputs, shapes, strict=True)):
        if output.dtype not in _ONNX_TYPES:
            raise cannot_infer(f"the plugin gives {output.dtype}, for which ONNX has no type", "outputs", index)
        if shape is None:
            values.append(Value(_ONNX_TYPES[output.dtype], None, most=site.unknown("has a plugin that gives no rank")))
        else:
            values.append(Value(_ONNX_TYPES[output.dtype], tuple(dim_of(index, a, *s) for a, s in enumerate(shape))))
    return (values + [Value(0, ())] * len(site.outputs))[: len(site.outputs)]


def _plain(value: Any) -> Any:
    if isinstance(value, TensorProto):
        return list(of_tensor(value).data or ()) if is_small(value.dims) else None
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return as_text(value) if isinstance(value, bytes) else value if isinstance(value, int | float | str) else None
