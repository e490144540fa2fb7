"""From input to report."""

import os
from collections.abc import Sequence

import msgspec

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError
from aicpu_engine.formats import descriptor_json
from aicpu_engine.formats.detect import read_graph
from aicpu_engine.formats.source import Source
from aicpu_engine.graph import Graph, Node
from aicpu_engine.limits import Limits
from aicpu_engine.results import Notice, OpResult, Refusal, Report, Summary, refuse
from aicpu_engine.sizing.diagnose import explain
from aicpu_engine.sizing.op import size_op
from aicpu_engine.text import printable


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """What the command's flags and the service's query parameters ask for."""

    limits: Limits
    strict: bool = False
    explain: bool = False


def size_file(source: Source, *, strict: bool = False, explain: bool = False, **limits: int | str) -> Report:
    """Size the ops in a file, given as a path, bytes or an open binary file, gzipped or not.

    The keywords are the command's options, limits such as `max_ops` included. An op that cannot
    be sized is a refusal in `results`. Raises AicpuError if the file as a whole cannot be read.
    """
    return size_source(source, Options(limits=Limits.load(**limits), strict=strict, explain=explain))


def size_source(source: Source, options: Options) -> Report:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    try:
        report = size_graph(read_graph(source, options.limits), options)
    except AicpuError as error:
        raise error.within(name) from None
    report.file = printable(name) or None
    return report


def size_one(op: OpDesc, options: Options) -> OpResult:
    result = size_op(op, strict=options.strict)
    if options.explain:
        for output in result.outputs:
            output.explanation = explain(output)
    return result


def size_batch(batch: descriptor_json.Batch, options: Options) -> Report:
    results: list[OpResult | Refusal] = []
    for op in batch.ops:
        if isinstance(op, Refusal):
            results.append(op)
            continue
        try:
            results.append(size_one(op, options))
        except AicpuError as error:
            results.append(refuse(op.name, op.type, error.under(*batch.path, len(results))))
    return _report(descriptor_json.FORMAT, results, len(results), ())


def size_graph(graph: Graph, options: Options) -> Report:
    results = [node if isinstance(node, Refusal) else _size_node(node, options) for node in graph.nodes]
    return _report(graph.format, results, len(results), graph.notes)


def _size_node(node: Node, options: Options) -> OpResult | Refusal:
    try:
        result = size_one(node.op, options)
    except AicpuError as error:
        return refuse(node.op.name, node.op.type, node.locate(error))
    result.warnings[:0] = node.notes
    return result


def _report(format: str, results: list[OpResult | Refusal], ops: int, notes: Sequence[Notice]) -> Report:
    sized = [result for result in results if isinstance(result, OpResult)]
    total, total_max, bounded = 0, 0, len(sized) == len(results)
    for result in sized:
        for output in result.outputs:
            total += output.size
            if output.max_size is None:
                bounded = False
            else:
                total_max += output.max_size
    summary = Summary(ops, len(sized), len(results) - len(sized), total, total_max if bounded else None)
    return Report(format, results, summary, list(notes))
