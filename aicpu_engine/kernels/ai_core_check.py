"""Whether an entry of the AI Core table takes an op."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from aicpu_engine.chips.precision import FLOATS, KEEP_DTYPES
from aicpu_engine.chips.target import Target
from aicpu_engine.descriptors import UNKNOWN_RANK
from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.ai_core_entries import MATCHED_BY_COLUMN, AiCoreEntry, AiCorePort

_FLOAT, _HALF, _BF16 = FLOATS
# What an entry with no dtype lists may accept.
_USUAL = {*FLOATS, DataType.DT_BOOL} | {dtype for dtype in DataType if dtype.name.startswith(("DT_INT", "DT_UINT"))}
# What the kernel's code takes, where its entry lists nothing and that code has been read.
_IN_CODE = {"RealDiv": (*FLOATS, DataType.DT_INT32, DataType.DT_BOOL)}
_NEVER_TO_HALF = (KEEP_DTYPES, "allow_fp32_to_bf16", "allow_mix_precision_bf16")
_NEVER_TO_BF16 = (KEEP_DTYPES, "allow_fp32_to_fp16", "allow_mix_precision", "allow_mix_precision_fp16")
_KEEP_RANGE = ("force_fp32", "cube_fp16in_fp32out", "allow_mix_precision")  # the starts of the modes' names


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


class Verdict(NamedTuple):
    refusal: str | None = None  # None if the entry takes the op
    is_by_lists: bool = False  # it is refused for a dtype, by lists that leave no doubt
    in_doubt: DataType | None = None  # only the kernel's code can say whether it takes this dtype
    casts: tuple[tuple[DataType, DataType], ...] = ()  # each float dtype that passes only as another


def judge(entry: AiCoreEntry, op: Signature, target: Target) -> Verdict:
    inputs = list(_paired(entry.inputs, op.inputs))
    pairs = [
        (port, item.dtype) for port, item in (*inputs, *_paired(entry.outputs, op.outputs)) if not item.is_converted
    ]
    is_exact = op.type in MATCHED_BY_COLUMN and entry.lists_dtypes
    verdict = _by_column(pairs) if is_exact else _by_port(entry, op.type, pairs, target)
    if verdict.refusal:
        return verdict
    least_dim = min((operand.least_dim for operand in op.inputs + op.outputs), default=0)
    if least_dim < 0 and not entry.takes_unknown_dims:
        return Verdict("takes only static shapes")
    if least_dim == UNKNOWN_RANK and not entry.takes_unknown_rank:
        return Verdict("takes no unknown rank")
    varying = (port.name for port, operand in inputs if port.needs_constant and not operand.is_constant)
    return next((Verdict(f"needs a constant {name}") for name in varying), verdict)


def lists_its_dtypes(entry: AiCoreEntry, op_type: str) -> bool:
    return entry.lists_dtypes or bool(_in_code(entry, op_type))


def _in_code(entry: AiCoreEntry, op_type: str) -> tuple[DataType, ...]:
    return () if entry.vendor else _IN_CODE.get(op_type, ())


def _paired(ports: Sequence[AiCorePort], operands: Sequence[Operand]) -> Iterator[tuple[AiCorePort, Operand]]:
    """A dynamic port takes all the operands that the other ports leave."""
    repeats = max(len(operands) - len(ports), 0) + 1
    spread = [port for port in ports for _ in range(repeats if port.is_dynamic else 1)]
    return (pair for pair in zip(spread, operands, strict=False) if pair[1].dtype is not DataType.DT_UNDEFINED)


def _by_column(pairs: Sequence[tuple[AiCorePort, DataType]]) -> Verdict:
    pairs = [(port, dtype) for port, dtype in pairs if port.dtypes]
    if not pairs or tuple(dtype for _, dtype in pairs) in zip(*(port.dtypes for port, _ in pairs), strict=False):
        return Verdict()
    return Verdict(f"does not take {' with '.join(f'{dtype} for {port.name}' for port, dtype in pairs)}", True)


def _by_port(entry: AiCoreEntry, op_type: str, pairs: Sequence[tuple[AiCorePort, DataType]], target: Target) -> Verdict:
    casts = {}
    for port, dtype in pairs:
        listed = port.dtypes or _in_code(entry, op_type)
        if not listed and dtype not in _USUAL:
            return Verdict(f"lists no dtypes, and is unlikely to take {dtype} for {port.name}")
        if not port.dtypes and dtype is _BF16 and target.chip.takes_bf16 is False:
            listed = (_FLOAT, _HALF)
        if not listed or dtype in listed:
            continue
        wider = [other for peer, other in pairs if peer.is_promoted and (other.bits or 0) > (dtype.bits or 0)]
        stand_ins = [*_stand_ins(dtype, entry, target.precision_mode), *wider * port.is_promoted]
        taken = next((other for other in stand_ins if other in listed), None)
        if taken is None:
            return Verdict(f"does not take {dtype} for {port.name}", True)
        casts[dtype] = taken
    dtypes = [dtype for _, dtype in pairs]
    if lists_its_dtypes(entry, op_type) or any(dtype in FLOATS for dtype in dtypes):  # the others index or select
        return Verdict(casts=tuple(casts.items()))
    return Verdict(in_doubt=max(dtypes, key=lambda dtype: dtype.bits or 0, default=None))


def _stand_ins(dtype: DataType, entry: AiCoreEntry, mode: str) -> Iterator[DataType]:
    """Yield the dtypes that ATC would cast a float to. Integers never narrow."""
    if dtype in (_HALF, _BF16):
        yield _FLOAT
    if entry.needs_range and mode.startswith(_KEEP_RANGE):
        return
    if dtype in (_FLOAT, _BF16) and mode not in _NEVER_TO_HALF:
        yield _HALF
    if dtype is _FLOAT and mode not in _NEVER_TO_BF16:
        yield _BF16
