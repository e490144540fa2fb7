"""Putting the body of a function in place of each node that calls it."""

from collections.abc import Iterator

from aicpu_engine.errors import cannot_infer
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.ir.editing import Copies, copy_nodes, disconnect, redirect
from aicpu_engine.ir.model import AttrReference, Function, Graph, Model, Node, Tensor

OVERLOAD = "::overload"  # the attr in which the reader keeps which of several functions of one name a node calls


def function_key(node: Node) -> object:
    """Return the key in `Model.functions` of the function that the node calls, if it calls one."""
    return node.domain, node.type, node.attrs.get(OVERLOAD, "")


def inline_functions(model: Model, context: FixUpContext) -> None:
    if not model.functions:
        return
    inliner = _Inliner(model, context)
    inliner.check_size()
    for graph in model.graphs:  # the list grows as bodies bring subgraphs
        graph.nodes = list(inliner.expanded(graph.nodes))
    disconnect(*inliner.calls)
    redirect(model, inliner.replacements)


def nodes_within(graph: Graph) -> Iterator[Node]:
    for node in graph.nodes:
        yield node
        for inner in node.subgraphs.values():
            yield from nodes_within(inner)


class _Inliner:
    def __init__(self, model: Model, context: FixUpContext) -> None:
        self.calls: list[Node] = []
        self.replacements: dict[Tensor, Tensor | None] = {}
        self._model, self._limits, self._mapper = model, context.limits, context.resolver.mapper
        self._sizes: dict[object, tuple[int, int]] = {}

    def _callee(self, node: Node) -> Function | None:
        """A plugin that maps the call wins over the model's own function."""
        function = self._model.functions.get(function_key(node))
        return function if function and not (node.error or node.subgraphs or self._mapper.find(node)) else None

    def check_size(self) -> None:
        """Count before anything is copied: a few functions that each call the last twice make billions of ops."""
        if self._size(self._model.graphs[0], 0)[0] > self._limits.max_ops:
            raise self._limits.exceeded("max_ops", "the number of ops, with every function call followed,")

    def _size(self, graph: Graph, depth: int) -> tuple[int, int]:
        """Return the ops in a graph once its calls are inlined, and how deep those calls go."""
        count = height = 0
        for node in nodes_within(graph):
            count += not node.is_implicit
            if function := self._callee(node):
                if (key := function_key(node)) not in self._sizes and depth < self._limits.max_nesting:
                    self._sizes[key] = self._size(function.body, depth + 1)
                ops, calls = self._sizes.get(key, (0, 0))
                count, height = count + ops, max(height, calls + 1)
                if depth + height > self._limits.max_nesting:
                    raise self._limits.exceeded("max_nesting", "the depth of subgraphs and function calls")
        return count, height

    def expanded(self, nodes: list[Node]) -> Iterator[Node]:
        for node in nodes:
            function = self._callee(node)
            if function and any(t.name and not any(function.body.outputs[t.index : t.index + 1]) for t in node.outputs):
                node.mark(missing="its function does not make all its outputs")
                node.error, function = cannot_infer(node.flaws.missing, "outputs"), None
            if function:
                yield from self.expanded(self._body(node, function))
            else:
                yield node

    def _body(self, call: Node, function: Function) -> list[Node]:
        parameters = function.body.nodes[: function.parameter_count]
        arguments = call.inputs + [None] * len(parameters)
        copies: Copies = {node.outputs[0]: argument for node, argument in zip(parameters, arguments, strict=False)}
        nodes, graphs = copy_nodes(function.body.nodes[function.parameter_count :], call.graph, copies)
        attrs, prefix = {**function.defaults, **call.attrs}, f"{call.name}/"
        for graph in graphs.values():
            graph.name = prefix + graph.name
            self._model.graphs.append(graph)
        for node in (*nodes, *(inner for graph in graphs.values() for inner in graph.nodes)):
            node.name = prefix + node.name
            node.attrs = {k: attrs.get(v.name) if isinstance(v, AttrReference) else v for k, v in node.attrs.items()}
            for tensor in node.outputs:
                tensor.name = tensor.name and prefix + tensor.name
        for outer, result in zip(call.outputs, function.body.outputs, strict=False):
            inner = self.replacements[outer] = result and copies[result]
            if inner and outer.name and inner not in arguments:
                inner.name, inner.declared = outer.name, outer.declared
        self.calls.append(call)
        return nodes
