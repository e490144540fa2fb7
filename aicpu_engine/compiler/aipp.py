"""Putting an Aipp op after each input that has one. It is never taken to fuse, which errs high."""

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.conversions import copy_of
from aicpu_engine.compiler.forms import HELD_AS, INPUT_FORM, Image, Parameters
from aicpu_engine.compiler.largest_shapes import static_desc
from aicpu_engine.dtypes import DataType
from aicpu_engine.ir.editing import redirect
from aicpu_engine.ir.model import Node, Tensor, Use
from aicpu_engine.ops.roles import inputs_of


def insert_aipp(compilation: Compilation) -> None:
    """Also notes the form of every other input, for the passes that choose dtypes and layouts."""
    graph = compilation.model.graphs[0]
    for tensor in (tensor for node in inputs_of(graph) for tensor in node.outputs):
        if not (form := tensor.attrs.get(INPUT_FORM)):
            continue
        if not (image := form.image):
            compilation.written_as[tensor] = form
            continue
        written = copy_of(tensor, "Aipp", tensor.desc)
        compilation.written_as[written] = form
        redirect(compilation.model, {tensor: written})
        tensor.uses.append(Use(written.producer, 0))
        added = [written.producer]
        if image.parameters_name:
            added.insert(0, data := Node(graph, "Data", image.parameters_name, {}, is_implicit=True))
            settings = data.add_output(tensor.desc, image.parameters_name)
            settings.value, settings.extent = tensor.value, tensor.extent
            _hold(settings, Parameters(image), DataType.DT_UINT8)
            written.producer.add_input(settings)
            compilation.sources[settings] = settings
        _hold(tensor, image, image.pixels.dtype)
        after = graph.nodes.index(tensor.producer) + 1
        graph.nodes[after:after] = added


def _hold(tensor: Tensor, held_as: Image | Parameters, dtype: DataType) -> None:
    tensor.desc = static_desc(dtype, held_as.stored(tensor.desc.shape, dtype), None)
    tensor.attrs = {HELD_AS: held_as}
