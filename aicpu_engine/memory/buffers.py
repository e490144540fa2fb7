"""A model's inputs and outputs, and the bytes that its caller allocates for each."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from msgspec.structs import replace

from aicpu_engine.compiler.forms import FIRST_PARAMETERS, INPUT_FORM, OUTPUT_FORM, Form, Image, Parameters, bytes_of
from aicpu_engine.compiler.options.outputs import results_of
from aicpu_engine.compiler.place import runs_on_aicpu
from aicpu_engine.descriptors import UNKNOWN_RANK, Dims, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.frontends.ge.input_facts import aipp_of, dims_attr, is_gear_switch
from aicpu_engine.inference.safe_bytes import data_bytes, element_bits, has_shape, largest_shape, safe_sizes
from aicpu_engine.ir.model import KNOWN_AS, SPECIAL_INPUT_SIZE, SPECIAL_OUTPUT_SIZE, UNKNOWN, Graph, Model, Node, Tensor
from aicpu_engine.memory.dim_names import DimNames
from aicpu_engine.ops.layouts import PLAIN
from aicpu_engine.ops.roles import Role, inputs_of, role_of, with_role
from aicpu_engine.results import Aipp, Buffer


def model_buffers(model: Model) -> tuple[list[Buffer], list[Buffer]]:
    """Return the inputs and the outputs in ACL's order. A list of ops has none; a file of several models has all."""
    inputs: list[Buffer] = []
    outputs: list[Buffer] = []
    for graph in model.graphs:
        if graph.owner is None and model.is_connected:
            ports = _Ports(graph, model)
            inputs += ports.inputs()
            outputs += ports.outputs()
    return inputs, outputs


class _Ports:
    def __init__(self, graph: Graph, model: Model) -> None:
        self._graph, self._model = graph, model
        self._dim_names = DimNames(graph, model)
        self._sizes: dict[Node, list[int | None]] = {}

    def inputs(self) -> Iterator[Buffer]:
        """Those that dynamic AIPP adds come last."""
        added = []
        for node in inputs_of(self._graph):
            for tensor in node.outputs:
                buffer = self._of_input(tensor)
                buffer.aipp = aipp_of(node)
                if has_shape(tensor):
                    self._take_input_record(buffer, tensor)
                form = tensor.attrs.get(INPUT_FORM)
                if form and form.image and form.image.parameters_name:
                    added.append(_parameters(buffer, form.image))
                yield _in_form(buffer, form)
        yield from sorted(added, key=lambda buffer: buffer.name != FIRST_PARAMETERS)

    def _of_input(self, tensor: Tensor) -> Buffer:
        """GE's default descriptor is a scalar. In a dump that leaves an input so, its readers state the real shape."""
        name = str(tensor.producer.attrs.get(KNOWN_AS, tensor.producer.name))
        buffer = self._of_tensor(name, tensor)
        if tensor.desc.shape or buffer.size is None or not self._model.states_shapes:
            return buffer
        stated = (use.node.input_descs[use.port] for use in tensor.uses if use.port < len(use.node.input_descs))
        read = (self._of_desc(name, desc, _plain_bytes(desc)) for desc in stated if desc.shape)
        return max([buffer, *read], key=lambda candidate: candidate.size or 0)

    def _take_input_record(self, buffer: Buffer, tensor: Tensor) -> None:
        """An image for AIPP has a size of its own: YUV420 takes half of what its shape says."""
        node = tensor.producer
        recorded = node.recorded.input_size if self._model.is_compiled else 0
        if special := _size_attr(tensor.attrs, SPECIAL_INPUT_SIZE):
            buffer.size = special
        elif recorded > 0:
            buffer.size = recorded if buffer.aipp else max(recorded, buffer.size or 0)
        elif buffer.aipp and buffer.aipp.mode == "dynamic" and buffer.size is not None:
            buffer.size = max(buffer.size, _size_attr(buffer.aipp.settings, "max_src_image_size"))
        with_gears = dims_attr(node, "_mbatch_origin_input_dims")
        if with_gears and -1 in with_gears and len(with_gears) == len(tensor.desc.shape):
            buffer.shape, buffer.max_shape = with_gears, tensor.desc.shape

    def outputs(self) -> list[Buffer]:
        graph = self._graph
        sinks = with_role(graph.nodes, Role.SINK)
        buffers = [buffer for sink in sinks for buffer in self._read_by(sink)]
        if not buffers:
            tensors = filter(None, graph.outputs) if self._model.is_compiled else results_of(graph)
            buffers = [_in_form(self._of_tensor(_name(t), t), t.attrs.get(OUTPUT_FORM)) for t in tensors]
        attrs = self._model.parts[graph.part] if self._model.parts else {}
        names = attrs.get("attr_model_out_nodes_name")
        if isinstance(names, list) and len(names) == len(buffers):
            for buffer, name in zip(buffers, names, strict=True):
                if name and isinstance(name, str):  # ACL adds the producer's port to a name that has none
                    buffer.name = name if ":" in name else f"{name}:{buffer.name.rpartition(':')[2]}"
        return buffers

    def _read_by(self, sink: Node) -> Iterator[Buffer]:
        for port, (tensor, desc) in enumerate(zip_longest(sink.inputs, sink.input_descs)):
            if tensor is None and desc is None:
                continue
            desc = desc or UNKNOWN
            # A dump of part of a graph can lack the op that makes an output.
            buffer = self._of_desc(_name(tensor) if tensor else f"{sink.name}:{port}", desc, _plain_bytes(desc))
            if tensor:
                made = self._of_output(tensor)
                # ACL goes by the sink's descriptor, but what the producer writes must fit too.
                is_stated = self._model.is_compiled and min(desc.shape, default=0) >= 0 and buffer.size is not None
                buffer = buffer if is_stated and made.size is not None and made.size <= (buffer.size or 0) else made
            attrs = sink.input_attrs[port] if port < len(sink.input_attrs) else {}
            buffer.size = _size_attr(attrs, SPECIAL_OUTPUT_SIZE) or buffer.size
            yield _in_form(buffer, tensor.attrs.get(OUTPUT_FORM) if tensor else None)

    def _of_output(self, tensor: Tensor) -> Buffer:
        """With gears, an output is as large as the largest that a branch gives it."""
        buffer = self._of_tensor(_name(tensor), tensor)
        if is_gear_switch(tensor.producer):
            results = [_result(graph, tensor.index) for graph in tensor.producer.subgraphs.values()]
            gears = [self._of_tensor(buffer.name, result) for result in results if result]
            if gears and len(gears) == len(results) and all(gear.size is not None for gear in gears):
                return max([*gears, buffer], key=lambda gear: gear.size or 0)
        return buffer

    def _of_tensor(self, name: str, tensor: Tensor) -> Buffer:
        node = tensor.producer
        if node not in self._sizes:
            self._sizes[node] = safe_sizes(node, runs_on_aicpu(node, self._model))
        buffer = self._of_desc(name, tensor.desc, self._sizes[node][tensor.index])
        buffer.origins = tensor.extent.origins if tensor.extent else ()
        if tensor.lacks_shape:
            buffer.shape = None
        else:
            buffer.dim_names = self._dim_names.of(tensor)
        return buffer

    def _of_desc(self, name: str, desc: TensorDesc, size: int | None) -> Buffer:
        dtype = None if desc.dtype is DataType.DT_UNDEFINED else desc.dtype
        buffer = Buffer(name, dtype, desc.shape, desc.format, size)
        if UNKNOWN_RANK not in desc.shape and (largest := largest_shape(desc)) != desc.shape:
            buffer.max_shape = largest
        if self._graph is not self._model.graphs[0]:
            buffer.graph = self._graph.name
        return buffer


