"""The result of an op in a graph, with what inference and the compiler's records add."""

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.inference.safe_bytes import safe_sizes
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.pipeline.op_results import check_bounds, mark_unconfirmed, set_safe_sizes, size_one
from aicpu_engine.pipeline.options import Options
from aicpu_engine.results import Notice, OpResult, Refusal, refuse
from aicpu_engine.sizing.diagnose import unsafe_error
from aicpu_engine.warning_codes import WarningCode

UNINFERRED = Notice(
    WarningCode.NOT_INFERRED,
    None,
    "The graph was saved before shape inference, so outputs shown as [] have no shape yet and their sizes are "
    "placeholders. Give a later dump, such as that of the Build stage, or the .om.",
)


def damage_error(reason: str) -> AicpuError:
    return AicpuError(ErrorCode.UNSAFE_SIZE, f"bounds are required, but the graph is damaged: {reason}")


def size_node(node: Node, model: Model, options: Options) -> OpResult | Refusal:
    op = node.op
    try:
        if node.error:
            raise node.error
        if options.require_bounds and node.flaws.missing:
            raise damage_error(node.flaws.missing)
        result = size_one(op, options, node.resolution)
        if _says_more_than_descriptors(node):
            _apply_inference(node, op, result, model, options)
        if options.require_bounds and role_of(node) is not Role.SINK:  # a sink's outputs take no memory
            check_bounds(result)
    except AicpuError as error:
        return refuse(node.name, node.type, node.location.locate(error))
    if node.notes:
        result.warnings[:0] = node.notes
    result.placement = node.placement
    if node in model.unconfirmed:
        mark_unconfirmed(result)
    return result


def _says_more_than_descriptors(node: Node) -> bool:
    for tensor in node.outputs:
        if tensor.extent or tensor.lacks_shape:
            return True
    return bool(node.recorded.vector)


def _apply_inference(node: Node, op: OpDesc, result: OpResult, model: Model, options: Options) -> None:
    explained = set()  # the report says once why these have no bound, so no op repeats it
    for tensor, output in zip(node.outputs, result.outputs, strict=False):
        if tensor.lacks_shape and options.strict:
            raise unsafe_error(tensor.index, [UNINFERRED])
        if tensor.extent:
            output.origins = tensor.extent.origins
            if output.max_size is None and (node.is_stale or not model.states_shapes):
                explained.add(tensor.index)
    set_safe_sizes(op, result, safe_sizes(node, on_aicpu=True))
    if explained:
        result.warnings = [
            warning
            for warning in result.warnings
            if warning.output not in explained
            or (warning.code == WarningCode.BOUND_OVERFLOW and result.outputs[warning.output or 0].max_size is None)
        ]
