"""From input to report."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from aicpu_engine.descriptors import INT64_MAX, OpDesc
from aicpu_engine.errors import AicpuError
from aicpu_engine.files import FilePath
from aicpu_engine.formats import descriptor_json
from aicpu_engine.formats.detect import ONNX, read_graph
from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.input_files import InputFile
from aicpu_engine.formats.shape_options import DimOption, ShapeLimits
from aicpu_engine.graph import Graph, Node, Resolution
from aicpu_engine.limits import Limits
from aicpu_engine.pipeline import audit
from aicpu_engine.pipeline.options import FilePaths, Installation, Options
from aicpu_engine.pipeline.tally import Tally
from aicpu_engine.results import OpResult, Refusal, Report, refuse
from aicpu_engine.sizing.diagnose import explain
from aicpu_engine.sizing.op import size_outputs
from aicpu_engine.text import printable

if TYPE_CHECKING:
    from aicpu_engine.ops import Registry

_RESOLVED_ON_REQUEST = (descriptor_json.FORMAT, descriptor_json.LINES_FORMAT)


def size_file(
    source: InputFile,
    *,
    strict: bool = False,
    explain: bool = False,
    all: bool = False,
    resolve: bool = False,
    input_shape: str | None = None,
    dim: DimOption = None,
    opp_path: FilePath | None = None,
    catalogue: FilePaths = None,
    plugin: FilePaths = None,
    registry: "Registry | None" = None,
    **limits: int | str,
) -> Report:
    """Size the ops in a file, given as a path, bytes or an open binary file, gzipped or not.

    The keywords are the command's options, limits such as `max_ops` included, and `registry` stands in for the
    global one. An op that cannot be sized is a refusal in `results`. Raises AicpuError if the file as a whole
    cannot be read.
    """
    options = Options(
        limits=Limits.load(**limits),
        installation=Installation(opp_path, catalogue, plugin, registry),
        strict=strict,
        explain=explain,
        all=all,
        resolve=resolve,
        shapes=ShapeLimits.parse(input_shape, dim),
    )
    return size_source(source, options)


@contextmanager
def naming(source: InputFile) -> Iterator[str | None]:
    """Yield the name of a file, and add it to any error."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else ""
    try:
        yield printable(name) or None
    except AicpuError as error:
        raise error.within(name) from None


def size_source(source: InputFile, options: Options, progress: Progress | None = None) -> Report:
    with naming(source) as name:
        graph = read_graph(source, options.limits, options.importing, progress)
    report = size_graph(resolved(graph, options), options)
    report.file = name
    return report


def resolved(graph: Graph, options: Options) -> Graph:
    """Resolve on request, and any file from before compilation. An ONNX model is resolved as it is read."""
    if graph.format == ONNX:
        return graph
    if not options.resolve and (graph.format in _RESOLVED_ON_REQUEST or graph.is_compiled):
        return graph
    from aicpu_engine.ops.graphs import resolve_graph

    return resolve_graph(graph, options.installation.resolver, options.resolve)


def size_one(op: OpDesc, options: Options, resolution: Resolution | None = None) -> OpResult:
    result = size_outputs(op, options.strict)
    if resolution:
        result.kernel, result.workspace, result.origin = (
            resolution.kernel,
            list(resolution.workspace),
            resolution.origin,
        )
        result.warnings += resolution.notes
    if options.explain:
        for output in result.outputs:
            output.explanation = explain(output)
    return result


def size_graph(graph: Graph, options: Options) -> Report:
    aicpu_only = graph.is_placed and not options.all
    results: list[OpResult | Refusal] = []
    for node in graph.nodes:
        if isinstance(node, Refusal):
            results.append(node)
        elif not node.implicit and (not aicpu_only or audit.is_on_aicpu(node)):
            result = size_node(node, options)
            audit.compare(node, result)
            if node.graph:
                result.graph = graph.subgraphs[node.graph].name
            results.append(result)
    summary = Tally(results).summary(len(graph.nodes) - graph.added)
    report = Report(graph.format, results, summary, list(graph.notes))
    if graph.subgraphs:
        audit.summarise(graph, report, aicpu_only)
    return report


def size_node(node: Node, options: Options) -> OpResult | Refusal:
    try:
        if node.error:
            raise node.error
        result = size_one(node.op, options, node.resolution)
        if any(node.extents):
            _apply_extents(node, result)
        if node.uninferred:
            audit.doubt_scalars(result, options.strict)
    except AicpuError as error:
        return refuse(node.op.name, node.op.type, node.locate(error))
    result.warnings[:0] = node.notes
    return result


def _apply_extents(node: Node, result: OpResult) -> None:
    """Name each dynamic output's origins. The report explains an open one once, so no tensor repeats that."""
    for index, (extent, output) in enumerate(zip(node.extents, result.outputs, strict=False)):
        if extent is None:
            continue
        output.origins = extent.origins
        was_open = output.max_size is None
        if (
            extent.most_elements is not None
            and (size := extent.most_elements * (output.dtype.aicpu_size or 0)) <= INT64_MAX
        ):
            output.max_size = size if output.max_size is None else min(size, output.max_size)
        if was_open and result.warnings:
            kept = ("BOUND_OVERFLOW",) if output.max_size is None else ()
            result.warnings = [w for w in result.warnings if w.output != index or w.code in kept]
