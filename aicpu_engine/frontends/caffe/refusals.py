"""Why ATC's Caffe parser would refuse a net. Its plugins are not public, so their list is from its manual."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from aicpu_engine.errors import AicpuError
from aicpu_engine.findings import Finding, FindingCode, NamedOp, Severity
from aicpu_engine.frontends.caffe.layers import KINDS
from aicpu_engine.frontends.caffe.net import Net, is_input
from aicpu_engine.frontends.caffe.params import Layer
from aicpu_engine.frontends.caffe.plain_layers import scale_as_stride
from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.frontends.protobuf import fields
from aicpu_engine.frontends.refusals import VendorOps, listed, named_ops, types_of, vendor_findings
from aicpu_engine.ir.model import CAFFE, Graph, Model, Node
from aicpu_engine.text import counted, quoted

FORM_FINDINGS = "::form_findings"  # the key in a model's part for what only the text of the net shows
_NAME = re.compile(r"[A-Za-z0-9./_-]+")
_MOST_DIMS = 4
_PROPOSAL_BLOCK = 16
# We have no rule for these, but ATC's caffe.proto has their settings or its parser knows their name.
_MAY_HAVE_PLUGINS = {
    *("BatchMatMul", "BatchedMatMul", "CondTake", "MatrixInverse", "WarpPerspective", "Region", "NetOutput"),
    *("SpatialTransform", "SpatialTransformer", "FreespaceExtract", "Postprocess", "PassThrough"),
    *("Quant", "DeQuant", "AntiQuant"),
}
_REMEDIES = {
    "DetectionOutput": "Change the type to SSDDetectionOutput or FSRDetectionOutput, with that layer's own settings.",
    "Python": "Use ATC's Proposal for a proposal layer. Cut the net before any other, and run the rest on the host.",
    "Axpy": "Rewrite each as a Reshape, a Scale and an Eltwise.",
}
_REMOVE = "Remove the layers that only training needs. Replace any other, or install a plugin for it in ATC."


def parser_findings(model: Model, context: FixUpContext) -> Iterator[Finding]:
    yield from model.parts[0][FORM_FINDINGS]
    vendor_ops, from_vendors, uncertain = VendorOps(context.resolver.tree), [], []
    refused: dict[str, list[Node]] = {}
    for node in model.graphs[0].nodes:
        usual = "unsure" if node.type in _MAY_HAVE_PLUGINS else "no"
        in_atc = KINDS[node.type].in_atc if node.type in KINDS else usual
        if node.domain != CAFFE or in_atc == "yes" or context.resolver.mapper.find(node):
            continue
        if node.type in vendor_ops:
            from_vendors.append(node)
        elif in_atc == "unsure":
            uncertain.append(node)
        else:
            refused.setdefault(node.type if node.type in _REMEDIES else "", []).append(node)
    for key, nodes in refused.items():
        code, message = "E11008" if key == "DetectionOutput" else "E11009", f"ATC has no parser for {types_of(nodes)}."
        yield Finding("error", FindingCode.NO_PARSER, code, message, _REMEDIES.get(key, _REMOVE), named_ops(nodes))
    yield from vendor_findings(from_vendors)
    if uncertain:
        message = f"No parser is known for {types_of(uncertain)}. ATC's are not public, so it may have one."
        remedy = "Try ATC. If it refuses, replace the layer."
        yield Finding("warning", FindingCode.PARSER_UNCERTAIN, "E11009", message, remedy, named_ops(uncertain))


def _about(
    layers: Iterable[Layer],
    severity: Severity,
    atc_code: str | None,
    cause: str,
    remedy: str,
    code: FindingCode = FindingCode.REFUSED_FORM,
) -> Iterator[Finding]:
    if found := list(layers):
        message = f"{cause}: {listed(f'{quoted(layer.name)} ({layer.place})' for layer in found)}."
        yield Finding(severity, code, atc_code, message, remedy, [NamedOp(item.name, item.type) for item in found])


def form_findings(net: Net) -> Iterator[Finding]:
    layers = net.layers
    if any(layer.is_v1 for layer in layers):
        message = "The net lists its layers as `layers`, Caffe's old form, which ATC does not read."
        remedy = "Run Caffe's upgrade_net_proto_text on it, and upgrade_net_proto_binary on its weights."
        yield Finding("error", FindingCode.REFUSED_FORM, "E11021", message, remedy)
    yield from _input_findings(net)
    misnamed = (layer for layer in layers if layer.type != "Python" and not _NAME.fullmatch(layer.name))
    cause = "A layer's name must consist of letters, digits and ./_-"
    yield from _about(misnamed, "error", "E11018", cause, "Rename each, in the weights too.")
    cause, remedy = "A layer has no top", "Give it one, or remove it."
    yield from _about((layer for layer in layers if not layer.tops), "error", "E11037", cause, remedy)
    cause, remedy = "A top has the name of an earlier one, and is not written in place", "Give it a name of its own."
    yield from _about(_second_makers(net), "warning", None, cause, remedy)
    cause = "ATC drops only the layers that include TRAIN, so it differs from the TEST net that we read at"
    remedy = "Remove the layers that inference does not need, and the rules of the others."
    yield from _about(net.disputed, "warning", None, cause, remedy, FindingCode.ATTR_IGNORED)
    yield from _setting_findings(layers)


def _input_findings(net: Net) -> Iterator[Finding]:
    inputs, dims, shapes = (len(fields.values(net.tree, key)) for key in ("input", "input_dim", "input_shape"))
    remedy, has = "Give each input one input_shape.", f"The net has {counted(inputs, 'input')}"
    if inputs and dims and shapes:
        yield Finding("error", FindingCode.REFUSED_FORM, "E11001", "The net has input_dim and input_shape.", remedy)
    elif inputs and dims not in (0, _MOST_DIMS * inputs):
        message = f"{has} and {dims} input_dim, but ATC wants four for each."
        yield Finding("error", FindingCode.REFUSED_FORM, "E11003", message, remedy)
    elif inputs and shapes not in (0, inputs):
        yield Finding("error", FindingCode.REFUSED_FORM, "E11004", f"{has} and {shapes} input_shape.", remedy)
    layers, remedy = list(filter(is_input, net.layers)), "Write an Input layer for each top, with its shape."
    several = (layer for layer in layers if len(layer.tops) > 1)
    yield from _about(several, "error", "E11035", "An input layer has several tops", remedy)
    readers = (layer for layer in layers if layer.type not in ("Input", "DummyData") and len(layer.tops) == 1)
    cause = "No parser is known for a layer that reads its own data"
    yield from _about(readers, "warning", "E11009", cause, remedy, FindingCode.PARSER_UNCERTAIN)


def _second_makers(net: Net) -> Iterator[Layer]:
    made = {name for name, _ in net.inputs}
    for layer in net.layers:
        if not made.isdisjoint(set(layer.tops).difference(layer.bottoms)):
            yield layer
        made.update(layer.tops)


def _setting_findings(layers: list[Layer]) -> Iterator[Finding]:
    scaled, uneven, extended = [], [], []
    for layer in layers:
        with suppress(AicpuError):  # inference reports a setting of the wrong kind
            if layer.type == "Upsample" and scale_as_stride(layer.params("upsample")):
                scaled.append(layer)
            if layer.type == "Proposal" and layer.params("proposal").integer("post_nms_topn", 0) % _PROPOSAL_BLOCK:
                uneven.append(layer)
        if (layer.type in ("Upsample", "Interp") and len(layer.bottoms) > 1) or (
            layer.type == "Pooling" and len(layer.tops) > 1
        ):
            extended.append(layer)
    cause = "We take an Upsample's scale for its stride, but ATC multiplies the values by it and doubles the size"
    remedy = "Give that number as stride, with scale: 1."
    yield from _about(scaled, "warning", None, cause, remedy, FindingCode.ATTR_IGNORED)
    cause = f"ATC wants a post_nms_topn that is a multiple of {_PROPOSAL_BLOCK}"
    yield from _about(uneven, "warning", None, cause, "Round it up, as we do for the sizes.")
    cause = "GE's op has no port for a pool's mask, or for a second bottom that gives a size"
    yield from _about(extended, "warning", None, cause, "State the size in the layer's settings, and use no mask.")


def shape_findings(graph: Graph) -> Iterator[Finding]:
    """The graph must be inferred, as `--input_shape` replaces what the file declares."""
    shapes = [
        (node, tensor.desc.shape)
        for node in graph.nodes
        if node.is_implicit or node.type == "Reshape"
        for tensor in node.outputs
    ]
    if nodes := [node for node, shape in shapes if len(shape) > _MOST_DIMS or 0 in shape]:
        message = "ATC takes no input or reshaped tensor with more than four dims, or with a dim of 0: "
        message += f"{listed(quoted(node.name) for node in nodes)}."
        remedy = "Join two dims, or convert the model to ONNX."
        yield Finding("error", FindingCode.REFUSED_FORM, None, message, remedy, named_ops(nodes))
