"""The engine that GE would give an op: AI Core if its table takes the op, or else the cheapest AICPU kernel."""

from collections.abc import Iterator
from itertools import product

from aicpu_engine.chips.target import Target
from aicpu_engine.descriptors import OpDesc, TensorDesc, unchecked
from aicpu_engine.dtypes import DataType
from aicpu_engine.kernels.ai_core import AiCoreTables
from aicpu_engine.kernels.ai_core_check import Operand, Signature, Verdict, judge, lists_its_dtypes
from aicpu_engine.kernels.ai_core_entries import AiCoreEntry
from aicpu_engine.kernels.doubts import MayLackKernel, NoKernel, Uncertain
from aicpu_engine.kernels.engines import HOST
from aicpu_engine.kernels.selection import Candidate
from aicpu_engine.kernels.shipped import LIBS, shipped_candidates
from aicpu_engine.kernels.tree import OppTree
from aicpu_engine.ops.engine_advice import advice
from aicpu_engine.ops.ge_types import with_twins
from aicpu_engine.results import Kernel, Placement

_INT32, _BF16 = DataType.DT_INT32, DataType.DT_BF16


class EngineChooser:
    def __init__(self, tree: OppTree, target: Target, uses_shipped: bool = False) -> None:
        self.tables = AiCoreTables(tree, target.family, uses_shipped)
        self.uses_shipped = uses_shipped
        self._tree, self._target = tree, target
        self._shipped_libs = set(LIBS) - tree.libs_found if uses_shipped else set()
        self._release = f" in {self.tables.shipped.release}" if self.tables.shipped else ""

    def choose(self, forms: list[Signature], kernel: Kernel | None, is_resolved: bool, is_replaced: bool) -> Placement:
        """`forms` are the GE ops that the op can be. If `is_resolved`, `kernel` is the tree's verdict on the first.

        If `is_replaced`, a closed pass of ATC's rewrites the op, so the forms are only our guess.
        """
        verdicts = list(self._verdicts(forms))
        if takers := [item for item in verdicts if item[2].refusal is None]:
            return self._accepted(*min(takers, key=lambda item: item[2].in_doubt is not None))
        misses = (f"AI Core's {op.type} {verdict.refusal}" for op, _, verdict in verdicts)
        cause = next(misses, f"AI Core has no {forms[0].type}") + self._release
        if any(item.dtype is DataType.DT_UNDEFINED for item in forms[0].outputs[:1]) and not kernel:
            return Placement("UNKNOWN", forms[0].type, "Its dtypes are not known, so neither is its engine.")
        remedy = f" To move it to AI Core, {way}." if (way := advice(forms, self._is_surely_taken)) else ""
        found = [(forms[0], kernel)] if kernel else []
        for at, op in enumerate(forms):
            own = [] if is_resolved and not at else self._tree.candidates.get(op.type, [])
            found += [(op, item.kernel) for item in own + self._shipped(op.type) if _takes(item, op)]
        if found and (verdicts or not is_replaced):
            op, taker = min(found, key=lambda pair: pair[1].lib == HOST)
            reason = f"{cause}, so {taker.lib} runs it.{remedy or ' Only another op would move it to AI Core.'}"
            return Placement("HOST" if taker.lib == HOST else "AICPU", op.type, reason)
        if is_replaced:
            return Uncertain("UNKNOWN", forms[0].type, "A pass of ATC's that is not public replaces it by other ops.")
        cause += ", and no AICPU kernel takes it"
        if verdicts and all(verdict.is_by_lists for _, _, verdict in verdicts):
            return NoKernel("UNKNOWN", forms[0].type, f"{cause}.{remedy}")
        effect = "ATC fails unless one of its passes rewrites the op"
        return MayLackKernel("UNKNOWN", forms[0].type, f"{cause}. {effect}.{remedy}")

    def _verdicts(self, forms: list[Signature]) -> Iterator[tuple[Signature, AiCoreEntry, Verdict]]:
        for op in with_twins(forms):
            for entry in self.tables.entries(op.type):
                yield op, entry, judge(entry, op, self._target)

    def _is_surely_taken(self, forms: list[Signature]) -> bool:
        return any(not (verdict.refusal or verdict.in_doubt) for _, _, verdict in self._verdicts(forms))

    def _shipped(self, op_type: str) -> list[Candidate]:
        """In an engine, an entry of the user's hides CANN's."""
        if not self._shipped_libs:
            return []
        hiding = {item.kernel.engine for item in self._tree.candidates.get(op_type, ())}
        found = shipped_candidates(op_type)
        return [item for item in found if item.kernel.lib in self._shipped_libs and item.kernel.engine not in hiding]

    def _accepted(self, op: Signature, entry: AiCoreEntry, verdict: Verdict) -> Placement:
        table = f"The AI Core table of {entry.vendor}" if entry.vendor else f"The AI Core table{self._release}"
        casts = " and ".join(f"{old} to {new}" for old, new in verdict.casts)
        if lists_its_dtypes(entry, op.type):
            how = f"once ATC casts {casts}" if casts else "with these dtypes and shapes"
            caveat = ", though the kernel's own check may still refuse it" if entry.has_own_check else ""
            reason = f"{table} takes {op.type} {how}{caveat}."
        else:
            doubt = f"may refuse {verdict.in_doubt}" if verdict.in_doubt else "is assumed to take the usual ones"
            reason = f"{table} has {op.type} but lists no dtypes: the kernel's own code decides, and {doubt}."
        if (wider := dict(verdict.casts).get(_BF16)) and not self._is_surely_taken(
            [Signature("Cast", (Operand(_BF16),), (Operand(wider),))]
        ):
            reason += (
                f" This chip's AI Core cannot cast {_BF16}, so the cast to {wider} that ATC adds may run on AICPU."
            )
            return Uncertain("AI_CORE", op.type, reason)
        return (Uncertain if verdict.in_doubt else Placement)("AI_CORE", op.type, reason)


def _takes(candidate: Candidate, op: Signature) -> bool:
    sides = product(_descriptors(op.inputs), _descriptors(op.outputs))
    return any(candidate.refusal(unchecked(OpDesc, op.type, "", *side, {}), False) is None for side in sides)


def _descriptors(operands: tuple[Operand, ...]) -> list[tuple[TensorDesc, ...]]:
    """Return the operands as they are, and with the integers that ATC converts as int32."""
    narrow = [_INT32 if item.is_converted and item.dtype is DataType.DT_INT64 else item.dtype for item in operands]
    return [tuple(TensorDesc(dtype, ()) for dtype in dtypes) for dtypes in ([item.dtype for item in operands], narrow)]
