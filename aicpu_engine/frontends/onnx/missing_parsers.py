"""The ops of an ONNX model for which ATC finds no parser, with one finding for each cause."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from onnx import defs

from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.frontends.refusals import VendorOps, listed, named_ops, types_of, vendor_findings
from aicpu_engine.ir.model import ONNX, Node
from aicpu_engine.ops.onnx_parsers import FIRST_OPSET, LAST_OPSET, best_opset, opsets_text, parsed_opsets
from aicpu_engine.text import quoted


class Kind(NamedTuple):
    """What ATC finds a parser by. The opset is 0 if the model does not import the domain."""

    domain: str
    opset: int
    type: str

    @property
    def origin(self) -> str:
        return f"{self.domain}::{self.opset}::{self.type}"


class _Cause(NamedTuple):
    message: str  # with a place for the op types
    remedy: str
    is_certain: bool = True


_QUANTISED = _Cause(
    "ATC has no parser for ONNX's quantising ops at any opset, and the model has {}.",
    "Convert the float model. To run it in int8, quantise that with Huawei's AMCT.",
)
_LOOPS = _Cause(
    "ATC has no parser for {} at any opset.",
    "Unroll the loop when you export, or export its body alone and loop on the host.",
)
_UNSEEN = _Cause(
    "ATC's published source has no parser for {}. Some parsers are not published, so it may still have one.",
    "Try ATC. If it refuses, write the op with simpler ones, or run that part on the host.",
    is_certain=False,
)
_DISPUTED = _Cause(
    "ATC's source has a parser for {} only up to opset 17, though Huawei's manual lists 18 for ReduceL2.",
    "Export at opset 17, or write the norm with ReduceSum.",
    is_certain=False,
)
_CALLS = _Cause(
    "The model calls its own functions ({}). ATC does not inline them, and has no parser for them.",
    "Inline them with onnx.inliner.inline_local_functions, and remove their domains from opset_import.",
)
_RUNTIME_OPS = _Cause(
    "ATC has no parser for onnxruntime's own ops, and the model has {}.",
    "Convert the model as it was exported, before onnxruntime optimised or quantised it.",
)
_CAUSE_OF_TYPE = {
    op_type: cause
    for cause, op_types in {
        _QUANTISED: "QuantizeLinear DequantizeLinear DynamicQuantizeLinear MatMulInteger ConvInteger QLinearConv "
        "QLinearMatMul",
        _LOOPS: "Loop Scan",
        _UNSEEN: "RNN GroupNormalization STFT DFT BlackmanWindow HammingWindow HannWindow MelWeightMatrix "
        "CenterCropPad NegativeLogLikelihoodLoss StringNormalizer SequenceMap Optional OptionalGetElement "
        "OptionalHasElement",
    }.items()
    for op_type in op_types.split()
}
_DISPUTED_KINDS = (Kind(ONNX, 18, "ReduceL1"), Kind(ONNX, 18, "ReduceL2"))


def missing_parser_findings(
    unparsed: Mapping[Kind, Sequence[Node]], all_types: set[str], functions: set[tuple[str, str]], context: FixUpContext
) -> Iterator[Finding]:
    """`all_types` are the model's ops of the default domain, which must all parse at an opset that we advise."""
    vendor_ops = VendorOps(context.resolver.tree)
    from_vendors: list[Node] = []
    by_opset: dict[tuple[str, int], list[Node]] = defaultdict(list)
    by_cause: dict[_Cause, list[Node]] = defaultdict(list)
    custom: dict[Kind, Sequence[Node]] = {}
    for kind, nodes in unparsed.items():
        is_standard = kind.domain == ONNX and defs.has(kind.type)
        is_beyond = is_standard and not FIRST_OPSET <= kind.opset <= LAST_OPSET
        if not is_standard and kind.opset and kind.type in vendor_ops:
            from_vendors += nodes
        elif kind in _DISPUTED_KINDS:
            by_cause[_DISPUTED] += nodes
        elif is_standard and kind.type in _CAUSE_OF_TYPE:
            by_cause[_CAUSE_OF_TYPE[kind.type]] += nodes
            if is_beyond:
                by_opset[kind.domain, kind.opset] += nodes
        elif is_beyond or parsed_opsets(kind.domain, kind.type):
            by_opset[kind.domain, kind.opset] += nodes
        elif (kind.domain, kind.type) in functions:
            by_cause[_CALLS] += nodes
        elif kind.domain.startswith("com.microsoft"):
            by_cause[_RUNTIME_OPS] += nodes
        else:
            custom[kind] = nodes
    for (domain, opset), nodes in by_opset.items():
        yield _wrong_opset(opset, nodes, all_types) if domain == ONNX else _wrong_version(domain, opset, nodes)
    for cause, nodes in by_cause.items():
        yield _finding(FindingCode.NO_PARSER, cause._replace(message=cause.message.format(types_of(nodes))), nodes)
    if custom:
        yield _custom_ops(custom, context)
    yield from vendor_findings(from_vendors)


