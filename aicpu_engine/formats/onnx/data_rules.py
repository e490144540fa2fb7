"""The ops whose output shapes depend on data, and the most that each can give."""

from collections.abc import Callable

from onnx import TensorProto

from aicpu_engine.formats.onnx import dims
from aicpu_engine.formats.onnx.dims import Dim, Poly
from aicpu_engine.formats.onnx.site import Site
from aicpu_engine.formats.onnx.values import Value

Rule = Callable[[Site], list[Value] | None]  # None leaves the node to the libraries

INT64 = TensorProto.INT64


def is_dim(item: object) -> bool:
    return isinstance(item, int | Poly)


def with_axis(shape: tuple[Dim, ...], axis: int, dim: Dim) -> tuple[Dim, ...]:
    return (*shape[:axis], dim, *shape[axis + 1 :])


def _non_zero(site: Site) -> list[Value]:
    """For a scalar the specification gives 0 rows and onnxruntime 1."""
    rows = len(site.shape(0)) or dims.between(0, 1, ())
    return [Value(INT64, (rows, site.fresh(0, 1, site.input(0).elements)))]


def _compress(site: Site) -> list[Value]:
    x, chosen = site.input(0), site.input(1).elements
    if "axis" not in site.attrs:
        return [Value(x.elem, (site.fresh(0, 0, dims.minimum(x.elements, chosen)),))]
    axis = site.axis(site.attrs["axis"], len(shape := site.shape(0)))
    return [Value(x.elem, with_axis(shape, axis, site.fresh(0, axis, dims.minimum(shape[axis], chosen))))]


def _unique(site: Site) -> list[Value]:
    x = site.input(0)
    if "axis" in site.attrs:
        axis = site.axis(site.attrs["axis"], len(shape := site.shape(0)))
    else:
        axis, shape = 0, (x.elements if x.most is None else dims.between(0, dims.high(x.most), [x.most]),)
    found = site.fresh(0, axis, shape[axis])
    lists = [Value(INT64, (length,)) for length in (found, shape[axis], found)]
    return [Value(x.elem, with_axis(shape, axis, found)), *lists]


def _non_max_suppression(site: Site) -> list[Value]:
    """Without `max_output_boxes_per_class` nothing is selected."""
    most = site.input(1).elements
    (per_class,) = site.numbers(2) or [0]
    if is_dim(per_class) and (scores := site.input(1).shape):
        batches, classes, boxes = scores
        most = batches * classes * dims.minimum(boxes, dims.maximum(per_class, 0))
    return [Value(INT64, (site.fresh(0, 0, most), 3))]


def _top_k(site: Site) -> list[Value]:
    axis = site.axis(site.attrs.get("axis", -1), len(shape := site.shape(0)))
    (k,) = site.numbers(1, "k") or [None]
    if is_dim(k) and (dims.high(k) < 0 or dims.low(k) > dims.high(shape[axis])):
        raise ValueError(f"k is not from 0 to the length of axis {axis}")
    length = (
        k if isinstance(k, int) else dims.minimum(k, shape[axis]) if is_dim(k) else site.fresh(0, axis, shape[axis])
    )
    return [Value(elem, with_axis(shape, axis, length)) for elem in (site.input(0).elem, INT64)]


def _string_normalizer(site: Site) -> list[Value]:
    """If every string is a stop word, one empty string is left."""
    axis = site.axis(-1, len(shape := site.shape(0)))
    return [Value(TensorProto.STRING, with_axis(shape, axis, site.fresh(0, axis, dims.maximum(shape[axis], 1))))]


RULES: dict[str, Rule] = {
    "NonZero": _non_zero,
    "Compress": _compress,
    "Unique": _unique,
    "NonMaxSuppression": _non_max_suppression,
    "TopK": _top_k,
    "StringNormalizer": _string_normalizer,
}
