"""The outputs that are filled with zeros before each run, because their op leaves the padding unwritten."""

from math import prod

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.conversions import Conversions
from aicpu_engine.ops.layouts import LAYOUT


def clear_padding(compilation: Compilation) -> None:
    """A grouped filter that is made at run time takes two TransData of equal size, and only the second is cleared."""
    layout = compilation.target.chip.cleared_layout
    first_steps = Conversions(compilation.model, "TransData")
    for node in compilation.model.nodes():
        if node.type == "TransData" and node.outputs and node.inputs and (source := node.inputs[0]):
            output = node.outputs[0]
            if output.desc.format == layout and prod(output.desc.shape) > prod(source.desc.shape):
                compilation.cleared.append(output)
                if LAYOUT in output.attrs and output.attrs[LAYOUT].groups > 1:
                    step = node.inputs[0] = first_steps.copy(source, output, output.desc)
                    step.attrs = output.attrs
    first_steps.insert()
