"""From a framework's op to GE's ops: mapping by origin type, parsing, and one-to-many expansion."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from aicpu_engine.descriptors import OpDesc, TensorDesc, parse_object, parse_tensors
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.ops.declarations import Registration
from aicpu_engine.ops.registry import Registry
from aicpu_engine.ops.rules import Rules, change_inputs, filled
from aicpu_engine.ops.shapes import cannot_infer
from aicpu_engine.results import Origin

_DEEPEST = 16


class Step(msgspec.Struct, gc=False):
    """One GE op, with what its rules say. An input is the very object that an earlier step has as an output."""

    op: OpDesc
    registration: Registration | None = None
    workspace: tuple[int, ...] | None = None
    origin: Origin | None = None


class Lowered(NamedTuple):
    steps: list[Step]
    outputs: tuple[TensorDesc, ...] | None  # those of the op that was lowered


def complete(op: OpDesc, registry: Registry) -> Step:
    """Apply the rules of an op that is a GE op already."""
    return _completed(op, Rules(registry, op))


def _completed(op: OpDesc, rules: Rules) -> Step:
    op = rules.complete(op)
    return Step(op, rules.registration, rules.workspace(op))


def lower(op: OpDesc, registry: Registry, mapped: Registration | None = None, depth: int = 0) -> Lowered:
    """Return the GE ops that an op becomes. Its type is a GE type or else an origin type, as `mapped` can insist."""
    if depth > _DEEPEST:
        raise AicpuError(ErrorCode.PLUGIN_FAILED, f"{op.type}.expand goes on expanding, past {_DEEPEST} levels")
    mapped = mapped or (None if op.type in registry else registry._by_origin(op.type))
    origin = mapped and Origin(op.type, mapped.framework, mapped.imply_type)
    given, op = op, replace(op, type=mapped.op_type) if mapped else op
    rules = Rules(registry, op)
    if mapped and rules.has("parse"):
        op = replace(op, attrs=dict(rules.call("parse", parse_object, given)))
    if rules.registration and rules.registration.input_changes:
        op = change_inputs(op, rules.registration.input_changes)
    if rules.has("expand"):
        lowered = _expand(op, rules, registry, depth)
    else:
        step = _completed(op, rules)
        lowered = Lowered([step], step.op.outputs)
    for step in lowered.steps:
        step.origin = origin or step.origin
    return lowered


def _expand(op: OpDesc, rules: Rules, registry: Registry, depth: int) -> Lowered:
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

    rules.check_inputs(op)
    results = rules.call("expand", parse_tensors, op, emit)
    if not steps:
        raise AicpuError(ErrorCode.PLUGIN_FAILED, f"{op.type}.expand emitted no op")
    # The op's own outputs, where it has them, take the place of those that stand for them.
    known = {id(result): filled(output, result) for result, output in zip(results, op.outputs or (), strict=False)}
    for step in steps if known else ():
        inputs, outputs = (tuple(known.get(id(t), t) for t in side or ()) for side in (step.op.inputs, step.op.outputs))
        step.op = replace(step.op, inputs=inputs, outputs=outputs)
    return Lowered(steps, tuple(known.get(id(result), result) for result in results))
