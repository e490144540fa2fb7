"""An ONNX model as a Model. Its tensors have only their declared types, and its functions are not yet inlined."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, NamedTuple

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, OperatorSetIdProto

from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.formats.onnx.binary import parse_model
from aicpu_engine.formats.onnx.protos import attr_value, declared_type, tensor_value, text
from aicpu_engine.ir.model import ONNX, Declared, Function, Graph, Model, Node, Tensor
from aicpu_engine.limits import Limits
from aicpu_engine.text import quoted

Scope = Mapping[str, Tensor]


class _Frame(NamedTuple):
    """What a graph takes from those around it."""

    opsets: Mapping[str, int]
    graphs: list[Graph]  # gains each subgraph that is read
    scope: Scope = {}  # noqa: RUF012
    depth: int = 0


def read_onnx(file: IO[bytes], limits: Limits) -> Model:
    proto = parse_model(file, limits)
    reader = _Reader(
        limits, {_function_key(function.domain, function.name, function.overload) for function in proto.functions}
    )
    frame = _Frame(_opsets(proto.opset_import), [])
    reader.graph(proto.graph, text(proto.graph.name), frame)
    model = Model("onnx", frame.graphs, reader.op_count, parts=({},), states_shapes=False)
    model.functions = {
        _function_key(function.domain, function.name, function.overload): reader.function(function, frame.opsets)
        for function in proto.functions
    }
    return model


def _domain(name: str) -> str:
    return text(name) if name else ONNX


def _opsets(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    return {_domain(item.domain): item.version for item in imports}


def _function_key(domain: str, name: str, overload: str) -> tuple[str, ...]:
    return _domain(domain), name, overload


def _supply(graph: Graph, op_type: str, name: str, attrs: dict[str, object]) -> Tensor:
    """Add an input or a weight."""
    graph.nodes.append(Node(graph, op_type, text(name), attrs, is_implicit=True))
    return graph.nodes[-1].add_output(name=text(name))


class _Reader:
    def __init__(self, limits: Limits, functions: set[tuple[str, ...]]) -> None:
        self.op_count = 0
        self._limits, self._functions = limits, functions
        self._attrs: dict[bytes, tuple[str, object]] = {}  # most repeat an earlier one, constants above all

    def graph(self, proto: GraphProto, name: str, frame: _Frame) -> Graph:
        if frame.depth > self._limits.max_nesting:
            raise self._limits.exceeded("max_nesting", "the depth of subgraphs and function calls")
        graph = Graph(name)
        frame.graphs.append(graph)
        weights = {tensor.name: tensor_value(tensor) for tensor in proto.initializer}
        weights |= {item.values.name: tensor_value(item.values, tuple(item.dims)) for item in proto.sparse_initializer}
        own = {key: _supply(graph, "Const", key, {"value": value}) for key, value in weights.items()}
        for info in proto.input:
            if frame.depth or info.name not in weights:  # older models list their weights as inputs too
                own[info.name] = _supply(graph, "Data", info.name, {})
                own[info.name].declared = declared_type(info.type)
        declared = {info.name: declared_type(info.type) for info in (*proto.value_info, *proto.output)}
        scope = self._nodes(proto.node, graph, own, declared, frame)
        graph.outputs = [scope.get(info.name) for info in proto.output]
        return graph

    def function(self, proto: FunctionProto, opsets: Mapping[str, int]) -> Function:
        body = Graph(text(proto.name))
        own = {name: _supply(body, "Data", name, {}) for name in proto.input}
        scope = self._nodes(proto.node, body, own, {}, _Frame({**opsets, **_opsets(proto.opset_import)}, []))
        body.outputs = [scope.get(name) for name in proto.output]
        return Function(body, len(proto.input), {text(attr.name): attr_value(attr) for attr in proto.attribute_proto})

    def _nodes(
        self,
        protos: Sequence[NodeProto],
        graph: Graph,
        own: dict[str, Tensor],
        declared: Mapping[str, Declared],
        frame: _Frame,
    ) -> Scope:
        """ONNX wants each node after its inputs, but runtimes take any order, and some exporters rely on that."""
        self.op_count += len(protos)
        if self.op_count > self._limits.max_ops:
            raise self._limits.exceeded("max_ops", "the number of ops")
        later: dict[str, Tensor] = {}
        protos, first = protos[:], len(graph.nodes)  # protobuf makes a list much faster than it iterates
        for index, proto in enumerate(protos):
            op_type, domain = text(proto.op_type), _domain(proto.domain)
            name = text(proto.name) or f"{op_type}_{index}"
            node = Node(graph, op_type, name, {}, domain, frame.opsets.get(domain, 0))
            for name in proto.output[:]:
                tensor = node.add_output(name=text(name))
                tensor.declared = declared.get(name)
                later.setdefault(name, tensor)
            graph.nodes.append(node)
        later.pop("", None)
        scope = ChainMap(own, frame.scope, later)  # type: ignore[arg-type]
        for proto, node in zip(protos, graph.nodes[first:], strict=True):
            for name in proto.input[:]:
                source = (own.get(name) or scope.get(name)) if name else None
                if name and source is None:
                    node.missing = node.missing or f"nothing makes its input {quoted(text(name))}"
                    node.error = node.error or cannot_infer(node.missing)
                node.add_input(source)
            if (
                self._functions
                and (key := _function_key(proto.domain, proto.op_type, proto.overload)) in self._functions
            ):
                node.function = key
            for attr in proto.attribute[:]:
                if attr.HasField("g"):
                    self._subgraph(attr, node, frame._replace(scope=scope, depth=frame.depth + 1))
                else:
                    self._attr(attr, node)
            for index, name in enumerate(proto.output[:]):
                own[name] = node.outputs[index]
        return scope

    def _subgraph(self, attr: AttributeProto, node: Node, frame: _Frame) -> None:
        name = text(attr.name)
        if name not in node.subgraphs:
            inner = self.graph(attr.g, f"{node.name}/{name}", frame)
            inner.owner = node
            is_first = name == "then_branch"  # reported first, though files often list it last
            node.subgraphs = {name: inner, **node.subgraphs} if is_first else {**node.subgraphs, name: inner}

    def _attr(self, attr: AttributeProto, node: Node) -> None:
        encoded = attr.SerializeToString()
        try:
            if encoded not in self._attrs:
                self._attrs[encoded] = text(attr.name), attr_value(attr)
        except AicpuError as error:
            node.error = node.error or cannot_infer(error.reason, "attrs", text(attr.name))
        else:
            name, value = self._attrs[encoded]
            node.attrs[name] = value
