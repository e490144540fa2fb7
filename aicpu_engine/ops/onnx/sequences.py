"""Sequences and optionals. A sequence is bounded as a stack of its largest tensor; an optional as what it holds."""

from functools import reduce

from aicpu_engine.dtypes import DataType
from aicpu_engine.foreign_dtypes import onnx_dtype
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time, is_dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.intervals import limits_of, taken_from
from aicpu_engine.symbolic.shapes import is_static, with_dim
from aicpu_engine.symbolic.values import Value, checked_axis, join

family = onnx.family(Trait.OPAQUE)


def _sequence(length: Dim, item: Value) -> Value:
    if item.dims is None:
        return Value(item.dtype, None, None, length * item.elements, is_sequence=True)
    return Value(item.dtype, (length, *item.dims), is_sequence=True)


def _length(sequence: Value) -> Dim:
    return sequence.with_rank(1, or_more=True)[0]


@family.rule("SequenceAt")
def item_of(sequence: Value, position: Value | None = None) -> Value:
    """Each tensor of a sequence has dims of its own, within the same limits."""
    item = sequence.shaped(*(dims.between(dims.low(dim), dims.high(dim), [dim]) for dim in sequence.shape[1:]))
    return taken_from(item, sequence)


@family.rule("SequenceEmpty")
def empty(*, dtype: int = 1) -> Value:
    return Value(onnx_dtype(dtype), (0,), is_sequence=True)


@family.rule("SequenceConstruct")
def construct(first: Value, *others: Value) -> Value:
    return taken_from(_sequence(1 + len(others), reduce(join, others, first)), first, *others)


@family.rule("SequenceInsert")
def insert(sequence: Value, tensor: Value, position: Value | None = None) -> Value:
    added = tensor.like()
    held = added if sequence.dims == (0,) else join(added.shaped(*sequence.shape[1:]), added)
    return _sequence(_length(sequence) + 1, held)


@family.rule("SequenceErase")
def erase(sequence: Value, position: Value | None = None) -> Value:
    return _sequence(dims.maximum(_length(sequence) - 1, 0), item_of(sequence))


@family.rule("SequenceLength")
def length_of(sequence: Value) -> Value:
    return Value(DataType.DT_INT64, (), sequence.dims[:1] if sequence.dims else None)


@family.rule("SplitToSequence")
def split_to_sequence(x: Value, split: Value | None = None, *, axis: int = 0, keepdims: bool = True) -> Value:
    at, shape = checked_axis(axis, x.rank, "axis"), x.shape
    if split is None:
        return taken_from(_sequence(shape[at], x.shaped(*shape[:at], *[1] * keepdims, *shape[at + 1 :])), x)
    if split.rank == 1 and not is_static(split.dims):
        each = limits_of(split)
        longest = max(min(each.high, dims.high(shape[at])) if split.ceiling is not None else dims.high(shape[at]), 0)
        item = x.shaped(*with_dim(shape, at, dims.between(min(max(each.low, 0), longest), longest, [shape[at]])))
        return taken_from(_sequence(split.shape[0], item).replace(max_elements=x.elements), x)
    lengths = split.numbers()
    widest = reduce(dims.maximum, [0, *lengths]) if all(map(is_dim, lengths)) else shape[at]
    count: Dim = len(lengths)
    if not split.shape:
        if widest == 0 and shape[at] != 0:
            raise CannotRunError("the length of a part is 1 or more", split)
        is_known = is_dim(lengths[0]) and widest != 0
        count = dims.ceil_div(shape[at], widest) if is_known else found_at_run_time(0, shape[at])
    part = dims.between(0, min(dims.high(widest), dims.high(shape[at])), [widest])
    return taken_from(_sequence(count, x.shaped(*with_dim(shape, at, part))).replace(max_elements=x.elements), x)


@family.rule("ConcatFromSequence")
def concat_from_sequence(sequence: Value, *, axis: int, new_axis: bool = False) -> Value:
    length, shape = _length(sequence), item_of(sequence).shape
    at = checked_axis(axis, len(shape) + new_axis, "axis")
    if new_axis:
        shape = (*shape[:at], length, *shape[at:])
    else:
        total = shape[at] * length  # the tensors need not be equally long
        shape = with_dim(shape, at, dims.between(dims.low(total), dims.high(total), [total]))
    return taken_from(Value(sequence.dtype, shape, None, sequence.max_elements), sequence)


@family.rule("Optional")
def optional(x: Value | None = None, *, type: Value | None = None) -> Value:
    if x is not None:
        return x
    if type is None:
        raise CannotRunError("an empty optional needs a type", "type")
    return type.shaped(0)


@family.rule("OptionalGetElement")
def element_of(x: Value) -> Value:
    return x


@family.rule("OptionalHasElement")
def has_element(x: Value | None = None) -> Value:
    return Value(DataType.DT_BOOL, ())
