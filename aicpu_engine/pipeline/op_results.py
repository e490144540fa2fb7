"""One descriptor's result: GE's numbers, and beside them what its resolution adds."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from aicpu_engine.descriptors import OpDesc, TensorDesc
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.inference.safe_bytes import data_bytes, element_bits
from aicpu_engine.pipeline.options import Options
from aicpu_engine.results import OpResult, OutputSize
from aicpu_engine.sizing.diagnose import explain, output_warnings
from aicpu_engine.sizing.op import size_outputs

if TYPE_CHECKING:
    from aicpu_engine.ir.model import Resolution
    from aicpu_engine.symbolic.descriptions import Extent


def size_one(op: OpDesc, options: Options, resolution: "Resolution | None" = None) -> OpResult:
    result = size_outputs(op, options.strict)
    if resolution:
        result.kernel, result.origin = resolution.kernel, resolution.origin
        result.workspace = [*resolution.workspace]
        if resolution.extents and any(resolution.extents):
            set_safe_sizes(op, result, map(_safe_bytes, op.outputs or (), resolution.extents))
        if resolution.notes:
            result.warnings += resolution.notes
    if options.explain:
        for output in result.outputs:
            output.explanation = explain(output)
        if resolution and resolution.is_unconfirmed:
            mark_unconfirmed(result)
    return result


def _safe_bytes(desc: TensorDesc, extent: "Extent | None") -> int | None:
    return data_bytes(desc, extent, element_bits(desc.dtype, True))


def check_bounds(result: OpResult) -> None:
    """Raise AicpuError for the first output that has no safe size."""
    for index, output in enumerate(result.outputs):
        if output.max_size is None:
            causes = [warning.message for warning in result.warnings if warning.output == index]
            if output.origins:
                causes.append(f"It varies with {', '.join(output.origins)}.")
            reason = " ".join(["bounds are required, but this output has no safe size.", *causes])
            raise AicpuError(ErrorCode.UNSAFE_SIZE, reason, ("outputs", index))


def mark_unconfirmed(result: OpResult) -> None:
    for output in result.outputs:
        output.explanation = f"{output.explanation}; unconfirmed: no run has confirmed the rule for {result.type}"


def set_safe_sizes(op: OpDesc, result: OpResult, sizes: Iterable[int | None]) -> None:
    """Put in the safe sizes that know more than the descriptors. An output that gains one gets its warnings anew."""
    gained = []
    for index, (output, size) in enumerate(zip(result.outputs, sizes)):  # noqa: B905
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