def _finding(code: FindingCode, cause: _Cause, nodes: Sequence[Node]) -> Finding:
    if not cause.is_certain:
        return Finding("warning", FindingCode.PARSER_UNCERTAIN, "E19010", cause.message, cause.remedy, named_ops(nodes))
    message = f"{cause.message} From CANN 8.5 the code is E13010."
    return Finding("error", code, "E19010", message, cause.remedy, named_ops(nodes))


def _is_newer_than_parsers(op_type: str) -> bool:
    return defs.has(op_type) and not defs.has(op_type, LAST_OPSET)


def _wrong_opset(opset: int, nodes: Sequence[Node], all_types: set[str]) -> Finding:
    types = list({node.type: None for node in nodes})
    newer = [op_type for op_type in types if opset > LAST_OPSET and _is_newer_than_parsers(op_type)]
    parsed = {op_type for op_type in all_types.difference(newer) if parsed_opsets(ONNX, op_type)}
    target = best_opset(parsed, opset)
    remedy = f"Export the model at opset {target}; in PyTorch, pass opset_version={target}."
    if opset > LAST_OPSET:
        message = f"The model is at opset {opset}, and ATC's parsers end at opset {LAST_OPSET}."
    elif opset < FIRST_OPSET:
        message = f"The model is at opset {opset}, and ATC's parsers start at opset {FIRST_OPSET}."
        remedy = f"Convert the model to opset {target}, with onnx.version_converter.convert_version(model, {target})."
    else:
        spans = [f"{op_type} only at {opsets_text(parsed_opsets(ONNX, op_type))}" for op_type in types]
        message = f"The model is at opset {opset}, and ATC parses {listed(spans)}."
        remedy = f"Stay at opset {opset}." if target == opset else remedy
    if newer:
        remedy += (
            f" No opset has a parser for ONNX's {listed(newer)}, so changing the version of this file is not enough: "
            "export from the framework, and where the exporter does not write such an op as older ones, do so yourself."
        )
    if left := sorted(op_type for op_type in parsed if target not in parsed_opsets(ONNX, op_type)):
        remedy += f" No one opset suits every op, so replace {listed(left)} with other ops."
    if elsewhere := [op_type for op_type in types if op_type in _CAUSE_OF_TYPE]:
        remedy += f" That does not help {listed(elsewhere)}, for which there is another finding."
    return _finding(FindingCode.WRONG_OPSET, _Cause(message, remedy), nodes)


def _wrong_version(domain: str, opset: int, nodes: Sequence[Node]) -> Finding:
    wanted = opsets_text(parsed_opsets(domain, nodes[0].type) or {1})
    imported = f"imports version {opset}" if opset else "does not import it"
    message = f"ATC parses {types_of(nodes)} at version {wanted} of the domain {quoted(domain)}. The model {imported}."
    remedy = f"Import that domain at version {wanted} in opset_import."
    return _finding(FindingCode.WRONG_OPSET, _Cause(message, remedy), nodes)


def _custom_ops(custom: Mapping[Kind, Sequence[Node]], context: FixUpContext) -> Finding:
    message = f"ATC has no parser for {listed(kind.origin for kind in custom)}."
    if absent := [quoted(kind.domain) for kind in custom if not kind.opset]:
        message += f" The model imports no opset of {listed(absent)}."
    if others := [kind.type for kind, nodes in custom.items() if context.resolver.mapper.find(nodes[0])]:
        message += f" The plugin for {listed(others)} takes other opsets only."
    message += "".join(context.resolver.tree.unloaded_holders(kind.type) for kind in custom)
    remedy = (
        "Export each such op as standard ops. Or install a custom op package that parses it under that name, "
        "and tell us of it with --opp-path or --plugin."
    )
    nodes = [node for nodes in custom.values() for node in nodes]
    return _finding(FindingCode.NO_PARSER, _Cause(message, remedy), nodes)
