"""Going through a model's nodes, into subgraphs and local functions. A node that fails costs only its own outputs."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, MutableMapping, Sequence
from typing import NamedTuple

from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, OperatorSetIdProto, TypeProto

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.formats.ge.assembly import Assembly
from aicpu_engine.formats.onnx import control, dims, functions, libraries
from aicpu_engine.formats.onnx.dims import Dim
from aicpu_engine.formats.onnx.emitter import OMITTED, Binding, Emitter, Outcome
from aicpu_engine.formats.onnx.inference import Inference
from aicpu_engine.formats.onnx.inputs import read_inputs
from aicpu_engine.formats.onnx.mapping import Mapped
from aicpu_engine.formats.onnx.site import DimNames, Site, UnknownRankError, declared_shape, text
from aicpu_engine.formats.onnx.values import Value, of_tensor
from aicpu_engine.graph import Subgraph
from aicpu_engine.ops.shapes import cannot_infer
from aicpu_engine.results import Notice
from aicpu_engine.text import quoted

# What a rule raises on a node that is wrong, such as one whose attr has another type than its op defines.
_WRONG_NODE = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, UnknownRankError)
_VISITS_PER_OP = 4  # a loop's body is inferred a few times
_TRUSTED = "No rule knows this op, so its shapes are those that the model declares. A plugin can infer them."

Scope = MutableMapping[str, Binding]


class Frame(NamedTuple):
    opsets: Mapping[str, int]
    declared: Mapping[str, TypeProto]
    graph: int = 0
    depth: int = 0
    prefix: str = ""  # inside a function, the call's name
    renamed: Mapping[str, str] = {}  # and the caller's names for its outputs


def opsets_of(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    return {"" if item.domain == "ai.onnx" else text(item.domain): item.version for item in imports}


class Walker:
    def __init__(self, model: ModelProto, emitter: Emitter, names: DimNames, assembly: Assembly) -> None:
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._emitter, self._names, self._assembly = emitter, names, assembly
        self._inference = Inference()
        self._visits = 0

    def graph(
        self, graph: GraphProto, inputs: Mapping[str, Value], outer: Scope, frame: Frame, label: str
    ) -> list[Value]:
        emitter = self._emitter
        declared = {info.name: info.type for info in (*graph.value_info, *graph.output)}
        frame = frame._replace(graph=len(emitter.subgraphs), declared=declared)
        emitter.subgraphs.append(Subgraph(label))
        scope: Scope = ChainMap({}, outer) if outer else {}
        weights = {tensor.name: of_tensor(tensor) for tensor in graph.initializer}
        weights |= {t.values.name: Value(t.values.data_type, tuple(t.dims)) for t in graph.sparse_initializer}
        for op_type, values in (("Const", weights), ("Data", inputs)):
            for name, value in values.items():
                scope[name] = emitter.supply(op_type, frame.prefix + text(name), value, frame.graph)
        self._nodes(graph.node, scope, frame)
        outputs = [scope.get(info.name) for info in graph.output]
        emitter.subgraphs[frame.graph] = Subgraph(label, outputs=tuple(b.edge for b in outputs if b and b.edge))
        if frame.depth and None in outputs:
            raise ValueError(f"nothing in {quoted(label)} makes its output {outputs.index(None)}")
        return [binding.value for binding in outputs if binding]

    def _nodes(self, nodes: Sequence[NodeProto], scope: Scope, frame: Frame) -> None:
        limits = self._assembly.limits
        if frame.depth > limits.max_nesting:
            raise limits.exceeded("max_nesting", "the depth of subgraphs and function calls")
        pending, is_sorted, index = list(nodes), False, 0
        while index < len(pending):
            node = pending[index]
            inputs = [scope.get(name) for name in node.input]
            has_graphs = any(functions.graphs_of(node))
            if not is_sorted and (None in inputs or has_graphs) and not functions.is_ready(node, scope):
                pending[index:], is_sorted = functions.in_order(pending[index:]), True
                continue
            self._visits += 1
            if self._visits > _VISITS_PER_OP * limits.max_ops or len(self._emitter.nodes) > 2 * limits.max_ops:
                raise limits.exceeded("max_ops", "the number of ops, with every function call and loop followed,")
            if not frame.depth:
                self._assembly.progress(index / len(pending))
            self._node(node, index, inputs, has_graphs, scope, frame)
            index += 1

    def _node(
        self, node: NodeProto, index: int, inputs: list[Binding | None], has_graphs: bool, scope: Scope, frame: Frame
    ) -> None:
        label = frame.prefix + (text(node.name) or f"{text(node.op_type)}_{index}")
        names = list(node.output)
        outputs = [name and frame.renamed.get(name, frame.prefix + text(name)) for name in names]
        site = Site(
            node, label, 0, [binding and binding.value for binding in inputs], outputs, frame.declared, self._names
        )
        site.opset = frame.opsets.get(site.domain, 0)
        mapped = self._emitter.mapper.find(site)
        if (
            self._functions
            and not mapped
            and (function := self._functions.get((node.domain, node.op_type, node.overload)))
        ):
            self._call(function, site, inputs, scope, frame)
            return
        subgraphs: dict[str, int] = {}
        try:
            if None in inputs and (lost := [n for n, b in zip(node.input, inputs, strict=True) if n and not b]):
                raise ValueError(f"nothing makes its input {quoted(text(lost[0]))}")
            if not site.opset:
                raise ValueError(f"the model imports no opset of the domain {quoted(site.domain or 'ai.onnx')}")
            controlled = self._subgraphs(site, scope, frame, subgraphs) if has_graphs else None
            outcome = Outcome(controlled) if controlled else self._infer(site, inputs, mapped)
        except AicpuError as error:
            if error.code in (ErrorCode.TOO_LARGE, ErrorCode.LIMIT_EXCEEDED, ErrorCode.INVALID_OPTION):
                raise
            outcome = _failed(site, error)
        except _WRONG_NODE as error:
            cause = "an input's rank is not known" if isinstance(error, UnknownRankError) else str(error)[:300]
            outcome = _failed(
                site,
                cannot_infer(
                    cause if type(error) in (ValueError, UnknownRankError) else f"the node is malformed ({cause})"
                ),
            )
        if subgraphs or self._names.limits:
            outcome = outcome._replace(values=_limited(site, outcome.values), subgraphs=tuple(subgraphs.values()))
        bindings = self._emitter.add(site, inputs, outcome, mapped, frame.graph)
        scope.update(zip(filter(None, names), bindings, strict=True))

    def _infer(self, site: Site, inputs: list[Binding | None], mapped: Mapped | None) -> Outcome:
        if mapped and not libraries.has_schema(site):
            tensors = [binding.tensor if binding else OMITTED for binding in inputs]
            if inferred := self._emitter.mapper.infer(site, mapped, tensors):
                return Outcome(*inferred)
        if (values := self._inference.outputs(site)) is not None:
            return Outcome(values)
        if all(declared_shape(site.declared(index)) is not None for index, name in enumerate(site.outputs) if name):
            values = [_as_declared(site, index) for index in range(len(site.outputs))]
            return Outcome(values, (Notice("SHAPE_DECLARED", None, _TRUSTED),))
        origin = f"{site.domain or 'ai.onnx'}::{site.opset}::{site.op_type}"
        raise cannot_infer(f"no rule knows {quoted(origin)}. Give a --plugin with that origin type")

    def _subgraphs(self, site: Site, scope: Scope, frame: Frame, indexes: dict[str, int]) -> list[Value] | None:
        graphs, emitter = dict(functions.graphs_of(site.node)), self._emitter
        marks: dict[str, tuple[int, int]] = {}

        def run(attr: str, values: Sequence[Value]) -> list[Value]:
            emitter.roll_back(*marks.setdefault(attr, (len(emitter.nodes), len(emitter.subgraphs))))
            indexes[attr] = len(emitter.subgraphs)
            inputs = dict(zip((info.name for info in graphs[attr].input), values, strict=False))
            return self.graph(
                graphs[attr], inputs, scope, frame._replace(depth=frame.depth + 1), f"{site.label}/{text(attr)}"
            )

        if not site.domain and site.op_type in control.RULES:
            values = control.RULES[site.op_type](site, run)
            if len(values) < len(site.outputs):
                raise ValueError(f"it has {len(site.outputs)} outputs, but its subgraph gives {len(values)}")
            return values[: len(site.outputs)]
        for attr, graph in graphs.items():
            run(attr, read_inputs(graph.input, {}, self._names))
        return None

    def _call(
        self, function: FunctionProto, site: Site, inputs: list[Binding | None], scope: Scope, frame: Frame
    ) -> None:
        arguments = {attr.name: attr for attr in (*function.attribute_proto, *site.node.attribute)}
        inner = {name: binding for name, binding in zip(function.input, inputs, strict=False) if binding}
        absent = set(function.input) - inner.keys()
        nodes = [functions.bound(node, arguments, absent) for node in function.node]
        renamed = {name: outer for name, outer in zip(function.output, site.outputs, strict=False) if outer}
        opsets = {**frame.opsets, **opsets_of(function.opset_import)}
        self._nodes(nodes, inner, Frame(opsets, {}, frame.graph, frame.depth + 1, f"{site.label}/", renamed))
        pairs = zip(function.output, site.node.output, strict=False)
        scope.update({outer: inner[name] for name, outer in pairs if outer and name in inner})


def _failed(site: Site, error: AicpuError) -> Outcome:
    count = site.unknown("has no inferred shape")
    declared = (site.declared(index) for index in range(len(site.outputs)))
    return Outcome(
        [Value(kind.tensor_type.elem_type if kind else 0, None, most=count) for kind in declared], error=error
    )


def _as_declared(site: Site, index: int) -> Value:
    def dim_of(axis: int, dim: int | str) -> Dim:
        return (
            dim
            if isinstance(dim, int)
            else site.names.inputs[dim]
            if dim in site.names.inputs
            else site.fresh(index, axis)
        )

    declared = site.declared(index)
    shape = tuple(dim_of(*pair) for pair in enumerate(declared_shape(declared) or ()))
    return Value(declared.tensor_type.elem_type if declared else 0, shape)


def _limited(site: Site, values: list[Value]) -> list[Value]:
    """Apply the user's limits to dims that the model names. The name of an input's dim proves nothing here."""
    names, limited = site.names, list(values)
    for index, value in enumerate(values):
        declared = declared_shape(site.declared(index))
        if declared and value.shape and len(declared) == len(value.shape):
            shape = list(value.shape)
            for axis, name in enumerate(declared):
                if name and isinstance(name, str) and name not in names.inputs:
                    names.known[name] = None
                    if names.limits.get(name, (0, -1))[1] >= 0 and not isinstance(shape[axis], int):
                        shape[axis] = dims.minimum(shape[axis], names.limits[name][1])
            limited[index] = value._replace(shape=tuple(shape))
    return limited
