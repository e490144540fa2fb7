"""GE's ops that read or change a tensor's shape."""

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families import reshaping
from aicpu_engine.ops.ge.array_parameters import Ints, check_list, has_known_length, items_of
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.elements import holding
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.shapes import merge_shapes
from aicpu_engine.symbolic.values import Value, checked_axis

family = ge.family(Trait.PLAIN)

INT32 = DataType.DT_INT32


@family.rule("Shape", trait=Trait.SHAPE)
def shape_of(x: Value, *, dtype: DataType = INT32) -> Value:
    return reshaping.shape_of(x, dtype)


@family.rule("ShapeN", outputs="y*", shape_type=1, trait=Trait.SHAPE)
def shapes_of(*x: Value, dtype: DataType = INT32) -> list[Value]:
    return [reshaping.shape_of(value, dtype) for value in x]


@family.rule("Size", trait=Trait.SHAPE)
def size_of(x: Value, *, dtype: DataType = INT32) -> Value:
    return reshaping.size_of(x, dtype)


@family.rule("Rank", shape_type=1, trait=Trait.SHAPE)
def rank_of(x: Value) -> Value:
    return holding(Value(INT32, ()), reshaping.shape_of(x, INT32).dims)


@family.rule("EnsureShape", trait=Trait.NO_OP)
def ensure_shape(x: Value, *, shape: Ints) -> Value:
    """A dim of -1 takes any length, and the shape [-2] any rank."""
    if list(shape) == [-2]:
        return x
    if min(shape, default=0) < -1:
        raise CannotRunError(f"a dim is -1 or more, not {min(shape)}", "shape")
    given = x.with_rank(len(shape))
    wanted = [dim if length < 0 else length for dim, length in zip(given, shape, strict=True)]
    return reshaping.regrouped(x, merge_shapes(given, wanted, x))


@family.rule("Reshape", shape_type=1, trait=Trait.VIEW)
def reshape(
    x: Value,
    shape_: Value | None = None,
    *,
    shape: Ints | None = None,
    axis: int = 0,
    num_axes: int = -1,
    allowzero: int = 0,
) -> Value:
    """As in Caffe, the shape may replace only `num_axes` dims from `axis` on. A 0 copies a dim, unless x is empty."""
    if shape_ is None and shape is None:
        raise CannotRunError("the op needs a shape, as its second input or as this attr", "shape")
    if shape_:
        check_list(shape_)
    is_partial = (axis, num_axes) != (0, -1)
    if (shape is None and shape_ and not has_known_length(shape_)) or (is_partial and x.dims is None):
        return x.of_unknown_rank(x.elements)
    is_from_input = shape_ and (shape is None or shape_.data is not None)
    target = items_of(shape_) if shape_ and is_from_input else list(shape or ())
    if is_partial:
        start = checked_axis(axis, x.rank + 1, "axis")
        if not -1 <= num_axes <= x.rank - start:
            raise CannotRunError(f"expected from -1 to {x.rank - start} axes, found {num_axes}", "num_axes")
        target = [*x.shape[:start], *target, *(x.shape[start + num_axes :] if num_axes >= 0 else ())]
    try:
        return reshaping.reshape(x, target, zero_copies=not allowzero and x.elements != 0)
    except CannotRunError as error:
        raise CannotRunError(error.reason, shape_ if is_from_input else "shape") from None


@family.rule("Flatten", shape_type=1, trait=Trait.VIEW)
def flatten(x: Value, *, axis: int = 1) -> Value:
    return reshaping.flatten(x, axis)


@family.rule("FlattenV2", shape_type=1, trait=Trait.VIEW)
def flatten_between(x: Value, *, axis: int = 1, end_axis: int = -1) -> Value:
    if x.dims is None:
        return x.like()
    shape = x.dims or (1,)
    first, last = checked_axis(axis, len(shape), "axis"), checked_axis(end_axis, len(shape), "end_axis")
    if last < first:
        raise CannotRunError(f"the last axis, {last}, comes before the first, {first}", "end_axis")
    return reshaping.regrouped(x, (*shape[:first], dims.product(shape[first : last + 1]), *shape[last + 1 :]))


@family.rule("Squeeze SqueezeV2", shape_type=1, trait=Trait.VIEW)
def squeeze(x: Value, *, axis: Ints = ()) -> Value:
    return reshaping.squeeze(x, axis, "axis")


@family.rule("SqueezeV3", shape_type=1, trait=Trait.VIEW)
def squeeze_by_input(x: Value, axes: Value | None = None) -> Value:
    if axes and not has_known_length(axes):
        return x.of_unknown_rank(x.elements)
    return reshaping.squeeze(x, items_of(axes) if axes else (), axes)


@family.rule("Unsqueeze", shape_type=1, trait=Trait.VIEW)
def unsqueeze(x: Value, *, axes: Ints = ()) -> Value:
    return reshaping.unsqueeze(x, axes, "axes")


@family.rule("UnsqueezeV2", shape_type=1, trait=Trait.VIEW)
def unsqueeze_v2(x: Value, *, axis: Ints = ()) -> Value:
    return reshaping.unsqueeze(x, axis, "axis")


@family.rule("UnsqueezeV3", shape_type=1, trait=Trait.VIEW)
def unsqueeze_by_input(x: Value, axes: Value) -> Value:
    return reshaping.unsqueeze(x, items_of(axes), axes) if has_known_length(axes) else x.of_unknown_rank(x.elements)


@family.rule("ExpandDims", shape_type=1, trait=Trait.VIEW)
def expand_dims(x: Value, axis: Value) -> Value:
    return reshaping.unsqueeze(x, items_of(axis, 1), axis)


@family.rule("Transpose", twin_inputs=slice(1))
def transpose(x: Value, perm: Value) -> Value:
    if x.dims is None and not has_known_length(perm):
        return x.like()
    order = items_of(perm, None if x.dims is None else x.rank)
    return reshaping.transpose(x.replace(dims=x.with_rank(len(order))), order, perm)


@family.rule("Permute", shape_type=1, ge_types="TransposeD")
def permute(x: Value, *, order: Ints = (0,)) -> Value:
    """As in Caffe, the axes that the order leaves out follow it."""
    if x.dims is None:
        return x.like()
    first = [checked_axis(axis, x.rank, "order") for axis in order]
    return reshaping.transpose(x, [*first, *sorted(set(range(x.rank)).difference(first))], "order")
