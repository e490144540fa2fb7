"""Checking an op's tensors against the dtypes and formats that its registration allows."""

from collections.abc import Iterator, Sequence
from typing import Literal

from aicpu_engine.descriptors import TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ops.declarations import Registration

Side = Literal["inputs", "outputs"]


def check_ports(side: Side, tensors: Sequence[TensorDesc], registration: Registration) -> None:
    """An omitted input passes, and so does any format where the tensor states none."""
    for index, tensor in enumerate(tensors):
        if tensor.dtype is not DataType.DT_UNDEFINED:
            for key, allowed, found in _faults(side, index, tensor, registration):
                reason = f"{registration.op_type} takes {', '.join(sorted(allowed))} here, not {found}"
                raise AicpuError(ErrorCode.UNSUPPORTED_OP, reason, (side, index, key))


def _faults(side: Side, index: int, tensor: TensorDesc, limits: Registration) -> Iterator[tuple[str, list[str], str]]:
    is_input, layout = side == "inputs", tensor.format and tensor.format.upper()
    for dtypes in (limits.input_dtypes if is_input else limits.output_dtypes)[index : index + 1]:
        if dtypes is not None and tensor.dtype not in dtypes:
            yield "dtype", list(dtypes), str(tensor.dtype)
    for formats in (limits.input_formats if is_input else limits.output_formats)[index : index + 1]:
        if formats is not None and layout and layout not in formats:
            yield "format", list(formats), str(tensor.format)
    is_weight = is_input and tensor.const_value is not None
    if is_weight and limits.weight_formats and layout and layout not in limits.weight_formats:
        yield "format", [f"a weight in {name}" for name in limits.weight_formats], str(tensor.format)
    for pairs in (limits.input_limits if is_input else limits.output_limits)[index : index + 1]:
        if pairs is not None and not any(tensor.dtype is dtype and layout in (None, name) for dtype, name in pairs):
            key = "format" if any(tensor.dtype is dtype for dtype, _ in pairs) else "dtype"
            found = f"{tensor.dtype} in {tensor.format}" if layout else str(tensor.dtype)
            yield key, [f"{dtype} in {name}" for dtype, name in pairs], found
