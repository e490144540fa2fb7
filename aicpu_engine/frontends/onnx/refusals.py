"""Why ATC's ONNX parser would refuse a model, in the order in which it meets the causes."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.frontends.onnx.header import Header, header_of
from aicpu_engine.frontends.onnx.inline import function_key, nodes_within
from aicpu_engine.frontends.onnx.missing_parsers import Kind, missing_parser_findings
from aicpu_engine.frontends.onnx.refused_forms import form_findings
from aicpu_engine.frontends.refusals import listed, named_ops, size_findings
from aicpu_engine.ir.model import ONNX, Model, Node
from aicpu_engine.ops.onnx_parsers import parsed_opsets
from aicpu_engine.ops.registry import contents_of
from aicpu_engine.text import quoted

_CONSTANT = "Constant"  # GE reads it itself, whatever the imports


def parser_findings(model: Model, context: FixUpContext) -> Iterator[Finding]:
    header = header_of(model)
    kinds = _nodes_by_kind(model, header, context)
    yield from size_findings(model, "Save it with onnx.save(model, path, save_as_external_data=True).")
    yield from _port_findings(model, header)
    yield from _import_findings(header, kinds)
    yield from _name_findings(model)

    plugins = contents_of(context.resolver.registry)
    standard: dict[str, list[Node]] = defaultdict(list)
    unparsed: dict[Kind, list[Node]] = {}
    for kind, nodes in kinds.items():
        if plugins.by_origin(kind.origin) and kind.opset not in parsed_opsets(kind.domain, kind.type):
            continue
        if kind.domain == ONNX:
            standard[kind.type] += nodes
        lacks_import = kind.domain == ONNX and not kind.opset  # which has its own finding
        if kind.type != _CONSTANT and not lacks_import and kind.opset not in parsed_opsets(kind.domain, kind.type):
            unparsed[kind] = nodes
    functions = {(key[0], key[1]) for key in model.functions if isinstance(key, tuple)}
    yield from missing_parser_findings(unparsed, set(standard), functions, context)
    yield from form_findings(standard)


def _nodes_by_kind(model: Model, header: Header, context: FixUpContext) -> dict[Kind, list[Node]]:
    """The bodies of called functions count too, as their ops meet the parser once the user has inlined them."""
    nodes, uncalled = list(model.nodes()), dict(model.functions)
    for node in nodes if uncalled else ():  # the list grows
        if not context.resolver.mapper.find(node) and (function := uncalled.pop(function_key(node), None)):
            nodes += nodes_within(function.body)
    groups: dict[tuple[str, int, str], list[Node]] = defaultdict(list)
    for node in nodes:
        if not node.is_implicit:
            groups[node.domain, node.opset, node.type].append(node)
    kinds: dict[Kind, list[Node]] = defaultdict(list)
    for (domain, opset, op_type), group in groups.items():
        if domain == ONNX and len(header.imports) == 1 and (op_type, "") in header.written_types:
            ((domain, opset),) = header.imports.items()  # a node with no domain takes the only one
        kinds[Kind(domain or ONNX, opset, op_type)] += group
    return kinds


def _port_findings(model: Model, header: Header) -> Iterator[Finding]:
    root, code = model.graphs[0], FindingCode.NO_INPUT_OR_OUTPUT
    if not header.has_graph:
        yield Finding("error", code, "E16004", "The file holds no graph.", "Export the model again.")
        return
    fed_input = "Export it with the data that it works on as an input, and not as a constant."
    if not header.input_count:
        yield Finding("error", code, "E16001", "The graph has no input.", fed_input)
    elif not any(node.is_implicit and node.type == "Data" for node in root.nodes):
        message = "Every input has an initializer, so ATC takes each for a constant, and may find no input."
        yield Finding("warning", code, "E16001", message, fed_input)
    if not root.outputs:
        yield Finding("error", code, "E16001", "The graph has no output.", "List its results in graph.output.")


def _import_findings(header: Header, kinds: Mapping[Kind, Sequence[Node]]) -> Iterator[Finding]:
    imports, code = header.imports, FindingCode.OPSET_IMPORTS
    written = {domain for op_type, domain in header.written_types if op_type != _CONSTANT}
    if "" in written and len(imports) != 1:
        found = f"{len(imports)} domains ({listed(map(quoted, imports))})" if imports else "no domain"
        message = f"The model imports {found}, and ATC needs exactly one. CANN 9.2.0-beta.2 drops this check."
        others = [node for kind, nodes in kinds.items() if kind.domain != ONNX for node in nodes]
        yield Finding("error", code, "E16005", message, _import_remedy(imports, written), named_ops(others))
    elif any(kind.domain == ONNX and not kind.opset and kind.type != _CONSTANT for kind in kinds):
        message = "The model has ops of ONNX's own domain, but imports no opset of it."
        yield Finding("error", code, "E19999", message, f"Add {quoted(ONNX)} to opset_import, at the model's opset.")
    elif ONNX in written and ONNX not in imports:
        message = f'Some nodes name the domain {quoted(ONNX)}, but the import is "". ATC may not match the two.'
        yield Finding("warning", code, None, message, "Clear the domain of those nodes.")


def _import_remedy(imports: Mapping[str, int], written: set[str]) -> str:
    kept = "" if "" in imports else ONNX
    steps = [] if kept in imports else ["Import the default domain, at the opset that the model was exported at."]
    if unused := [quoted(domain) for domain in imports if domain != kept and domain not in written]:
        steps.append(f"Remove {listed(unused)} from opset_import, as no node needs it.")
    if used := [quoted(domain) for domain in imports if domain != kept and domain in written]:
        steps.append(
            f"Export without the ops of {listed(used)}, and drop the import. If they have parsers and must stay, "
            f"write {quoted(ONNX)} for the empty domain, in opset_import and on every node."
        )
    return " ".join(steps)


def _name_findings(model: Model) -> Iterator[Finding]:
    clashing: list[Node] = []
    for graph in model.graphs:
        names = [node.name for node in graph.nodes if not (node.is_implicit or node.flaws.is_unnamed)]
        if len(set(names)) < len(names):
            counts = Counter(names)
            named = (node for node in graph.nodes if not (node.is_implicit or node.flaws.is_unnamed))
            clashing += [node for node in named if counts[node.name] > 1]
    if clashing:
        shared = listed(quoted(node.name) for node in clashing)
        message = f"Nodes of one graph share a name: {shared}. From CANN 8.5 the code is E13009."
        remedy = "Give each node a name of its own, or clear the names."
        yield Finding("error", FindingCode.DUPLICATE_NAME, "E19009", message, remedy, named_ops(clashing))
