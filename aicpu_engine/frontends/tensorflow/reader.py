"""A GraphDef as a Model. Its nodes keep TensorFlow's types, and its functions are not yet subgraphs."""

import io
import re
from collections.abc import Iterator, Mapping
from typing import IO, Any, NamedTuple

from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.frontends.protobuf import fields, text_format
from aicpu_engine.frontends.protobuf.fields import Fields, damaged
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.frontends.refusals import FILE_SIZE
from aicpu_engine.frontends.tensorflow.attrs import read_attrs
from aicpu_engine.frontends.tensorflow.binary import parse_graph
from aicpu_engine.frontends.tensorflow.ports import output_ports
from aicpu_engine.ir.location import Location
from aicpu_engine.ir.model import OUTPUT_PORT, TENSORFLOW, Function, Graph, Model, Node, Tensor
from aicpu_engine.text import quoted

_INPUT = re.compile(r"([^:]*)(?::([A-Za-z_]\w*))?(?::([0-9]{1,9}))?")
_SOURCES = ("Const", "Placeholder", "PlaceholderV2", "Variable", "VariableV2")  # one output each, which no rule checks
_NOT_A_GRAPH = "this protobuf text is not a TensorFlow GraphDef or a GE dump; give an ONNX model in its binary form"
_TORCHAIR = (
    "this is a torchair .pbtxt dump, which holds GE's ops in the form of a TensorFlow graph and is not read; "
    'dump again with graph_dump.type = "txt"'
)


class _LooseNode(NamedTuple):
    node: Node
    inputs: list[str]


def read_tensorflow(file: IO[bytes], reading: Reading, *, is_text: bool) -> Model:
    size, root = file.seek(0, io.SEEK_END), Graph("")

    def read_node(tree: Fields, line: int) -> _LooseNode:
        reading.count_op()
        return _loose_node(tree, root, f"line {line}" if line else "")

    def chunks() -> Iterator[list[bytes]]:
        for lines in text_format.line_chunks(file):
            reading.progress(file.tell() / size)
            yield lines

    folds = {"node": read_node, "node_def": read_node}
    limits = reading.limits
    tree = text_format.parse(chunks(), limits, folds) if is_text else parse_graph(file, limits, folds, reading.progress)
    loose = _loose_nodes(tree, "node")
    if not loose:
        raise AicpuError(ErrorCode.EMPTY_INPUT, "the TensorFlow graph has no node")
    libraries = fields.messages(tree, "library")
    definitions = [item for library in libraries for item in fields.messages(library, "function")]
    by_name = {fields.text(fields.message(item, "signature"), "name"): item for item in definitions}
    linker = _Linker({name: _port_names(item, "output_arg") for name, item in by_name.items()}, limits.max_ops)
    linker.link(root, loose, {})
    functions: dict[object, Function] = {name: linker.function(name, item) for name, item in by_name.items()}
    count = len(loose) + sum(len(_loose_nodes(item, "node_def")) for item in definitions)
    producer = fields.integer(fields.message(tree, "versions"), "producer")
    part = {"producer": producer, FILE_SIZE: 0 if is_text else size}
    return Model(TENSORFLOW, [root], count, [], (part,), functions, states_shapes=False)


def _loose_node(tree: Fields, graph: Graph, line: str) -> _LooseNode:
    if "op_type" in tree:
        raise AicpuError(ErrorCode.UNKNOWN_FORMAT, _NOT_A_GRAPH, source=line)
    try:
        name, op_type, inputs = fields.text(tree, "name"), fields.text(tree, "op"), fields.texts(tree, "input")
        if not name or not op_type:
            raise damaged(f"a node has no {'op' if name else 'name'}")
    except AicpuError as error:
        raise error.within(line) from None
    node = Node(graph, op_type, name, {}, TENSORFLOW, location=Location(line=line))
    try:
        node.attrs = read_attrs(tree)
    except AicpuError as error:
        node.error = AicpuError(error.code, error.reason, error.path)
    if any(key.startswith(("[i]", "[o]")) for key in node.attrs):
        raise AicpuError(ErrorCode.UNSUPPORTED_FILE, _TORCHAIR)
    return _LooseNode(node, inputs)


