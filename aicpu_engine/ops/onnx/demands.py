"""What ONNX's own ops demand of their inputs for `--fit`, beyond what a rule requires to give its shapes.

An op that is left to the libraries and is not here counts as unchecked.
"""

from collections.abc import Sequence

from aicpu_engine.ops.families import demands
from aicpu_engine.ops.families.windows import window_span
from aicpu_engine.ops.onnx.shapes import parameter
from aicpu_engine.ops.onnx.windows import Ints, per_axis
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import onnx
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.demands import (
    Counting,
    demand_indices,
    demand_known,
    demand_shape,
    demand_stretch,
    leave_unchecked,
)
from aicpu_engine.symbolic.dims import Dim, is_dim
from aicpu_engine.symbolic.requirements import demand, remark
from aicpu_engine.symbolic.values import Value, checked_axis

onnx.demands("BitCast DynamicQuantizeLinear LogCumSumExp TfIdfVectorizer")(demands.nothing)
onnx.demands("GatherElements Scatter ScatterElements")(demands.along_axis)
onnx.demands("GatherND ScatterND")(demands.by_coordinates)


@onnx.demands("CumSum")
def running_sum(x: Value, axis: Value) -> None:
    at = axis.as_dim()
    remark(Counting(x.shape[checked_axis(at, x.rank)] if isinstance(at, int) else x.elements))


@onnx.demands("Gemm com.microsoft::FusedGemm")
def gemm(a: Value, b: Value, c: Value | None = None, *, transA: bool = False, transB: bool = False) -> None:
    if a.rank == b.rank == 2:
        demand_stretch(c, "the bias", (a.shape[transA], b.shape[not transB]))


@onnx.demands("MatMulInteger")
def integer_matmul(a: Value, b: Value, a_zero_point: Value | None = None, b_zero_point: Value | None = None) -> None:
    for matrix, zero_point, axis in ((a, a_zero_point, -2), (b, b_zero_point, -1)):
        if zero_point and matrix.rank > 1:
            demand_stretch(zero_point, "a zero point", matrix.shape if zero_point.rank > 1 else [matrix.shape[axis]])


@onnx.demands("QLinearMatMul")
def quantised_matmul(a: Value, a_scale: Value, a_zero_point: Value, b: Value, b_scale: Value, *others: Value) -> None:
    integer_matmul(a, b, a_scale, b_scale)


@onnx.demands("QuantizeLinear DequantizeLinear com.microsoft::QuantizeLinear com.microsoft::DequantizeLinear")
def quantise(x: Value, scale: Value, zero_point: Value | None = None, *, axis: int = 1, block_size: int = 0) -> None:
    if block_size > 0:
        at = checked_axis(axis, x.rank)
        demand_shape(scale, "the scale", *x.shape[:at], dims.ceil_div(x.shape[at], block_size), *x.shape[at + 1 :])
    elif scale.rank == 1 and scale.shape[0] != 1:
        demand_stretch(scale, "the scale", [x.shape[checked_axis(axis, x.rank)]])
    if scale.elements != 1:
        demand_shape(zero_point, "the zero point", *scale.shape)


@onnx.demands("LayerNormalization RMSNormalization SimplifiedLayerNormalization")
def layer_norm(x: Value, *parameters: Value) -> None:
    for value in parameters:
        demand_stretch(value, "the scale or the bias", x.shape)


@onnx.demands("GroupNormalization")
def group_norm(x: Value, *parameters: Value, num_groups: int) -> None:
    demand(x.shape[1], "is a multiple of", num_groups, "the channels must divide into the groups")


@onnx.demands("Det com.microsoft::Inverse")
def square(x: Value) -> None:
    rows, columns = x.with_rank(2, or_more=True)[-2:]
    demand(rows, "equals", columns, "the matrices must be square")


