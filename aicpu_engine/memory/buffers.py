"""A model's inputs and outputs, and the bytes that its caller allocates for each."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest
from typing import Any

from aicpu_engine.descriptors import UNKNOWN_RANK, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.formats.ge.input_facts import aipp_of, dims_attr, is_gear_switch
from aicpu_engine.ir.model import SPECIAL_INPUT_SIZE, SPECIAL_OUTPUT_SIZE, UNKNOWN, Graph, Model, Node, Tensor
from aicpu_engine.ops.roles import Role, inputs_of, role_of
from aicpu_engine.passes.place import runs_on_aicpu
from aicpu_engine.passes.safe_bytes import data_bytes, element_bits, has_shape, largest_shape, safe_sizes
from aicpu_engine.results import Buffer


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
        self._sizes: dict[Node, list[int | None]] = {}

    def inputs(self) -> Iterator[Buffer]:
        for node in inputs_of(self._graph):
            for tensor in node.outputs:
                buffer = self._of_input(tensor)
                buffer.aipp = aipp_of(node)
                if has_shape(tensor):
                    self._take_input_record(buffer, tensor)
                yield buffer

    def _of_input(self, tensor: Tensor) -> Buffer:
        """GE's default descriptor is a scalar. In a dump that leaves an input so, its readers state the real shape."""
        name = tensor.producer.name
        buffer = self._of_tensor(name, tensor)
        if tensor.desc.shape or buffer.size is None or not self._model.states_shapes:
            return buffer
        stated = (node.input_descs[port] for node, port in tensor.uses if port < len(node.input_descs))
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
        sinks = [node for node in graph.nodes if role_of(node) is Role.SINK]
        buffers = [buffer for sink in sinks for buffer in self._read_by(sink)]
        if not buffers:
            tensors = list(filter(None, graph.outputs))
            if not tensors and not sinks and not self._model.is_compiled:
                tensors = [tensor for node in graph.nodes if _is_leaf(node) for tensor in node.outputs]
            buffers = [self._of_tensor(_name(tensor), tensor) for tensor in tensors]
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
            yield buffer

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
        return buffer

    def _of_desc(self, name: str, desc: TensorDesc, size: int | None) -> Buffer:
        dtype = None if desc.dtype is DataType.DT_UNDEFINED else desc.dtype
        buffer = Buffer(name, dtype, desc.shape, desc.format, size)
        if UNKNOWN_RANK not in desc.shape and (largest := largest_shape(desc)) != desc.shape:
            buffer.max_shape = largest
        if self._graph is not self._model.graphs[0]:
            buffer.graph = self._graph.name
        return buffer


def _is_leaf(node: Node) -> bool:
    """Where a graph names no outputs, ATC takes those of the ops that nothing reads."""
    return role_of(node) is Role.COMPUTE and not any(tensor.uses for tensor in node.outputs)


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
