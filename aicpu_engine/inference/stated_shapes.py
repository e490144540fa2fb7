"""Weighing what a GE graph states about a tensor against what a rule infers."""

from collections.abc import Sequence
from math import inf, prod

from aicpu_engine.descriptors import TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError
from aicpu_engine.ir.model import Node, Tensor
from aicpu_engine.ops.layouts import PLAIN_FORMATS
from aicpu_engine.sizing.bounds import lacks_bound
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.descriptions import agrees, describe, spans_of, value_of
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.values import Value, is_small

_HALF_PRECISION = (DataType.DT_FLOAT16, DataType.DT_BF16)
_FIRST_PORTS = 4  # enough to tell an op's precision, where reading all would be slow for an op with thousands


def can_gain_from_rule(node: Node) -> bool:
    """A rule can bound a dynamic output, or know the elements of a small one."""
    descs = [tensor.desc for tensor in node.outputs]
    if any(desc.format not in PLAIN_FORMATS for desc in (*descs, *node.input_descs)) and not node.subgraphs:
        return False
    if node.is_stale or node.flaws.is_uninferred or node.subgraphs:
        return True
    return any(min(desc.shape, default=0) < 0 or is_small(desc.shape) for desc in descs)


def stated_inputs(node: Node) -> list[Value | None]:
    """Take each input from its producer, unless the node's own descriptor of it says something else."""
    inputs: list[Value | None] = []
    for port in range(max(len(node.input_descs), len(node.inputs))):
        source = node.inputs[port] if port < len(node.inputs) else None
        desc = node.input_descs[port] if port < len(node.input_descs) else None
        value = source and source.value
        if (
            source
            and value
            and (desc is None or node.is_stale or node.flaws.is_uninferred or _is_same(desc, source.desc))
        ):
            value, layout = (_as_read(node, desc, source, value), desc.format) if desc else (value, None)
            inputs.append(value if value.layout == layout else value.replace(layout=layout))
        elif desc is None or (source is None and not desc.shape and (node.flaws.is_uninferred or _is_unset(desc))):
            inputs.append(None)
        elif node.is_stale or (node.flaws.is_uninferred and not desc.shape):
            inputs.append(Value(desc.dtype, None, None, dims.unbounded("reads a tensor whose shape is not known")))
        else:
            inputs.append(stated_value(desc, ()))
    return inputs


def _as_read(node: Node, desc: TensorDesc, source: Tensor, value: Value) -> Value:
    """GE drops Reshape ops, and changes an op's precision before it adds Casts, so the ends of an edge can differ."""
    stated = source.desc.shape
    is_static = desc.shape and stated and min(desc.shape + stated) >= 0
    if is_static and desc.shape != stated and not node.flaws.is_uninferred:
        if value.dims == stated:
            value = value.replace(dims=desc.shape, data=value.data if prod(desc.shape) == prod(stated) else None)
        elif prod(desc.shape) == prod(stated):
            value = value.of_unknown_rank(value.elements)
        else:
            value = value.of_unknown_rank(dims.unbounded("reads a tensor as another shape than it has"))
    is_widened = desc.dtype is DataType.DT_FLOAT and value.dtype in _HALF_PRECISION
    is_retyped = _is_retyped(desc, source) or (is_widened and _has_new_precision(source.producer))
    return value.like(desc.dtype) if is_retyped and value.dtype is not desc.dtype else value


def _is_retyped(desc: TensorDesc, source: Tensor | None) -> bool:
    """DT_FLOAT tells nothing, as it is also what GE writes for a dtype that it has not inferred."""
    return source is not None and source.desc.dtype is DataType.DT_FLOAT and desc.dtype in _HALF_PRECISION


def _has_new_precision(node: Node) -> bool:
    """Whether the op reads as half precision a tensor that really is float32."""
    return any(
        _is_retyped(desc, source) and source and source.value and source.value.dtype is DataType.DT_FLOAT
        for desc, source in zip(node.input_descs[:_FIRST_PORTS], node.inputs, strict=False)
    )


