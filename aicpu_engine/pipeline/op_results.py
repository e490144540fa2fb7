"""One op's result: GE's numbers, and beside them what inference and the compiler's records add."""

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ir.model import GE, Model, Node, Resolution
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.passes.safe_bytes import data_bytes, element_bits, safe_sizes
from aicpu_engine.pipeline.options import Options
from aicpu_engine.results import Notice, OpResult, OutputSize, Refusal, refuse
from aicpu_engine.sizing.diagnose import explain, output_warnings, unsafe_error
from aicpu_engine.sizing.op import size_outputs

UNINFERRED = Notice(
    "NOT_INFERRED",
    None,
    "The graph was saved before shape inference, so outputs shown as [] have no shape yet and their sizes are "
    "placeholders. Give a later dump, such as that of the Build stage, or the .om.",
)


def size_one(op: OpDesc, options: Options, resolution: Resolution | None = None) -> OpResult:
    result = size_outputs(op, options.strict)
    if resolution:
        result.kernel, result.origin = resolution.kernel, resolution.origin
        result.workspace = list(resolution.workspace)
        if any(resolution.extents):
            triples = zip(op.outputs or (), resolution.extents, result.outputs, strict=False)
            sizes = [data_bytes(desc, extent, element_bits(output.dtype, True)) for desc, extent, output in triples]
            _set_safe_sizes(op, result, sizes)
        result.warnings += resolution.notes
    if options.explain:
        for output in result.outputs:
            output.explanation = explain(output)
        if resolution and resolution.is_unconfirmed:
            _mark_unconfirmed(result)
    return result


def check_bounds(result: OpResult) -> None:
    """Raise AicpuError for the first output that has no safe size."""
    for index, output in enumerate(result.outputs):
        if output.max_size is None:
            causes = [warning.message for warning in result.warnings if warning.output == index]
            if output.origins:
                causes.append(f"It varies with {', '.join(output.origins)}.")
            reason = " ".join(["bounds are required, but this output has no safe size.", *causes])
            raise AicpuError(ErrorCode.UNSAFE_SIZE, reason, ("outputs", index))


def damage_error(reason: str) -> AicpuError:
    return AicpuError(ErrorCode.UNSAFE_SIZE, f"bounds are required, but the graph is damaged: {reason}")


def size_node(node: Node, model: Model, options: Options) -> OpResult | Refusal:
    op = node.op
    try:
        if node.error:
            raise node.error
        if options.require_bounds and node.missing:
            raise damage_error(node.missing)
        result = size_one(op, options, node.resolution)
        if _says_more_than_descriptors(node):
            _apply_inference(node, op, result, model, options)
        if options.require_bounds and role_of(node) is not Role.SINK:  # a sink's outputs take no memory
            check_bounds(result)
    except AicpuError as error:
        return refuse(node.name, node.type, node.location.locate(error))
    result.warnings[:0] = node.notes
    result.placement = node.placement
    if options.explain and _rests_on_unconfirmed_rule(node, model):
        _mark_unconfirmed(result)
    return result


def _says_more_than_descriptors(node: Node) -> bool:
    for tensor in node.outputs:
        if tensor.extent or tensor.lacks_shape:
            return True
    return bool(node.recorded.vector)


def _mark_unconfirmed(result: OpResult) -> None:
    for output in result.outputs:
        output.explanation = f"{output.explanation}; unconfirmed: no run has confirmed the rule for {result.type}"


def _rests_on_unconfirmed_rule(node: Node, model: Model) -> bool:
    if node.domain != GE or node.is_inferred_by_plugin or model.format == "onnx":
        return False
    if node.resolution and node.resolution.is_unconfirmed:  # it is marked already
        return False
    is_bounded = any(tensor.extent and tensor.extent.max_elements is not None for tensor in node.outputs)
    if model.states_shapes and not (node.is_stale or node.is_uninferred or is_bounded):
        return False
    from aicpu_engine.ops.tables import ge

    return node.type in ge.rules and ge.rules[node.type].is_unconfirmed


def _apply_inference(node: Node, op: OpDesc, result: OpResult, model: Model, options: Options) -> None:
    explained = set()  # the report says once why these have no bound, so no op repeats it
    for tensor, output in zip(node.outputs, result.outputs, strict=False):
        if tensor.lacks_shape and options.strict:
            raise unsafe_error(tensor.index, [UNINFERRED])
        if tensor.extent:
            output.origins = tensor.extent.origins
            if output.max_size is None and (node.is_stale or not model.states_shapes):
                explained.add(tensor.index)
    _set_safe_sizes(op, result, safe_sizes(node, on_aicpu=True))
    if explained:
        result.warnings = [
            warning
            for warning in result.warnings
            if warning.output not in explained
            or (warning.code == "BOUND_OVERFLOW" and result.outputs[warning.output or 0].max_size is None)
        ]


def _set_safe_sizes(op: OpDesc, result: OpResult, sizes: list[int | None]) -> None:
    """Put in the safe sizes that know more than the descriptors. An output that gains one gets its warnings anew."""
    gained = []
    for index, (output, size) in enumerate(zip(result.outputs, sizes, strict=False)):
        if size != output.max_size:
            gained += [index] * (output.max_size is None)
            _set_safe_size(output, size)
    if gained:
        outdated = set(gained)
        result.warnings = [warning for warning in result.warnings if warning.output not in outdated]
        for index in gained:
            result.warnings += output_warnings(op, index, (op.outputs or ())[index], result.outputs[index])


def _set_safe_size(output: OutputSize, size: int | None) -> None:
    output.max_size = size
    if output.bound != "deferred" and (size is None or output.size < size):
        output.bound = "none"
    elif output.bound == "none":
        output.bound = "upper"
