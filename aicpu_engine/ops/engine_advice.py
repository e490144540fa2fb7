"""What a user could change so that AI Core takes an op."""

from collections.abc import Callable, Iterator
from itertools import combinations

from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.ai_core_check import Operand, Signature

_INT32, _FLOAT = DataType.DT_INT32, DataType.DT_FLOAT
_OTHER_INTEGERS = "INT64 UINT64 UINT32 INT16 UINT16 INT8 UINT8"
_REPLACEMENTS = {
    DataType.DT_DOUBLE: DataType.DT_FLOAT,
    DataType.DT_FLOAT: DataType.DT_FLOAT16,
    DataType.DT_BF16: DataType.DT_FLOAT16,
    **{DataType[f"DT_{name}"]: _INT32 for name in _OTHER_INTEGERS.split()},
}
_MAX_INPUTS_TO_FIX = 5

_Change = Callable[[Signature], Signature]


def advice(forms: list[Signature], is_taken: Callable[[list[Signature]], bool]) -> str:
    """Return the fewest changes after which the table takes the op, and a cast to float32 if that does too."""

    def fewest(start: list[Signature], changes: dict[str, _Change]) -> tuple[str, ...] | None:
        for chosen in (chosen for count in range(4) for chosen in combinations(changes, count)):
            changed = start
            for words in chosen:
                changed = list(map(changes[words], changed))
            if is_taken(changed):
                return chosen
        return None

    changes = _changes(forms[0])
    ways = [plain] if (plain := fewest(forms, changes)) else []
    others = {words: change for words, change in changes.items() if not words.startswith("use ")}
    for old, cast in _casts_to_float(forms[0]):
        rest = fewest(list(map(cast, forms)), others)
        if rest is not None and not (plain and set(plain) <= set(rest)):  # else the dtype was never the obstacle
            ways = [way for way in ways if way != (f"use {_FLOAT} instead of {old}", *rest)]
            ways.append((f"cast to float32 first, so as to use {_FLOAT} instead of {old}", *rest))
            break
    return ", or ".join(" and ".join(way) for way in ways)


def _casts_to_float(op: Signature) -> Iterator[tuple[DataType, _Change]]:
    """An index may share the data's dtype, so the first input is also tried alone."""

    def cast(old: DataType, input_count: int | None) -> _Change:
        def each(items: tuple[Operand, ...]) -> tuple[Operand, ...]:
            return tuple(i._replace(dtype=_FLOAT) if i.dtype is old and not i.is_converted else i for i in items)

        def change(form: Signature) -> Signature:
            inputs = each(form.inputs[:input_count])
            return Signature(form.type, inputs + form.inputs[len(inputs) :], each(form.outputs))

        return change

    for old in dict.fromkeys(item.dtype for item in op.inputs if not item.is_converted):
        if old not in (_FLOAT, DataType.DT_UNDEFINED) and (op.type != "Cast" or old is DataType.DT_FLOAT16):
            yield from ((old, cast(old, count)) for count in (None, 1))


def _changes(op: Signature) -> dict[str, _Change]:
    """Return what a user could change, by the words that advise it."""

    def everywhere(change: Callable[[Operand], Operand]) -> _Change:
        return lambda form: Signature(form.type, tuple(map(change, form.inputs)), tuple(map(change, form.outputs)))

    def retyped(old: DataType) -> _Change:
        return everywhere(lambda item: item._replace(dtype=_REPLACEMENTS[old]) if item.dtype is old else item)

    def constant(at: int) -> _Change:
        return lambda form: form._replace(
            inputs=tuple(item._replace(is_constant=True) if i == at else item for i, item in enumerate(form.inputs))
        )

    changes = {
        f"use {_REPLACEMENTS[item.dtype]} instead of {item.dtype}": retyped(item.dtype)
        for item in op.inputs + op.outputs
        if item.dtype in _REPLACEMENTS and not item.is_converted
    }
    if any(item.least_dim < 0 for item in op.inputs):
        changes["give it static shapes"] = everywhere(lambda item: item._replace(least_dim=0))
    for at, item in enumerate(op.inputs[:_MAX_INPUTS_TO_FIX]):
        if not item.is_constant:
            changes[f"make input {at} a constant"] = constant(at)
    return changes
