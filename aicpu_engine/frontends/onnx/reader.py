"""An ONNX model as a Model. Its tensors have only their declared types, and its functions are not yet inlined."""

import io
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import IO, NamedTuple

from onnx import AttributeProto, FunctionProto, GraphProto, NodeProto, OperatorSetIdProto

from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.frontends.onnx.binary import parse_model
from aicpu_engine.frontends.onnx.header import HEADER, Header
from aicpu_engine.frontends.onnx.inline import OVERLOAD
from aicpu_engine.frontends.onnx.protos import attr_value, declared_type, tensor_value, text
from aicpu_engine.frontends.refusals import FILE_SIZE
from aicpu_engine.ir.model import ONNX, UNKNOWN, Declared, Flaws, Function, Graph, Model, Node, Tensor
from aicpu_engine.limits import Limits
from aicpu_engine.text import quoted

Scope = Mapping[str, Tensor]

_UNNAMED = Flaws(is_unnamed=True)


class _Frame(NamedTuple):
    """What a graph takes from those around it."""

    opsets: Mapping[str, int]
    graphs: list[Graph]  # gains each subgraph that is read
    scope: Scope = {}  # noqa: RUF012
    depth: int = 0


def read_onnx(file: IO[bytes], limits: Limits) -> Model:
    proto = parse_model(file, limits)
    reader = _Reader(limits, has_functions=bool(proto.functions))
    frame = _Frame(_opsets(proto.opset_import), [])
    reader.graph(proto.graph, text(proto.graph.name), frame)
    imports = {text(item.domain): item.version for item in proto.opset_import}
    header = Header(imports, frozenset(reader.written_types), proto.HasField("graph"), len(proto.graph.input))
    part = {HEADER: header, FILE_SIZE: file.seek(0, io.SEEK_END)}
    model = Model("onnx", frame.graphs, reader.op_count, parts=(part,), states_shapes=False)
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
    return _domain(domain), text(name), text(overload)


def _supply(graph: Graph, op_type: str, name: str, attrs: dict[str, object]) -> Tensor:
    """Add an input or a weight."""
    graph.nodes.append(Node(graph, op_type, text(name), attrs, is_implicit=True))
    return graph.nodes[-1].add_output(name=text(name))


class _Reader:
    def __init__(self, limits: Limits, *, has_functions: bool) -> None:
        self.op_count = 0
        self.written_types: set[tuple[str, str]] = set()
        self._limits, self._has_functions = limits, has_functions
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
        kinds: dict[tuple[str, str], tuple[str, str, int]] = {}  # so that nodes of one type share its strings
        made = []
        subgraphs: dict[Node, list[AttributeProto]] = {}
        for index, proto in enumerate(protos):
            if not (kind := kinds.get(key := (proto.op_type, proto.domain))):
                kind = kinds[key] = text(key[0]), _domain(key[1]), frame.opsets.get(_domain(key[1]), 0)
                self.written_types.add((text(key[0]), text(key[1])))
            op_type, domain, opset = kind
            node = Node(graph, op_type, text(proto.name), {}, domain, opset)
            if not node.name:
                node.name, node.flaws = f"{op_type}_{index}", _UNNAMED
            names = proto.output[:]  # protobuf makes a short list much faster than it iterates
            for name in names:
                node.outputs.append(tensor := Tensor(node, len(node.outputs), UNKNOWN, text(name), declared.get(name)))
                later.setdefault(name, tensor)
            if self._has_functions and proto.overload:
                node.attrs[OVERLOAD] = text(proto.overload)
            for attr in proto.attribute[:]:
                if attr.HasField("g"):
                    subgraphs.setdefault(node, []).append(attr)
                elif known := self._attrs.get(encoded := attr.SerializeToString()):
                    node.attrs[known[0]] = known[1]
                else:
                    self._new_attr(attr, encoded, node)
            graph.nodes.append(node)
            made.append((node, proto.input[:], names))
        later.pop("", None)
        scope = ChainMap(own, frame.scope, later)  # type: ignore[arg-type]
        for node, reads, names in made:
            for name in reads:
                source = (own.get(name) or scope.get(name)) if name else None
                if source is None and name and not node.flaws.missing:
                    node.mark(missing=f"nothing makes its input {quoted(text(name))}")
                    node.error = cannot_infer(node.flaws.missing)
                node.add_input(source)
            for attr in subgraphs.get(node, ()):
                self._subgraph(attr, node, frame._replace(scope=scope, depth=frame.depth + 1))
            for tensor in node.outputs:
                own[names[tensor.index]] = tensor
        return scope

    def _subgraph(self, attr: AttributeProto, node: Node, frame: _Frame) -> None:
        name = text(attr.name)
        if name not in node.subgraphs:
            inner = self.graph(attr.g, f"{node.name}/{name}", frame)
            inner.owner = node
            is_first = name == "then_branch"  # reported first, though files often list it last
            node.subgraphs = {name: inner, **node.subgraphs} if is_first else {**node.subgraphs, name: inner}

    def _new_attr(self, attr: AttributeProto, encoded: bytes, node: Node) -> None:
        name = text(attr.name)
        try:
            node.attrs[name] = attr_value(attr)
        except AicpuError as error:
            node.error = node.error or cannot_infer(error.reason, "attrs", name)
        else:
            self._attrs[encoded] = name, node.attrs[name]
