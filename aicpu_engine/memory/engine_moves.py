"""Which ops moved to or from AICPU between two plans, and how far that can be known."""

from collections import Counter
from collections.abc import Iterator

from aicpu_engine.memory.saved_plan import SavedPlan
from aicpu_engine.results import Record
from aicpu_engine.text import counted, printable
from aicpu_engine.warning_codes import WarningCode

_DOUBTS = (WarningCode.ENGINE_UNCERTAIN, WarningCode.NO_AI_CORE_TABLE)


class MovedOp(Record):
    """An op that is on AICPU in only one plan."""

    name: str
    """Its name in the plan that has it on AICPU."""
    type: str
    """Its op type."""
    in_both: bool
    """Whether the other plan has an op of this name. If not, it is new or was removed."""
    reason: str | None = None
    """Why it is on AICPU, if a chip was named."""


class AicpuVerdict(Record):
    """The answer to `no_new_aicpu`."""

    passes: bool
    """No op is new on AICPU, and the model did not change where its engines are not known."""
    new_ops: list[str]
    """The names in `to_aicpu`, without those of ops that were only renamed."""


def only_on_aicpu_in(plan: SavedPlan, other: SavedPlan) -> list[MovedOp]:
    """Ops can share a name, so each is matched only once."""
    unmatched, names = Counter(op.name for op in other.aicpu_ops), {*other.ops, *other.removed_ops}
    moved = []
    for op in plan.aicpu_ops:
        unmatched[op.name] -= 1
        if unmatched[op.name] < 0:
            moved.append(MovedOp(op.name, op.type, op.name in names, op.reason))
    return moved


def engine_doubts(before: SavedPlan, after: SavedPlan) -> Iterator[str]:
    """Yield why an op may have moved unseen."""
    earlier, later = _doubt(before), _doubt(after)
    if earlier and earlier == later:
        yield f"On both sides, {earlier}."
        return
    yield from (f"In the {side} model, {why}." for side, why in (("earlier", earlier), ("later", later)) if why)


def _doubt(plan: SavedPlan) -> str | None:
    if not plan.placed:
        if soc := plan.made_for and plan.made_for.soc_version:
            return printable(f"no op was placed for the {soc}, so the engines are a guess")
        return "no chip is named, so the engines are a guess; give --soc-version, also when you save a plan"
    if plan.unsure_ops:
        return f"the engine of {counted(sum(plan.unsure_ops.values()), 'op')} is not certain"
    if plan.refused or any(note.code in _DOUBTS for note in plan.warnings):
        return "some engines are not certain"
    return None


def judge_moves(before: SavedPlan, after: SavedPlan) -> AicpuVerdict:
    """An op counts as renamed if one of its type has left AICPU that was there for the same reason.

    Names that an exporter numbers shift when an op is added, so both names may be in both models. Where a plan gives
    no reasons, each must be in only one.
    """

    def kind(op: MovedOp) -> object:
        return (op.type, op.reason) if op.reason else None if op.in_both else op.type

    gone = Counter(map(kind, only_on_aicpu_in(before, after)))
    new = []
    for op in only_on_aicpu_in(after, before):
        if kind(op) and gone[kind(op)]:
            gone[kind(op)] -= 1
        else:
            new.append(op.name)
    return AicpuVerdict(not (new or after.refused or _may_hide_a_move(before, after)), new)


def _may_hide_a_move(before: SavedPlan, after: SavedPlan) -> bool:
    """A doubt that the earlier plan had too is no news, or a model with one such op could never pass."""
    if before.unsure_ops is not None and after.unsure_ops is not None:
        return bool(Counter(after.unsure_ops) - Counter(before.unsure_ops))
    return any(engine_doubts(before, after)) and _asks_more_of_the_engines(before, after)


def _inputs(plan: SavedPlan) -> set[tuple[str, object]]:
    return {(tensor.name, tensor.dtype) for tensor in plan.tensors if tensor.op_type == "Data"}


def _asks_more_of_the_engines(before: SavedPlan, after: SavedPlan) -> bool:
    """Whether the later model has a further op, another dtype, or another chip or precision."""
    old, new = before.model, after.model
    if not old or not new:  # the first plans of version 1 have no summary, and list the file's own ops
        op_counts = [sum(plan.model.op_types.values()) if plan.model else len(plan.ops) for plan in (before, after)]
        return op_counts[1] > op_counts[0] or _inputs(before) != _inputs(after)
    if Counter(new.op_types) - Counter(old.op_types):
        return True
    if [buffer.dtype for buffer in old.inputs] != [buffer.dtype for buffer in new.inputs]:
        return True
    if len({(made.soc_version, made.precision_mode) for made in (before.made_for, after.made_for) if made}) > 1:
        return True
    is_alike = before.version == after.version  # version 1 lists the file's dtypes, and not the compiler's
    return is_alike and bool(_tensor_kinds(after) - _tensor_kinds(before))


def _tensor_kinds(plan: SavedPlan) -> Counter[object]:
    bounded = [(tensor.op_type, tensor.dtype) for tensor in plan.tensors]
    return Counter([*bounded, *((tensor.op_type, tensor.dtype) for tensor in plan.unbounded_tensors)])
