"""What `check` says of a program: ATC does not read it, and torchair may lack a converter for some of its ops."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.frontends.refusals import named_ops
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.ops.aten import functional_name


@cache
def _table() -> dict[str, set[str]]:
    table: dict[str, set[str]] = defaultdict(set)
    for line in Path(__file__).with_name("torchair.tsv").read_text("utf-8").splitlines()[1:]:
        kind, names = line.split("\t")
        table[kind].update(names.split())
    return table


def _is_converted(op_type: str) -> bool:
    """PyTorch turns an op that works in place into its functional form, before torchair sees it."""
    name, overload = functional_name(op_type), op_type.rpartition(".")[2]
    forms = {f"{name}.{overload}", op_type.removeprefix("aten.")}
    is_listed = not _table()["converted"].isdisjoint(form.removesuffix(".default") for form in forms)
    return bool(name) and (is_listed or name in _table()["broken_up"])


def parser_findings(model: Model, context: FixUpContext) -> Iterator[Finding]:
    by_type: dict[str, list[Node]] = defaultdict(list)
    for node in model.nodes():
        if not node.is_implicit:
            by_type[node.type].append(node)
    for op_type, nodes in by_type.items():
        if not _is_converted(op_type):
            message = f"We know of no converter in torchair for {op_type}, and PyTorch may not break it up into others."
            remedy = "Replace the op or register a converter for it, or export the model to ONNX and check that."
            yield Finding("warning", FindingCode.NO_CONVERTER, None, message, remedy, named_ops(nodes))
    message = "ATC itself reads no .pt2: it needs ONNX or AIR. This answer is for the graph that torchair would make."
    remedy = "Export an .air with torchair.dynamo_export, or an .onnx with torch.onnx.export, and give ATC that."
    yield Finding("note", FindingCode.NEEDS_EXPORT, None, message, remedy)
