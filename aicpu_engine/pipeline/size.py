"""From input to report."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from aicpu_engine.errors import AicpuError
from aicpu_engine.files import FilePath
from aicpu_engine.formats.detect import read_file
from aicpu_engine.formats.ge.assembly import Progress
from aicpu_engine.formats.input_files import InputFile
from aicpu_engine.ir.batch import Batch
from aicpu_engine.ir.model import Model
from aicpu_engine.ir.traversal import walk
from aicpu_engine.limits import Limits
from aicpu_engine.memory.buffers import model_buffers
from aicpu_engine.ops.roles import is_back_edge
from aicpu_engine.passes.place import runs_on_aicpu
from aicpu_engine.passes.shape_options import DimOption, ShapeLimits
from aicpu_engine.pipeline import audit
from aicpu_engine.pipeline.batch import size_batch
from aicpu_engine.pipeline.engines import placement_notes
from aicpu_engine.pipeline.op_results import UNINFERRED, damage_error, size_node
from aicpu_engine.pipeline.options import FilePaths, Installation, LimitKeywords, Options
from aicpu_engine.pipeline.prepare import prepare
from aicpu_engine.pipeline.tally import Tally
from aicpu_engine.results import OpResult, Refusal, Report, refuse
from aicpu_engine.target import Target
from aicpu_engine.text import printable

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from aicpu_engine.ops import Registry


def size_file(
    source: InputFile,
    *,
    strict: bool = False,
    require_bounds: bool = False,
    explain: bool = False,
    all: bool = False,
    resolve: bool = False,
    input_shape: str | None = None,
    dim: DimOption = None,
    soc_version: str | None = None,
    precision_mode: str | None = None,
    opp_path: FilePath | None = None,
    catalogue: FilePaths = None,
    plugin: FilePaths = None,
    registry: "Registry | None" = None,
    **limits: "Unpack[LimitKeywords]",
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
        require_bounds=require_bounds,
        explain=explain,
        all=all,
        resolve=resolve,
        shapes=ShapeLimits.parse(input_shape, dim),
        target=Target.parse(soc_version, precision_mode),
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
        parsed = read_file(source, options.limits, progress)
        if isinstance(parsed, Batch):
            report = size_batch(parsed, options)
        else:
            report = size_model(prepare(parsed, options, progress), options)
    report.file = name
    return report


def size_model(model: Model, options: Options) -> Report:
    """A GE graph is reported in file order, and a framework's model in the order in which it runs."""
    aicpu_only = model.is_placed and not options.all
    results: list[OpResult | Refusal] = []
    for node in model.nodes() if model.states_shapes else walk(model, is_back_edge):
        # An op too damaged to show its placement is reported too.
        is_damaged = node.lacks_outputs or (options.require_bounds and node.missing)
        if not node.is_implicit and (not aicpu_only or is_damaged or runs_on_aicpu(node, model)):
            result = size_node(node, model, options)
            audit.compare(node, result)
            if node.graph is not model.graphs[0]:
                result.graph = node.graph.name
            results.append(result)
    if options.require_bounds:
        results += [refuse(gap.name, gap.type, damage_error(gap.reason)) for gap in model.gaps if gap.is_graph]
    summary = Tally(results).summary(model.op_count + model.duplicates)
    if model.gaps:
        summary.total_max_size = None
    audited = [result for result in results if isinstance(result, OpResult) and result.recorded is not None]
    summary.selection, summary.duplicates = "aicpu" if aicpu_only else "all", model.duplicates or None
    summary.audited = len(audited)
    summary.mismatched = sum(result.recorded != result.output_memsize_vector for result in audited)
    lacks_shapes = any(tensor.lacks_shape for node in model.nodes() for tensor in node.outputs)
    unplaced = [] if model.is_placed else placement_notes(options, is_resolved=True)
    report = Report(model.format, results, summary, [*model.notes, *[UNINFERRED] * lacks_shapes, *unplaced])
    if aicpu_only and not results:
        report.inputs, report.outputs = model_buffers(model)
    return report