def _loose_nodes(tree: Fields, key: str) -> list[_LooseNode]:
    found = fields.values(tree, key)
    if not all(isinstance(item, _LooseNode) for item in found):
        raise damaged("expected a message", key)
    return found


def _port_names(function: Fields, key: str) -> list[str]:
    return [fields.text(port, "name") for port in fields.messages(fields.message(function, "signature"), key)]


class _Linker:
    def __init__(self, results: Mapping[str, list[str]], max_outputs: int) -> None:
        self._results = results  # of each function, which a node can call as if it were an op
        self._spare_outputs = max_outputs  # a few bytes can ask for any number

    def function(self, name: str, definition: Fields) -> Function:
        body = Graph(name)
        body.nodes = [Node(body, "Data", port, {}, is_implicit=True) for port in _port_names(definition, "input_arg")]
        parameters = {node.name: node.add_output(name=f"{node.name}:0") for node in body.nodes}
        count = len(body.nodes)
        nodes = self.link(body, _loose_nodes(definition, "node_def"), parameters)
        returned = {fields.text(item, "key"): fields.text(item, "value") for item in fields.messages(definition, "ret")}
        body.outputs = [self._tensor(returned.get(port, ""), nodes, parameters) for port in self._results[name]]
        return Function(body, count, {})

    def link(self, graph: Graph, loose: list[_LooseNode], parameters: Mapping[str, Tensor]) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        for node, _ in loose:
            if nodes.setdefault(node.name, node) is not node:
                raise damaged(f"two nodes are called {quoted(node.name)}").within(node.location.line)
            node.graph = graph
            graph.nodes.append(node)
            if (ports := self._ports(node)) and not self._grow(node, sum(ports.values())):
                node.error = cannot_infer("it has more outputs than --max-ops allows", "outputs")
        for node, inputs in loose:
            for text in inputs:
                if text.startswith("^"):  # a control edge has no tensor
                    graph.awaited.add(text[1:])
                    if text[1:] not in nodes and text[1:] not in parameters:
                        node.mark(missing=node.flaws.missing or f"it waits for {quoted(text[1:])}, which is no node")
                    continue
                node.add_input(source := self._tensor(text, nodes, parameters))
                if source is None:
                    node.mark(missing=f"nothing makes its input {quoted(text)}")
                    node.error = node.error or cannot_infer(node.flaws.missing)
        return nodes

    def _ports(self, node: Node) -> dict[str, int] | None:
        if node.type in self._results:
            return dict.fromkeys(self._results[node.type], 1)
        return output_ports(node.type, node.attrs)

    def _grow(self, node: Node, count: int) -> bool:
        added = range(len(node.outputs), count)
        if count - len(node.outputs) - 1 > self._spare_outputs:
            return False
        self._spare_outputs -= max(len(added) - 1, 0)
        for index in added:
            node.add_output(name=f"{node.name}:{index}")
        return True

    def _tensor(self, text: str, nodes: Mapping[str, Node], parameters: Mapping[str, Tensor]) -> Tensor | None:
        """Find `node`, `node:1`, or in a function `parameter` and `node:port:1`."""
        if not (match := _INPUT.fullmatch(text)):
            return None
        name, port, index = match[1], match[2], int(match[3] or 0)
        if port is None and name in parameters:
            return parameters[name]
        if (node := nodes.get(name)) is None:
            return None
        if port and (ports := self._ports(node)) is not None:
            if port not in ports:
                return None
            index += sum(list(ports.values())[: list(ports).index(port)])
        elif port:
            return self._by_port(node, (port, index))
        if index and node.type in _SOURCES:
            return None
        if index >= len(node.outputs) and node.type in self._results:
            return None
        return node.outputs[index] if self._grow(node, index + 1) else None

    def _by_port(self, node: Node, port: Any) -> Tensor:
        """Only the op's rule can tell the place of this port, which is nearly always its only one."""
        for tensor in node.outputs:
            if tensor.attrs.get(OUTPUT_PORT) == port:
                return tensor
        tensor = node.add_output(name=f"{node.name}:{len(node.outputs)}")
        tensor.attrs = {OUTPUT_PORT: port}
        return tensor