def _in_form(buffer: Buffer, form: Form | None) -> Buffer:
    """Return the buffer as ATC's options leave it."""
    if form is None:
        return buffer
    changed = replace(buffer, format=form.format or buffer.format)
    if form.dtype is None:
        return changed
    shape, largest = _shapes(buffer)
    if image := form.image:
        changed.dtype = dtype = image.pixels.dtype
        changed.aipp = replace(image.aipp, model_shape=buffer.shape)
        return _reshaped(
            changed, image.shown(shape), image.shown(largest), bytes_of(image.stored(largest, dtype), dtype)
        )
    changed.dtype = dtype = form.dtype
    if form.layout == PLAIN or UNKNOWN_RANK in shape:
        changed.size = bytes_of(largest, dtype)
        if form.layout == PLAIN and buffer.size is not None and buffer.dtype is not None and buffer.dtype.bits:
            # The count of elements can have a bound where the dims have none, or a lower one than theirs.
            counted = bytes_of((buffer.size * 8 // buffer.dtype.bits,), dtype) or 0
            changed.size = counted if changed.size is None else min(counted, changed.size)
        return changed
    # An open count of channels would be rounded to no block at all.
    shape, largest = (
        tuple(dim or -(min(dims, default=0) < 0) for dim in form.layout.stored(dims, dtype))
        for dims in (shape, largest)
    )
    return _reshaped(changed, shape, largest, bytes_of(largest, dtype))


def _parameters(of: Buffer, image: Image) -> Buffer:
    dtype, aipp = DataType.DT_UINT8, Aipp("parameters", {}, None, of.name)
    shape, largest = (Parameters(image).stored(dims, dtype) for dims in _shapes(of))
    buffer = Buffer(image.parameters_name, dtype, None, None, None, None, of.origins if -1 in shape else (), aipp)
    return _reshaped(buffer, shape, largest, bytes_of(largest, dtype))


def _shapes(buffer: Buffer) -> tuple[Dims, Dims]:
    """Return its shape, and the largest that it takes."""
    shape = (UNKNOWN_RANK,) if buffer.shape is None else buffer.shape
    return shape, buffer.max_shape or shape


def _reshaped(buffer: Buffer, shape: Dims, largest: Dims, size: int | None) -> Buffer:
    return replace(buffer, shape=shape, max_shape=None if largest == shape else largest, size=size, dim_names=None)


def _name(tensor: Tensor) -> str:
    return tensor.name or f"{tensor.producer.name}:{tensor.index}"


def _plain_bytes(desc: TensorDesc) -> int | None:
    return data_bytes(desc, None, element_bits(desc.dtype, on_aicpu=False))


def _size_attr(attrs: Mapping[str, Any], name: str) -> int:
    return max(value, 0) if type(value := attrs.get(name)) is int else 0


def _result(branch: Graph, index: int) -> Tensor | None:
    """Return the tensor that a branch gives for an output of its owner."""
    for sink in (node for node in branch.nodes if role_of(node) is Role.SINK):
        for port, (tensor, attrs) in enumerate(zip(sink.inputs, sink.input_attrs, strict=False)):
            if attrs.get("_parent_node_index", port) == index:
                return tensor
    return None
