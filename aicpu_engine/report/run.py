"""From input to report."""

import os
from typing import Any

import msgspec

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError
from aicpu_engine.formats import descriptor_json
from aicpu_engine.formats.detect import read_graph
from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.source import Source
from aicpu_engine.graph import Graph, Node
from aicpu_engine.limits import Limits
from aicpu_engine.report import audit
from aicpu_engine.report.tally import Tally
from aicpu_engine.results import OpResult, Refusal, Report, refuse
from aicpu_engine.sizing.diagnose import explain
from aicpu_engine.sizing.op import size_outputs
from aicpu_engine.text import printable

_CHUNK = 100
_encode = msgspec.json.Encoder().encode


class Options(msgspec.Struct, frozen=True, kw_only=True):
    """What the command's flags and the service's query parameters ask for."""

    limits: Limits
    strict: bool = False
    explain: bool = False
    all: bool = False


def size_file(
    source: Source, *, strict: bool = False, explain: bool = False, all: bool = False, **limits: int | str
) -> Report:
    """Size the ops in a file, given as a path, bytes or an open binary file, gzipped or not.

    The keywords are the command's options, limits such as `max_ops` included. An op that cannot
    be sized is a refusal in `results`. Raises AicpuError if the file as a whole cannot be read.
    """
    return size_source(source, Options(limits=Limits.load(**limits), strict=strict, explain=explain, all=all))


def size_source(source: Source, options: Options, progress: Progress | None = None) -> Report:
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    try:
        report = size_graph(read_graph(source, options.limits, progress), options)
    except AicpuError as error:
        raise error.within(name) from None
    report.file = printable(name) or None
    return report


def size_one(op: OpDesc, options: Options) -> OpResult:
    result = size_outputs(op, options.strict)
    if options.explain:
        for output in result.outputs:
            output.explanation = explain(output)
    return result


def batch_json(batch: descriptor_json.Batch, options: Options) -> tuple[bytes, Tally]:
    """Return a batch's report as JSON. Results are encoded and dropped while they are still in the CPU's cache."""
    strict, plain = options.strict, not options.explain  # then `size_one` would add only the cost of a call
    tally = Tally()
    pieces: list[Any] = []
    for start in range(0, len(batch.ops), _CHUNK):
        results: list[OpResult | Refusal] = []
        for op in batch.ops[start : start + _CHUNK]:
            if not isinstance(op, OpDesc):
                results.append(op)
                continue
            try:
                results.append(size_outputs(op, strict) if plain else size_one(op, options))
            except AicpuError as error:
                results.append(refuse(op.name, op.type, error.under(*batch.path, start + len(results))))
        tally.add(results)
        pieces.append(msgspec.Raw(_encode(results)[1:-1]))  # the items, without their brackets
    return _encode(Report(descriptor_json.FORMAT, pieces, tally.summary(len(batch.ops)), [])), tally


def size_graph(graph: Graph, options: Options) -> Report:
    aicpu_only = graph.is_placed and not options.all
    results: list[OpResult | Refusal] = []
    for node in graph.nodes:
        if isinstance(node, Refusal):
            results.append(node)
        elif not aicpu_only or audit.is_on_aicpu(node):
            result = _size_node(node, options)
            audit.compare(node, result)
            if node.graph:
                result.graph = graph.subgraphs[node.graph].name
            results.append(result)
    report = Report(graph.format, results, Tally(results).summary(len(graph.nodes)), list(graph.notes))
    if graph.subgraphs:
        audit.summarise(graph, report, aicpu_only)
    return report


def _size_node(node: Node, options: Options) -> OpResult | Refusal:
    try:
        if node.error:
            raise node.error
        result = size_one(node.op, options)
        if node.uninferred:
            audit.doubt_scalars(result, options.strict)
    except AicpuError as error:
        return refuse(node.op.name, node.op.type, node.locate(error))
    result.warnings[:0] = node.notes
    return result
