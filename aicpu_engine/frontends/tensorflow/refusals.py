"""Why ATC's TensorFlow parser may refuse a graph. Its list of ops is incomplete, so a miss is never certain."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.frontends.refusals import VendorOps, named_ops, size_findings, types_of, vendor_findings
from aicpu_engine.frontends.tensorflow.mapping import VARIABLES
from aicpu_engine.ir.model import FunctionReference, Model, Node

_BRANCHING = {"Switch", "Merge", "RefSwitch", "RefMerge"}
# Freezing removes these with the variables.
_SERVE_VARIABLES = {"ReadVariableOp", "VarIsInitializedOp", "IsVariableInitialized"}
_SERVE_VARIABLES |= {"SaveV2", "RestoreV2", "MergeV2Checkpoints", "ShardedFilename"}


@cache
def _parsed_ops() -> frozenset[str]:
    """NoOp needs no plugin, as it is one of GE's own ops."""
    rows = files("aicpu_engine.frontends.tensorflow").joinpath("parsers.tsv").read_text("utf-8").partition("\n")[2]
    return frozenset(("NoOp", *rows.split()))


def parser_findings(model: Model, context: FixUpContext) -> Iterator[Finding]:
    yield from size_findings(model, "Split the graph, or export it to ONNX with its weights as external data.")
    nodes = _reached_nodes(model)
    examples = {node.type: node for node in nodes}
    unknown = {
        op_type
        for op_type, node in examples.items()
        if op_type not in _parsed_ops() and op_type not in model.functions and not context.resolver.mapper.find(node)
    }

    def having(types: set[str]) -> list[Node]:
        return [node for node in nodes if node.type in types] if types & examples.keys() else []

    if variables := having(VARIABLES):
        unknown -= VARIABLES | _SERVE_VARIABLES
        message = "The graph still has variables, whose values are not in the file. ATC expects a frozen graph."
        remedy = "Freeze it with convert_variables_to_constants_v2, or with TensorFlow 1's freeze_graph."
        yield Finding("warning", FindingCode.NOT_FROZEN, None, message, remedy, named_ops(variables))
    if branching := having(_BRANCHING):
        message = f"The graph has TensorFlow 1's control flow ({types_of(branching)}), which ATC probably refuses."
        remedy = (
            "Export it with If and While, by tf.compat.v1.enable_control_flow_v2() or by freezing with "
            "lower_control_flow=False. If the branch only chooses training, build the graph for inference."
        )
        yield Finding("warning", FindingCode.CONTROL_FLOW, None, message, remedy, named_ops(branching))
    vendor_ops = VendorOps(context.resolver.tree)
    from_vendors = {op_type for op_type in unknown if op_type in vendor_ops}
    yield from vendor_findings(having(from_vendors))
    if missing := having(unknown - from_vendors):
        message = f"No parser is known for {types_of(missing)}. The list of them is incomplete, so ATC may have one."
        remedy = "Try ATC. If it refuses, replace the op, or install a package for it and give --opp-path or --plugin."
        yield Finding("warning", FindingCode.PARSER_UNCERTAIN, "E10501", message, remedy, named_ops(missing))


def _reached_nodes(model: Model) -> list[Node]:
    """Freezing leaves functions in the library that nothing calls."""
    nodes, uncalled = list(model.nodes()), dict(model.functions)
    for node in nodes if uncalled else ():  # the list grows
        values = [item for value in node.attrs.values() for item in (value if type(value) is tuple else (value,))]
        for name in (node.type, *(value.name for value in values if isinstance(value, FunctionReference))):
            if function := uncalled.pop(name, None):
                nodes += function.body.nodes[function.parameter_count :]
    return nodes
