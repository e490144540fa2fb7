"""GE's ops that pad a tensor's dims, and their gradients."""

from typing import Any

from aicpu_engine.ops.families import reshaping
from aicpu_engine.ops.ge.array_parameters import has_known_length, items_of
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim, found_at_run_time
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value, to_shape

family = ge.family(Trait.PLAIN)


def amounts_of(paddings: Value, count: int) -> tuple[list[Any], list[Any]]:
    """Return the amounts before and after each of `count` dims. They come in pairs, and none is negative."""
    items = items_of(paddings, 2 * count)
    if any(item is not None and dims.high(item) < 0 for item in items):
        raise CannotRunError("an amount is negative", paddings)
    return items[::2], items[1::2]


def _with_rank(x: Value, paddings: Value) -> Value:
    """An input of unknown rank has a dim for each pair of amounts."""
    return x if x.dims is not None else x.shaped(*x.with_rank(len(items_of(paddings)) // 2))


def cropped(dim: Dim, before: "Dim | None", after: "Dim | None", culprit: Value) -> Dim:
    known = [amount for amount in (before, after) if amount is not None]
    (left,) = to_shape([dim - dims.total(known)], culprit)
    return left if len(known) == 2 else found_at_run_time(0, left)


@family.rule("Pad PadV2", twin_inputs=slice(1))
def pad(x: Value, paddings: Value, constant_values: Value | None = None) -> Value:
    x = _with_rank(x, paddings)
    return reshaping.pad(x, *amounts_of(paddings, x.rank), paddings)


@family.rule("MirrorPad")
def mirror_pad(x: Value, paddings: Value, *, mode: str = "SYMMETRIC") -> Value:
    """Each side gains one mirror image at most, which lacks the edge in REFLECT mode."""
    if mode not in ("REFLECT", "SYMMETRIC"):
        raise CannotRunError("the mode is REFLECT or SYMMETRIC", "mode")
    x = _with_rank(x, paddings)
    images = [dims.maximum(dim - int(mode == "REFLECT"), 0) for dim in x.shape]
    sides = amounts_of(paddings, x.rank)
    for side in sides:
        for axis, (amount, image) in enumerate(zip(side, images, strict=True)):
            if amount is None:
                side[axis] = found_at_run_time(0, image)
            elif dims.low(amount) > dims.high(image):
                raise CannotRunError(f"dim {axis} can be padded by {dims.text(image)} at most", paddings)
    return reshaping.pad(x, *sides, paddings)


@family.rule("MirrorPadGrad", trait=Trait.UNCOMMON)
def mirror_pad_gradient(x: Value, paddings: Value) -> Value:
    x = _with_rank(x, paddings)
    rows = zip(x.shape, *amounts_of(paddings, x.rank), strict=True)
    return x.shaped(*(cropped(dim, before, after, paddings) for dim, before, after in rows))


def _signed_amounts(x: Value, paddings: Value, is_in_pairs: bool) -> tuple[list[Any], list[Any]]:
    if dims.high(paddings.elements) < 2 * x.rank and not (has_known_length(paddings) and len(items_of(paddings)) % 2):
        raise ShapeUnknownError("has fewer pairs of paddings than dims, and does not say which dims they are for")
    items = items_of(paddings, 2 * x.rank)
    return (items[::2], items[1::2]) if is_in_pairs else (items[: x.rank], items[x.rank :])


@family.rule("PadV3", twin_inputs=slice(1))
def pad_or_crop(
    x: Value, paddings: Value, constant_values: Value | None = None, *, paddings_contiguous: bool = True
) -> Value:
    return reshaping.pad(x, *_signed_amounts(x, paddings, paddings_contiguous), paddings)


@family.rule("PadV3Grad", trait=Trait.UNCOMMON)
def pad_or_crop_gradient(x: Value, paddings: Value, *, paddings_contiguous: bool = True) -> Value:
    sides = _signed_amounts(x, paddings, paddings_contiguous)
    before, after = ([None if amount is None else -amount for amount in side] for side in sides)
    return reshaping.pad(x, before, after, paddings)


@family.rule("AscendPadding", trait=Trait.UNCOMMON)
def pad_last_dim(x: Value, *, pad_dim_size: int = 8) -> Value:
    return x.shaped(*x.with_rank(1, or_more=True)[:-1], *to_shape([pad_dim_size], "pad_dim_size"))
