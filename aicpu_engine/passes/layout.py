"""Giving each op the layout that AI Core runs it in, with a TransData wherever the layout changes."""

from aicpu_engine.ir.model import GE, Model, Node, Tensor
from aicpu_engine.ir.traversal import walk
from aicpu_engine.ops.layouts import (
    CHANNELS_FIRST,
    CHANNELS_LAST,
    FRACTAL_NZ,
    LAYOUT,
    PLAIN,
    PLAIN_FORMATS,
    Layout,
    channel_block,
)
from aicpu_engine.ops.roles import is_back_edge, is_constant
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.passes.conversions import Conversions
from aicpu_engine.passes.largest import static_desc
from aicpu_engine.passes.safe_bytes import has_shape
from aicpu_engine.target import Target

_FOLLOWERS = (Trait.EPILOGUE, Trait.ELEMENTWISE, Trait.NORMALISER, Trait.SOFTMAX, Trait.ALONG_AXES)
_FEATURE_MAP_PORTS = {"Conv2DBackpropInput": 2, "Conv3DBackpropInput": 2, "Conv2DBackpropInputD": 1}
_FEATURE_MAP_PORTS |= {"Conv2DTranspose": 1, "Conv3DTranspose": 1}
_FILTER_PORTS = {"Conv2DBackpropInputD": 0, "Conv2DTranspose": 2, "Conv3DTranspose": 2, "QLinearConv": 3}
_SECOND_MATRIX_PORTS = {"QLinearMatMul": 3, "QGemm": 3}

Choice = tuple[dict[int, Layout], Layout]  # the layouts of some inputs, by port, and that of the outputs


def pad_layouts(model: Model, target: Target) -> None:
    """Descriptors keep their plain shapes while the layouts are chosen, and get the stored shapes at the end."""
    chooser = _Chooser(model)
    for node in walk(model, is_back_edge):
        chooser.lay_out(node)
    for graph in model.graphs:
        graph.outputs = [tensor and chooser.read_as(tensor, PLAIN) for tensor in graph.outputs]
    chooser.conversions.insert()
    for tensor, layout in chooser.layouts.items():
        tensor.attrs = {**tensor.attrs, LAYOUT: layout}
        tensor.desc = static_desc(tensor.desc.dtype, layout.stored(tensor.desc.shape, tensor.desc.dtype), layout.name)


class _Chooser:
    def __init__(self, model: Model) -> None:
        self.layouts: dict[Tensor, Layout] = {}  # of the tensors that are not plain
        self.conversions = Conversions(model, "TransData")

    def lay_out(self, node: Node) -> None:
        wanted, result = self._choose(node)
        node.inputs = [t and self.read_as(t, wanted.get(port, PLAIN)) for port, t in enumerate(node.inputs)]
        for tensor in node.outputs:
            if result != PLAIN and has_shape(tensor) and len(tensor.desc.shape) >= 2:
                self.layouts[tensor] = result

    def read_as(self, tensor: Tensor, layout: Layout) -> Tensor:
        if self.layouts.get(tensor, PLAIN) == layout or not has_shape(tensor):
            return tensor
        copy = self.conversions.copy(tensor, layout, static_desc(tensor.desc.dtype, tensor.desc.shape, None))
        if layout != PLAIN:
            self.layouts[copy] = layout
        return copy

    def _choose(self, node: Node) -> Choice:
        trait = trait_of(node)
        if trait is None or node.recorded.on_aicpu or node.error or not node.outputs:
            return {}, PLAIN
        if any(tensor and tensor.desc.format not in PLAIN_FORMATS for tensor in (*node.inputs, *node.outputs)):
            return {}, PLAIN  # a dump from within the compile, whose shapes are padded already
        if trait is Trait.CONVOLUTION and (choice := _convolution(node)):
            return choice
        if trait in (Trait.CONVOLUTION, Trait.MATMUL):
            ports = (0, _SECOND_MATRIX_PORTS.get(node.type, 1))
            matrices = {port: FRACTAL_NZ for port in ports if _rank(node, port) >= 2}
            return matrices, FRACTAL_NZ if len(matrices) == 2 else PLAIN
        if trait is Trait.WINDOW and _rank(node, 0) == len(node.outputs[0].desc.shape) >= _least_rank(node):
            return {0: (layout := _feature_map(node, 0))}, layout
        if trait in _FOLLOWERS and has_shape(node.outputs[0]):
            return self._follow(node, trait)
        return {}, PLAIN

    def _follow(self, node: Node, trait: Trait) -> Choice:
        """Take the padded layout that an input already has, if the op can work in it."""
        shape = node.outputs[0].desc.shape
        ports = {
            port: tensor
            for port, tensor in enumerate(node.inputs)
            if tensor and has_shape(tensor) and len(tensor.desc.shape) == len(shape)
        }
        found = (self._padded_form(tensor) for tensor in ports.values() if not is_constant(tensor.producer))
        layout = next(filter(None, found), PLAIN)
        if layout == PLAIN or (trait is Trait.ALONG_AXES and not _keeps_blocks(node, list(ports.values()), layout)):
            return {}, PLAIN
        return dict.fromkeys(ports, layout), layout

    def _padded_form(self, tensor: Tensor) -> Layout | None:
        made = (form for form in (CHANNELS_FIRST, CHANNELS_LAST) if self.conversions.existing(tensor, form))
        return self.layouts.get(tensor) or next(made, None)


