"""Giving each op the layout that AI Core runs it in, with a TransData wherever the layout changes."""

from math import prod

from aicpu_engine.chips.precision import FLOATS
from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.conversions import Conversions
from aicpu_engine.compiler.forms import Form
from aicpu_engine.compiler.largest_shapes import static_desc
from aicpu_engine.inference.safe_bytes import has_shape
from aicpu_engine.ir.model import GE, Node, Tensor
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
from aicpu_engine.ops.roles import is_constant
from aicpu_engine.ops.traits import CUBE, EACH_ELEMENT, Trait, record_of, trait_of

_ALONG_AXES = (Trait.ALONG_AXES, Trait.CONCAT, Trait.SPLIT)
_FOLLOWERS = (*EACH_ELEMENT, Trait.NORMALISER, Trait.SOFTMAX, *_ALONG_AXES)
_STARTERS = (*CUBE, Trait.WINDOW)  # these pad what comes to them plain
_MAY_PAD = (*_STARTERS, *_FOLLOWERS)

Choice = tuple[dict[int, Layout], Layout]  # the layouts of some inputs, by port, and that of the outputs


def pad_layouts(compilation: Compilation) -> None:
    """Descriptors keep their plain shapes while the layouts are chosen, and get the stored shapes at the end."""
    model, chooser = compilation.model, _Chooser(compilation)
    for node in compilation.walk():
        if node.inputs:
            chooser.lay_out(node)
    for graph in model.graphs:
        graph.outputs = [
            tensor and chooser.read_as(tensor, compilation.read_as.get((graph, index), Form()).layout)
            for index, tensor in enumerate(graph.outputs)
        ]
    chooser.conversions.insert()
    for tensor, layout in chooser.layouts.items():
        tensor.attrs = {**tensor.attrs, LAYOUT: layout}
        tensor.desc = static_desc(tensor.desc.dtype, layout.stored(tensor.desc.shape, tensor.desc.dtype), layout.name)


class _Chooser:
    def __init__(self, compilation: Compilation) -> None:
        self._on_aicpu, self._pads_matrices = compilation.on_aicpu, compilation.target.chip.pads_matrices
        self.layouts = {  # of the tensors that are not plain
            tensor: form.layout
            for tensor, form in compilation.written_as.items()
            if form.layout != PLAIN and has_shape(tensor)
        }
        self._padded = set(self.layouts)  # those, and the plain ones that have a padded copy
        self.conversions = Conversions(compilation.model, "TransData")

    def lay_out(self, node: Node) -> None:
        trait = trait_of(node)
        if trait not in _STARTERS and self._padded.isdisjoint(node.inputs):
            return
        wanted, result = self._choose(node, trait)
        for port, source in enumerate(node.inputs):
            if source and (port in wanted or source in self.layouts):
                node.inputs[port] = self.read_as(source, wanted.get(port, PLAIN))
        for tensor in node.outputs if result is not PLAIN else ():
            if has_shape(tensor) and len(tensor.desc.shape) >= 2:
                self.layouts[tensor] = result
                self._padded.add(tensor)

    def read_as(self, tensor: Tensor, layout: Layout) -> Tensor:
        if self.layouts.get(tensor, PLAIN) == layout or not has_shape(tensor):
            return tensor
        copy = self.conversions.copy(tensor, layout, static_desc(tensor.desc.dtype, tensor.desc.shape, None))
        if layout != PLAIN:
            self.layouts[copy] = layout
            self._padded.add(tensor)
        return copy

    def _choose(self, node: Node, trait: Trait) -> Choice:
        if trait is Trait.CAST and self._keeps_padding(node):
            return self._follow(node, trait)
        if trait not in _MAY_PAD or node in self._on_aicpu or node.error or not node.outputs:
            return {}, PLAIN
        if any(tensor and tensor.desc.format not in PLAIN_FORMATS for tensor in (*node.inputs, *node.outputs)):
            return {}, PLAIN  # a dump from within the compile, whose shapes are padded already
        if trait is Trait.CONVOLUTION and (choice := _convolution(node) or _fully_connected(node)):
            return choice
        if trait in CUBE and self._pads_matrices:
            ports = (0, record_of(node).filter_port)
            matrices = {port: FRACTAL_NZ for port in ports if _rank(node, port) >= 2}
            return matrices, FRACTAL_NZ if len(matrices) == 2 else PLAIN
        if trait is Trait.WINDOW and _rank(node, 0) == len(node.outputs[0].desc.shape) >= _least_rank(node):
            return {0: (layout := _feature_map(node, 0))}, layout
        if trait in _FOLLOWERS and has_shape(node.outputs[0]):
            return self._follow(node, trait)
        return {}, PLAIN

    def _keeps_padding(self, cast: Node) -> bool:
        """A Cast of floats between two ops that work on padded tensors needs no plain copy."""
        source = _input(cast, 0)
        if source not in self.layouts or cast in self._on_aicpu or len(cast.outputs) != 1:
            return False
        readers = [use.node for use in cast.outputs[0].uses]
        is_float = all(tensor.desc.dtype in FLOATS for tensor in (source, *cast.outputs) if tensor)
        return is_float and bool(readers) and all(trait_of(n) in _MAY_PAD and n not in self._on_aicpu for n in readers)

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
        if layout == PLAIN or (trait in _ALONG_AXES and not _keeps_blocks(node, list(ports.values()), layout)):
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
    return 3 if record_of(window).is_pool else 4


