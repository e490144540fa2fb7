"""GE's ops that run subgraphs, and those that mark a graph's outputs."""

from aicpu_engine.ops.families.control import carry, either_branch, subgraph
from aicpu_engine.ops.shape_rules import RuleContext
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic.values import Value


@ge.rule("NetOutput End", outputs="y*")
def passed_on(*inputs: Value) -> list[Value]:
    return list(inputs)


@ge.rule("PartitionedCall StatefulPartitionedCall", outputs="output*")
def call(*args: Value, context: RuleContext) -> list[Value]:
    return subgraph(context, 0)(args)


@ge.rule("If StatelessIf _If", outputs="output*")
def branch(cond: Value, *inputs: Value, context: RuleContext) -> list[Value]:
    return either_branch([subgraph(context, 0)(inputs), subgraph(context, 1)(inputs)])


@ge.rule("Case StatelessCase", outputs="output*")
def case(branch_index: Value, *inputs: Value, context: RuleContext) -> list[Value]:
    return either_branch([subgraph(context, index)(inputs) for index in range(len(context.subgraphs) or 1)])


@ge.rule("While StatelessWhile _While", outputs="output*")
def loop(*inputs: Value, context: RuleContext) -> list[Value]:
    condition, body = subgraph(context, 0), subgraph(context, 1)

    def trip(state: list[Value]) -> list[Value]:
        condition(state)
        return body(state)

    return carry(context, inputs, trip, context.new_symbol("trips", "The number of trips", None))[0]
