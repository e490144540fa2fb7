"""The layers that have no weights. Each function is given a layer's settings and its bottoms."""

from functools import reduce
from itertools import pairwise
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import cannot_infer
from aicpu_engine.frontends.caffe.params import Op, Params
from aicpu_engine.frontends.protobuf import fields
from aicpu_engine.ir.model import JOINS_CONVOLUTION
from aicpu_engine.ops.families.reshaping import divided
from aicpu_engine.ops.ge.caffe_layers import pyramid_pooling
from aicpu_engine.ops.ge.pools import caffe_pooling
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.shapes import merge_shapes, with_dim
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape

_FLOOR = ("FLOOR", 1)
_DETECTION = 7  # the image, the label, the score and four edges


def same(params: Params, x: Value) -> Op:
    return Op({}, tops=[x.like()])


def activation(params: Params, x: Value) -> Op:
    """One that compiled Caffe nets show joined to the convolution before it."""
    return Op({JOINS_CONVOLUTION: True})


def copies(params: Params, x: Value) -> Op:
    return Op({}, tops=[x.like()] * params.top_count)


def each_element(params: Params, x: Value, second: Value, *others: Value) -> Op:
    """Unlike GE's op, the layer broadcasts nothing."""
    shape = reduce(merge_shapes, (bottom.shape for bottom in (second, *others)), x.shape)
    return Op({}, tops=[x.shaped(*shape)])


def shuffle(params: Params, x: Value) -> Op:
    divided(x.with_rank(2, or_more=True)[1], params.count("group", 1), "the channels", "group")
    return Op({}, tops=[x.like()])


def softmax(params: Params, x: Value) -> Op:
    return Op({"axes": [params.integer("axis", 1)]})


def pooling(params: Params, x: Value) -> Op:
    """A second top is a mask."""
    is_global = params.flag("global_pooling", False)
    rounds_down = fields.last(params.tree, "round_mode") in _FLOOR or not params.flag("ceil_mode", True)
    attrs: dict[str, Any] = {
        "global_pooling": is_global,
        "window": [1, 1] if is_global else params.for_axes("kernel_size", 2),
        "stride": params.for_axes("stride", 2, 1),
        "pad": [0 if is_global else pad for pad in params.for_axes("pad", 2, 0, least=0) for _ in "ab"],
        "ceil_mode": int(rounds_down),
    }
    return Op(attrs, tops=[caffe_pooling(x, **attrs)] * 2)


def concat(params: Params, *x: Value) -> Op:
    return Op({"concat_dim": params.integer("axis", params.integer("concat_dim", 1)), "N": len(x)})


def slices(params: Params, x: Value) -> Op:
    points = params.integers("slice_point")
    sizes = [end - start for start, end in pairwise([0, *points])]
    if points and (len(points) != params.top_count - 1 or min(sizes) < 1):
        raise cannot_infer("expected rising numbers above 0, and one fewer than the tops", "slice_point")
    axis = params.integer("axis", params.integer("slice_dim", 1))
    return Op({"size_splits": sizes, "split_dim": axis, "num_split": params.top_count})


def reshape(params: Params, x: Value) -> Op:
    shape = fields.integers(fields.message(params.tree, "shape"), "dim")
    return Op({"shape": shape, "axis": params.integer("axis", 0), "num_axes": params.integer("num_axes", -1)})


def permute(params: Params, x: Value) -> Op:
    return Op({"order": params.integers("order")})


def reduction(params: Params, x: Value) -> Op:
    axis = checked_axis(params.integer("axis", 0), x.rank, "axis")
    return Op({"axis": axis}, tops=[x.shaped(*x.shape[:axis])])


