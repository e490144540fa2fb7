"""From a framework's op to GE's ops: mapping by origin type, parsing, and one-to-many expansion."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc, parse_object, parse_tensors
from aicpu_engine.errors import AicpuError, ErrorCode, cannot_infer, rule_failure
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.hooks import Hooks, change_inputs
from aicpu_engine.ops.inference import Inferred, infer_framework_descriptor
from aicpu_engine.ops.registry import Registry, contents_of
from aicpu_engine.ops.tables import split_origin
from aicpu_engine.results import Notice, Origin
from aicpu_engine.sizing.op import DEPEND_SHAPE_RANGE
from aicpu_engine.symbolic.descriptions import Extent, agrees, filled, lacks_range, with_range

_DEEPEST = 16


class Step(msgspec.Struct, gc=False):
    """One GE op, with what its hooks say. An input is the very object that an earlier step has as an output."""

    op: OpDesc
    registration: Registration | None = None
    workspace: tuple[int, ...] | None = None
    origin: Origin | None = None
    shape_type: int | None = None  # that of the rule which gave its outputs
    extents: tuple[Extent | None, ...] = ()
    notes: tuple[Notice, ...] = ()
    is_unconfirmed: bool = False


class Lowered(NamedTuple):
    steps: list[Step]
    outputs: tuple[TensorDesc, ...] | None  # those of the op that was lowered


def is_incomplete(op: OpDesc) -> bool:
    for desc in op.outputs or ():  # faster than `any` for the one or two that most ops have
        if lacks_range(desc):
            return True
    return op.outputs is None


def only_inferred(op: OpDesc, hooks: Hooks) -> Step:
    """Return what `lower` would, for an incomplete GE op whose hooks can only infer."""
    step = _inferred(op, hooks.infer)
    step.registration = hooks.registration
    return step


def complete(op: OpDesc, hooks: Hooks, *, infers: bool = True) -> Step:
    """For a GE op, choose the implementation, infer what the outputs lack, update, and check dtypes and formats."""
    hooks.choose_implementation(op)
    hooks.check_inputs(op)
    step = _inferred(op, hooks.infer) if infers and is_incomplete(op) else Step(op)
    if (updated := hooks.update(step.op)).outputs != step.op.outputs:
        step.extents = ()
    hooks.check_outputs(updated)
    step.op, step.registration, step.workspace = updated, hooks.registration, hooks.workspace(updated)
    return step


def _inferred(op: OpDesc, infer: Callable[[OpDesc], Inferred | None]) -> Step:
    """An op that states its outputs gets only the ranges that they lack, and no rule refuses it."""
    try:
        found = infer(op)
    except Exception as error:
        refusal = rule_failure(error)
        if op.outputs is None or refusal.code == ErrorCode.PLUGIN_FAILED:
            raise refusal from refusal.__cause__
        found = None
    if found is None:
        return Step(op)
    if op.outputs is None:
        shape_type = found.shape_type or (DEPEND_SHAPE_RANGE if found.extents and any(found.extents) else None)
        step = Step(replace(op, outputs=found.outputs), shape_type=shape_type, extents=found.extents, notes=found.notes)
        step.is_unconfirmed = found.is_unconfirmed
        return step
    outputs, extents = list(op.outputs), list(found.extents[: len(op.outputs)])
    for index, ours in enumerate(found.outputs[: len(outputs)]):
        if lacks_range(outputs[index]) and agrees(outputs[index], ours.shape):
            outputs[index] = with_range(outputs[index], ours)
        elif extents:  # a plugin's own `infer` gives none
            extents[index] = None
    step = Step(replace(op, outputs=tuple(outputs)))
    step.extents, step.is_unconfirmed = tuple(extents), found.is_unconfirmed and any(extents)
    return step


def lower(op: OpDesc, registry: Registry, mapped: Registration | None = None, depth: int = 0) -> Lowered:
    """Return the GE ops that an op becomes. Its type is a GE type or else an origin type, as `mapped` can insist."""
    if depth > _DEEPEST:
        raise AicpuError(ErrorCode.PLUGIN_FAILED, f"{op.type}.expand goes on expanding, past {_DEEPEST} levels")
    is_descriptor = mapped is None
    mapped = mapped or (None if op.type in registry else contents_of(registry).by_origin(op.type))
    hooks = Hooks(registry, mapped.op_type if mapped else op.type)
    domain, opset, framework_type = split_origin(op.type)
    whole = Step(op)
    if domain and is_descriptor and is_incomplete(op) and not (hooks.infers_descriptors or hooks.plugin_rule):
        whole = _inferred(op, lambda given: infer_framework_descriptor(given, domain, opset, framework_type))
    lowered = _lower_to_steps(whole.op, hooks, registry, bool(mapped), depth)
    last = lowered.steps[-1]
    if whole.op is not op and last.op.outputs == whole.op.outputs:
        last.shape_type, last.extents, last.notes = whole.shape_type, whole.extents, whole.notes
    if mapped:
        for step in lowered.steps:
            step.origin = Origin(op.type, mapped.framework, mapped.imply_type)
    return lowered


def _lower_to_steps(given: OpDesc, hooks: Hooks, registry: Registry, is_mapped: bool, depth: int) -> Lowered:
    op = replace(given, type=hooks.op_type) if is_mapped else given
    if is_mapped and hooks.has("parse"):
        op = replace(op, attrs=dict(hooks.call("parse", parse_object, given)))
    if hooks.registration and hooks.registration.input_changes:
        op = change_inputs(op, hooks.registration.input_changes)
    if hooks.has("expand"):
        return _expand(op, hooks, registry, depth)
    step = complete(op, hooks)
    return Lowered([step], step.op.outputs)


def _expand(op: OpDesc, hooks: Hooks, registry: Registry, depth: int) -> Lowered:
    steps: list[Step] = []

    def emit(
        op_type: str,
        inputs: Sequence[TensorDesc],
        *,
        name: str = "",
        attrs: Mapping[str, Any] | None = None,
        outputs: Sequence[TensorDesc] | None = None,
    ) -> tuple[TensorDesc, ...]:
        copies = None if outputs is None else tuple(replace(t, name=None) for t in parse_tensors(outputs))
        part = OpDesc(op_type, name or f"{op.name}_{op_type}_{len(steps)}", tuple(inputs), copies, dict(attrs or {}))
        lowered = lower(part, registry, depth=depth + 1)
        steps.extend(lowered.steps)
        if lowered.outputs is None:
            raise cannot_infer(f"{op.type} expands to {op_type}, which has no rule; give emit its outputs")
        return lowered.outputs

    hooks.check_inputs(op)
    results = hooks.call("expand", parse_tensors, op, emit)
    if not steps:
        raise AicpuError(ErrorCode.PLUGIN_FAILED, f"{op.type}.expand emitted no op")
    # The op's own outputs, where it has them, take the place of those that stand for them.
    known = {id(result): filled(output, result) for result, output in zip(results, op.outputs or (), strict=False)}
    for step in steps if known else ():
        inputs, outputs = (tuple(known.get(id(t), t) for t in side or ()) for side in (step.op.inputs, step.op.outputs))
        step.op = replace(step.op, inputs=inputs, outputs=outputs)
    return Lowered(steps, tuple(known.get(id(result), result) for result in results))
