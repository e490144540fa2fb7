"""GE's ops that branch, loop or run subgraphs, and those that mark a graph's outputs."""

from functools import reduce

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.families.control import either_branch, subgraph
from aicpu_engine.ops.families.loops import run_loop
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.values import Value, join

family = ge.family(Trait.OPAQUE)


@family.rule("NetOutput End", outputs="y*")
def passed_on(*inputs: Value) -> list[Value]:
    return list(inputs)


@family.rule("PartitionedCall StatefulPartitionedCall", outputs="output*")
def call(*args: Value, context: RuleContext) -> list[Value]:
    return subgraph(context, 0)(args)


@family.rule("If StatelessIf _If", outputs="output*")
def branch(cond: Value, *inputs: Value, context: RuleContext) -> list[Value]:
    return either_branch(context, (0, 1), inputs)


@family.rule("Case StatelessCase", outputs="output*")
def case(branch_index: Value, *inputs: Value, context: RuleContext) -> list[Value]:
    return either_branch(context, range(len(context.subgraphs) or 1), inputs)


@family.rule("While StatelessWhile _While", outputs="output*")
def loop(*inputs: Value, context: RuleContext) -> list[Value]:
    condition, body = subgraph(context, 0), subgraph(context, 1)

    def trip(state: list[Value]) -> list[Value]:
        condition(state)
        return body(state)

    return run_loop(context, inputs, trip)


@family.rule("Enter RefEnter Exit RefExit NextIteration RefNextIteration LoopCond", shape_type=1)
def forwarded(x: Value) -> Value:
    return x


@family.rule("Switch RefSwitch", outputs="output_false output_true", shape_type=1)
def switch(data: Value, pred: Value) -> list[Value]:
    return [data, data]


@family.rule("_SwitchN", outputs="y*", shape_type=1)
def switch_among(data: Value, output_index: Value, *, context: RuleContext) -> list[Value]:
    return [data] * (context.output_count or 1)


@family.rule("Merge RefMerge", outputs="y value_index", shape_type=1)
def merge(first: Value, *others: Value) -> list[Value]:
    """At the head of a loop, the engine gives it one input: what holds of the carried value on any trip."""
    return [reduce(join, others, first), Value(DataType.DT_INT32, ())]
