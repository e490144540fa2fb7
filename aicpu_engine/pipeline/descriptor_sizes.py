"""Ops that no edge connects, sized as the command, the library and the service all do it. No graph is built."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import msgspec

from aicpu_engine.allowance import allowing
from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError, SeveralOpsError
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.pipeline.engines import placement_notes, size_placed, usable_chooser
from aicpu_engine.pipeline.op_results import check_bounds, size_one
from aicpu_engine.pipeline.options import LIMITS_IGNORED, Options
from aicpu_engine.pipeline.tally import Tally
from aicpu_engine.results import Notice, OpResult, Refusal, Report, refuse
from aicpu_engine.sizing.op import size_outputs

if TYPE_CHECKING:
    from aicpu_engine.ir.model import Resolution
    from aicpu_engine.ops.resolver import Resolver

_Numbered = Iterable[tuple[int, OpDesc | Refusal]]
_Part = tuple[int, OpDesc | Refusal, "Resolution | None"]  # with the index of the op that it came from

_CHUNK = 40
_encode = msgspec.json.Encoder().encode


def size_descriptor(op: OpDesc, options: Options) -> OpResult:
    result = _descriptor_result(op, options)
    if options.require_bounds:
        check_bounds(result)
    return result


def _descriptor_result(op: OpDesc, options: Options) -> OpResult:
    if not options.resolve:
        result = size_one(op, options)
        if options.target.soc_version:
            result.warnings += placement_notes(options, is_resolved=False)
        return result
    resolver = options.installation.resolver
    with allowing(options.limits):
        (op, resolution), *more = resolver.resolve(op)
    if more:
        raise SeveralOpsError(f"the op expands to {len(more) + 1} ops, each with a result", ("type",))
    chooser = usable_chooser(options)
    result = size_placed(op, options, resolution, chooser) if chooser else size_one(op, options, resolution)
    result.warnings += [*resolver.tree.problems, *placement_notes(options, is_resolved=True)]
    return result


def size_batch(batch: Batch, options: Options) -> Report:
    with allowing(options.limits):
        results = [result for chunk in _chunks(batch, options) for result in chunk]
    return Report(batch.format, results, Tally(results).summary(len(batch.ops)), _size_notes(batch, options))


def batch_json(batch: Batch, options: Options) -> tuple[bytes, Tally]:
    """Return `size_batch` as JSON. Results are encoded and dropped while they are still in the CPU's cache."""
    tally = Tally()
    pieces: list[Any] = []
    with allowing(options.limits):
        for results in _chunks(batch, options):
            tally.add(results)
            pieces.append(msgspec.Raw(memoryview(_encode(results))[1:-1]))  # the items, without their brackets
    return _encode(Report(batch.format, pieces, tally.summary(len(batch.ops)), _size_notes(batch, options))), tally


def batch_notes(batch: Batch, options: Options) -> list[Notice]:
    problems = options.installation.resolver.tree.problems if options.resolve or batch.resolves_unasked else ()
    return [*batch.notes, *[LIMITS_IGNORED] * any(options.shapes), *problems]


def _size_notes(batch: Batch, options: Options) -> list[Notice]:
    return batch_notes(batch, options) + placement_notes(options, is_resolved=options.resolve or batch.resolves_unasked)


def _chunks(batch: Batch, options: Options) -> Iterator[Sequence[OpResult | Refusal]]:
    resolver = options.installation.resolver if options.resolve or batch.resolves_unasked else None
    is_plain = not (options.explain or options.require_bounds or resolver or batch.op_notes)
    for start in range(0, len(batch.ops), _CHUNK):
        ops = enumerate(batch.ops[start : start + _CHUNK], start)
        if is_plain:
            yield _plain_results(ops, batch, options.strict)
        else:
            yield _results(_parts(ops, batch, resolver, options.resolve), batch, options, bool(resolver))


def _refusal(op: OpDesc | Refusal, index: int, batch: Batch, error: AicpuError) -> Refusal:
    return refuse(op.name, op.type, batch.location(index).locate(error))


def _plain_results(ops: _Numbered, batch: Batch, strict: bool) -> list[OpResult | Refusal]:
    """With no option to apply, `size_one` would add only a call's cost."""
    results: list[OpResult | Refusal] = []
    for index, op in ops:
        try:
            results.append(size_outputs(op, strict) if isinstance(op, OpDesc) else op)
        except AicpuError as error:
            results.append(_refusal(op, index, batch, error))
    return results


def _parts(ops: _Numbered, batch: Batch, resolver: "Resolver | None", asked: bool) -> list[_Part]:
    """Resolve a whole chunk before any of it is sized. The two steps run faster apart than in turns."""
    parts: list[_Part] = []
    for index, op in ops:
        if resolver is None or not isinstance(op, OpDesc):
            parts.append((index, op, None))
            continue
        try:
            for part, resolution in resolver.resolve(op, asked):
                parts.append((index, part, resolution))
        except AicpuError as error:
            parts.append((index, _refusal(op, index, batch, error), None))
    return parts


def _results(parts: list[_Part], batch: Batch, options: Options, is_resolved: bool) -> list[OpResult | Refusal]:
    chooser, op_notes = usable_chooser(options) if is_resolved else None, batch.op_notes
    results: list[OpResult | Refusal] = []
    for index, op, resolution in parts:
        if not isinstance(op, OpDesc):
            results.append(op)
            continue
        try:
            result = size_placed(op, options, resolution, chooser) if chooser else size_one(op, options, resolution)
            if options.require_bounds:
                check_bounds(result)
            if index in op_notes:
                result.warnings[:0] = op_notes[index]
            results.append(result)
        except AicpuError as error:
            results.append(_refusal(op, index, batch, error))
    return results
