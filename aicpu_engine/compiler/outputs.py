"""A model's outputs: which tensors they are, and the room of its own that each gets."""

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.conversions import copy_of
from aicpu_engine.compiler.forms import OUTPUT_FORM
from aicpu_engine.compiler.options.outputs import results_of
from aicpu_engine.ir.editing import disconnect
from aicpu_engine.ir.model import Use
from aicpu_engine.ops.roles import Role, is_constant, role_of, with_role


def list_outputs(compilation: Compilation) -> None:
    """Put every graph's outputs in its `outputs`, in place of any sink."""
    for graph in compilation.model.graphs:
        if sinks := with_role(graph.nodes, Role.SINK):
            graph.outputs = [tensor for sink in sinks for tensor in sink.inputs]
            disconnect(*sinks)
            gone = {sink for sink in sinks if not sink.error and not any(tensor.uses for tensor in sink.outputs)}
            graph.nodes = [node for node in graph.nodes if node not in gone]
            for sink in sinks:
                sink.inputs = []
        elif not any(graph.outputs):
            graph.outputs = list(results_of(graph))
        for index, tensor in enumerate(graph.outputs if graph.owner is None else ()):
            if tensor and OUTPUT_FORM in tensor.attrs:
                compilation.read_as[graph, index] = tensor.attrs[OUTPUT_FORM]


def copy_shared_outputs(compilation: Compilation) -> None:
    """An output that is an input, a constant or an earlier output is copied."""
    for graph in (graph for graph in compilation.model.graphs if graph.owner is None):
        taken = set()
        for index, tensor in enumerate(graph.outputs):
            if tensor is None:
                continue
            owner = compilation.views.get(tensor, tensor)
            role = role_of(owner.producer)
            is_variable = role is Role.WEIGHT and not is_constant(owner.producer)
            if not is_variable and (owner in taken or role in (Role.INPUT, Role.WEIGHT)):
                copy = graph.outputs[index] = copy_of(tensor, "MemcpyAsync", tensor.desc)
                tensor.uses.append(Use(copy.producer, 0))
                graph.nodes.append(copy.producer)
            taken.add(owner)
