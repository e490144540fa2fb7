"""The inference engine: it gives every tensor a symbolic value, along the edges and through the subgraphs."""

from collections.abc import Sequence
from functools import partial

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer
from aicpu_engine.ir.model import GE, TENSORFLOW, Graph, Model, Node
from aicpu_engine.ops.families.loops import run_loop
from aicpu_engine.ops.hooks import Hooks, plugin_guard
from aicpu_engine.ops.inference import built_in_outputs, is_standard
from aicpu_engine.ops.roles import Role, is_while, role_of
from aicpu_engine.ops.shape_rules import RuleContext, unknown_count
from aicpu_engine.passes import counters, framework_nodes, naming, stated
from aicpu_engine.passes.context import PassContext
from aicpu_engine.passes.declared import DeclaredShapes
from aicpu_engine.passes.frames import Frame, steps_of
from aicpu_engine.passes.limits import InputReader
from aicpu_engine.passes.plugin_inference import infer_by_plugin
from aicpu_engine.passes.runnable import RunCheck
from aicpu_engine.passes.shape_options import UnknownNameError
from aicpu_engine.passes.stage import mark_as_uninferred, may_be_uninferred
from aicpu_engine.passes.subgraph_ports import argument_indexes, results_of
from aicpu_engine.passes.visits import Visits
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.requirements import collecting
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

Inputs = Sequence[Value | None]

_ENDS_THE_FILE = (ErrorCode.TOO_LARGE, ErrorCode.LIMIT_EXCEEDED, ErrorCode.INVALID_OPTION)


def infer(model: Model, context: PassContext) -> None:
    """A node that fails costs only its own outputs."""
    _Engine(model, context).run()
    for name in context.shapes.dims.keys() - context.symbols.known.keys():
        raise UnknownNameError("--dim", name, "varying dim", list(context.symbols.known))


def _lost(value: Value) -> Value:
    return value.of_unknown_rank(dims.unbounded("carries a value that nothing makes"))


def _question(node: Node, inputs: Inputs, depth: int) -> object:
    """All that a built-in rule's answer depends on. One from a subgraph is unchecked, so it serves only there."""
    return not depth, node.type, node.domain, node.opset, len(node.outputs), *inputs, *node.attrs.items()