def _stated_format(node: Node, port: int) -> str:
    return (node.domain == GE and port < len(node.input_descs) and node.input_descs[port].format) or ""


def _feature_map(node: Node, port: int) -> Layout:
    if record_of(node).is_channels_last or node.attrs.get("channels_last"):
        return CHANNELS_LAST
    is_last = {_stated_format(node, port), str(node.attrs.get("data_format"))} & {"NHWC", "NDHWC"}
    return CHANNELS_LAST if is_last and _stated_format(node, port) not in ("NCHW", "NCDHW") else CHANNELS_FIRST


def _convolution(node: Node) -> Choice | None:
    """Return None for one that is really a product of matrices."""
    record = record_of(node)
    x_port, filter_port = record.feature_map_port, record.filter_port
    x, weights = _input(node, x_port), _input(node, filter_port)
    if not x or not weights or _rank(node, filter_port) < 3 or (has_shape(x) and len(x.desc.shape) < 3):
        return None
    layout, order = _feature_map(node, x_port), _stated_format(node, filter_port)
    is_named = "N" in order and "C" in order and len(order) == len(weights.desc.shape)
    inputs, outputs = (order.index("C"), order.index("N")) if is_named else (1, 0)
    if record.is_channels_last:
        inputs = len(weights.desc.shape) - 1
    groups = node.attrs.get("group", node.attrs.get("groups"))
    if node.type == "DepthwiseConv2D" and weights.desc.shape[inputs] > 1:  # its filter is channels by multiplier
        inputs, outputs, groups = outputs, inputs, weights.desc.shape[inputs]
    elif node.type in ("Conv2D", "Conv3D", "DepthwiseConv2D") and has_shape(x):
        groups = x.desc.shape[layout.channel_axis] // max(weights.desc.shape[inputs], 1)
    groups = groups if type(groups) is int and groups > 0 else 1
    return {x_port: layout, filter_port: Layout("FRACTAL_Z", inputs, outputs, groups)}, layout


def _fully_connected(node: Node) -> Choice | None:
    """Over the channels and all after them, it is a convolution whose window is the whole image."""
    x = _input(node, 0)
    if not x or node.type != "FullyConnection" or node.attrs.get("axis", 1) != 1:
        return None
    if _rank(node, 0) < 2 or _rank(node, 1) != 2:
        return None
    inputs, outputs = (0, 1) if node.attrs.get("transpose") else (1, 0)
    matrix = Layout("FRACTAL_Z", inputs, outputs, window=max(prod(x.desc.shape[2:]), 1))
    return {0: CHANNELS_FIRST, 1: matrix}, CHANNELS_FIRST


def _keeps_blocks(node: Node, inputs: list[Tensor], layout: Layout) -> bool:
    """Channels can be cut or joined only at the edge of a block."""
    if layout.name != CHANNELS_FIRST.name or not all(map(has_shape, node.outputs)):
        return False
    tensors = [*inputs, *node.outputs]
    if len({len(tensor.desc.shape) for tensor in tensors}) > 1:
        return False
    channels = [tensor.desc.shape[layout.channel_axis] for tensor in tensors]
    return len(set(channels)) == 1 or not any(count % channel_block(inputs[0].desc.dtype) for count in channels)
