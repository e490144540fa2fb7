"""The inference engine: it gives every tensor a symbolic value, along the edges and through the subgraphs."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from aicpu_engine.allowance import allowing, charge_outputs
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer, rule_failure
from aicpu_engine.frontends.uninferred import mark_as_uninferred, may_be_uninferred
from aicpu_engine.inference import counters, naming, stated_shapes
from aicpu_engine.inference.context import PassContext
from aicpu_engine.inference.dead_ends import DeadEnds
from aicpu_engine.inference.declared import DeclaredShapes
from aicpu_engine.inference.effort import Visits
from aicpu_engine.inference.frames import Frame, steps_of
from aicpu_engine.inference.graph_inputs import InputReader
from aicpu_engine.inference.plugin_inference import infer_by_plugin
from aicpu_engine.inference.runnable import RunCheck
from aicpu_engine.inference.shape_options import UnknownNameError
from aicpu_engine.inference.subgraph_ports import argument_indexes, results_of
from aicpu_engine.inference.survey import Surveyor
from aicpu_engine.ir.model import GE, Graph, Model, Node
from aicpu_engine.ops.families.loops import run_loop
from aicpu_engine.ops.hooks import Hooks, plugin_guard
from aicpu_engine.ops.inference import built_in_outputs, is_standard
from aicpu_engine.ops.mapping import Mapped
from aicpu_engine.ops.rank_cases import without_cases
from aicpu_engine.ops.registry import has_built_ins
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.ops.shape_rules import RuleContext, unknown_count
from aicpu_engine.results import Notice
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.requirements import collecting
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

Inputs = Sequence[Value | None]

_STEPS_PER_REPORT = 64
_NOT_MADE = object()  # an input with no value yet, which must not pass for one that is left out
_ENDS_THE_FILE = (ErrorCode.TOO_LARGE, ErrorCode.LIMIT_EXCEEDED, ErrorCode.INVALID_OPTION)


def infer(model: Model, context: PassContext) -> None:
    """A node that fails costs only its own outputs."""
    with allowing(context.limits):
        _Engine(model, context).run()
    for name in context.shapes.dims.keys() - context.symbols.known.keys():
        raise UnknownNameError("--dim", name, "varying dim", list(context.symbols.known))


def _lost(value: Value) -> Value:
    return value.of_unknown_rank(dims.unbounded("carries a value that nothing makes"))


def _input_values(node: Node) -> list[Value | None]:
    """A format belongs to a port, so none is passed along an edge."""
    layouts = [desc.format for desc in node.input_descs] + [None] * len(node.inputs)
    values = (tensor.value if tensor else None for tensor in node.inputs)
    return [
        value.replace(layout=layout) if value and value.layout != layout else value
        for value, layout in zip(values, layouts, strict=False)
    ]


def _question(node: Node, inputs: Sequence[object], depth: int) -> object:
    """All that a built-in rule's answer depends on. One from a subgraph is unchecked, so it serves only there."""
    return not depth, node.type, node.domain, node.opset, len(node.outputs), *inputs, *node.attrs.items()


