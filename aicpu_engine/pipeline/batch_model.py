"""A list of ops as a model."""

from aicpu_engine.allowance import allowing
from aicpu_engine.compiler.place import place_nodes
from aicpu_engine.descriptors import OpDesc
from aicpu_engine.errors import AicpuError
from aicpu_engine.ir.lone_nodes import add_op
from aicpu_engine.ir.model import Graph, Model
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.kernels.doubts import uncertain_notes
from aicpu_engine.pipeline.descriptor_sizes import batch_notes
from aicpu_engine.pipeline.engines import usable_chooser
from aicpu_engine.pipeline.options import Options
from aicpu_engine.pipeline.prepare import check_unprepared
from aicpu_engine.results import Refusal


def batch_model(batch: Batch, options: Options) -> Model:
    """Return the ops as the nodes of one graph, for a memory plan."""
    with allowing(options.limits):
        return _batch_model(batch, options)


def _batch_model(batch: Batch, options: Options) -> Model:
    resolver = options.installation.resolver if options.resolve or batch.resolves_unasked else None
    chooser = usable_chooser(options) if resolver else None
    graph = Graph("")
    for index, op in enumerate(batch.ops):
        if isinstance(op, Refusal):  # its detail names the place already
            add_op(graph, OpDesc(op.type, op.name or f"#{index}")).error = AicpuError(op.error.code, op.error.detail)
            continue
        try:
            parts = resolver.resolve(op, options.resolve) if resolver else [(op, None)]
            nodes = [add_op(graph, part, resolution) for part, resolution in parts]
        except AicpuError as error:
            nodes = [add_op(graph, op)]
            nodes[0].error = error
        for node in nodes:
            node.location, node.notes = batch.location(index), batch.op_notes.get(index, ())
    if chooser:
        place_nodes(graph.nodes, chooser)
    notes = batch_notes(batch, options) + uncertain_notes(graph.nodes)
    model = Model(batch.format, [graph], len(batch.ops), notes, is_connected=False)
    return check_unprepared(model, options)
