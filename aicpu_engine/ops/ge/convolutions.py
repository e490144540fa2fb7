"""GE's convolutions, forwards and transposed. They also take the attrs that TensorFlow's and ONNX's nodes bring."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from aicpu_engine.ops.ge.convolution_dims import Convolution
from aicpu_engine.ops.ge.window_axes import Ints, axes_of
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleFunction
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.shapes import is_static
from aicpu_engine.symbolic.values import Value, to_shape

family = ge.family(Trait.CONVOLUTION)


def _forward(spatial: int, is_depthwise: bool = False) -> RuleFunction:
    def rule(
        x: Value,
        filter: Value,
        bias: Value | None = None,
        offset_w: Value | None = None,
        *,
        strides: Ints,
        pads: Ints | None = None,
        dilations: Ints = (),
        groups: int = 1,
        data_format: str = "",
        padding: str = "",
        explicit_paddings: Ints = (),
        auto_pad: str = "",
    ) -> Value:
        attrs = (strides, pads, dilations, groups, data_format, padding, explicit_paddings, auto_pad)
        return Convolution(spatial, x, filter, *attrs).forward(is_depthwise)

    return rule


def _sizes(input_size: Value, spatial: int) -> list[Any]:
    return input_size.numbers() if is_static(input_size.dims) else [None] * (spatial + 2)


def _backprop_input(spatial: int, is_depthwise: bool = False) -> RuleFunction:
    def rule(
        input_size: Value,
        filter: Value,
        out_backprop: Value,
        *,
        strides: Ints,
        pads: Ints | None = None,
        dilations: Ints = (),
        groups: int | None = None,
        data_format: str = "",
        padding: str = "",
        explicit_paddings: Ints = (),
    ) -> Value:
        attrs = (strides, pads, dilations, groups, data_format, padding, explicit_paddings)
        sizes = _sizes(input_size, spatial)
        return Convolution(spatial, out_backprop, filter, *attrs).sized(sizes, input_size, is_depthwise)

    return rule


def _backprop_input_d(spatial: int, is_depthwise: bool = False) -> RuleFunction:
    def rule(
        filter: Value,
        out_backprop: Value,
        *,
        input_size: Ints,
        strides: Ints,
        pads: Ints | None = None,
        dilations: Ints = (),
        groups: int = 1,
        data_format: str = "",
        padding: str = "",
    ) -> Value:
        convolution = Convolution(spatial, out_backprop, filter, strides, pads, dilations, groups, data_format, padding)
        return convolution.sized(input_size, "input_size", is_depthwise)

    return rule


def _transposed(convolution: Convolution, sizes: Sequence[Any], culprit: object, extra: Ints, lengths: Ints) -> Value:
    """An `input_size` of zeros leaves the dims to the op."""
    if any(size != 0 for size in sizes):
        return convolution.sized(sizes, culprit)
    if any(lengths):
        return convolution.sized(lengths, "output_shape")
    return convolution.output(convolution.transposed(extra))


def _transpose(spatial: int) -> RuleFunction:
    def rule(
        input_size: Value,
        x: Value,
        filter: Value,
        bias: Value | None = None,
        offset_w: Value | None = None,
        *,
        strides: Ints,
        pads: Ints | None = None,
        dilations: Ints = (),
        groups: int = 1,
        data_format: str = "",
        output_padding: Ints = (),
        output_shape: Ints = (),
        padding: str = "",
        auto_pad: str = "",
    ) -> Value:
        sizes = _sizes(input_size, spatial)
        if None in sizes and (any(output_shape) or any(output_padding)):
            return x.of_unknown_rank(dims.unbounded("has an input_size that is not a constant"))
        attrs = (strides, pads, dilations, groups, data_format, padding, (), auto_pad)
        return _transposed(Convolution(spatial, x, filter, *attrs), sizes, input_size, output_padding, output_shape)

    return rule


def _transpose_d(spatial: int) -> RuleFunction:
    def rule(
        x: Value,
        filter: Value,
        bias: Value | None = None,
        offset_w: Value | None = None,
        *,
        input_size: Ints,
        strides: Ints,
        pads: Ints | None = None,
        dilations: Ints = (),
        groups: int = 1,
        data_format: str = "",
        output_padding: Ints = (),
        output_shape: Ints = (),
        padding: str = "",
        auto_pad: str = "",
    ) -> Value:
        attrs = (strides, pads, dilations, groups, data_format, padding, (), auto_pad)
        return _transposed(
            Convolution(spatial, x, filter, *attrs), input_size, "input_size", output_padding, output_shape
        )

    return rule


_add = partial(family.add, shape_type=1)
for _spatial in (2, 3):
    _add(f"Conv{_spatial}D", _forward(_spatial))
    _add(f"Conv{_spatial}DBackpropInput", _backprop_input(_spatial), outputs="y:out_backprop")
    _add(f"Conv{_spatial}DBackpropInputD", _backprop_input_d(_spatial))
    _add(f"Conv{_spatial}DTranspose", _transpose(_spatial))
    _add(f"Conv{_spatial}DTransposeD", _transpose_d(_spatial))
_add("DepthwiseConv2D", _forward(2, is_depthwise=True))
_add("DepthwiseConv2DBackpropInput", _backprop_input(2, is_depthwise=True), outputs="input_grad:out_backprop")
_add("DepthwiseConv2DBackpropInputD", _backprop_input_d(2, is_depthwise=True), outputs="input_grad")


@family.rule("Deconvolution", shape_type=1)
def deconvolution(
    x: Value,
    filter: Value,
    bias: Value | None = None,
    offset_w: Value | None = None,
    *,
    strides: Ints = (1, 1),
    pads: Ints = (0, 0, 0, 0),
    dilations: Ints = (),
    groups: int = 1,
    data_format: str = "NCHW",
) -> Value:
    convolution = Convolution(2, x, filter, strides, pads, dilations, groups, data_format, "")
    return convolution.output(convolution.transposed())


# A filter's gradient is a sum over the whole batch, which GE keeps in float32 whatever the inputs are.
_filter_gradient = partial(family.rule, outputs="y:float32", shape_type=1, trait=Trait.UNCOMMON)


@_filter_gradient("Conv2DBackpropFilter Conv2DBackpropFilterV2 Conv2DBackpropFilterV3")
@_filter_gradient("Conv3DBackpropFilter Conv3DBackpropFilterV2")
@_filter_gradient("DepthwiseConv2DBackpropFilter", outputs="filter_grad:float32")
def backprop_filter(x: Value, filter_size: Value, out_backprop: Value) -> Value:
    return x.shaped(*filter_size.as_shape())


@_filter_gradient("Conv2DBackpropFilterD Conv3DBackpropFilterD")
@_filter_gradient("DepthwiseConv2DBackpropFilterD", outputs="filter_grad:float32")
def backprop_filter_d(x: Value, out_backprop: Value, *, filter_size: Ints) -> Value:
    return x.shaped(*to_shape(filter_size, "filter_size"))


@family.rule("DeformableOffsets", trait=Trait.UNCOMMON)
def deformable_offsets(x: Value, offsets: Value, *, ksize: Ints, data_format: str) -> Value:
    """Every place that has offsets becomes a whole window."""
    axes = axes_of(x, data_format)
    window, places = axes.steps(ksize, "ksize"), axes.of(offsets)
    return x.shaped(*axes.shape(axes.of(x) | {letter: places[letter] * window[letter] for letter in "HW"}))


@family.rule("DeformableOffsetsGrad", outputs="grad_x:x grad_offsets:offsets", trait=Trait.UNCOMMON)
def deformable_offsets_grad(grad: Value, x: Value, offsets: Value) -> list[Value]:
    return [x.like(), offsets.like()]


family.describe("Conv2DBackpropInput Conv3DBackpropInput DepthwiseConv2DBackpropInput", feature_map_port=2)
family.describe(
    "Conv2DBackpropInputD Conv3DBackpropInputD Conv2DTranspose Conv3DTranspose DepthwiseConv2DBackpropInputD",
    feature_map_port=1,
)
family.describe("Conv2DBackpropInputD Conv3DBackpropInputD DepthwiseConv2DBackpropInputD", filter_port=0)
family.describe("Conv2DTranspose Conv3DTranspose", filter_port=2)
family.describe(
    "Conv2DBackpropInput Conv3DBackpropInput Conv2DTranspose Conv3DTranspose DepthwiseConv2DBackpropInput",
    twin_inputs=slice(1, None),
)
