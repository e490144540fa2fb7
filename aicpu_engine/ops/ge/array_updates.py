"""GE's array ops that keep their input's shape: they pass it on, reorder it, or overwrite some of it."""

from collections.abc import Sequence

import numpy as np

from aicpu_engine.ops.families.elementwise import broadcast, same_as_input, unchanged
from aicpu_engine.ops.ge.array_parameters import has_known_length, items_of
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.elements import computed, holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import is_static, merge_shapes
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.UNCOMMON)

family.add("StopGradient PreventGradient Snapshot GuaranteeConst", unchanged, shape_type=1)
family.add("CheckNumerics", unchanged, trait=Trait.OPAQUE)
family.add("CountUpTo InplaceIndexAdd ViewCopy", same_as_input, trait=Trait.OPAQUE)


@family.rule("IdentityN", trait=Trait.OPAQUE)
def identities(*x: Value) -> list[Value]:
    return list(x)


@family.rule("InplaceTopKDistance", trait=Trait.OPAQUE)
def no_outputs(*inputs: Value) -> list[Value]:
    return []


@family.rule("MaskedFill MaskedScatter")
def masked(x: Value, mask: Value, values: Value) -> Value:
    return broadcast(x, mask)


@family.rule("InplaceAdd InplaceSub InplaceUpdate", trait=Trait.OPAQUE)
def update_rows(x: Value, indices: Value, v: Value) -> Value:
    if x.dims is not None and v.dims is not None:
        merge_shapes((*indices.with_rank(1), *x.with_rank(1, or_more=True)[1:]), v.dims, v)
    return x.like()


@family.rule("MatrixBandPart")
def band_part(x: Value, num_lower: Value, num_upper: Value) -> Value:
    if x.dims is not None:
        x.with_rank(2, or_more=True)
    return x.like()


@family.rule("InvertPermutation")
def invert_permutation(x: Value) -> Value:
    output = x.shaped(*x.with_rank(1))
    if not x.data or not is_static(x.data):
        return output
    if sorted(x.data) != list(range(len(x.data))):
        raise CannotRunError(f"expected each number from 0 to {len(x.data) - 1} once", x)
    return holding(output, sorted(range(len(x.data)), key=x.data.__getitem__))


@family.rule("ReverseV2", trait=Trait.PLAIN, twin_inputs=slice(1))
def reverse(x: Value, axis: Value) -> Value:
    if x.dims is None or not has_known_length(axis) or not is_static(listed := items_of(axis)):
        return x.like()
    axes = tuple({checked_axis(at, x.rank, axis) for at in listed}) if x.dims else ()
    if x.dims and len(axes) < len(listed):
        raise CannotRunError("an axis is given twice", axis)
    return computed(x.like(), lambda array: np.flip(array, axes), x)


@family.rule("ReverseSequence")
def reverse_sequence(x: Value, seq_lengths: Value, *, seq_dim: int, batch_dim: int = 0) -> Value:
    if x.dims is not None:
        batch = checked_axis(batch_dim, x.rank, "batch_dim")
        if checked_axis(seq_dim, x.rank, "seq_dim") == batch:
            raise CannotRunError("seq_dim and batch_dim must differ", "seq_dim")
        dims.merge(x.dims[batch], seq_lengths.with_rank(1)[0], "the batch and the number of lengths", seq_lengths)
    return x.like()


def _running(x: Value, axis: object, at: "dims.Dim | None") -> Value:
    """PyTorch's scalars have the axes 0 and -1."""
    if x.dims is not None and isinstance(at, int):
        checked_axis(at, x.rank or 1, axis)
    return x.like()


@family.rule("Cumsum Cumprod", twin_inputs=slice(1))
def running_total(x: Value, axis: Value) -> Value:
    return _running(x, axis, axis.as_dim())


@family.rule("Cummax", outputs="y indices:int64")
def running_maximum(x: Value, *, dim: int) -> Sequence[Value]:
    """The prototype allows int32 indices too, so this takes the larger."""
    return [_running(x, "dim", dim)] * 2


@family.rule("Cummin", outputs="y indices:int32")
def running_minimum(x: Value, *, axis: int) -> Sequence[Value]:
    return [_running(x, "axis", axis)] * 2


@family.rule("CondTake", outputs="out_data:float32 out_index:int32 valid_num:int32")
def cond_take(data: Value, mask: Value) -> list[Value]:
    """The outputs have room for every element, and the last says how many were taken."""
    return [data.like(), data.like(), data.shaped(1)]


family.describe("StopGradient PreventGradient Snapshot", trait=Trait.NO_OP)
family.describe("GuaranteeConst", trait=Trait.OPAQUE)
family.describe("MaskedFill", trait=Trait.ELEMENTWISE)
family.describe("Cumsum", trait=Trait.PLAIN)