def _is_unset(desc: TensorDesc) -> bool:
    return desc.dtype is DataType.DT_UNDEFINED or desc.format == "FORMAT_RESERVED"


def _is_same(desc: TensorDesc, source: TensorDesc) -> bool:
    if desc.dtype is not source.dtype:
        return False
    return agrees(desc, source.shape) if lacks_bound(desc) else desc.shape == source.shape and not lacks_bound(source)


def stated_value(desc: TensorDesc, inputs: Sequence[Value | None]) -> Value:
    """A dim with no limit is blamed on the inputs that have none, or else on the op itself."""
    try:
        if not lacks_bound(desc) or (spans := spans_of(desc)) is None:
            value = value_of(desc)
            return value if value.dims is not None else _of_unknown_rank(desc, inputs, "has an output of unknown rank")
    except AicpuError:  # sizing the op reports the bad dim
        return Value(desc.dtype, None, None, dims.between(0, inf, ()))
    given = _varying(inputs)

    def dim_of(low: int, high: int) -> Dim:
        if high < 0 and not dims.blame(given):
            return dims.found_at_run_time(low)
        return dims.between(low, inf if high < 0 else high, given)

    return Value(desc.dtype, tuple(dim_of(*span) for span in spans))


def _varying(inputs: Sequence[Value | None]) -> list[Dim]:
    return [dim for value in inputs if value for dim in (value.elements,)]


def _of_unknown_rank(desc: TensorDesc, inputs: Sequence[Value | None], why: str) -> Value:
    unranked = [value.elements for value in inputs if value and value.dims is None]
    return Value(
        desc.dtype, None, None, dims.between(0, inf, unranked) if dims.blame(unranked) else dims.unbounded(why)
    )


def _in_layout(value: Value, layout: str | None) -> Value:
    if value.dims and value.layout and layout and sorted(layout) == sorted(value.layout):
        named = dict(zip(value.layout, value.dims, strict=False))
        return value.shaped(*(named[letter] for letter in layout if letter in named))
    return value


def _as_traced(traced: Value, inferred: Value | None) -> Value:
    """PyTorch's shape wins. A rule adds the elements, and a limit for a dim that the trace leaves open."""
    if inferred is None or inferred.dims is None or len(inferred.dims) != traced.rank:
        return traced
    if inferred.dims == traced.dims and inferred.dtype is traced.dtype:
        return inferred
    pairs = zip(traced.shape, inferred.dims, strict=True)
    return traced.shaped(*(ours if dims.high(dim) == inf and _is_found(ours) else dim for dim, ours in pairs))


def _is_found(dim: Dim) -> bool:
    return dims.high(dim) < inf and any(source.kind == "data" for source in dims.sources([dim]))


def reconciled(
    tensor: Tensor,
    traced: Value | None,
    inferred: Value | None,
    inputs: Sequence[Value | None],
    is_refused: bool = False,
) -> Value:
    """Return what holds of an output, from the file, and from the trace and the rule if there are any."""
    node, desc = tensor.producer, tensor.desc
    if inferred is not None and inferred.dtype is DataType.DT_UNDEFINED:
        inferred = inferred.replace(dtype=desc.dtype)
    if inferred is not None and node.type == "Aipp":
        inferred = _in_layout(inferred, desc.format)
    if traced:
        return _as_traced(traced, inferred)
    if node.is_stale or tensor.lacks_shape:
        if inferred is not None:
            return inferred if tensor.lacks_shape or inferred.dtype is desc.dtype else inferred.like(desc.dtype)
        return _of_unknown_rank(desc, inputs, "is refused" if node.error or is_refused else "has no rule for its shape")
    stated = stated_value(desc, inputs)
    if inferred is None or inferred.dtype is not desc.dtype:
        inferred = inferred and inferred.like(desc.dtype)
    if inferred is None or not agrees(desc, (found := describe(inferred)).shape):
        return stated
    if lacks_bound(desc):
        return inferred if inferred.dims is not None or stated.dims is None else stated
    return inferred if found.extent is None and min(desc.shape, default=0) >= 0 else stated
