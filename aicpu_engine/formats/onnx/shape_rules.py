"""The ops whose shapes come from the elements of an input.

The libraries take an unknown parameter for an absent one, and do not clamp a slice to a varying dim. Either could
give too small a bound, so these ops are ours.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np
from onnx import TensorProto

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.data_rules import Rule, is_dim, with_axis
from aicpu_engine.formats.onnx.dims import Dim, Poly
from aicpu_engine.formats.onnx.folding import as_real
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import NUMPY_TYPES, Value, broadcast_shapes, of_tensor

_TO_THE_END = 2**31 - 1


def _is_fixed(items: Sequence[Any] | None) -> bool:
    return all(isinstance(item, int | float) for item in items or ())


def _as_shape(site: Site, items: Sequence[Any] | None) -> tuple[Dim, ...]:
    if any(isinstance(item, int) and item < 0 for item in items or ()):
        raise ValueError("the shape has a negative dim")
    return tuple(dims.maximum(d, 0) if is_dim(d) else site.fresh(0, axis) for axis, d in enumerate(items or ()))


def _no_larger(site: Site, rank: int, most: Dim, count: "Dim | None" = None) -> list[Value]:
    shape = tuple(site.fresh(0, axis, most) for axis in range(rank))
    return [Value(site.input(0).elem, shape, most=site.input(0).elements if count is None else count)]


def _largest(shape: Sequence[Dim]) -> Dim:
    return reduce(dims.maximum, [1, *shape])


def _constant(site: Site) -> list[Value]:
    ((name, value),) = site.attrs.items()
    if name == "value":
        return [of_tensor(value)]
    if name == "sparse_value":
        return [Value(value.values.data_type, tuple(value.dims))]
    elem = {"int": TensorProto.INT64, "flo": TensorProto.FLOAT, "str": TensorProto.STRING}[name[6:9]]
    items = tuple(value) if isinstance(value, list) else (value,)
    return [
        Value(
            elem,
            (len(items),) if isinstance(value, list) else (),
            items if elem in NUMPY_TYPES and _is_fixed(items) else None,
        )
    ]


def _reshape(site: Site) -> list[Value]:
    x, target = site.input(0), site.numbers(1, "shape") or []
    given = x.shape or ()
    for axis, dim in enumerate(target):
        copied = given[axis] if axis < len(given) else None
        if not is_dim(dim) or (isinstance(dim, Poly) and dim.low < 0):
            target[axis] = None
        elif dims.low(dim) == 0 and not site.attrs.get("allowzero"):  # 0 copies the input's dim
            if dim == 0 or x.shape is None:
                target[axis] = copied if dim == 0 else dim
            elif copied is not None and not _divides(dim, copied):
                is_harmless = dims.high(copied) <= dims.high(dim) and _divides(dim, x.elements)
                target[axis] = dim if is_harmless else dims.either(dim, copied)
    known = [dim for dim in target if dim is not None and dim != -1]
    if any(dims.low(dim) < 0 for dim in known) or target.count(-1) > 1:
        raise ValueError("the shape may hold one -1, and no other negative dim")
    rest = list(given) if x.shape is not None and x.most is None else [x.elements]
    divisors = []
    for dim in known:
        rest.remove(dim) if dim in rest else divisors.append(dim)
    total, divisor = dims.product(rest), dims.product(divisors)
    spare = len(target) - len(known)
    is_exact = x.most is None and divisor != 0
    is_checkable = is_exact and _is_fixed([total, *known]) and 0 not in known
    if is_checkable and (dims.floor_div(total, divisor) * divisor != total if spare else total != divisor):
        raise ValueError("the new shape does not hold as many elements as the input")
    left = dims.floor_div(total, divisor) if divisor != 0 else _largest(given)
    if spare == 1 and is_exact:
        return [Value(x.elem, tuple(left if dim is None or dim == -1 else dim for dim in target))]
    shape = tuple(site.fresh(0, axis, left) if dim is None or dim == -1 else dim for axis, dim in enumerate(target))
    return [
        Value(
            x.elem, shape, most=x.elements if spare or dims.high(dims.product(shape)) > dims.high(x.elements) else None
        )
    ]


def _divides(factor: Dim, dim: Dim) -> bool:
    return dims.floor_div(dim, factor) * factor == dim


def _slice(site: Site) -> list[Value]:
    shape = list(site.shape(0))
    starts, ends = site.numbers(1, "starts") or [], site.numbers(2, "ends") or []
    axes, steps = site.numbers(3, "axes") or list(range(len(starts))), site.numbers(4) or [1] * len(starts)
    if not _is_fixed(axes):
        return [Value(site.input(0).elem, tuple(site.fresh(0, axis, dim) for axis, dim in enumerate(shape)))]
    if not len(starts) == len(ends) == len(axes) == len(steps) or 0 in steps:
        raise ValueError("starts, ends, axes and steps must be equally long, and no step may be 0")
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        axis = site.axis(axis, len(shape))
        length = _slice_length(shape[axis], start, end, step)
        shape[axis] = site.fresh(0, axis, shape[axis]) if length is None else length
    return [Value(site.input(0).elem, tuple(shape))]


def _slice_length(size: Dim, start: Any, end: Any, step: Any) -> "Dim | None":
    def position(index: Any, first: int, last: Dim) -> "Dim | None":
        if not is_dim(index) or dims.low(index) < 0 <= dims.high(index):
            return None
        if isinstance(index, int) and abs(index) >= _TO_THE_END and not abs(index) < dims.high(size) < math.inf:
            return last if index > 0 else dims.minimum(first, last)
        return dims.minimum(dims.maximum(index + size if dims.low(index) < 0 else index, first), last)

    # Backwards to the largest index, the specification gives nothing and onnxruntime everything.
    if not isinstance(step, int) or (step < 0 and isinstance(end, int) and end >= _TO_THE_END):
        return None
    if step > 0:
        lower, upper = position(start, 0, size), position(end, 0, size)
    else:
        lower, upper = position(end, -1, size - 1), position(start, 0, size - 1)
    if lower is None or upper is None:
        return None
    length = dims.maximum(dims.ceil_div(upper - lower, abs(step)), 0)
    if is_dim(start) and is_dim(end) and (dims.low(start) < 0) == (dims.low(end) < 0):
        width = dims.maximum(dims.ceil_div(end - start if step > 0 else start - end, abs(step)), int(step < 0))
        length = (
            dims.minimum(length, width)
            if dims.high(width) < min(dims.high(length), _TO_THE_END // 2 // abs(step))
            else length
        )
    return dims.minimum(length, size) if dims.high(length) > dims.high(size) else length


def _range(site: Site) -> list[Value]:
    (start,), (limit,), (delta,) = (site.numbers(index) or [None] for index in range(3))
    elem = site.input(0).elem
    if delta == 0:
        raise ValueError("delta is 0")
    if _is_fixed([start, limit, delta]) and isinstance(delta, float):  # runtimes divide in either precision
        kind = NUMPY_TYPES[elem].type
        counts = [
            max(math.ceil((b - a) / c), 0) for a, b, c in ((start, limit, delta), map(kind, (start, limit, delta)))
        ]
        return [Value(elem, (dims.between(min(counts), max(counts), ()),))]
    start, limit, delta = (int(x) if isinstance(x, float) and x.is_integer() else x for x in (start, limit, delta))
    if None not in (start, limit) and isinstance(delta, int | float) and not all(map(is_dim, (start, limit, delta))):
        first, last = as_real(start), as_real(limit)
        ends = [(b - a) / delta for a in (first.low, first.high) for b in (last.low, last.high)]
        most = max(math.ceil(max(ends) * (1 + 1e-3)), 0) if all(map(math.isfinite, ends)) else math.inf
        return [Value(elem, (dims.between(0, most, first.operands + last.operands),))]
    if not all(map(is_dim, (start, limit, delta))) or dims.low(delta) < 0 < dims.high(delta):
        return [Value(elem, (site.fresh(0, 0),))]
    span, step = (limit - start, delta) if dims.low(delta) >= 0 else (start - limit, -delta)
    return [Value(elem, (dims.maximum(dims.ceil_div(span, step), 0),))]


def _expand(site: Site) -> list[Value]:
    given, target = site.shape(0), site.numbers(1) or []
    target = [1] * (len(given) - len(target)) + target
    for back, dim in enumerate(reversed(given), 1):
        if not is_dim(target[-back]) and dims.low(dim) > 1:
            target[-back] = dim
    return [Value(site.input(0).elem, broadcast_shapes([given, _as_shape(site, target)]))]


def _constant_of_shape(site: Site) -> list[Value]:
    elem = site.attrs["value"].data_type if "value" in site.attrs else TensorProto.FLOAT
    return [Value(elem, _as_shape(site, site.numbers(0)))]


def _tile(site: Site) -> list[Value] | None:
    if len(site.inputs) != 2:
        return None
    pairs = zip(site.shape(0), site.numbers(1) or [], strict=True)
    return [Value(site.input(0).elem, _as_shape(site, [dim * n if is_dim(n) else None for dim, n in pairs]))]


def _pad(site: Site) -> list[Value] | None:
    shape: list[Any] = list(site.shape(0))
    pads, axes = site.numbers(1, "pads"), site.numbers(3) or list(range(len(shape)))
    if pads is None or not _is_fixed(axes):
        return None
    for axis, before, after in zip(axes, pads[: len(axes)], pads[len(axes) :], strict=True):
        axis = site.axis(axis, len(shape))
        shape[axis] = shape[axis] + before + after if is_dim(before) and is_dim(after) else None
    return [Value(site.input(0).elem, _as_shape(site, shape))]


def _split(site: Site) -> list[Value]:
    axis = site.axis(site.attrs.get("axis", 0), len(shape := site.shape(0)))
    lengths, count = site.numbers(1, "split"), len(site.outputs)
    if not lengths:
        part = dims.ceil_div(shape[axis], count)
        last = dims.minimum(dims.maximum(shape[axis] - part * (count - 1), 0), part)
        lengths = (
            [part] * (count - 1) + [last]
            if "num_outputs" in site.attrs
            else [dims.floor_div(shape[axis], count)] * count
        )
    lengths = [dim if is_dim(dim) else site.fresh(index, axis, shape[axis]) for index, dim in enumerate(lengths)]
    return [Value(site.input(0).elem, with_axis(shape, axis, dim)) for dim in _as_shape(site, lengths)]


def _squeeze(site: Site) -> list[Value] | None:
    x, axes = site.input(0), site.numbers(1, "axes")
    if x.shape is None or (not axes and any(isinstance(dim, Poly) and dim.low <= 1 for dim in x.shape)):
        return [Value(x.elem, None, most=x.elements)]
    if _is_fixed(axes):
        return None
    return _no_larger(
        site, len(x.shape) + len(axes or ()) * (1 if site.op_type == "Unsqueeze" else -1), _largest(x.shape)
    )


def _reduce(site: Site) -> list[Value] | None:
    shape, axes = site.shape(0), site.numbers(1)
    if _is_fixed(axes):
        return None
    at_least_one = [dims.maximum(dim, 1) for dim in shape]
    if site.attrs.get("keepdims", 1):
        return [Value(site.input(0).elem, tuple(site.fresh(0, axis, dim) for axis, dim in enumerate(at_least_one)))]
    return _no_larger(site, len(shape) - len(axes or ()), _largest(shape), dims.product(at_least_one))


def _one_hot(site: Site) -> list[Value]:
    shape, (depth,) = site.shape(0), site.numbers(1) or [None]
    axis = site.axis(site.attrs.get("axis", -1), len(shape) + 1)
    depth = int(depth) if isinstance(depth, float) else depth
    return [Value(site.input(2).elem, _as_shape(site, [*shape[:axis], depth, *shape[axis:]]))]


def _resize(site: Site) -> list[Value]:
    shape: list[Any] = list(site.shape(0))
    axes = [site.axis(axis, len(shape)) for axis in site.attrs.get("axes", range(len(shape)))]
    sizes, policy = site.numbers(3), site.attrs.get("keep_aspect_ratio_policy", "stretch")
    if not sizes:
        scales = site.numbers(2 if site.op_type == "Resize" and site.opset > 10 else 1, "scales") or []
        sizes = [_scaled(shape[axis], scale) for axis, scale in zip(axes, scales, strict=True)]
    elif policy != "stretch":
        sizes = _keeping_aspect([shape[axis] for axis in axes], sizes, policy)
    for axis, size in zip(axes, sizes, strict=True):
        shape[axis] = size
    return [Value(site.input(0).elem, _as_shape(site, shape))]


def _scaled(dim: Dim, scale: Any) -> "Dim | None":
    """Runtimes multiply in float32 or in double, and the floors can differ by one."""
    if not isinstance(scale, float) or not 0 < scale < math.inf:
        return None
    if (ratio := Fraction(scale)).denominator <= 64:
        return dims.floor_div(dim * ratio.numerator, ratio.denominator)
    ends = [end * scale for end in (dims.low(dim), dims.high(dim))]
    floors = [
        math.floor(x) if x < 2**100 else math.inf for end in ends for x in (end, float(np.float32(min(end, 2**100))))
    ]
    return dims.between(min(floors), max(floors), [dim])


def _keeping_aspect(shape: list[Dim], sizes: list[Any], policy: str) -> list["Dim | None"]:
    if not all(map(is_dim, sizes)):
        return [None] * len(sizes)
    choose = min if policy == "not_larger" else max
    pairs = list(zip(sizes, shape, strict=True))
    least = choose(dims.low(size) / max(dims.high(dim), 1) for size, dim in pairs)
    most = choose(dims.high(size) / max(dims.low(dim), 1) for size, dim in pairs)
    found: list[Dim | None] = []
    for size, dim in pairs:
        top = most * dims.high(dim) + 0.5
        top = min(math.floor(top) if math.isfinite(top) else math.inf, dims.high(size) if choose is min else math.inf)
        found.append(dims.between(math.floor(least * dims.low(dim) + 0.5), top, [*shape, *sizes]))
    return found


_REDUCTIONS = ("L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare")
RULES: dict[str, Rule] = {
    "Constant": _constant,
    "Identity": lambda site: [site.input(0)],
    "Reshape": _reshape,
    "Slice": _slice,
    "Range": _range,
    "Expand": _expand,
    "ConstantOfShape": _constant_of_shape,
    "Tile": _tile,
    "Pad": _pad,
    "Split": _split,
    "Squeeze": _squeeze,
    "Unsqueeze": _squeeze,
    "OneHot": _one_hot,
    "Resize": _resize,
    "Upsample": _resize,
    **{f"Reduce{name}": _reduce for name in _REDUCTIONS},
}
