"""Letting a plugin that is written for descriptors infer a node of a graph."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from math import inf

from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.ir.model import OMITTED, Node
from aicpu_engine.ops.hooks import Hooks
from aicpu_engine.ops.lowering import complete, lower
from aicpu_engine.ops.mapping import Mapped, plain_attrs
from aicpu_engine.ops.registry import Registry
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.descriptions import describe, spans_of, value_of
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.symbols import Span
from aicpu_engine.symbolic.values import Value
from aicpu_engine.warning_codes import WarningCode

_Descs = Sequence[TensorDesc]
_Spans = list[list[Span] | None]

_AT_THE_ENDS = Notice(
    WarningCode.BOUND_ASSUMED,
    None,
    "The plugin gives no range, so the bound is from its shapes for the smallest and the largest inputs. Have infer "
    "return a shape_range if an output can be larger in between.",
)


def infer_by_plugin(
    node: Node, inputs: Sequence[Value | None], mapped: Mapped | None, registry: Registry
) -> tuple[list[Value], tuple[Notice, ...]] | None:
    """Return None if the plugin gives no outputs. Raises AicpuError."""

    def ask(descs: _Descs) -> _Descs | None:
        if mapped:
            op = OpDesc(mapped.origin_type, node.name, tuple(descs), None, plain_attrs(node))
            return lower(op, registry, mapped.registration).outputs
        return complete(replace(node.op, inputs=tuple(descs), outputs=None), Hooks(registry, node.type)).op.outputs

    ports = zip_longest(node.input_descs, node.inputs)
    names = [(desc and desc.name) or (tensor and tensor.name) or None for desc, tensor in ports]
    descs = [describe(v).desc(name, v.layout) if v else OMITTED for v, name in zip(inputs, names, strict=False)]
    if (outputs := ask(descs)) is None:
        return None
    if any(tensor.name for tensor in node.outputs[len(outputs) :]):
        raise cannot_infer(f"the node has {len(node.outputs)} outputs, but its plugin gives {len(outputs)}")
    given = [dim for value in inputs if value for dim in value.dims or (value.elements,)]
    found, ends = list(map(spans_of, outputs)), None
    varies = any(not isinstance(dim, int) for dim in given)
    if varies and any(high < 0 for shape in found for _, high in shape or ()) and not dims.blame(given):
        ends = _at_the_ends(ask, descs, found)
    values = [_value(desc, spans, given) for desc, spans in zip(outputs, ends or found, strict=True)]
    return values, (_AT_THE_ENDS,) if ends else ()


def _at_the_ends(ask: Callable[[_Descs], _Descs | None], inputs: _Descs, found: _Spans) -> _Spans | None:
    """A rule written for static shapes, such as `(2, *x.shape)`, loses its input's range."""
    trials = []
    for end in (0, 1):
        fixed = [replace(t, shape=tuple(r[end] for r in t.shape_range) or t.shape, shape_range=()) for t in inputs]
        try:
            trials.append(list(map(spans_of, ask(fixed) or ())))
        except AicpuError:
            return None
    merged: _Spans = []
    for shape, small, large in zip(found, *trials, strict=False):
        if shape is None or small is None or large is None or not len(shape) == len(small) == len(large):
            return None
        if any(high < 0 for _, high in small + large):
            return None
        merged.append([(min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(small, large, strict=True)])
    return merged if len(merged) == len(found) else None


def _value(desc: TensorDesc, spans: list[Span] | None, given: list[Dim]) -> Value:
    def dim_of(low: int, high: int, stated: int) -> Dim:
        if low == high == stated:
            return low
        if high < 0 and not dims.blame(given):
            return dims.found_at_run_time(low)
        return dims.found_at_run_time(low, dims.between(low, inf, given) if high < 0 else high)

    if spans is None:
        return Value(desc.dtype, None, None, dims.unbounded("has a plugin that gives no rank"))
    if min(desc.shape, default=0) >= 0:
        return value_of(desc)
    return Value(desc.dtype, tuple(dim_of(*span, stated) for span, stated in zip(spans, desc.shape, strict=True)))
