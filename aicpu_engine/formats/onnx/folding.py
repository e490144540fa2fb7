"""Following the elements of small tensors, so that a shape which a model computes from its dims is known."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim, Poly
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import NUMPY_TYPES, Value, is_small, of_tensor

_EXACT_IN_FLOAT = {2: 2**11, 4: 2**24, 8: 2**53}  # by the float's bytes


@dataclass(frozen=True)
class Real:
    """A float that varies with some dims. Rounding never reorders floats, so its ends are rounded as it is."""

    low: float
    high: float
    operands: tuple[Dim, ...]


def as_real(value: Any) -> Real:
    if isinstance(value, Poly):
        return Real(float(value.low), float(value.high), (value,))
    return value if isinstance(value, Real) else Real(value, value, ())


def _whole(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _arithmetic(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        if isinstance(a, int | float) and isinstance(b, int | float):
            return function(a, b)
        if function is not operator.truediv and all(isinstance(x, int | Poly) for x in (_whole(a), _whole(b))):
            return function(_whole(a), _whole(b))
        a, b = as_real(a), as_real(b)
        if function is operator.truediv and b.low <= 0 <= b.high:
            return None
        ends = [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        return None if any(map(math.isnan, ends)) else Real(min(ends), max(ends), tuple({*a.operands, *b.operands}))

    return apply


def _integer_div(a: Any, b: Any) -> Any:
    """ONNX rounds towards zero."""
    if dims.low(b) < 0 or b == 0 or dims.low(a) < 0:
        return (
            int(abs(a) // abs(b) * math.copysign(1, a * b)) if isinstance(a, int) and isinstance(b, int) and b else None
        )
    return dims.floor_div(a, b)


def _mod(a: Any, b: Any) -> Any:
    if not isinstance(a, int | Poly) or not isinstance(b, int | Poly) or dims.low(b) < 1:
        return None
    rest, most = a - b * dims.floor_div(a, b), dims.high(b) - 1
    return (
        rest if isinstance(rest, int) else dims.between(0, most if dims.low(a) < 0 else min(dims.high(a), most), (a, b))
    )


def _rounding(function: Callable[[float], int]) -> Callable[[Any], Any]:
    def apply(value: Any) -> Any:
        if isinstance(value, Real):
            least, most = (function(end) if math.isfinite(end) else end for end in (value.low, value.high))
            return dims.between(least, most, value.operands)
        return value if not isinstance(value, float) else function(value) if math.isfinite(value) else None

    return apply


def _on_dims(function: Callable[[Any, Any], Any], plain: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def apply(a: Any, b: Any) -> Any:
        if isinstance(a, int | float) and isinstance(b, int | float):
            return plain(a, b)
        a, b = _whole(a), _whole(b)
        return function(a, b) if isinstance(a, int | Poly) and isinstance(b, int | Poly) else None

    return apply


def _comparison(test: Callable[[Any, Any], bool]) -> Callable[[Any, Any], Any]:
    return _on_dims(lambda a, b: dims.compare(test, a, b), test)


_BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "Add": _arithmetic(operator.add),
    "Sum": _arithmetic(operator.add),
    "Sub": _arithmetic(operator.sub),
    "Mul": _arithmetic(operator.mul),
    "Div": _arithmetic(operator.truediv),
    "Mod": _mod,
    "Min": _on_dims(dims.minimum, min),
    "Max": _on_dims(dims.maximum, max),
    "Equal": _comparison(operator.eq),
    "Less": _comparison(operator.lt),
    "LessOrEqual": _comparison(operator.le),
    "Greater": _comparison(operator.gt),
    "GreaterOrEqual": _comparison(operator.ge),
    "And": operator.and_,
    "Or": operator.or_,
}
_UNARY: dict[str, Callable[[Any], Any]] = {
    "Neg": lambda value: _BINARY["Sub"](0, value),
    "Abs": lambda value: _BINARY["Max"](value, _BINARY["Sub"](0, value)),
    "Not": operator.not_,
    "Floor": _rounding(math.floor),
    "Ceil": _rounding(math.ceil),
}
_REDUCTIONS = {"ReduceProd": "Mul", "ReduceSum": "Add", "ReduceMax": "Max", "ReduceMin": "Min"}
_UNCHANGED = {"Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Cast", "CastLike"}
_OTHERS = {"Shape", "Size", "ConstantOfShape", "Range", "Where", "Concat", "Gather", "Slice", "Transpose", "Expand"}
_FOLDED = {*_BINARY, *_UNARY, *_REDUCTIONS, *_UNCHANGED, *_OTHERS, "Split", "Clip", "Tile"}


def _strict(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *items: None if any(item is None for item in items) else function(*items)


def _select(condition: Any, a: Any, b: Any) -> Any:
    if condition is not None:
        return a if condition else b
    return dims.either(a, b) if isinstance(a, int | Poly) and isinstance(b, int | Poly) else None


def _stored(item: Any, dtype: np.dtype[Any]) -> Any:
    """Return an element as the dtype holds it, or None if it may not fit."""
    if item is None:
        return None
    if dtype.kind == "b":
        equal = _BINARY["Equal"](item, 0)
        return None if equal is None else not equal
    if dtype.kind == "f":
        if isinstance(item, Poly) and (
            item.high == math.inf or max(-item.low, item.high) <= _EXACT_IN_FLOAT[dtype.itemsize]
        ):
            return item
        real = as_real(item)
        with np.errstate(over="ignore"):
            least, most = float(dtype.type(real.low)), float(dtype.type(real.high))
        return Real(least, most, real.operands) if real.operands else least
    item = _rounding(math.trunc)(item)
    if item is None or (isinstance(item, Poly) and item.high == math.inf):  # it stays unbounded
        return item
    limits = np.iinfo(dtype)
    return item + 0 if limits.min <= dims.low(item) and dims.high(item) <= limits.max else None


def fold(site: Site, outputs: list[Value]) -> list[Value]:
    """Add the elements of the outputs, where they follow from the inputs."""
    if site.op_type not in _FOLDED or not all(out.elem in NUMPY_TYPES and is_small(out.shape) for out in outputs):
        return outputs
    try:
        results = _split(site, outputs) if site.op_type == "Split" else [_elements(site, outputs[0])]
    except (ValueError, TypeError, IndexError, ArithmeticError):  # the run would fail, or an index is unknown
        return outputs
    folded = []
    for output, result in zip(outputs, results, strict=False):
        items = [] if result is None else np.asarray(result, dtype=object).ravel().tolist()
        data = tuple(_stored(item, NUMPY_TYPES[output.elem]) for item in map(_unboxed, items))
        is_known = result is not None and len(data) == dims.product(output.shape or ()) and (set(data) != {None})
        folded.append(output._replace(data=data) if is_known else output)
    return folded


def _unboxed(item: Any) -> Any:
    return item.item() if isinstance(item, np.generic) else item


def _split(site: Site, outputs: list[Value]) -> list[Any]:
    x, axis = site.input(0), site.attrs.get("axis", 0)
    if x.data is None:
        return [None] * len(outputs)
    lengths: list[Any] = [(output.shape or ())[axis] for output in outputs]
    return np.split(x.array(), np.cumsum(lengths)[:-1], axis)


def _elements(site: Site, output: Value) -> Any:
    op, first, attrs = site.op_type, site.input(0), site.attrs
    shape: Any = output.shape
    if op in ("Shape", "Size"):
        if first.shape is None:
            return None
        return [dims.product(first.shape)] if op == "Size" else first.shape[attrs.get("start", 0) : attrs.get("end")]
    if op == "ConstantOfShape":
        return (of_tensor(attrs["value"]).data or (None,) if "value" in attrs else (0.0,)) * math.prod(shape)
    if op in _UNCHANGED:
        return first.data
    given = [value for value in site.inputs if value]
    if not any(value.data for value in given) or not all(is_small(value.shape) for value in given):
        return None
    arrays = [value.array() for value in given]
    if op in _BINARY and "broadcast" not in attrs and not attrs.get("fmod"):
        is_integer = op == "Div" and NUMPY_TYPES[output.elem].kind != "f"
        return reduce(np.frompyfunc(_strict(_integer_div if is_integer else _BINARY[op]), 2, 1), arrays)
    if op in _UNARY:
        return np.frompyfunc(_strict(_UNARY[op]), 1, 1)(arrays[0])
    if op in _REDUCTIONS:
        return [reduce(_strict(_BINARY[_REDUCTIONS[op]]), arrays[0].flat)] if math.prod(shape) == 1 else None
    if op == "Clip" and not attrs:
        for limit, name in zip(site.inputs[1:], ("Max", "Min"), strict=False):
            arrays[0] = np.frompyfunc(_strict(_BINARY[name]), 2, 1)(arrays[0], limit.array()) if limit else arrays[0]
        return arrays[0]
    if op == "Tile":
        return np.tile(arrays[0], arrays[1].astype(np.int64))
    if op == "Where":
        return np.frompyfunc(_select, 3, 1)(*arrays)
    if op == "Concat":
        return np.concatenate(arrays, attrs.get("axis", 1))
    if op == "Gather":
        return np.take(arrays[0], arrays[1].astype(np.int64), attrs.get("axis", 0))
    if op == "Transpose":
        return arrays[0].transpose(attrs.get("perm"))
    if op == "Expand":
        return np.broadcast_to(arrays[0], shape)
    if op == "Range":
        return [arrays[0].item() + step * arrays[2].item() for step in range(shape[0])]
    return _sliced(site, arrays[0]) if op == "Slice" else None


def _sliced(site: Site, array: np.ndarray[Any, Any]) -> Any:
    starts, ends = site.numbers(1, "starts") or [], site.numbers(2, "ends") or []
    axes, steps = site.numbers(3, "axes") or range(len(starts)), site.numbers(4) or [1] * len(starts)
    index = [slice(None)] * array.ndim
    for axis, *parts in zip(axes, starts, ends, steps, strict=True):
        index[axis] = slice(*map(operator.index, parts))
    return array[tuple(index)]
