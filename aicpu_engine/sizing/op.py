"""SetOutPutsSize: the sizes of an op's outputs, and how far each can be trusted."""

from collections.abc import Mapping
from typing import Any

from aicpu_engine.arguments import conformed
from aicpu_engine.descriptors import INT64_MAX, UNKNOWN_DIM, UNKNOWN_RANK, OpDesc, TensorDesc, invalid, parse_op
from aicpu_engine.dtypes import SUB_BYTE, DataType
from aicpu_engine.errors import AicpuError
from aicpu_engine.results import Bound, Notice, OpResult, OutputSize, SizeRule
from aicpu_engine.sizing.bounds import largest_size, upper_dims
from aicpu_engine.sizing.diagnose import attr_warnings, output_warnings, unreadable_shape_type, unsafe_error
from aicpu_engine.sizing.helpers import NO_TILING, SHAPE_TYPE, UNKNOWN_SHAPE
from aicpu_engine.sizing.tensor import size_from_dims
from aicpu_engine.text import quoted

ALIGNMENT = 64
RESULT_SUMMARY_BYTES = 32
DEPEND_SHAPE_RANGE = 3
DEPEND_COMPUTE = 4

_WHOLE_BYTES = {dtype: dtype.aicpu_size for dtype in DataType if dtype not in SUB_BYTE}


def size_op(op: OpDesc | Mapping[str, Any], *, strict: bool = False) -> OpResult:
    """Size an op's outputs as GE does, and say whether each size is safe to allocate.

    Raises AicpuError where GE fails, for a malformed descriptor, and, with `strict`,
    for an output whose `bound` is "none".

    >>> size_op({"type": "Abs", "outputs": [{"dtype": "float32", "shape": [2, 3]}]}).output_memsize_vector
    [24]
    """
    if not isinstance(op, (dict, OpDesc, Mapping)):
        raise invalid(f"expected an object, found {quoted(op)}").within("op")
    return size_outputs(parse_op(op), strict if type(strict) is bool else conformed(strict, bool, "strict"))


def size_outputs(op: OpDesc, strict: bool) -> OpResult:
    """The whole rule in one function, as a batch spends half its time here and calls are dear."""
    if op.outputs is None:
        raise invalid(
            "missing; an op cannot be sized without its outputs. Give them, or infer them with --resolve", "outputs"
        )

    warnings: list[Notice] = []
    shape_type, summarised = 0, False
    if attrs := op.attrs:
        declared, no_tiling = attrs.get(SHAPE_TYPE, 0), attrs.get(NO_TILING, False)
        if UNKNOWN_SHAPE in attrs:  # GE tests only that it is there
            if SHAPE_TYPE not in attrs or type(declared) is not int or not -(2**31) <= declared < 2**31:
                raise unreadable_shape_type(attrs)
            shape_type = declared
            summarised = declared == DEPEND_COMPUTE and no_tiling is not True
        if attrs.get(UNKNOWN_SHAPE, True) is not True or type(declared) is not int or type(no_tiling) is not bool:
            warnings = attr_warnings(attrs)

    sizes: list[int] = []
    outputs: list[OutputSize] = []
    unknown = False
    rule: SizeRule
    bound: Bound
    for tensor in op.outputs:
        dtype, shape, ranges = tensor.dtype, tensor.shape, tensor.shape_range

        # Most outputs have fixed dims and nothing else, so every rule agrees and there is nothing to warn of.
        if not (summarised or ranges or tensor.max_shape) and (size := _WHOLE_BYTES.get(dtype)):
            for dim in shape:
                if dim <= 0 or (size := size * dim) > INT64_MAX:
                    break
            else:
                sizes.append(size)
                outputs.append(OutputSize(dtype, shape, size, "shape", "exact", size, (), tensor.name))
                continue

        # Most others have a limit for each unknown dim, which GE reads.
        if shape_type == DEPEND_SHAPE_RANGE and not tensor.max_shape and (size := _size_of_sound_range(tensor)):
            unknown = True
            sizes.append(size)
            outputs.append(OutputSize(dtype, shape, size, "shape_range", "upper", size, ranges, tensor.name))
            continue

        # GE's number, by the first of its four rules that applies.
        try:
            if summarised:
                rule, size, complete = "result_summary", RESULT_SUMMARY_BYTES, True
            elif tensor.max_shape:
                rule, ranges = "max_shape", tuple(zip(tensor.max_shape, tensor.max_shape))  # noqa: B905
                size, complete = size_from_dims(dtype, tensor.max_shape)
            elif ranges and shape_type == DEPEND_SHAPE_RANGE:
                rule = "shape_range"
                size, complete = size_from_dims(dtype, [high for _, high in ranges])
            else:
                rule = "shape"
                size, complete = size_from_dims(dtype, shape)
        except AicpuError as error:
            raise error.under("outputs", len(sizes), "dtype" if dtype.aicpu_size is None else rule) from None

        # Ours: what is always enough.
        unknown = unknown or UNKNOWN_DIM in shape or UNKNOWN_RANK in shape
        upper, conflicts = upper_dims(tensor) if ranges or tensor.max_shape else (shape, ())
        max_size = largest_size(dtype.aicpu_size, upper)
        if summarised:
            bound = "deferred"
        elif max_size is None or size < max_size:
            bound = "none"
        elif UNKNOWN_DIM not in shape and size == max_size:
            bound = "exact"
        else:
            bound = "upper"
        output = OutputSize(dtype, shape, size, rule, bound, max_size, ranges, tensor.name)
        if (
            conflicts
            or not complete
            or bound == "none"
            or dtype in SUB_BYTE
            or (tensor.max_shape and tensor.shape_range)
        ):
            found = output_warnings(op, len(outputs), tensor, output)
            if strict and bound == "none":
                raise unsafe_error(len(outputs), found)
            warnings += found
        sizes.append(size)
        outputs.append(output)

    if not unknown:  # `has_unknown_dim`, without the cost of a call
        for tensor in op.inputs:
            for dim in tensor.shape:
                if dim < 0 and dim >= UNKNOWN_RANK:
                    unknown = True
    return OpResult(op.name, op.type, sizes, [ALIGNMENT] * len(sizes), unknown, outputs, warnings)


def _size_of_sound_range(tensor: TensorDesc) -> int:
    """Return the bytes at the range's limits, or 0 unless it limits some unknown dims and repeats the others."""
    shape, ranges, size = tensor.shape, tensor.shape_range, _WHOLE_BYTES.get(tensor.dtype)
    if not size or len(ranges) != len(shape) or UNKNOWN_DIM not in shape:
        return 0
    for axis, (low, high) in enumerate(ranges):
        size *= high
        if not 0 <= low <= high or size > INT64_MAX or (shape[axis] != UNKNOWN_DIM and not low == shape[axis] == high):
            return 0
    return size