class _Engine:
    def __init__(self, model: Model, context: PassContext) -> None:
        self._model, self._context, self._dialect = model, context, context.dialect
        self._symbols, self._resolver = context.symbols, context.resolver
        self._orders: dict[Graph, list[Node | Frame]] = {}
        self._carried: dict[Node, Value] = {}  # what each Merge at the head of a loop reads
        self._answers: dict[object, list[Value]] = {}  # most nodes repeat an earlier one with the same inputs
        self._faults: dict[Node, AicpuError] = {}  # from each node's last visit, as are its notes
        self._notes: dict[Node, tuple[Notice, ...]] = {}
        self._declared, self._run_check = DeclaredShapes(self._symbols), RunCheck(model, self._symbols.input_atoms)
        self._dead_ends, self._has_blocked = DeadEnds(self._empty), False
        self._surveyor = context.survey and Surveyor(self._symbols.input_atoms, context.survey == "range")
        self._visits, self._depth = Visits(context.limits), 0
        self._has_guessed_owners = any(graph.is_owner_guessed for graph in model.graphs)

    def run(self) -> None:
        model = self._model
        first_notes = list(model.notes)
        self._roots()
        if self._declared.drop_contradicted(model):
            model.notes = first_notes
            self._run_check = RunCheck(model, self._symbols.input_atoms)
            self._answers.clear()
            self._roots()
        self._orders.clear()  # the engine is in a cycle, and would keep every node for the garbage collector
        model.notes += self._dead_ends.notes
        for node, fault in self._faults.items():
            node.error = node.error or fault
        for node, notes in self._notes.items():
            node.notes += notes
        if self._surveyor:
            model.survey = self._surveyor.survey(model, self._context.user_limits)

    def _roots(self) -> None:
        for graph in self._model.graphs:
            if graph.owner is None:
                self._graph(graph)

    def _graph(self, graph: Graph) -> None:
        limits = self._context.limits
        if self._depth > limits.max_nesting:
            raise limits.exceeded("max_nesting", "the depth of subgraphs and function calls")
        if graph not in self._orders:
            self._orders[graph] = steps_of(graph, limits)
        self._steps(self._orders[graph])

    def _steps(self, order: list[Node | Frame]) -> None:
        self._visits.add(order)
        can_repeat = self._dialect.has_hashable_attrs
        for index, step in enumerate(order):
            if not index % _STEPS_PER_REPORT and not self._depth:
                self._context.progress(index / len(order))
            if isinstance(step, Frame):
                self._frame(step)
            elif not (can_repeat and self._repeat_answer(step)):
                self._node(step)

    def _repeat_answer(self, node: Node) -> bool:
        """Give a node the outputs of an earlier one that was asked the same question, if there is one."""
        if node.error or node.subgraphs or node in self._faults or node in self._notes or self._has_blocked:
            return False
        inputs = [tensor and (tensor.value or _NOT_MADE) for tensor in node.inputs]
        if not (values := self._answers.get(_question(node, inputs, self._depth))):
            return False
        if self._surveyor:
            self._surveyor.repeat(node, values)
        for tensor in node.outputs:
            if tensor.declared and self._symbols.limits:
                values = naming.limit_declared_dims(node, values, self._symbols)
                break
        for tensor in node.outputs:
            tensor.value = values[tensor.index]
        return True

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
                node.mark(is_stale=owner.is_stale)
                tensor.lacks_shape = not tensor.desc.shape and (owner.flaws.is_uninferred or owner.is_stale)
                node.mark(is_uninferred=tensor.lacks_shape)
                value = stated_shapes.reconciled(tensor, self._context.traced.get(tensor), argument, arguments)
                tensor.value = self._named(node, [value])[0]
            else:
                tensor.value = argument or InputReader(self._symbols).values([node])[0]
        self._depth += 1
        try:
            self._graph(graph)
        finally:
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
                    tensor.value = self._named(node, [stated_shapes.stated_value(tensor.desc, ())])[0]
            return
        if self._faults or self._notes:
            self._faults.pop(node, None)
            self._notes.pop(node, None)
        if self._has_blocked:
            self._dead_ends.forget(node)
            if self._merges_open_inputs(node):
                return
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
        if self._has_blocked:
            self._dead_ends.follow(node)

    def _merges_open_inputs(self, node: Node) -> bool:
        """Give a Merge what comes from the branches that can run, if another cannot."""
        is_merge = node.domain == GE and node.type in ("Merge", "RefMerge") and node not in self._carried
        if not is_merge or self._model.states_shapes or not (ports := self._dead_ends.open_inputs(node)):
            return False
        inputs = _input_values(node)
        values = self._by_rule(node, [inputs[port] for port in ports], set()) or []
        for tensor, value in zip(node.outputs, values, strict=False):
            tensor.value = value
        return len(values) >= len(node.outputs)

    def _empty(self, node: Node) -> None:
        """Give a node that never runs outputs with no elements. Its rule tells their dtypes if it sees no shapes."""
        inputs = [value and value.of_unknown_rank(0) for value in _input_values(node)]
        dtypes = []
        if node.subgraphs:
            dtypes = [tensor.value.dtype for tensor in node.outputs if tensor.value]
        else:
            with suppress(Exception), collecting():
                dtypes = [value.dtype for value in self._by_rule(node, inputs, set()) or ()]
        if (fault := self._faults.get(node)) and not isinstance(fault.__cause__, CannotRunError):
            return
        self._faults.pop(node, None)
        for tensor in node.outputs:
            known = [*dtypes[tensor.index :][:1], *(value.dtype for value in (tensor.value, *inputs) if value)]
            tensor.value = Value(next((d for d in known if d is not DataType.DT_UNDEFINED), DataType.DT_FLOAT), (0,))

    def _named(self, node: Node, values: list[Value]) -> list[Value]:
        return naming.name_new_dims(node, values, self._symbols, keeps_fixed=self._model.states_shapes)

    def _framework_node(self, node: Node, called: set[Graph]) -> list[Value]:
        """Infer a node of a model whose tensors have no descriptors."""
        inputs: Inputs = [self._carried[node]] if node in self._carried else _input_values(node)
        try:
            if node.error:
                raise node.error
            for tensor, value in zip(node.inputs, inputs, strict=False):
                if tensor and not value:
                    raise cannot_infer(f"nothing makes its input {quoted(naming.label_of(tensor))} before it runs")
            values = self._by_checked_rule(node, inputs, called)
            if values and self._charge(node, values) and self._dialect.has_hashable_attrs:
                self._answers.pop(_question(node, inputs, self._depth), None)  # a node like this one must pay too
            if self._dialect.fit_outputs:
                values = self._dialect.fit_outputs(node, values)
            if values is None:
                values, self._notes[node] = self._declared.outputs_of(node)
                self._charge(node, values)
            if len(node.outputs) > len(values) and any(tensor.name for tensor in node.outputs[len(values) :]):
                raise cannot_infer(f"it has {len(node.outputs)} outputs, but gives {len(values)}")
            return values
        except Exception as error:
            self._refuse(node, rule_failure(error))
        if self._dialect.has_hashable_attrs:  # or a node like this one would pass unchecked
            self._answers.pop(_question(node, inputs, self._depth), None)
        if not self._dialect.lists_unread_outputs and not node.outputs:
            node.add_output(name=f"{node.name}:0")
        count = unknown_count(inputs, "has no inferred shape")
        return [
            Value(t.declared.dtype if t.declared else DataType.DT_UNDEFINED, None, None, count) for t in node.outputs
        ]

    def _stated_node(self, node: Node, called: set[Graph]) -> list[Value]:
        """Infer a node of a GE graph. A rule never refuses one whose stated outputs still hold."""
        producers = [tensor.producer for tensor in node.inputs if tensor]
        if any(producer.is_stale for producer in producers):
            node.mark(is_stale=True)
        if not node.flaws.is_uninferred and any(p.flaws.is_uninferred for p in producers) and may_be_uninferred(node):
            mark_as_uninferred(node)
        inputs: Inputs = [self._carried[node]] if node in self._carried else stated_shapes.stated_inputs(node)
        values: list[Value] = []
        if not node.error and not node.lacks_outputs and stated_shapes.can_gain_from_rule(node):
            try:
                values = self._by_checked_rule(node, inputs, called) or []
                self._charge(node, values)
            except Exception as failure:
                values, error = [], rule_failure(failure)
                if not self._has_stated_outputs(node) or error.code in (ErrorCode.PLUGIN_FAILED, *_ENDS_THE_FILE):
                    self._refuse(node, error)
        if not self._model.is_compiled and may_be_uninferred(node) and any(v.dims for v in values[: len(node.outputs)]):
            mark_as_uninferred(node)
        found = [*values, *[None] * len(node.outputs)]
        return [
            stated_shapes.reconciled(tensor, self._context.traced.get(tensor), value, inputs, node in self._faults)
            for tensor, value in zip(node.outputs, found, strict=False)
        ]

    def _refuse(self, node: Node, error: AicpuError) -> None:
        if error.code in _ENDS_THE_FILE and not error.path:
            raise error
        self._faults[node] = AicpuError(error.code, error.reason, error.path)  # with no traceback to keep frames alive
        if isinstance(error.__cause__, CannotRunError):
            self._faults[node].__cause__, self._has_blocked = CannotRunError(error.reason), True
            self._dead_ends.block(node, error)

    def _has_stated_outputs(self, node: Node) -> bool:
        return self._model.states_shapes and not node.is_stale and not any(t.lacks_shape for t in node.outputs)

    def _charge(self, node: Node, values: list[Value]) -> int:
        """Where a file lists only the outputs that are read, it has not brought those between them."""
        listed = node.outputs if self._dialect.lists_unread_outputs else [t for t in node.outputs if t.uses]
        return charge_outputs([value.dims for value in values], len(listed))

    def _by_checked_rule(self, node: Node, inputs: Inputs, called: set[Graph]) -> list[Value] | None:
        """A subgraph may be meant for some values only, so what it requires is not held against the model."""
        is_checked = not self._depth and self._symbols.input_atoms
        if not is_checked and not self._surveyor:
            return self._by_rule(node, inputs, called)
        with self._surveyor.visit(node, inputs) if self._surveyor else collecting() as requirements:
            values = self._by_rule(node, inputs, called)
        if self._surveyor:
            self._surveyor.answered(node, values)
        if is_checked and requirements and not node.subgraphs:
            self._run_check.check(node, requirements)
        return values

    def _by_rule(self, node: Node, inputs: Inputs, called: set[Graph]) -> list[Value] | None:
        """A plugin comes before our own rules, except for an op that ONNX itself defines."""
        registry, mapped = self._resolver.registry, self._resolver.mapper.find(node)
        is_stated, is_inner = self._has_stated_outputs(node), bool(self._depth)
        context = RuleContext(
            node.attrs, node.opset, len(node.outputs), are_outputs_stated=is_stated, is_in_subgraph=is_inner
        )
        if not self._dialect.lists_unread_outputs and len(node.outputs) < 2:
            context = context._replace(output_count=None)
        if node.subgraphs and not self._has_guessed_owners:
            bodies = {key: partial(self._call, graph, called) for key, graph in node.subgraphs.items()}
            context = context._replace(subgraphs=bodies, new_symbol=partial(naming.new_symbol, node, self._symbols))
            context = context._replace(loop=counters.facts_of(node, inputs), blocked=self._dead_ends.of(node))
        if mapped and self._dialect.uses_ge_rules:
            return self._by_plugin(node, inputs, mapped)
        if self._dialect.own_outputs and (own := self._dialect.own_outputs(node, inputs)) is not None:
            return own
        if (mapped and not is_standard(node.domain, node.type)) or (
            node.domain == GE and self._resolver.has_hooks(node.type)
        ):
            hooks = Hooks(registry, mapped.registration.op_type if mapped else node.type)
            if rule := hooks.plugin_rule:
                with plugin_guard(f"the rule of {hooks.op_type}"):
                    return rule.apply(without_cases(inputs), context)
            if hooks.infers_descriptors and (found := self._by_plugin(node, inputs, mapped)) is not None:
                return found
        if node.domain == GE and not has_built_ins(registry):
            return None
        if node.subgraphs or not self._dialect.has_hashable_attrs:
            return built_in_outputs(node.domain, node.type, inputs, context)
        newest = dims.newest_variable.id
        values = built_in_outputs(node.domain, node.type, inputs, context)
        if values and len(values) >= len(node.outputs) and newest == dims.newest_variable.id:
            self._answers[_question(node, inputs, self._depth)] = values
        return values

    def _by_plugin(self, node: Node, inputs: Inputs, mapped: Mapped | None) -> list[Value] | None:
        if not (found := infer_by_plugin(node, inputs, mapped, self._resolver.registry)):
            return None
        values, self._notes[node] = found
        self._context.inferred_by_plugin.add(node)
        return values
