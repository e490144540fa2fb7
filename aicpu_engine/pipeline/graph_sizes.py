"""The sizes of the ops in a graph."""

from aicpu_engine.compiler.place import may_run_on_aicpu
from aicpu_engine.frontends.reading import Progress
from aicpu_engine.ir.editing import dismantle
from aicpu_engine.ir.model import Model
from aicpu_engine.ir.traversal import walk
from aicpu_engine.memory.buffers import model_buffers
from aicpu_engine.ops.roles import is_back_edge
from aicpu_engine.pipeline import audit
from aicpu_engine.pipeline.engines import placement_notes
from aicpu_engine.pipeline.node_results import UNINFERRED, damage_error, size_node
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.prepare import prepare
from aicpu_engine.pipeline.tally import Tally
from aicpu_engine.results import OpResult, Refusal, Report, refuse


def size_graph(parsed: Model, options: Options, progress: Progress | None) -> Report:
    """A GE graph is reported in file order, and a framework's model in the order in which it runs. It is used up."""
    model = prepare(parsed, options, progress)
    aicpu_only = model.is_placed and not options.all
    results: list[OpResult | Refusal] = []
    for node in model.nodes() if model.states_shapes else walk(model, is_back_edge):
        # An op too damaged to show its placement is reported too.
        is_damaged = node.flaws.lacks_outputs or (options.require_bounds and node.flaws.missing)
        if not node.is_implicit and (not aicpu_only or is_damaged or may_run_on_aicpu(node, model)):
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
    lacks_shapes = model.states_shapes and any(tensor.lacks_shape for tensor in model.tensors())
    unplaced = [] if model.is_placed else placement_notes(options, is_resolved=True)
    report = Report(model.format, results, summary, [*model.notes, *[UNINFERRED] * lacks_shapes, *unplaced])
    if aicpu_only and not results:
        report.inputs, report.outputs = model_buffers(model)
    dismantle(model)
    return report
