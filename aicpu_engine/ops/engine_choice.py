"""The engine that GE would give an op: AI Core if its table takes the op, or else the cheapest AICPU kernel."""

from collections.abc import Callable, Iterator
from itertools import combinations, product

from aicpu_engine.descriptors import OpDesc, TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.ai_core import AiCoreEntry, AiCoreTables
from aicpu_engine.kernels.ai_core_check import Operand, Signature, refusal
from aicpu_engine.kernels.engines import HOST
from aicpu_engine.kernels.tree import OppTree
from aicpu_engine.ops.ge_types import with_twins
from aicpu_engine.results import Kernel, Placement
from aicpu_engine.target import KEEP_DTYPES, Target

_INT32 = DataType.DT_INT32
_OTHER_INTEGERS = "INT64 UINT64 UINT32 INT16 UINT16 INT8 UINT8"
_REPLACEMENTS = {
    DataType.DT_DOUBLE: DataType.DT_FLOAT,
    DataType.DT_FLOAT: DataType.DT_FLOAT16,
    DataType.DT_BF16: DataType.DT_FLOAT16,
    **{DataType[f"DT_{name}"]: _INT32 for name in _OTHER_INTEGERS.split()},
}
_MAX_INPUTS_TO_FIX = 5

_Change = Callable[[Signature], Signature]


class EngineChooser:
    def __init__(self, tree: OppTree, target: Target) -> None:
        self.tables = AiCoreTables(tree, target.family)
        self._tree = tree
        self._keeps_dtypes = target.precision_mode == KEEP_DTYPES

    def choose(self, forms: list[Signature], kernel: Kernel | None, is_resolved: bool) -> Placement:
        """`forms` are the GE ops that the op can be. If `is_resolved`, `kernel` is the verdict on the first."""
        misses = []
        for op, entry, miss in self._verdicts(forms):
            if miss is None:
                return Placement("AI_CORE", op.type, _accepted(op, entry))
            misses.append(f"AI Core's {op.type} {miss}")
        cause = misses[0] if misses else f"AI Core has no {forms[0].type}"
        remedy = self._remedy(forms)
        found = [(forms[0], kernel)] if kernel else []
        found += [(op, taker) for op in forms[is_resolved:] for taker in self._aicpu_kernels(op)]
        if not found:
            effect = "ATC fails unless one of its passes rewrites the op"
            return Placement("UNKNOWN", forms[0].type, f"{cause}, and no AICPU kernel takes it. {effect}.{remedy}")
        op, taker = min(found, key=lambda pair: pair[1].lib == HOST)
        remedy = remedy or " Only another op would move it to AI Core."
        return Placement("HOST" if taker.lib == HOST else "AICPU", op.type, f"{cause}, so {taker.lib} runs it.{remedy}")

    def _verdicts(self, forms: list[Signature]) -> Iterator[tuple[Signature, AiCoreEntry, str | None]]:
        for op in with_twins(forms):
            for entry in self.tables.entries(op.type):
                yield op, entry, refusal(entry, op, self._keeps_dtypes)

    def _aicpu_kernels(self, op: Signature) -> Iterator[Kernel]:
        for candidate in self._tree.candidates.get(op.type, ()):
            sides = product(_descriptors(op.inputs), _descriptors(op.outputs))
            if any(candidate.refusal(unchecked(OpDesc, op.type, "", *side, {}), False) is None for side in sides):
                yield candidate.kernel

    def _remedy(self, forms: list[Signature]) -> str:
        """Advise only the fewest changes after which the table does take the op."""
        changes = _changes(forms[0])
        for count in (1, 2, 3):
            for chosen in combinations(changes, count):
                changed = forms
                for advice in chosen:
                    changed = list(map(changes[advice], changed))
                if any(miss is None for _, _, miss in self._verdicts(changed)):
                    return f" To move it to AI Core, {' and '.join(chosen)}."
        return ""


def _accepted(op: Signature, entry: AiCoreEntry) -> str:
    table = f"The AI Core table of {entry.vendor}" if entry.vendor else "The AI Core table"
    if not any(port.dtypes for port in entry.inputs + entry.outputs):
        is_wide = any(item.dtype.name.endswith("INT64") and not item.is_converted for item in op.inputs[:1])
        doubt = "may refuse 64-bit integers" if is_wide else "is assumed to take the usual ones"
        return f"{table} has {op.type} but lists no dtypes: the kernel's own code decides, and {doubt}."
    caveat = ", though the kernel's own check may still refuse it" if entry.has_own_check else ""
    return f"{table} takes {op.type} with these dtypes and shapes{caveat}."


def _descriptors(operands: tuple[Operand, ...]) -> list[tuple[TensorDesc, ...]]:
    """Return the operands as they are, and with the integers that ATC converts as int32."""
    narrow = [_INT32 if item.is_converted and item.dtype is DataType.DT_INT64 else item.dtype for item in operands]
    return [tuple(TensorDesc(dtype, ()) for dtype in dtypes) for dtypes in ([item.dtype for item in operands], narrow)]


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
