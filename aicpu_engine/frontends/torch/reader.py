"""An exported program as a Model. Every tensor has its declared type, with dims that may be expressions."""

from typing import IO, NamedTuple

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, KeyPath, cannot_infer
from aicpu_engine.frontends.reading import Reading
from aicpu_engine.frontends.torch.archive import graph_member
from aicpu_engine.frontends.torch.mutations import keep_writes_in_place, write_back
from aicpu_engine.frontends.torch.schema import (
    DTYPES,
    Argument,
    Call,
    GraphBody,
    NestedGraph,
    Program,
    TensorMeta,
    converted,
    version_notes,
)
from aicpu_engine.frontends.torch.symbols import plain_expression, symbol_facts
from aicpu_engine.ir.model import PYTORCH, RUN_TIME_ARGUMENTS, Declared, Graph, Model, Node, Tensor
from aicpu_engine.ops.aten import functional_name
from aicpu_engine.ops.roles import is_constant
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.results import Notice
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode

_READ_NO_ELEMENT = ("sym_size", "sym_numel", "sym_stride", "sym_storage_offset", "_assert_tensor_metadata")
_REGIONS = ("wrap_with_set_grad_enabled", "wrap_with_autocast")  # their graphs run once, where they stand
_LOOPS = ("while_loop", "map_impl", "scan")  # every trip is given their last argument as it is
_BIAS_FIRST = ("addmm", "baddbmm")
_KEPT_ATTRS = ("groups", "enable_gqa")

Tensors = list[Tensor | None]


class _Scope(NamedTuple):
    """One of the file's graphs, while it is read."""

    body: GraphBody
    graph: Graph  # gains its nodes
    path: KeyPath
    prefix: str  # names collide between graphs, so a nested tensor is called GRAPH/NAME
    tensors: dict[str, Tensor | None]
    depth: int = 0


def read_program(file: IO[bytes], reading: Reading) -> Model:
    member = graph_member(file, reading.limits)
    try:
        notes = version_notes(member.document)
        model = _Reader(reading).program(converted(member.document, Program))
    except AicpuError as error:
        raise error.within(member.name) from None
    if member.others:
        message = (
            f"The archive holds several programs. Only {quoted(member.name)} is read, not {quoted(member.others)}."
        )
        notes.append(Notice(WarningCode.UNKNOWN_PART, None, message))
    model.notes += notes
    return model


def _names(arguments: list[Argument]) -> list[str]:
    return [name for argument in arguments for name in argument.tensor_names()]


def _untransposed(tensor: Tensor | None) -> Tensor | None:
    """A matrix product reads a weight either way round, so a transposed one needs no second copy."""
    if tensor and functional_name(tensor.producer.type) in ("t", "permute", "transpose"):
        source = next(iter(tensor.producer.inputs), None)
        if source and is_constant(source.producer) and source.declared and len(source.declared.dims or ()) == 2:
            return source
    return tensor