def arg_max(params: Params, x: Value) -> Op:
    """With an axis, ATC can give the values in a second top."""
    count = params.count("top_k", 1)
    if params.has("axis"):
        axis = checked_axis(params.integer("axis"), x.rank, "axis")
        if count > dims.high(x.shape[axis]):
            raise cannot_infer(f"expected at most the {x.shape[axis]} values of that axis, found {count}", "top_k")
        top = x.shaped(*with_dim(x.shape, axis, count))
    else:
        batch = x.with_rank(1, or_more=True)[0]
        top = x.shaped(batch, 1 + params.flag("out_max_val", False), count, *[1] * (x.rank - 3))
    return Op({"topk": count}, tops=[top, top])


def pyramid(params: Params, x: Value) -> Op:
    """Caffe flattens the levels, unless there is only one."""
    height = params.integer("pyramid_height")
    top = pyramid_pooling(x, pyramid_height=height)
    return Op({"pyramid_height": height}, tops=[top if height == 1 else x.shaped(*top.shape[:2])])


def continuation(params: Params) -> Op:
    return Op({}, tops=[Value(DataType.DT_FLOAT, (params.count("time_step"), params.count("batch_size")))])


def loss(params: Params, x: Value, *others: Value) -> Op:
    """A second top holds the probabilities."""
    return Op({}, tops=[x.shaped(), x.like()])


def accuracy(params: Params, x: Value, labels: Value) -> Op:
    """A second top has a figure for each class."""
    if params.top_count < 2:
        return Op({}, tops=[x.shaped()])
    return Op({}, tops=[x.shaped(), x.shaped(x.shape[checked_axis(params.integer("axis", 1), x.rank, "axis")])])


def silence(params: Params, *x: Value) -> Op:
    return Op({}, tops=[])


def interp(params: Params, x: Value, like: Value | None = None) -> Op:
    """In some forks a second bottom gives the size."""
    batch, channels, *lengths = x.with_rank(4)
    if like:
        lengths = list(like.with_rank(4)[2:])
    elif params.integer("height", 0) or params.integer("width", 0):
        lengths = [params.count("height"), params.count("width")]
    else:
        added = params.integer("pad_beg", 0) + params.integer("pad_end", 0) - 1
        shrink, zoom = params.count("shrink_factor", 1), params.count("zoom_factor", 1)
        lengths = list(to_shape([dims.floor_div(length + added, shrink) * zoom + 1 for length in lengths], "pad_beg"))
    size = Value(DataType.DT_INT32, (2,))
    return Op({"align_corners": True}, tops=[x.shaped(batch, channels, *lengths)], constants=[] if like else [size])


def scale_as_stride(params: Params) -> int | None:
    """Ports of Darknet and SegNet mean an Upsample's stride by its `scale`. ATC multiplies the values by that."""
    scale = (params.floats("scale") or [1.0])[-1]
    return int(scale) if scale > 1 and scale.is_integer() and not params.has("stride", "stride_h", "stride_w") else None


def upsample(params: Params, x: Value, mask: Value | None = None) -> Op:
    """SegNet's has a pool's mask as its second bottom, and may state the size."""
    batch, channels, height, width = x.with_rank(4)
    down, across = params.for_axes("stride", 2, scale_as_stride(params) or 2)
    height = params.count("upsample_h") if params.has("upsample_h") else height * down
    width = params.count("upsample_w") if params.has("upsample_w") else width * across
    return Op({"stride_h": down, "stride_w": across}, tops=[x.shaped(batch, channels, height, width)])


def axpy(params: Params, factors: Value, x: Value, y: Value) -> Op:
    return Op({}, tops=[x.like()])


def roi_align(params: Params, x: Value, *rois: Value) -> Op:
    return Op({"pooled_height": params.count("pooled_h"), "pooled_width": params.count("pooled_w")})


def detections(params: Params, boxes: Value, scores: Value, *others: Value) -> Op:
    """SSD's own layer. With no `keep_top_k`, every score may make a detection."""
    kept = params.integer("keep_top_k", -1)
    most = boxes.with_rank(1, or_more=True)[0] * kept if kept > 0 else scores.elements
    return Op({}, tops=[boxes.shaped(1, 1, dims.found_at_run_time(1, most), _DETECTION)])