@onnx.demands("Pad")
def pad(
    data: Value,
    pads_: Value | None = None,
    constant_value: Value | None = None,
    axes: Value | None = None,
    *,
    pads: Ints = (),
    mode: str = "constant",
) -> None:
    listed = axes.integers() if axes else list(range(data.rank))
    amounts = parameter(pads_, pads)
    if mode == "constant":
        return
    if not all(map(is_dim, amounts)):
        leave_unchecked(data)
        return
    left = list(data.shape)  # once the negative amounts are cropped
    for axis, amount in zip(listed * 2, amounts, strict=False):
        left[axis] += dims.minimum(amount, 0)
    for axis, amount in zip(listed * 2, amounts, strict=False):
        if mode == "reflect" and dims.high(amount) > 0:
            least = amount + dims.minimum(dims.maximum(amount, 0), 1)
            demand(left[axis], "is at least", least, "a reflection must be shorter than its dim")
        elif dims.high(amount) > 0:
            demand(left[axis], "is at least", dims.minimum(amount, 1), f"the mode {mode} needs an element to repeat")
        if dims.low(amount) < 0:
            least = dims.minimum(dims.maximum(-amount, 0), 1)
            demand(left[axis], "is at least", least, f"the mode {mode} cannot crop a dim to nothing")


@onnx.demands("OneHot")
def one_hot(indices: Value, depth: Value, values: Value) -> None:
    if is_dim(count := depth.number()):
        demand(count, "is at least", 1, "the depth must be 1 or more")


@onnx.demands("DFT")
def fourier_transform(x: Value, length: Value | None = None, axis_: Value | None = None) -> None:
    for dim in (*x.shape[1:-1], *filter(is_dim, length.numbers() if length else ())):
        demand(dim, "is at least", 1, "neither the signal nor the transform may be empty")


@onnx.demands("Split")
def split(x: Value, split_: Value | None = None, *, axis: int = 0, num_outputs: int = 0) -> None:
    if num_outputs > 1:
        whole = x.shape[axis]
        others = dims.ceil_div(whole, num_outputs) * (num_outputs - 1)
        demand(whole, "is at least", others, "each part but the last must be whole")


@onnx.demands("SplitToSequence")
def split_to_sequence(x: Value, split: Value | None = None, *, axis: int = 0) -> None:
    if split and split.dims and split.data and all(map(is_dim, split.data)):
        demand(dims.total(split.data), "equals", x.shape[axis], f"the sum of the parts and dim {axis} must be equal")


@onnx.demands("SequenceAt SequenceErase")
def item_at(sequence: Value, position: Value | None = None) -> None:
    if position and sequence.dims:
        demand_indices(position, sequence, 0)


@onnx.demands("SequenceInsert")
def insert(sequence: Value, tensor: Value, position: Value | None = None) -> None:
    if position and sequence.dims:
        demand_indices(position, sequence.shaped(sequence.dims[0] + 1), 0)


@onnx.demands("ConcatFromSequence")
def concat_from_sequence(sequence: Value, *, axis: int, new_axis: bool = False) -> None:
    length, *shape = sequence.shape
    demand(length, "is at least", 1, "the sequence must not be empty")
    for at, dim in enumerate(shape):
        if new_axis or at != checked_axis(axis, len(shape)):
            demand_known(dim, f"dim {at} must be the same in each tensor")


@onnx.demands("Scan")
def scan(*inputs: Value, num_scan_inputs: int, scan_input_axes: Sequence[int] = (), context: RuleContext) -> None:
    axes = scan_input_axes or [int(context.opset < 9)] * num_scan_inputs
    first, *others = (value.shape[axis] for value, axis in zip(inputs[-num_scan_inputs:], axes, strict=False))
    for length in others:
        demand(first, "equals", length, "the inputs that it scans must be equally long")
    for value in inputs[-num_scan_inputs:] if context.opset < 9 else ():
        demand(value.shape[0], "equals", inputs[0].shape[0], "the batches of its inputs must be equal")


@onnx.demands("LSTM GRU RNN com.microsoft::DynamicQuantizeLSTM")
def recurrent(
    x: Value,
    w: Value,
    r: Value,
    bias: Value | None = None,
    sequence_lens: Value | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    *others: Value,
    layout: int = 0,
    hidden_size: int | None = None,
) -> None:
    """onnxruntime's quantised weights are transposed, and come with scales among the `others`."""
    shape = x.with_rank(3)
    batch, directions = shape[0 if layout else 1], w.with_rank(3)[0]
    demand(shape[2], "equals", w.shape[1 if len(others) > 1 else 2], "the widths of the input and of W must be equal")
    demand_shape(sequence_lens, "sequence_lens", batch)
    for state in (initial_h, initial_c):
        demand_shape(state, "the initial state", *((batch, directions) if layout else (directions, batch)), hidden_size)


