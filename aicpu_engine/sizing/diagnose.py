"""The words for a size that cannot be taken at face value: cause first, then remedy."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from aicpu_engine.descriptors import UNKNOWN_RANK, OpDesc, TensorDesc
from aicpu_engine.dtypes import SUB_BYTE
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.results import Notice, OutputSize
from aicpu_engine.sizing.bounds import upper_dims
from aicpu_engine.sizing.helpers import NO_TILING, SHAPE_TYPE, UNKNOWN_SHAPE, is_no_tiling
from aicpu_engine.text import counted, dims_text, quoted
from aicpu_engine.warning_codes import WarningCode

_SOURCES = {"shape": "the shape", "shape_range": "the range's upper bounds", "max_shape": "max_shape"}


def counted_dims(output: OutputSize) -> tuple[list[int], int | None]:
    """Return the dims that GE multiplied, and the axis at which it stopped, if it did."""
    dims = list(output.shape) if output.rule == "shape" else [high for _, high in output.shape_range]
    stop = next((axis for axis, dim in enumerate(dims) if dim < 0), None)
    return dims[:stop], stop


def explain(output: OutputSize) -> str:
    """Show the arithmetic behind `output.size`."""
    if output.rule == "result_summary":
        return f"{output.size} bytes, a ResultSummary (shape type 4); the data is allocated at run time"
    dims, stop = counted_dims(output)
    factors = " x ".join([*map(str, dims or [1]), counted(output.dtype.aicpu_size or 0, "byte")])
    text = f"{factors} ({output.dtype}), from {_SOURCES[output.rule]}"
    return text if stop is None else f"{text}, stopping at unknown dim {stop}"


def unreadable_shape_type(attrs: Mapping[str, Any]) -> AicpuError:
    found = f"it is {quoted(attrs[SHAPE_TYPE])}" if SHAPE_TYPE in attrs else "it is missing"
    reason = f"with {UNKNOWN_SHAPE} present GE reads this attr as an int32, but {found}; give an integer from 1 to 4"
    return AicpuError(ErrorCode.INVOKE_GRAPH_ITF_FAILED, reason, ("attrs", SHAPE_TYPE))


def unsafe_error(index: int, warnings: list[Notice]) -> AicpuError:
    causes = " ".join(warning.message for warning in warnings)
    return AicpuError(
        ErrorCode.UNSAFE_SIZE, f"strict mode refuses a size that may be too small. {causes}", ("outputs", index)
    )


def attr_warnings(attrs: Mapping[str, Any]) -> list[Notice]:
    """Warn of the three sizing attrs where GE reads something other than what they seem to say."""
    found = []
    if attrs.get(UNKNOWN_SHAPE, True) is not True:
        found.append(
            f"{UNKNOWN_SHAPE} is {quoted(attrs[UNKNOWN_SHAPE])}, but GE tests only that it is present, "
            "so it counts as true. Make it the bool true, or remove it."
        )
    if type(attrs.get(SHAPE_TYPE, 0)) is not int:
        found.append(f"{SHAPE_TYPE} is {quoted(attrs[SHAPE_TYPE])}, which GE cannot read. Give an integer from 1 to 4.")
    if type(attrs.get(NO_TILING, False)) is not bool:
        found.append(
            f"{NO_TILING} is {quoted(attrs[NO_TILING])}, which GE cannot read as a bool, "
            "so it counts as false. Write true or false."
        )
    return [Notice(WarningCode.ATTR_MISREAD, None, message) for message in found]


def output_warnings(op: OpDesc, index: int, tensor: TensorDesc, output: OutputSize) -> list[Notice]:
    """Return every warning that applies to one output."""
    upper, conflicts = upper_dims(tensor)
    if has_origin_range := bool(conflicts) and _has_origin_range(tensor):
        conflicts = upper_dims(replace(tensor, shape_range=()))[1]
    found = [
        (
            WarningCode.SHAPE_CONFLICT,
            f"The descriptor contradicts itself: {conflict}. GE does not check this; make them agree.",
        )
        for conflict in conflicts
    ]
    if has_origin_range and (output.bound == "none" or output.max_size is None):
        found.append((WarningCode.ORIGIN_RANGE, _origin_range(tensor, output)))
    limits = zip(tensor.shape, tensor.shape_range, tensor.max_shape, strict=False)
    if not (conflicts or has_origin_range) and any(dim < 0 <= limit < high for dim, (_, high), limit in limits):
        message = (
            f"max_shape {dims_text(tensor.max_shape)} is below shape_range {dims_text(tensor.shape_range)}, and "
            "max_size takes it at its word. Raise max_shape if the data can fill the range."
        )
        found.append((WarningCode.RANGE_CAPPED, message))
    if min(tensor.shape, default=0) < UNKNOWN_RANK:
        found.append(
            (WarningCode.SHAPE_CONFLICT, f"The shape {dims_text(tensor.shape)} has a dim below -2. Correct it.")
        )
    if output.rule != "result_summary":
        stop = counted_dims(output)[1]
        ignored = output.rule == "shape" and stop is not None and bool(tensor.shape_range) and not has_origin_range
        if stop is not None and not (ignored and min(upper) >= 0):
            found.append((WarningCode.UNKNOWN_DIM, _stopped(output, stop, upper)))
        if ignored:
            found.append((WarningCode.RANGE_IGNORED, _range_ignored(op, output)))
        if output.max_size is None and min(upper, default=0) >= 0:
            found.append(
                (WarningCode.BOUND_OVERFLOW, f"The largest shape, {dims_text(upper)}, passes int64 bytes. Narrow it.")
            )
        if output.bound == "none" and is_no_tiling(op):
            found.append((WarningCode.NO_TILING_UNDERALLOCATION, _under_allocated(output)))
        if output.dtype in SUB_BYTE:
            message = (
                f"{output.dtype} is {counted(output.dtype.bits or 0, 'bit')} wide, but the AICPU engine gives each "
                "element a byte, where other engines pack them. Allocate this size for an AICPU output."
            )
            found.append((WarningCode.SUB_BYTE_DTYPE, message))
    return [Notice(code, index, message) for code, message in found]


def _has_origin_range(tensor: TensorDesc) -> bool:
    """Whether a range that does not suit the shape is that of the origin shape, which GE keeps as it pads a tensor."""
    layout = (tensor.format or "").upper()
    is_padded = "C0" in layout or "FRACTAL" in layout
    limits_no_dim = len(tensor.shape_range) != len(tensor.shape) or min(tensor.shape, default=0) >= 0
    return is_padded and bool(tensor.shape_range) and limits_no_dim


def _origin_range(tensor: TensorDesc, output: OutputSize) -> str:
    cause = f"shape_range is that of the origin shape, and leaves out the padding of {tensor.format}"
    if output.max_size is None:
        return f"{cause}, so it gives no safe size. Give a range or a max_shape for the dims {dims_text(tensor.shape)}."
    return f"{cause}. Allocate max_size, {counted(output.max_size, 'byte')}."


def _stopped(output: OutputSize, stop: int, upper: list[int]) -> str:
    unknown_rank = UNKNOWN_RANK in output.shape
    place = "the unknown rank" if unknown_rank else f"unknown dim {stop} of {_SOURCES[output.rule]}"
    cause = f"GE stops multiplying at {place}, so the size {output.size} is a placeholder."
    open_axes = [str(axis) for axis, dim in enumerate(upper) if dim < 0]
    if unknown_rank:
        return f"{cause} Give the shape a rank, and each unknown dim a limit in shape_range or max_shape."
    if output.max_size is not None:
        return f"{cause} Allocate max_size, {counted(output.max_size, 'byte')}, which is always enough."
    which = f"dim{'s' if len(open_axes) > 1 else ''} {', '.join(open_axes or [str(stop)])}"
    return f"{cause} Give {which} an upper limit in shape_range, or in a descriptor's max_shape."


def _range_ignored(op: OpDesc, output: OutputSize) -> str:
    if UNKNOWN_SHAPE in op.attrs:
        cause = f"{SHAPE_TYPE} is {op.attrs[SHAPE_TYPE]} and only type 3 reads a range"
        remedy = "give max_shape"
    else:
        cause = f"the op has no {UNKNOWN_SHAPE} attr"
        remedy = f"set {UNKNOWN_SHAPE} to true and {SHAPE_TYPE} to 3, or give max_shape"
    placeholder = f"GE ignores shape_range, as {cause}, so the size {output.size} is a placeholder."
    if output.max_size is None:
        return f"{placeholder} Once the range has limits, allocate max_size; in a descriptor you can also {remedy}."
    safe = counted(output.max_size, "byte")
    return f"{placeholder} Allocate max_size, {safe}; or, in a descriptor, {remedy} to have GE size for the limit."


def _under_allocated(output: OutputSize) -> str:
    need = "has no bound" if output.max_size is None else f"can need {counted(output.max_size, 'byte')}"
    return (
        f"With {NO_TILING} GE does not size this output again at run time: {counted(output.size, 'byte')} is the "
        f"allocation, and the data {need}. Give the output a max_shape that covers it."
    )