class _Engine:
    def __init__(self, model: Model, context: PassContext) -> None:
        self._model, self._context = model, context
        self._symbols, self._resolver = context.symbols, context.resolver
        self._orders: dict[Graph, list[Node | Frame]] = {}
        self._carried: dict[Node, Value] = {}  # what each Merge at the head of a loop reads
        self._answers: dict[object, list[Value]] = {}  # most nodes repeat an earlier one with the same inputs
        self._faults: dict[Node, AicpuError] = {}  # from each node's last visit, as are its notes
        self._notes: dict[Node, tuple[Notice, ...]] = {}
        self._declared, self._run_check = DeclaredShapes(self._symbols), RunCheck(model, self._symbols.input_atoms)
        self._visits, self._depth = Visits(context.limits), 0
        self._has_guessed_owners = any(graph.is_owner_guessed for graph in model.graphs)

    def run(self) -> None:
        for graph in self._model.graphs:
            if graph.owner is None:
                self._graph(graph)
        for node, fault in self._faults.items():
            node.error = node.error or fault
        for node, notes in self._notes.items():
            node.notes += notes

    def _graph(self, graph: Graph) -> None:
        limits = self._context.limits
        if self._depth > limits.max_nesting:
            raise limits.exceeded("max_nesting", "the depth of subgraphs and function calls")
        if graph not in self._orders:
            self._orders[graph] = steps_of(graph, limits)
        self._steps(self._orders[graph])

    def _steps(self, order: list[Node | Frame]) -> None:
        self._visits.add(order)
        for index, step in enumerate(order):
            if not self._depth:
                self._context.progress(index / len(order))
            if isinstance(step, Frame):
                self._frame(step)
            else:
                self._node(step)

    def _frame(self, frame: Frame) -> None:
        """Infer a loop that is a cycle. Each Merge that a NextIteration feeds stands for a carried value."""
        heads = frame.heads()
        initial = [head.first.value for head in heads]

        def trip(state: list[Value]) -> list[Value]:
            self._carried.update(zip([head.merge for head in heads], state, strict=True))
            self._depth += 1
            self._steps(frame.steps)
            self._depth -= 1
            return [head.next.value or _lost(value) for head, value in zip(heads, state, strict=True)]

        if not heads or None in initial:
            self._steps(frame.steps)
            return
        carried = {head.merge.outputs[0]: index for index, head in enumerate(heads)}
        condition = frame.condition()
        facts = counters.loop_facts(carried, initial, [head.next for head in heads], condition)
        new_symbol = partial(naming.new_symbol, condition.producer if condition else heads[0].merge, self._symbols)
        run_loop(RuleContext({}, new_symbol=new_symbol, loop=facts), list(filter(None, initial)), trip)

    def _call(self, graph: Graph, called: set[Graph], arguments: Sequence[Value]) -> list[Value]:
        """Infer a subgraph for a rule. An input that the rule does not give is as the file states it."""
        called.add(graph)
        owner = graph.owner
        assert owner is not None
        for node, index in argument_indexes(graph, len(arguments)).items():
            tensor, argument = node.outputs[0], None if index is None else arguments[index]
            if self._model.states_shapes:
                node.is_stale = owner.is_stale
                tensor.lacks_shape = not tensor.desc.shape and (owner.is_uninferred or owner.is_stale)
                node.is_uninferred = tensor.lacks_shape
                tensor.value = self._named(node, [stated.reconciled(tensor, argument, arguments)])[0]
            else:
                tensor.value = argument or InputReader(self._symbols).values([node])[0]
        self._depth += 1
        self._graph(graph)
        self._depth -= 1
        results = [tensor.value if tensor else None for tensor in results_of(graph)]
        if None in results:
            raise CannotRunError(f"nothing in {quoted(graph.name)} makes its output {results.index(None)}")
        return list(filter(None, results))

    def _node(self, node: Node) -> None:
        is_refused = node.error and not self._model.states_shapes
        if node.domain == GE and (role := role_of(node)) in (Role.INPUT, Role.WEIGHT) and not is_refused:
            for tensor in node.outputs:
                if role is Role.WEIGHT and isinstance(node.attrs.get("value"), Value):
                    tensor.value = node.attrs["value"]
                elif tensor.value is None:
                    tensor.value = self._named(node, [stated.stated_value(tensor.desc, ())])[0]
            return
        if self._faults or self._notes:
            self._faults.pop(node, None)
            self._notes.pop(node, None)
        newest, called = dims.newest_variable.id, set[Graph]()
        values = (self._stated_node if self._model.states_shapes else self._framework_node)(node, called)
        if newest != dims.newest_variable.id:
            values = self._named(node, values)
        if node.subgraphs or self._symbols.limits:
            values = naming.limit_declared_dims(node, values, self._symbols)
        for tensor, value in zip(node.outputs, values, strict=False):
            tensor.value = value
        for graph in node.subgraphs.values():
            if graph not in called:
                try:
                    self._call(graph, called, ())
                except CannotRunError as error:
                    self._faults.setdefault(node, cannot_infer(error.reason))

    def _named(self, node: Node, values: list[Value]) -> list[Value]:
        return naming.name_new_dims(node, values, self._symbols, keeps_fixed=self._model.states_shapes)

    def _framework_node(self, node: Node, called: set[Graph]) -> list[Value]:
        """Infer a node of a model whose tensors have no descriptors."""
        is_tensorflow = self._model.format == TENSORFLOW
        inputs: Inputs = [self._carried[node]] if node in self._carried else framework_nodes.input_values(node)
        try:
            if node.error:
                raise node.error
            for tensor, value in zip(node.inputs, inputs, strict=False):
                if tensor and not value:
                    raise cannot_infer(f"nothing makes its input {quoted(naming.label_of(tensor))} before it runs")
            if not node.opset and not is_tensorflow:
                raise cannot_infer(f"the model imports no opset of the domain {quoted(node.domain)}")
            values = self._by_checked_rule(node, inputs, called)
            if is_tensorflow:
                values = framework_nodes.fit_outputs(node, values)
            if values is None:
                values, self._notes[node] = self._declared.outputs_of(node)
            if len(node.outputs) > len(values) and any(tensor.name for tensor in node.outputs[len(values) :]):
                raise cannot_infer(f"it has {len(node.outputs)} outputs, but gives {len(values)}")
            self._check_ranks(values)
            return values
        except AicpuError as error:
            self._refuse(node, error)
        if is_tensorflow and not node.outputs:
            node.add_output(name=f"{node.name}:0")
        count = unknown_count(inputs, "has no inferred shape")
        return [
            Value(t.declared.dtype if t.declared else DataType.DT_UNDEFINED, None, None, count) for t in node.outputs
        ]

    def _stated_node(self, node: Node, called: set[Graph]) -> list[Value]:
        """Infer a node of a GE graph. A rule never refuses one whose stated outputs still hold."""
        producers = [tensor.producer for tensor in node.inputs if tensor]
        node.is_stale = node.is_stale or any(producer.is_stale for producer in producers)
        if not node.is_uninferred and any(p.is_uninferred for p in producers) and may_be_uninferred(node):
            mark_as_uninferred(node)
        inputs: Inputs = [self._carried[node]] if node in self._carried else stated.stated_inputs(node)
        values: list[Value] = []
        if not node.error and not node.lacks_outputs and stated.can_gain_from_rule(node):
            try:
                values = self._by_checked_rule(node, inputs, called) or []
                self._check_ranks(values)
            except AicpuError as error:
                values = []
                lacks_shape = node.is_stale or any(tensor.lacks_shape for tensor in node.outputs)
                if lacks_shape or error.code in (ErrorCode.PLUGIN_FAILED, *_ENDS_THE_FILE):
                    self._refuse(node, error)
        if not self._model.is_compiled and may_be_uninferred(node) and any(v.dims for v in values[: len(node.outputs)]):
            mark_as_uninferred(node)
        found = [*values, *[None] * len(node.outputs)]
        return [
            stated.reconciled(tensor, value, inputs, node in self._faults)
            for tensor, value in zip(node.outputs, found, strict=False)
        ]

    def _refuse(self, node: Node, error: AicpuError) -> None:
        if error.code in _ENDS_THE_FILE and not error.path:
            raise error
        self._faults[node] = AicpuError(error.code, error.reason, error.path)  # with no traceback to keep frames alive

    def _check_ranks(self, values: list[Value]) -> None:
        for index, value in enumerate(values):
            if value.dims and len(value.dims) > self._context.limits.max_rank:
                raise self._context.limits.exceeded("max_rank", f"the rank, {len(value.dims)},", ("outputs", index))

    def _by_checked_rule(self, node: Node, inputs: Inputs, called: set[Graph]) -> list[Value] | None:
        """A subgraph may be meant for some values only, so what it requires is not held against the model."""
        if (
            self._model.format == "onnx"
            and not node.subgraphs
            and (known := self._answers.get(_question(node, inputs, self._depth)))
        ):
            return known
        if self._depth or not self._symbols.input_atoms:
            return self._by_rule(node, inputs, called)
        with collecting() as requirements:
            values = self._by_rule(node, inputs, called)
        if requirements and not node.subgraphs:
            try:
                self._run_check.check(node, requirements)
            except AicpuError:
                self._answers.clear()  # or a node like this one would pass unchecked
                raise
        return values

    def _by_rule(self, node: Node, inputs: Inputs, called: set[Graph]) -> list[Value] | None:
        """A plugin comes before our own rules, except for an op that ONNX itself defines."""
        registry, mapped = self._resolver.registry, self._resolver.mapper.find(node)
        context = RuleContext(node.attrs, node.opset, len(node.outputs))
        is_tensorflow = self._model.format == TENSORFLOW
        if is_tensorflow and len(node.outputs) < 2:  # the graph shows only the outputs that are read
            context = context._replace(output_count=None)
        if node.subgraphs and not self._has_guessed_owners:
            bodies = {key: partial(self._call, graph, called) for key, graph in node.subgraphs.items()}
            context = context._replace(subgraphs=bodies, new_symbol=partial(naming.new_symbol, node, self._symbols))
            if is_while(node):
                context = context._replace(loop=counters.facts_of_while(node, inputs))
        if mapped and is_tensorflow:
            if found := infer_by_plugin(node, inputs, mapped, registry):
                node.is_inferred_by_plugin, self._notes[node] = True, found[1]
            return found[0] if found else None
        if (mapped and not is_standard(node.domain, node.type)) or (
            node.domain == GE and self._resolver.has_hooks(node.type)
        ):
            hooks = Hooks(registry, mapped.registration.op_type if mapped else node.type)
            if rule := hooks.plugin_rule:
                with plugin_guard(f"the rule of {hooks.op_type}"):
                    return rule.apply(inputs, context)
            if hooks.infers_descriptors and (found := infer_by_plugin(node, inputs, mapped, registry)):
                node.is_inferred_by_plugin, self._notes[node] = True, found[1]
                return found[0]
        if node.domain == GE and not registry._has_built_ins():
            return None
        if node.subgraphs or node.domain == GE:
            return built_in_outputs(node.domain, node.type, inputs, context)
        newest = dims.newest_variable.id
        values = built_in_outputs(node.domain, node.type, inputs, context)
        if values and newest == dims.newest_variable.id:
            self._answers[_question(node, inputs, self._depth)] = values
        return values
