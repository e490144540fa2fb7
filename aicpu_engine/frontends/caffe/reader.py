"""A net as a Model. Its nodes keep Caffe's types, and have no weights until their bottoms' shapes are known."""

from collections import Counter
from typing import IO, Any

from aicpu_engine.descriptors import UNKNOWN_RANK, TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, RefusedFileError
from aicpu_engine.frontends.caffe.net import Shape, declared_shapes, is_input, read_net
from aicpu_engine.frontends.caffe.params import LAYER, Layer
from aicpu_engine.frontends.caffe.refusals import FORM_FINDINGS, form_findings
from aicpu_engine.frontends.protobuf.fields import as_text, damaged
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.ir.location import Location
from aicpu_engine.ir.model import CAFFE, KNOWN_AS, Graph, Model, Node, Tensor
from aicpu_engine.text import quoted, suggestion


def read_caffe(file: IO[bytes], reading: Reading) -> Model:
    net, builder = read_net(file, reading), _Builder(reading)
    for name, shape in net.inputs:
        builder.add_input(name, name, shape, "")
    for layer in net.layers:
        try:
            builder.add_layer(layer)
        except AicpuError as error:
            raise error.within(layer.place) from None
    graph = builder.linked()
    count = sum(not node.is_implicit for node in graph.nodes)
    return Model(CAFFE, [graph], count, [], ({FORM_FINDINGS: list(form_findings(net))},), states_shapes=False)


class _Builder:
    def __init__(self, reading: Reading) -> None:
        self._graph, self._reading = Graph(""), reading
        self._names: Counter[str] = Counter()

    def _add(self, op_type: str, name: str, attrs: dict[str, Any], line: str) -> Node:
        """A name that comes again is changed as ATC changes it."""
        unique = name
        while self._names[unique]:
            unique = f"{name}_same_{self._names[name]}"
            self._names[name] += 1
        self._names[unique] = 1
        self._graph.nodes.append(Node(self._graph, op_type, unique, attrs, location=Location(line=line)))
        return self._graph.nodes[-1]

    def add_input(self, name: str, top: str, shape: Shape, line: str) -> None:
        """Its dims go in a descriptor, as a GE graph's do, so that `--dim` and `--fit` can change any of them."""
        if shape and len(shape) > self._reading.limits.max_rank:
            raise self._reading.limits.exceeded("max_rank", f"the rank of {quoted(top)}, {len(shape)},")
        if shape and min(shape) < -1:
            raise damaged(f"a dim of the input {quoted(top)} is {min(shape)}; give a length, or -1 for an open one")
        self._reading.count_op()
        node = self._add("Data", name, {KNOWN_AS: top}, line)
        node.is_implicit = True
        node.add_output(TensorDesc(DataType.DT_FLOAT, (UNKNOWN_RANK,) if shape is None else tuple(shape)), top)

    def add_layer(self, layer: Layer) -> None:
        if is_input(layer):
            for top, shape in zip(layer.tops, declared_shapes(layer), strict=True):
                self.add_input((len(layer.tops) == 1 and layer.name) or top, top, shape, layer.place)
            return
        name = layer.name or next(iter(layer.tops), layer.type)
        node = self._add(layer.type, name, {**_plain_settings(layer), LAYER: layer}, layer.place)
        node.domain = CAFFE
        for top in layer.tops:
            node.add_output(name=top)

    def linked(self) -> Graph:
        """A bottom means the latest top of its name. Unlike Caffe, ATC also finds one that only a later layer makes."""
        graph = self._graph
        latest: dict[str, Tensor] = {}
        for node in reversed(graph.nodes):
            bottoms = set(_bottoms(node))
            latest |= {tensor.name: tensor for tensor in node.outputs if tensor.name not in bottoms}
        for node in graph.nodes:
            for bottom in _bottoms(node):
                if bottom not in latest:
                    reason = f"the layer {quoted(node.name)} reads the bottom {quoted(bottom)}, which is no input "
                    reason += f"and no top of a layer in the TEST phase{suggestion(bottom, latest)}"
                    raise RefusedFileError(ErrorCode.DAMAGED_FILE, reason, (), node.location.line, "E11012")
                node.add_input(latest[bottom])
            latest |= {tensor.name: tensor for tensor in node.outputs}
        graph.outputs = [tensor for node in graph.nodes for tensor in node.outputs if not tensor.uses]
        return graph


def _bottoms(node: Node) -> list[str]:
    return node.attrs[LAYER].bottoms if LAYER in node.attrs else []


def _plain_settings(layer: Layer) -> dict[str, Any]:
    """Return what a plugin gets as attrs: the numbers and words in the layer's `*_param` messages."""
    attrs = {}
    for message in (item for key, items in layer.tree.items() if key.endswith("_param") for item in items):
        for key, items in message.items() if type(message) is dict else ():
            plain = [as_text(v) if type(v) is bytes else v for v in items if isinstance(v, bytes | str | int | float)]
            if plain:
                attrs[key] = plain if len(plain) > 1 else plain[0]
    return attrs
