"""Sizing descriptors as the service gets them: one, or a batch straight to JSON."""

from typing import Any

import msgspec

from aicpu_engine.descriptors import OpDesc, invalid
from aicpu_engine.errors import AicpuError
from aicpu_engine.formats import descriptor_json
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.size import size_one
from aicpu_engine.pipeline.tally import Tally
from aicpu_engine.results import OpResult, Refusal, Report, refuse
from aicpu_engine.sizing.op import size_outputs

_CHUNK = 100
_encode = msgspec.json.Encoder().encode


def size_descriptor(op: OpDesc, options: Options) -> OpResult:
    if not options.resolve:
        return size_one(op, options)
    resolver = options.installation.resolver
    (op, resolution), *more = resolver.resolve(op)
    if more:
        raise invalid(f"the op expands to {len(more) + 1} ops, each with a result; send it to /v1/size/batch", "type")
    result = size_one(op, options, resolution)
    result.warnings += resolver.tree.problems
    return result


def batch_json(batch: descriptor_json.Batch, options: Options) -> tuple[bytes, Tally]:
    """Return a batch's report as JSON. Results are encoded and dropped while they are still in the CPU's cache."""
    resolver = options.installation.resolver if options.resolve else None
    strict, plain = options.strict, not (options.explain or resolver)  # then `size_one` would add only a call's cost
    tally = Tally()
    pieces: list[Any] = []
    for start in range(0, len(batch.ops), _CHUNK):
        results: list[OpResult | Refusal] = []
        for index, op in enumerate(batch.ops[start : start + _CHUNK], start):
            try:
                if not isinstance(op, OpDesc):
                    results.append(op)
                elif plain:
                    results.append(size_outputs(op, strict))
                elif resolver:
                    results += [size_one(part, options, resolution) for part, resolution in resolver.resolve(op)]
                else:
                    results.append(size_one(op, options))
            except AicpuError as error:
                results.append(refuse(op.name, op.type, error.under(*batch.path, index)))
        tally.add(results)
        pieces.append(msgspec.Raw(_encode(results)[1:-1]))  # the items, without their brackets
    problems = resolver.tree.problems if resolver else []
    return _encode(Report(descriptor_json.FORMAT, pieces, tally.summary(len(batch.ops)), problems)), tally
