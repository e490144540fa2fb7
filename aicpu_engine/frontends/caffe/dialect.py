"""Inferring a net's layers, and then making each the GE op that ATC would, with its weights."""

from collections.abc import Sequence
from contextlib import suppress

from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, cannot_infer
from aicpu_engine.frontends.caffe.layers import KINDS, op_of
from aicpu_engine.frontends.caffe.params import LAYER, Layer, Op
from aicpu_engine.frontends.caffe.refusals import parser_findings, shape_findings
from aicpu_engine.frontends.frontend import Dialect, FixUpContext
from aicpu_engine.ir.model import CAFFE, GE, Model, Node, Resolution, Tensor
from aicpu_engine.ops.shape_rules import RuleContext, unknown_count
from aicpu_engine.ops.tables import ge
from aicpu_engine.results import Notice, Origin
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.descriptions import describe
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value
from aicpu_engine.warning_codes import WarningCode

_FLOAT = DataType.DT_FLOAT
_NO_RULE = "is a layer that no rule knows (a --plugin can infer it)"
_WEIGHTS_VARY = Notice(
    WarningCode.SHAPE_ASSUMED,
    None,
    "This layer's weights follow from a dim that varies, and are counted at their largest. Trained weights fit only "
    "one value of it.",
)


def _bottoms(values: Sequence[Value | None]) -> list[Value]:
    """The tops of a layer that was refused have no dtype, but every blob is float32."""
    return [value.like(_FLOAT) if value.dtype is DataType.DT_UNDEFINED else value for value in values if value]


def _infer_layer(node: Node, inputs: Sequence[Value | None]) -> list[Value] | None:
    """Raises AicpuError."""
    if node.domain != CAFFE:
        return None
    if node.type not in KINDS:
        return [Value(_FLOAT, None, None, dims.unbounded(_NO_RULE))] * len(node.outputs)
    bottoms = _bottoms(inputs)
    try:
        op = op_of(node.attrs[LAYER], bottoms)
    except ShapeUnknownError as error:
        return [Value(_FLOAT, None, None, unknown_count(inputs, error.reason))] * len(node.outputs)
    except CannotRunError as error:
        raise cannot_infer(error.reason, error.culprit if isinstance(error.culprit, str) else "bottom") from None
    if op.tops is None:
        weights = [Value(_FLOAT, tuple(shape)) for shape in op.weights]
        context = RuleContext(op.attrs, output_count=len(node.outputs))
        return ge.rules[KINDS[node.type].ge_type].apply([*bottoms, *weights], context)
    if any(0 in (top.dims or ()) for top in op.tops) and not any(0 in (bottom.dims or ()) for bottom in bottoms):
        raise cannot_infer("its top would be empty, as the bottom is too small for it", "bottom")
    return list(op.tops)


def _make_ge_ops(model: Model, context: FixUpContext) -> None:
    """A layer that a plugin maps is left to that."""
    graph, weights = model.graphs[0], _Weights()
    model.findings += shape_findings(graph)
    for node in graph.nodes:
        if node.domain != CAFFE:
            continue
        layer: Layer = node.attrs[LAYER]
        node.attrs = {key: value for key, value in node.attrs.items() if key != LAYER}
        if node.type not in KINDS or context.resolver.mapper.find(node):
            continue
        op = Op({})
        with suppress(AicpuError, CannotRunError, ShapeUnknownError):  # inference has reported it
            op = op_of(layer, _bottoms([tensor.value for tensor in node.inputs if tensor]))
        weights.give(node, layer, op)
        if ge_type := op.ge_type or KINDS[node.type].ge_type:
            node.resolution = Resolution(origin=Origin(node.type, CAFFE, "builtin"))
            node.domain, node.type, node.attrs = GE, ge_type, op.attrs
    graph.nodes[:0] = weights.nodes


class _Weights:
    """Weights of one shape are still different weights, unless their `param` has one name."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._shared: dict[tuple[str, Value], Tensor] = {}

    def give(self, node: Node, layer: Layer, op: Op) -> None:
        values = [*(Value(_FLOAT, tuple(shape)) for shape in op.weights), *op.constants]
        for index, value in enumerate(values):
            name = layer.shared[index] if index < len(layer.shared) else ""
            tensor = self._shared.get((name, value)) or self._constant(node, name or f"{node.name}.{index}", value)
            if name:
                self._shared[name, value] = tensor
            node.add_input(tensor)
            node.input_descs += (tensor.desc,)
        if any(not isinstance(value.elements, int) and not dims.blame([value.elements]) for value in values):
            node.notes += (_WEIGHTS_VARY,)

    def _constant(self, reader: Node, name: str, value: Value) -> Tensor:
        self.nodes.append(Node(reader.graph, "Const", name, {}, is_implicit=True))
        found = describe(value)
        tensor = self.nodes[-1].add_output(found.desc(name), name)
        tensor.value, tensor.extent = value, found.extent
        return tensor


DIALECT = Dialect(after_inference=(_make_ge_ops,), own_outputs=_infer_layer, parser_findings=parser_findings)