class _Reader:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._limits = reading, reading.limits
        self._graphs = [Graph("main")]

    def program(self, program: Program) -> Model:
        body, signature = program.graph_module.graph, program.graph_module.signature
        scope = _Scope(body, self._graphs[0], ("graph_module", "graph"), "", {})
        weights = [
            kind for spec in signature.input_specs if (kind := spec.parameter or spec.buffer or spec.tensor_constant)
        ]
        stored = {weight.arg.name for weight in weights}
        inputs = {
            name: self._supply(name, "Const" if name in stored else "Data", scope) for name in _names(body.inputs)
        }
        self._nodes(scope)
        if len(body.outputs) != len(signature.output_specs):
            reason = f"it describes {len(signature.output_specs)} outputs, but the graph has {len(body.outputs)}"
            raise AicpuError(ErrorCode.DAMAGED_FILE, reason, ("graph_module", "signature", "output_specs"))
        by_own_name = {weight.parameter_name or weight.buffer_name: weight.arg.name for weight in weights}
        for output, spec in zip(body.outputs, signature.output_specs, strict=True):
            values = [scope.tensors.get(name) for name in output.tensor_names()]
            change = spec.buffer_mutation or spec.parameter_mutation or spec.user_input_mutation
            name = change and (change.user_input_name or by_own_name.get(change.parameter_name or change.buffer_name))
            if name and name in inputs and values and values[0]:
                write_back(inputs[name], values[0])
            else:
                scope.graph.outputs += values
        count = sum(not node.is_implicit for graph in self._graphs for node in graph.nodes)
        model = Model("pt2", self._graphs, count, parts=({},), states_shapes=False)
        model.symbols = symbol_facts(program, inputs)
        keep_writes_in_place(model)
        return model

    def _supply(self, name: str, op_type: str, scope: _Scope) -> Tensor:
        """Add an input or a weight."""
        self._reading.count_op()
        scope.graph.nodes.append(
            node := Node(scope.graph, op_type, scope.prefix + printable(name), {}, is_implicit=True)
        )
        return self._output(node, name, scope)

    def _output(self, node: Node, name: str, scope: _Scope) -> Tensor:
        tensor = scope.tensors[name] = node.add_output(name=scope.prefix + printable(name))
        if name not in scope.body.tensor_values:
            node.error = node.error or cannot_infer(f"tensor_values lacks {quoted(name)}")
            return tensor
        path = (*scope.path, "tensor_values", name)
        meta = converted(scope.body.tensor_values[name], TensorMeta, path)
        if len(meta.sizes) > self._limits.max_rank:
            raise self._limits.exceeded("max_rank", f"the rank, {len(meta.sizes)},", (*path, "sizes"))
        dims = (plain_expression(size.as_expr.expr_str) if size.as_expr else size.as_int for size in meta.sizes)
        dtype = DTYPES.get(meta.dtype, DataType.DT_UNDEFINED)
        tensor.declared = Declared(dtype, tuple("?" if dim is None else dim for dim in dims))
        if dtype is DataType.DT_UNDEFINED:
            node.error = AicpuError(
                ErrorCode.UNKNOWN_DTYPE, f"PyTorch's dtype {meta.dtype} is not known", (*path, "dtype")
            )
        return tensor

    def _nodes(self, scope: _Scope) -> None:
        for index, call in enumerate(scope.body.nodes):
            self._reading.count_op()
            op_type, outputs = printable(call.target.removeprefix("torch.ops.")), _names(call.outputs)
            kind, arguments = functional_name(op_type), [item.arg for item in call.inputs]
            nested = {at: argument.as_graph for at, argument in enumerate(arguments) if argument.as_graph}
            operands = _names(arguments)
            if not outputs and not nested and (not operands or kind in _READ_NO_ELEMENT):
                continue  # arithmetic on sizes, or an assertion
            path = (*scope.path, "nodes", index)
            if kind in _REGIONS and len(nested) == 1:
                ((at, region),) = nested.items()
                results = self._nested(
                    region, scope.graph, [scope.tensors.get(n) for n in operands], scope, (*path, "inputs", at)
                )
                self._pass_on(op_type, results, outputs, scope)
                continue
            name = printable(call.name or next(iter(outputs), f"{kind or op_type}_{index}"))
            node = Node(scope.graph, op_type, scope.prefix + name, {}, PYTORCH)
            self._take_attrs(node, call, scope)
            shared = _names(arguments[-1:]) if kind == "cond" or kind in _LOOPS else []
            self._connect(node, operands[: len(operands) - len(shared)], scope)
            for at, inner in nested.items():
                graph = Graph(scope.prefix + printable(inner.name), owner=node)
                node.subgraphs = {**node.subgraphs, str(at): graph}
                self._graphs.append(graph)
                given = [scope.tensors.get(name) for name in shared]
                graph.outputs = self._nested(inner, graph, given, scope, (*path, "inputs", at))
            scope.graph.nodes.append(node)
            for output in outputs:
                self._output(node, output, scope)

    @staticmethod
    def _take_attrs(node: Node, call: Call, scope: _Scope) -> None:
        scalars = []
        for item in call.inputs:
            if item.name in _KEPT_ATTRS:
                node.attrs[item.name] = item.arg.as_int or item.arg.as_bool or 0
            elif item.name == "train" and item.arg.as_bool and trait_of(node) is Trait.NO_OP:
                node.type = "aten.native_dropout.default"  # what PyTorch runs for a dropout that is not idle
            scalars += [scope.body.sym_int_values.get(name) for name in item.arg.scalar_names()]
        if scalars:
            texts = (plain_expression(item.as_expr.expr_str) if item and item.as_expr else "?" for item in scalars)
            node.attrs[RUN_TIME_ARGUMENTS] = tuple(texts)

    @staticmethod
    def _connect(node: Node, names: list[str], scope: _Scope) -> None:
        if functional_name(node.type) in _BIAS_FIRST:
            names = names[1:] + names[:1]
        is_product = trait_of(node) is Trait.MATMUL
        for port, name in enumerate(names):
            if not (source := scope.tensors.get(name)):
                node.mark(missing=node.flaws.missing or f"nothing makes its input {quoted(name)}")
            node.add_input(_untransposed(source) if is_product and port == 1 else source)

    def _nested(self, nested: NestedGraph, graph: Graph, given: Tensors, outer: _Scope, path: KeyPath) -> Tensors:
        """Read a nested graph into `graph`, and return its results. Its last inputs are the given outer tensors."""
        if outer.depth >= self._limits.max_nesting:
            raise self._limits.exceeded("max_nesting", "the depth of subgraphs and function calls")
        path = (*path, "arg", "as_graph", "graph")
        body = converted(nested.graph, GraphBody, path)
        scope = _Scope(body, graph, path, f"{outer.prefix}{printable(nested.name)}/", {}, outer.depth + 1)
        names = _names(body.inputs)
        if len(names) < len(given) or (len(names) > len(given) and graph is outer.graph):
            reason = f"the graph takes {len(names)} tensors, but is given {len(given)}"
            raise AicpuError(ErrorCode.DAMAGED_FILE, reason, (*path, "inputs"))
        own = len(names) - len(given)
        for name in names[:own]:
            self._supply(name, "Data", scope)
        scope.tensors.update(zip(names[own:], given, strict=True))
        self._nodes(scope)
        return [scope.tensors.get(name) for name in _names(body.outputs)]

    def _pass_on(self, op_type: str, results: Tensors, outputs: list[str], scope: _Scope) -> None:
        """Give each result of a region its name outside."""
        for index, name in enumerate(outputs):
            scope.graph.nodes.append(node := Node(scope.graph, op_type, scope.prefix + printable(name), {}, PYTORCH))
            node.add_input(results[index] if index < len(results) else None)
            if not node.inputs[0]:
                node.mark(missing=f"nothing in its graph makes its output {index}")
            self._output(node, name, scope)
