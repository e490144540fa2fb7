"""Finding where a fusion's pattern holds, and joining the ops there into one kernel."""

from collections.abc import Callable, Collection, Sequence
from math import prod
from typing import NamedTuple

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.inference.safe_bytes import has_shape
from aicpu_engine.ir.model import Node, Tensor
from aicpu_engine.ops.traits import Trait, trait_of

_MAX_FUSED_OPS = 8  # a fused kernel keeps every step's tile in a small buffer on the chip

Inputs = list[Tensor | None]
Kernel = list[Node]  # the ops that have been joined so far, from the first to the last


class Fusion(NamedTuple):
    """A kernel that starts with an op of `first` takes in an op of `then`, which alone reads its result."""

    first: Collection[Trait]
    then: Collection[Trait]
    condition: Callable[[Kernel], bool] = lambda kernel: True
    takes: Callable[[Node], bool] = lambda node: True  # a condition on the joining op
    # Given the kernel's inputs so far and the joining op's other inputs, those of the latter that stay.
    kept_inputs: Callable[[Inputs, Inputs], Inputs] = lambda earlier, others: others
    joins_every_input: bool = False  # or only the last that matches


def apply_fusions(compilation: Compilation, fusions: Sequence[Fusion]) -> None:
    """At each op, the first fusion that matches is made. The kernel goes by the name of its last op."""
    results, joining = compilation.results, [trait for fusion in fusions for trait in fusion.then]
    starting = [trait for fusion in fusions for trait in fusion.first]
    kernels: dict[Node, Kernel] = {}  # by their last op
    absorbed: set[Node] = set()
    inputs: dict[Node, Inputs] = {}  # of each kernel

    def kernel_of(last: Node) -> Kernel:
        return kernels.get(last) or [last]

    def first_of(last: Node) -> Trait:
        return trait_of(kernels[last][0] if last in kernels else last)

    def join(node: Node, tensor: Tensor, fusion: Fusion) -> None:
        last = tensor.producer
        if len(kernel := kernel_of(last) + kernel_of(node)) <= _MAX_FUSED_OPS:
            earlier, others = (
                inputs.pop(last, last.inputs),
                [t for t in inputs.get(node, node.inputs) if t is not tensor],
            )
            inputs[node] = [*earlier, *fusion.kept_inputs(earlier, others)]
            kernels[node] = kernel
            compilation.replaced[tensor] = node.outputs[0]
            absorbed.add(last)

    for graph in compilation.model.graphs:
        for node in graph.nodes:
            if (
                not node.inputs
                or (trait := trait_of(node)) not in joining
                or node.error
                or node in compilation.on_aicpu
            ):
                continue
            made = [t for t in dict.fromkeys(node.inputs) if t and first_of(t.producer) in starting]
            if not (private := [t for t in made if _is_private(t, node, results, compilation)]):
                continue
            for fusion in (fusion for fusion in fusions if trait in fusion.then and fusion.takes(node)):
                if found := [
                    t
                    for t in private
                    if first_of(t.producer) in fusion.first and fusion.condition(kernel_of(t.producer))
                ]:
                    for tensor in found if fusion.joins_every_input else found[-1:]:
                        join(node, tensor, fusion)
                    break
    compilation.remove(absorbed)
    compilation.set_inputs(inputs)


def _is_private(tensor: Tensor, reader: Node, results: set[Tensor], compilation: Compilation) -> bool:
    """Whether only this op reads the tensor, and gives one of the same size for it."""
    source = tensor.producer
    if source.graph is not reader.graph or source is reader or source.error or not reader.outputs:
        return False
    if tensor in results or source in compilation.on_aicpu or any(use.node is not reader for use in tensor.uses):
        return False
    if any(other.uses or other in results for other in source.outputs if other is not tensor):
        return False
    if not has_shape(tensor):
        return False
    # Narrow integers are padded to other blocks of channels, so there the stored counts may differ.
    return trait_of(reader) is Trait.QUANTISE or prod(tensor.desc.shape) == prod(reader.outputs[0].desc.shape)
