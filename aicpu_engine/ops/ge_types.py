"""The GE ops that an op can be compiled as. Only placement reads this: a result keeps the op's own type."""

from collections.abc import Iterator

from aicpu_engine.dtypes import DataType
from aicpu_engine.ir.model import GE, ONNX
from aicpu_engine.kernels.ai_core_check import Operand, Signature
from aicpu_engine.ops.records import SAME
from aicpu_engine.ops.tables import built_in_record

DECIDING_ATTRS = ("upper", "direction", "mode")  # all that `onnx_forms` reads
_MADE_BY_ATC = Operand(DataType.DT_INT32, is_constant=True, is_converted=True)


def onnx_forms(op: Signature, rank: int, attrs: dict[str, object]) -> list[Signature]:
    """Return nothing for an op whose GE type is not known. `rank` is that of the first input."""
    record = built_in_record(ONNX, op.type)
    listed = (rank == 5 and record.ge_types_3d) or record.ge_types.replace(SAME, op.type)
    if op.type == "Trilu" and attrs.get("upper") == 0:
        listed = "Tril:0"
    elif op.type == "BitShift":
        listed = "LeftShift" if attrs.get("direction") == "LEFT" else "RightShift"
    elif op.type == "Resize" and rank != 5 and attrs.get("mode", "nearest") in ("nearest", b"nearest"):
        listed = "ResizeNearestNeighborV2:0_"
    elif op.type == "Xor":  # the parser casts to int32 and back
        sides = (tuple(item._replace(dtype=DataType.DT_INT32) for item in side) for side in (op.inputs, op.outputs))
        op = Signature(op.type, *sides)
    return listed_forms(with_dictated_dtypes(op, op.type), listed)


def listed_forms(op: Signature, listed: str) -> list[Signature]:
    """`listed` is written as a record's `ge_types`."""
    forms = []
    for ge_type, _, order in (item.partition(":") for item in listed.split()):
        given = {str(index): operand for index, operand in enumerate(op.inputs)} | {"_": _MADE_BY_ATC}
        inputs = tuple(given[key] for key in order if key in given) if order else op.inputs
        forms.append(Signature(ge_type, inputs + (_MADE_BY_ATC,) * (ge_type == "ConcatV2"), op.outputs))
    return forms


def with_dictated_dtypes(op: Signature, onnx_type: str) -> Signature:
    record = built_in_record(ONNX, onnx_type)
    inputs, outputs = record.converted_inputs, record.converted_outputs
    return Signature(op.type, _converted(op.inputs, inputs), _converted(op.outputs, outputs))


def _converted(operands: tuple[Operand, ...], indexes: str) -> tuple[Operand, ...]:
    chosen = set(map(int, indexes))
    return tuple(item._replace(is_converted=True) if at in chosen else item for at, item in enumerate(operands))


def ge_forms(op: Signature) -> list[Signature]:
    return [op, *(op._replace(type=later) for later in built_in_record(GE, op.type).ge_types.split())]


def with_twins(forms: list[Signature]) -> Iterator[Signature]:
    """Yield each form, and then its twin that takes attrs if the inputs that it drops are constants."""
    for op in forms:
        record = built_in_record(GE, op.type)
        op = op._replace(outputs=_converted(op.outputs, record.converted_outputs))
        if record.pads_outputs:
            op = op._replace(outputs=tuple(item._replace(least_dim=0) for item in op.outputs))
        yield op
        if kept := record.twin_inputs:
            dropped = list(op.inputs)
            del dropped[kept]
            if all(operand.is_constant or operand.dtype is DataType.DT_UNDEFINED for operand in dropped):
                yield Signature(record.twin or f"{op.type}D", op.inputs[kept], op.outputs)