@onnx.demands("ReverseSequence")
def reverse_sequence(x: Value, sequence_lens: Value, *, time_axis: int = 0) -> None:
    shape = x.with_rank(2, or_more=True)
    demand_indices(sequence_lens, x.shaped(shape[time_axis % 2] + 1), 0)


def _window_counts(
    lengths: Sequence[Dim], kernel: Sequence[Dim], dilations: Ints, pads: Ints, strides: Ints
) -> list[Dim]:
    count = len(kernel)
    spans = map(window_span, kernel, per_axis(dilations, count, 1, "dilations"))
    pads, strides = per_axis(pads, 2 * count, 0, "pads"), per_axis(strides, count, 1, "strides")
    rooms = [lengths[axis] + pads[axis] + pads[count + axis] - span for axis, span in enumerate(spans)]
    for room in rooms:
        demand(room, "is at least", 0, "a window must fit in the padded image")
    return [dims.floor_div(room, max(stride, 1)) + 1 for room, stride in zip(rooms, strides, strict=True)]


@onnx.demands("Col2Im")
def columns_to_image(
    x: Value, image_shape: Value, block_shape: Value, *, dilations: Ints = (), pads: Ints = (), strides: Ints = ()
) -> None:
    image, block = image_shape.as_shape(), block_shape.as_shape()
    _, rows, columns = x.with_rank(3)
    if len(image) == len(block):
        blocks = dims.product(_window_counts(image, block, dilations, pads, strides))
        demand(columns, "equals", blocks, "its input must have a column for each block of the image")
        demand(rows, "is a multiple of", dims.product(block), "its input must hold whole blocks")


@onnx.demands("DeformConv")
def deformable_convolution(
    x: Value,
    w: Value,
    offset: Value,
    bias: Value | None = None,
    mask: Value | None = None,
    *,
    dilations: Ints = (),
    group: int = 1,
    offset_group: int = 1,
    pads: Ints = (),
    strides: Ints = (),
) -> None:
    filters, channels, *kernel = w.with_rank(3, or_more=True)
    batch, given, *lengths = x.with_rank(w.rank)
    counts, places = _window_counts(lengths, kernel, dilations, pads, strides), offset_group * dims.product(kernel)
    demand(given, "equals", channels * group, "the channels of the input and of the filter must be equal")
    demand_shape(offset, "the offset", batch, places * len(kernel), *counts)
    demand_shape(mask, "the mask", batch, places, *counts)
    demand_shape(bias, "the bias", filters)


@onnx.demands("ConvTranspose")
def transposed_convolution(
    x: Value, w: Value, bias: Value | None = None, *, output_shape: Ints = (), dilations: Ints = (), strides: Ints = ()
) -> None:
    count = w.rank - 2
    spans = map(window_span, w.shape[2:], per_axis(dilations, count, 1, "dilations"))
    axes = zip(output_shape[-count:], x.shape[2:], spans, per_axis(strides, count, 1, "strides"), strict=False)
    for wanted, length, span, stride in axes:
        demand(length * stride + span - 1, "is at least", wanted, "its input must be long enough for output_shape")


@onnx.demands("MaxPool")
def max_pool(
    x: Value, *, kernel_shape: Ints, auto_pad: str = "", dilations: Ints = (), strides: Ints = (), context: RuleContext
) -> None:
    """onnxruntime's plain kernel refuses the negative padding that SAME gives where a stride passes the window."""
    if auto_pad.startswith("SAME") and max(dilations, default=1) == 1 and context.output_count == 1:
        for length, kernel, stride in zip(x.shape[2:], kernel_shape, strides, strict=False):
            if stride > kernel:
                reached = (dims.ceil_div(length, stride) - 1) * stride + kernel
                demand(reached, "is at least", length, "its last window must reach the end of its input")


