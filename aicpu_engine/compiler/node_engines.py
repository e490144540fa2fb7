"""One node's placement: from the file's record, from what the node is to its graph, or from the tables."""

from collections.abc import Collection
from itertools import zip_longest

from aicpu_engine.descriptors import UNKNOWN_RANK, TensorDesc
from aicpu_engine.ir.model import GE, ONNX, PYTORCH, Node, Tensor
from aicpu_engine.kernels.ai_core_check import Operand, Signature
from aicpu_engine.ops.engine_choice import EngineChooser
from aicpu_engine.ops.ge_types import DECIDING_ATTRS, ge_forms, listed_forms, onnx_forms, with_dictated_dtypes
from aicpu_engine.ops.roles import Role, is_constant, role_of
from aicpu_engine.ops.tables import built_in_record, split_origin
from aicpu_engine.ops.traits import Trait, record_of, trait_of
from aicpu_engine.results import Placement
from aicpu_engine.sizing.helpers import UNKNOWN_SHAPE
from aicpu_engine.text import printable

_LIB_ATTRS = ("_ge_attr_op_kernel_lib_name", "_lxfusion_op_kernel_lib_name", "_lxfusion_engine_name", "opKernelLib")
_AI_CORE_LIBS = ("AIcoreEngine", "VectorEngine")
_NEEDS_NO_KERNEL = {
    Role.INPUT: "It is an input.",
    Role.WEIGHT: "It is a weight.",
    Role.SINK: "It only marks the graph's outputs.",
    Trait.VIEW: "It is a view of its input.",
    Trait.NO_OP: "The compiler removes it.",
}


def recorded_placement(node: Node) -> Placement | None:
    if node.recorded.on_aicpu is None and UNKNOWN_SHAPE not in node.attrs:
        return None
    lib = next((printable(name) for key in _LIB_ATTRS if isinstance(name := node.attrs.get(key), str) and name), "")
    reason = f"The file places it on {lib or 'AICPU'}."
    if node.recorded.on_aicpu is not False:
        return Placement("HOST" if "HOST" in lib else "AICPU", node.type, reason)
    if lib in _AI_CORE_LIBS:
        return Placement("AI_CORE", node.type, reason)
    needs_no_kernel = "GE_LOCAL" in lib or "_RTS" in lib or why_no_kernel(node)
    return Placement("NONE" if needs_no_kernel else "UNKNOWN", node.type, reason)


def table_placement(
    node: Node, chooser: EngineChooser, fixed: Collection[Node], known: dict[object, Placement]
) -> Placement:
    """`fixed` are the constants and the ops that fold. `known` holds each placement by all that decides it."""
    key = (node.domain, node.type) if node in fixed else _kind(node, fixed)
    if (placement := known.get(key)) is None:
        placement = known[key] = _placement(node, chooser, fixed)
    return placement


def _kind(node: Node, fixed: Collection[Node]) -> tuple[object, ...]:
    kind: list[object] = [node.domain, node.type, len(node.input_descs)]
    for desc in (*node.input_descs, *[tensor.desc for tensor in node.outputs]):
        shape = desc.shape
        kind += desc.dtype, len(shape), -1 in shape, UNKNOWN_RANK in shape, desc.const_value is None
    kind += [tensor and tensor.producer in fixed for tensor in node.inputs]
    if not node.attrs.keys().isdisjoint(DECIDING_ATTRS):
        kind += [str(node.attrs[name]) if name in node.attrs else None for name in DECIDING_ATTRS]
    source = node.mapped_from
    return (
        *kind,
        source and (source.domain, source.type, source.name == node.name),
        node.resolution and (node.resolution.kernel,),
    )


def _placement(node: Node, chooser: EngineChooser, fixed: Collection[Node]) -> Placement:
    forms, is_ge = _forms(node, fixed)
    ge_type = forms[0].type if forms else None
    if (
        reason := "It follows from constants, and folds away."
        if node in fixed and not is_constant(node)
        else why_no_kernel(node)
    ):
        return Placement("NONE", ge_type, reason)
    if not forms:
        return Placement("UNKNOWN", None, f"The GE type of {printable(node.type)} is not known. A plugin can map it.")
    if trait_of(node) is Trait.SHAPE:
        if all(operand.least_dim >= 0 for operand in forms[0].inputs):
            return Placement("NONE", ge_type, "It reads a static shape, and folds away.")
        return Placement("HOST", ge_type, "GE's runtime reads the dims, with no kernel.")
    if built_in_record(GE, forms[0].type).is_control_flow:
        return Placement("HOST", ge_type, "It is control flow, which GE's runtime steers.")
    if not chooser.tables.is_usable:
        return Placement("UNKNOWN", ge_type, "The file records no engine for it, and there is no AI Core table.")
    kernel = node.resolution.kernel if node.resolution else None
    is_resolved = is_ge and node.resolution is not None and not node.mapped_from
    return chooser.choose(forms, kernel, is_resolved, record_of(node).is_replaced)


def why_no_kernel(node: Node) -> str | None:
    if record_of(node).is_runtime_task:
        return "The compiler adds it as a task of the runtime, which needs no kernel."
    is_cast = (
        trait_of(node) is Trait.CAST if node.domain == PYTORCH else node.type == "Cast" and node.domain in (GE, ONNX)
    )
    is_idle_cast = is_cast and [d.dtype for d in node.input_descs[:1]] == [t.desc.dtype for t in node.outputs]
    if (node.type == "NoOp" and node.domain == GE) or is_idle_cast:
        return _NEEDS_NO_KERNEL[Trait.NO_OP]
    return _NEEDS_NO_KERNEL.get(role_of(node)) or _NEEDS_NO_KERNEL.get(trait_of(node))


def _forms(node: Node, fixed: Collection[Node]) -> tuple[list[Signature], bool]:
    """Return the GE ops that the node can be, and whether it has GE's type already."""
    pairs = zip_longest(node.input_descs, node.inputs[: len(node.input_descs)])
    inputs = tuple(_operand(desc, source, fixed) for desc, source in pairs)
    op = Signature(node.type, inputs, tuple(_operand(tensor.desc, None, ()) for tensor in node.outputs))
    domain = node.domain
    if domain == GE and "::" in node.type:  # a descriptor can name a framework's op
        domain, _, op_type = split_origin(node.type)
        op = op._replace(type=op_type)
    if domain == ONNX:
        return onnx_forms(op, len(node.input_descs[0].shape) if inputs else 0, node.attrs), False
    if domain == PYTORCH:
        return listed_forms(op, record_of(node).ge_types), False
    if domain != GE:
        return [], False
    source = node.mapped_from
    if source and source.domain == ONNX and node.name == source.name:
        op = with_dictated_dtypes(op, source.type)
    return ge_forms(op), True


def _operand(desc: TensorDesc, source: Tensor | None, fixed: Collection[Node]) -> Operand:
    is_fixed = source is not None and source.producer in fixed
    return Operand(desc.dtype, min((0, *desc.shape)), is_fixed or desc.const_value is not None)
