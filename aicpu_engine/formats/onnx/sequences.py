"""Sequences and optionals. A sequence is bounded as a stack of its largest tensor; an optional as what it holds."""

from functools import reduce

from onnx import TensorProto

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.data_rules import Rule, is_dim, with_axis
from aicpu_engine.formats.onnx.dims import Dim
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import Value, join


def _sequence(length: Dim, item: Value) -> list[Value]:
    if item.shape is None:
        return [Value(item.elem, None, most=length * item.elements, is_sequence=True)]
    return [Value(item.elem, (length, *item.shape), is_sequence=True)]


def _item(site: Site) -> Value:
    """Each tensor of a sequence has dims of its own, within the same limits."""
    shape = tuple(dims.between(dims.low(dim), dims.high(dim), [dim]) for dim in site.shape(0)[1:])
    return Value(site.input(0).elem, shape)


def _insert(site: Site) -> list[Value]:
    length, added = site.shape(0)[0], site.input(1)._replace(data=None)
    held = Value(added.elem, site.shape(0)[1:])
    return _sequence(length + 1, added if site.shape(0) == (0,) else join(held, added))


def _split(site: Site) -> list[Value]:
    axis = site.axis(site.attrs.get("axis", 0), len(shape := site.shape(0)))
    lengths, elem = site.numbers(1), site.input(0).elem
    if lengths is None:
        kept = (1,) if site.attrs.get("keepdims", 1) else ()
        return _sequence(shape[axis], Value(elem, (*shape[:axis], *kept, *shape[axis + 1 :])))
    widest = reduce(dims.maximum, lengths) if all(map(is_dim, lengths)) else shape[axis]
    count: Dim = len(lengths)
    if not site.shape(1):
        count = dims.ceil_div(shape[axis], widest) if is_dim(lengths[0]) else site.fresh(0, 0, shape[axis])
    part = dims.between(0, min(dims.high(widest), dims.high(shape[axis])), [widest])
    return [_sequence(count, Value(elem, with_axis(shape, axis, part)))[0]._replace(most=site.input(0).elements)]


def _concat(site: Site) -> list[Value]:
    length, shape = site.shape(0)[0], _item(site).shape or ()
    if site.attrs.get("new_axis"):
        axis = site.axis(site.attrs.get("axis"), len(shape) + 1)
        shape = (*shape[:axis], length, *shape[axis:])
    else:
        axis = site.axis(site.attrs.get("axis"), len(shape))
        total = shape[axis] * length  # the tensors need not be equally long
        shape = with_axis(shape, axis, dims.between(dims.low(total), dims.high(total), [total]))
    return [Value(site.input(0).elem, shape, most=site.input(0).most)]


def _optional(site: Site) -> list[Value]:
    return [site.optional(0) or Value(site.attrs["type"].tensor_type.elem_type, (0,))]


RULES: dict[str, Rule] = {
    "SequenceEmpty": lambda site: [Value(site.attrs.get("dtype", TensorProto.FLOAT), (0,), is_sequence=True)],
    "SequenceConstruct": lambda site: _sequence(
        len(site.inputs), reduce(join, map(site.input, range(len(site.inputs))))
    ),
    "SequenceInsert": _insert,
    "SequenceErase": lambda site: _sequence(dims.maximum(site.shape(0)[0] - 1, 0), _item(site)),
    "SequenceAt": lambda site: [_item(site)],
    "SequenceLength": lambda site: [Value(TensorProto.INT64, (), site.shape(0)[:1])],
    "SplitToSequence": _split,
    "ConcatFromSequence": _concat,
    "Optional": _optional,
    "OptionalGetElement": lambda site: [site.input(0)],
    "OptionalHasElement": lambda site: [Value(TensorProto.BOOL, ())],
}
