"""The layers that have weights. Each function is given a layer's settings and its bottoms."""

from collections.abc import Sequence

from aicpu_engine.errors import cannot_infer
from aicpu_engine.frontends.caffe.params import Op, Params
from aicpu_engine.ops.families.reshaping import divided
from aicpu_engine.ops.families.windows import window_count, window_span
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.values import Value, checked_axis, to_shape


def _with_bias(params: Params, weights: Sequence[Dim], outputs: Dim) -> list[Sequence[Dim]]:
    return [weights, [outputs]] if params.flag("bias_term", True) else [weights]


def _channels(x: Value) -> Dim:
    return x.shape[1] if x.rank > 1 else 1


def convolution(params: Params, x: Value, *, is_transposed: bool = False, is_depthwise: bool = False) -> Op:
    """Every dim after the channels is spatial."""
    shape = x.dims or x.with_rank(4)
    axis = checked_axis(params.integer("axis", 1), len(shape), "axis")
    channels, lengths, count = shape[axis], shape[axis + 1 :], len(shape) - axis - 1
    kernel, strides = params.for_axes("kernel_size", count), params.for_axes("stride", count, 1)
    pads, rates = params.for_axes("pad", count, 0, least=0), params.for_axes("dilation", count, 1)
    is_implied = is_depthwise and isinstance(channels, int) and channels > 0
    usual = int(dims.high(channels)) if is_implied else None
    groups, outputs = params.count("group", usual or 1), params.count("num_output", usual)
    each_input = divided(channels, groups, "the channels", "group")
    each_output = divided(outputs, groups, "num_output", "group")
    windows = list(zip(lengths, map(window_span, kernel, rates), strides, pads, strict=True))
    weights: list[Dim]
    if is_transposed:
        found = to_shape([(length - 1) * step + span - 2 * pad for length, span, step, pad in windows], "pad")
        weights, ge_type = [channels, each_output, *kernel], "Conv3DTransposeD"
    else:
        found = tuple(window_count(length, span, step, 2 * pad) for length, span, step, pad in windows)
        weights, ge_type = [outputs, each_input, *kernel], "Conv3D"
    attrs = {"strides": strides, "dilations": rates, "pads": [pad for pad in pads for _ in "ab"], "groups": groups}
    top = x.shaped(*shape[:axis], outputs, *found)
    return Op(attrs, _with_bias(params, weights, outputs), [top], ge_type if count == 3 else "")


def inner_product(params: Params, x: Value) -> Op:
    """GE's own rule would add two dims of 1 to a batch of one."""
    axis, outputs = checked_axis(params.integer("axis", 1), x.rank, "axis"), params.count("num_output")
    inner, is_transposed = dims.product(x.shape[axis:]), params.flag("transpose", False)
    weights = _with_bias(params, [inner, outputs] if is_transposed else [outputs, inner], outputs)
    attrs = {"num_output": outputs, "axis": axis, "transpose": is_transposed}
    return Op(attrs, weights, [x.shaped(*x.shape[:axis], outputs)])


def embed(params: Params, x: Value) -> Op:
    outputs = params.count("num_output")
    return Op({}, _with_bias(params, [params.count("input_dim"), outputs], outputs), [x.shaped(*x.shape, outputs)])


def batch_norm(params: Params, x: Value) -> Op:
    return Op({}, [[_channels(x)], [_channels(x)], [1]])


def bias(params: Params, x: Value, given: Value | None = None) -> Op:
    _check_covered(params, x, given)
    return Op({}, [] if given else [_covered_dims(params, x)])


def scale(params: Params, x: Value, given: Value | None = None) -> Op:
    _check_covered(params, x, given)
    count = (given is None) + params.flag("bias_term", False)
    return Op({}, [given.shape if given else _covered_dims(params, x) for _ in range(count)])


def _check_covered(params: Params, x: Value, given: Value | None) -> None:
    """A second bottom has the first one's dims from the axis on. ATC's also takes dims of 1 after those."""
    if given and given.rank:
        axis = checked_axis(params.integer("axis", 1), x.rank, "axis")
        for dim, other in zip(given.shape, x.shape[axis:], strict=False):
            if isinstance(dim, int) and isinstance(other, int) and dim not in (1, other):
                raise cannot_infer(f"the second bottom has a dim of {dim} where the first has {other}", "axis")


def _covered_dims(params: Params, x: Value) -> Sequence[Dim]:
    if not (count := params.integer("num_axes", 1, least=-1)):
        return ()
    rest = x.shape[checked_axis(params.integer("axis", 1), x.rank, "axis") :]
    if count > len(rest):
        raise cannot_infer(f"expected {len(rest)} or fewer, found {count}", "num_axes")
    return rest if count < 0 else rest[:count]


def for_each_channel(params: Params, x: Value, *, is_shared: bool) -> Op:
    return Op({}, [[] if params.flag("channel_shared", is_shared) else [_channels(x)]])


def recurrent(params: Params, x: Value, continues: Value, *others: Value, is_lstm: bool) -> Op:
    """The other bottoms are an input that is the same at every step, if there is one, and then the first states."""
    steps, batch, *rest = x.with_rank(2, or_more=True)
    outputs, states = params.count("num_output"), (1 + is_lstm) * params.flag("expose_hidden", False)
    gates = outputs * (4 if is_lstm else 1)
    static = [[gates, dims.product(others[0].shape[1:])]] if len(others) > states else []
    weights: list[Sequence[Dim]] = [[gates, dims.product(rest)], [gates], *static, [gates, outputs]]
    weights += [] if is_lstm else [[outputs, outputs], [outputs]]
    tops = [x.shaped(steps, batch, outputs), *[x.shaped(1, batch, outputs)] * states]
    return Op({"num_output": outputs}, weights, tops)
