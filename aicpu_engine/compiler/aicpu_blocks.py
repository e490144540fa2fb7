"""The blocks that AICPU ops keep to themselves."""

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.kernels.engines import TF
from aicpu_engine.ops.roles import STRUCTURAL, Role, role_of
from aicpu_engine.ops.traits import Trait, trait_of


def reserve_aicpu_blocks(compilation: Compilation) -> None:
    """An op that reads nothing computed starts a stream of its own, and GE reuses memory only within a stream.

    A TensorFlow kernel also keeps a small workspace. With no catalogue, the random ops are known to have one.
    """
    for node in compilation.on_aicpu:
        if role_of(node) is not Role.COMPUTE:
            continue
        if all(role_of(compilation.views.get(t, t).producer) in STRUCTURAL for t in node.inputs if t):
            compilation.unshared.update(node.outputs)
        kernel = node.resolution.kernel if node.resolution else None
        if kernel.lib == TF if kernel else trait_of(node) is Trait.RANDOM:
            compilation.tensorflow_kernels.add(node)
