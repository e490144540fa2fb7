"""Whether an entry of the AI Core table takes an op."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aicpu_engine.descriptors import UNKNOWN_RANK
from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.ai_core import AiCoreEntry, AiCorePort

_FLOAT, _HALF = DataType.DT_FLOAT, DataType.DT_FLOAT16
# What an entry with no dtype lists is taken to accept.
_USUAL = {_FLOAT, _HALF, DataType.DT_BF16, DataType.DT_BOOL} | {
    dtype for dtype in DataType if dtype.name.startswith(("DT_INT", "DT_UINT"))
}


class Operand(NamedTuple):
    """An input or an output, as far as it decides an engine."""

    dtype: DataType
    least_dim: int = 0  # -1 if a dim is unknown, and -2 if the rank is
    is_constant: bool = False
    is_converted: bool = False  # ATC gives it the dtype that the kernel wants


class Signature(NamedTuple):
    type: str
    inputs: tuple[Operand, ...]
    outputs: tuple[Operand, ...]


def refusal(entry: AiCoreEntry, op: Signature, keeps_dtypes: bool) -> str | None:
    """Say why the entry does not take the op, or return None."""
    inputs = list(_paired(entry.inputs, op.inputs))
    pairs = [*inputs, *_paired(entry.outputs, op.outputs)]
    if reason := _dtype_refusal(pairs, keeps_dtypes):
        return reason
    least_dim = min((operand.least_dim for operand in op.inputs + op.outputs), default=0)
    if least_dim < 0 and not entry.takes_unknown_dims:
        return "takes only static shapes"
    if least_dim == UNKNOWN_RANK and not entry.takes_unknown_rank:
        return "takes no unknown rank"
    varying = (port.name for port, operand in inputs if port.needs_constant and not operand.is_constant)
    return next((f"needs a constant {name}" for name in varying), None)


def _paired(ports: Sequence[AiCorePort], operands: Sequence[Operand]) -> Iterator[tuple[AiCorePort, Operand]]:
    """A dynamic port takes all the operands that the other ports leave."""
    repeats = max(len(operands) - len(ports), 0) + 1
    spread = [port for port in ports for _ in range(repeats if port.is_dynamic else 1)]
    return (pair for pair in zip(spread, operands, strict=False) if pair[1].dtype is not DataType.DT_UNDEFINED)


def _dtype_refusal(pairs: Sequence[tuple[AiCorePort, Operand]], keeps_dtypes: bool) -> str | None:
    columns: dict[int, set[int]] = {}  # those still possible, by the length of the list
    seen: dict[str, None] = {}
    for port, operand in pairs:
        if operand.is_converted:
            continue
        given = f"{operand.dtype} for {port.name}"
        if not port.dtypes:
            if operand.dtype not in _USUAL:
                return f"lists no dtypes, and is unlikely to take {given}"
            continue
        passes_as = {operand.dtype}
        if operand.dtype in (_HALF, DataType.DT_BF16) or (operand.dtype is _FLOAT and not keeps_dtypes):
            passes_as.add(_HALF if operand.dtype is _FLOAT else _FLOAT)
        matching = {index for index, dtype in enumerate(port.dtypes) if dtype in passes_as}
        if not matching:
            return f"does not take {given}"
        left = columns[len(port.dtypes)] = columns.get(len(port.dtypes), matching) & matching
        if not left:
            return f"does not take {given} with {' and '.join(seen)}"
        seen[given] = None
    return None