@onnx.demands("MaxUnpool")
def unpool(
    x: Value,
    indices: Value,
    output_shape: Value | None = None,
    *,
    kernel_shape: Ints,
    pads: Ints = (),
    strides: Ints = (),
) -> None:
    demand_shape(indices, "the indices", *x.shape)
    if output_shape:
        count = len(kernel_shape)
        pads, strides = per_axis(pads, 2 * count, 0, "pads"), per_axis(strides, count, 1, "strides")
        batch, channels, *lengths = x.with_rank(count + 2)
        sides = ((lengths[i] - 1) * strides[i] + kernel_shape[i] - pads[i] - pads[count + i] for i in range(count))
        least = batch * channels * dims.product(sides)
        demand(dims.product(output_shape.as_shape()), "is at least", least, "output_shape must hold the whole output")


@onnx.demands("GridSample com.microsoft::GridSample")
def grid_sample(x: Value, grid: Value) -> None:
    demand_shape(grid, "the grid", x.with_rank(3, or_more=True)[0], *[None] * (x.rank - 2), x.rank - 2)


@onnx.demands("RoiAlign")
def region_align(x: Value, rois: Value, batch_indices: Value) -> None:
    demand_shape(rois, "rois", batch_indices.with_rank(1)[0], 4)
    demand_indices(batch_indices, x, 0)


@onnx.demands("NonMaxSuppression")
def non_max_suppression(boxes: Value, scores: Value, *parameters: Value) -> None:
    batch, _, count = scores.with_rank(3)
    demand_shape(boxes, "the boxes", batch, count, 4)


@onnx.demands("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss")
def loss(scores: Value, labels: Value, weights: Value | None = None, *, ignore_index: int | None = None) -> None:
    batch, classes, *others = scores.with_rank(2, or_more=True)
    demand_shape(labels, "the labels", batch, *others)
    demand_shape(weights, "the weights", classes)
    if ignore_index is None or not labels.is_constant:
        demand_indices(labels, scores, 1)


@onnx.demands("STFT")
def short_time_fourier_transform(
    signal: Value, frame_step: Value, window: Value | None = None, frame_length: Value | None = None
) -> None:
    stated = frame_length.as_dim() if frame_length else None
    demand_shape(window, "the window", stated)
    if (span := window.shape[0] if window else stated) is not None:
        demand(signal.shape[1], "is at least", span, "a frame must fit in the signal")


@onnx.demands("TensorScatter")
def update_cache(past: Value, update: Value, write_indices: Value | None = None, *, axis: int = -2) -> None:
    at = checked_axis(axis, past.rank)
    demand_shape(update, "the update", *past.shape[:at], None, *past.shape[at + 1 :])
    demand_shape(write_indices, "write_indices", past.shape[0])
    demand(past.shape[at], "is at least", update.with_rank(past.rank)[at], "the update must fit in the cache")
    if write_indices:
        demand_indices(write_indices, past.shaped(past.shape[at] - update.shape[at] + 1), 0)


@onnx.demands("ai.onnx.ml::ArrayFeatureExtractor")
def extract_features(x: Value, indices: Value) -> None:
    demand_indices(indices, x, x.rank - 1)


@onnx.demands(
    "ai.onnx.ml::Imputer ai.onnx.ml::Scaler ai.onnx.ml::LinearRegressor ai.onnx.ml::SVMRegressor "
    "ai.onnx.ml::TreeEnsemble ai.onnx.ml::TreeEnsembleRegressor ai.onnx.ml::TreeEnsembleClassifier "
    "ai.onnx.ml::LinearClassifier ai.onnx.ml::SVMClassifier"
)
def trained_on_features(x: Value) -> None:
    leave_unchecked(x, axes=slice(-1, None))


@onnx.demands("ai.onnx.ml::FeatureVectorizer")
def join_features(first: Value, *others: Value) -> None:
    for value in others:
        if min(first.rank, value.rank) > 1:
            demand(first.shape[0], "equals", value.shape[0], "its inputs must have as many rows as each other")
