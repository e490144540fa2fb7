"""The fusions: ops that are joined, so that the tensor between them never reaches memory.

ATC's versions fuse differently, and a fusion that is wrongly assumed makes an estimate too low. So only those that
every compiled file shows are listed, and those of quantised convolutions, which the names of GE's own fusions imply.
"""

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.matcher import Fusion, Inputs, Kernel, apply_fusions
from aicpu_engine.ir.model import JOINS_CONVOLUTION
from aicpu_engine.ops.roles import is_constant
from aicpu_engine.ops.traits import CUBE, EACH_ELEMENT, Trait, record_of, trait_of


def _has_no_activation(kernel: Kernel) -> bool:
    """A filter cannot take in a normaliser that comes after an activation."""
    return trait_of(kernel[-1]) in (*CUBE, Trait.NORMALISER) or record_of(kernel[-1]).is_bias_add


def _is_dequantised(kernel: Kernel) -> bool:
    return any(trait_of(node) is Trait.DEQUANTISE for node in kernel)


def _one_bias(earlier: Inputs, others: Inputs) -> Inputs:
    """A normaliser's constants are folded into the filter, and leave a bias if there is none yet."""
    if not all(tensor is None or is_constant(tensor.producer) for tensor in others):
        return others
    return others[:1] if len(earlier) < 3 else []


FUSIONS = (
    Fusion(first=CUBE, then=(Trait.EPILOGUE,)),
    Fusion(first=CUBE, then=(Trait.NORMALISER,), condition=_has_no_activation, kept_inputs=_one_bias),
    Fusion(first=(Trait.CONVOLUTION,), then=(Trait.ELEMENTWISE,), takes=lambda node: JOINS_CONVOLUTION in node.attrs),
    Fusion(first=(Trait.CONVOLUTION,), then=(Trait.DEQUANTISE,)),
    Fusion(first=(Trait.CONVOLUTION,), then=(Trait.QUANTISE,), condition=_is_dequantised),
    Fusion(first=EACH_ELEMENT, then=EACH_ELEMENT, joins_every_input=True),
)


def fuse_ops(compilation: Compilation) -> None:
    apply_fusions(compilation, FUSIONS)