def _input(node: Node, port: int) -> Tensor | None:
    return node.inputs[port] if port < len(node.inputs) else None


def _rank(node: Node, port: int) -> int:
    tensor = _input(node, port)
    return len(tensor.desc.shape) if tensor and has_shape(tensor) else 0


def _least_rank(window: Node) -> int:
    """A pool over one dim runs as a pool over two, with a height of 1."""
    return 3 if "Pool" in window.type else 4


def _stated_format(node: Node, port: int) -> str:
    return (node.domain == GE and port < len(node.input_descs) and node.input_descs[port].format) or ""


def _feature_map(node: Node, port: int) -> Layout:
    if node.type.startswith("Nhwc") or node.attrs.get("channels_last"):
        return CHANNELS_LAST
    is_last = {_stated_format(node, port), str(node.attrs.get("data_format"))} & {"NHWC", "NDHWC"}
    return CHANNELS_LAST if is_last and _stated_format(node, port) not in ("NCHW", "NCDHW") else CHANNELS_FIRST


def _convolution(node: Node) -> Choice | None:
    """Return None for one that is really a product of matrices."""
    x_port, filter_port = _FEATURE_MAP_PORTS.get(node.type, 0), _FILTER_PORTS.get(node.type, 1)
    x, weights = _input(node, x_port), _input(node, filter_port)
    if not x or not weights or _rank(node, filter_port) < 3 or (has_shape(x) and len(x.desc.shape) < 3):
        return None
    layout, order = _feature_map(node, x_port), _stated_format(node, filter_port)
    is_named = "N" in order and "C" in order and len(order) == len(weights.desc.shape)
    inputs, outputs = (order.index("C"), order.index("N")) if is_named else (1, 0)
    if node.type.startswith("Nhwc"):
        inputs = len(weights.desc.shape) - 1
    groups = node.attrs.get("group", node.attrs.get("groups"))
    if node.type == "DepthwiseConv2D" and weights.desc.shape[inputs] > 1:  # its filter is channels by multiplier
        inputs, outputs, groups = outputs, inputs, weights.desc.shape[inputs]
    elif node.type in ("Conv2D", "Conv3D", "DepthwiseConv2D") and has_shape(x):
        groups = x.desc.shape[layout.channel_axis] // max(weights.desc.shape[inputs], 1)
    groups = groups if type(groups) is int and groups > 0 else 1
    return {x_port: layout, filter_port: Layout("FRACTAL_Z", inputs, outputs, groups)}, layout


def _keeps_blocks(node: Node, inputs: list[Tensor], layout: Layout) -> bool:
    """Channels can be cut or joined only at the edge of a block."""
    if layout.name != CHANNELS_FIRST.name or not all(map(has_shape, node.outputs)):
        return False
    tensors = [*inputs, *node.outputs]
    if len({len(tensor.desc.shape) for tensor in tensors}) > 1:
        return False
    channels = [tensor.desc.shape[layout.channel_axis] for tensor in tensors]
    return len(set(channels)) == 1 or not any(count % channel_block(inputs[0].desc.dtype) for count in channels)
