"""Joining ops, so that the tensor between them never reaches memory.

ATC's versions fuse differently, and a fusion that is wrongly assumed makes an estimate too low. So only those that
every compiled file shows are made.
"""

from collections import Counter
from math import prod

from aicpu_engine.ir.editing import relink
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.ir.traversal import in_order
from aicpu_engine.ops.roles import is_back_edge, is_constant
from aicpu_engine.ops.traits import Trait, trait_of
from aicpu_engine.passes.safe_bytes import has_shape
from aicpu_engine.target import Target

_CUBE = (Trait.CONVOLUTION, Trait.MATMUL)
_ELEMENTWISE = (Trait.EPILOGUE, Trait.ELEMENTWISE)
_BIASES = ("Add", "AddV2", "Bias", "BiasAdd")
_MAX_FUSED_OPS = 8  # a fused kernel keeps every step's tile in a small buffer on the chip


def fuse_ops(model: Model, target: Target) -> None:
    results = {tensor for graph in model.graphs for tensor in graph.outputs if tensor}
    for graph in model.graphs:
        on_cube = {node for node in graph.nodes if trait_of(node) in _CUBE}
        absorbed: Counter[Node] = Counter()
        gone: set[Node] = set()
        for node in in_order(graph, is_back_edge):
            trait = trait_of(node)
            if trait not in (*_ELEMENTWISE, Trait.NORMALISER) or node.error or node.recorded.on_aicpu:
                continue
            private = [t for t in dict.fromkeys(node.inputs) if t and _is_private(t, node, results)]
            cubes = [t for t in private if t.producer in on_cube and _joins_cube(trait, t.producer)]
            chained = [t for t in private if t.producer not in on_cube and trait_of(t.producer) in _ELEMENTWISE]
            for tensor in cubes[-1:] or chained * (trait in _ELEMENTWISE):
                source = tensor.producer
                if absorbed[node] + absorbed[source] + 2 <= _MAX_FUSED_OPS:
                    _absorb(node, tensor, folds_in=trait is Trait.NORMALISER)
                    absorbed[node] += absorbed[source] + 1
                    gone.add(source)
                    on_cube.update([node] * bool(cubes))
        graph.nodes = [node for node in graph.nodes if node not in gone]
    relink(model)


def _joins_cube(trait: Trait | None, source: Node) -> bool:
    """A filter cannot take in a normaliser that comes after an activation."""
    if trait is Trait.NORMALISER:
        return trait_of(source) in (*_CUBE, Trait.NORMALISER) or source.type in _BIASES
    return trait is Trait.EPILOGUE


def _is_private(tensor: Tensor, reader: Node, results: set[Tensor]) -> bool:
    """Whether only this op reads the tensor, and gives one of the same size for it."""
    source = tensor.producer
    if source.graph is not reader.graph or source is reader or source.error or not reader.outputs:
        return False
    if tensor in results or source.recorded.on_aicpu:
        return False
    if any(other.uses or other in results for other in source.outputs if other is not tensor):
        return False
    is_alike = has_shape(tensor) and prod(tensor.desc.shape) == prod(reader.outputs[0].desc.shape)
    return is_alike and all(use.node is reader for use in tensor.uses)


def _absorb(node: Node, tensor: Tensor, folds_in: bool) -> None:
    """A normaliser's constants are folded into the filter, and leave one bias."""
    inputs = [item for item in node.inputs if item is not tensor]
    if folds_in and all(item is None or is_constant(item.producer) for item in inputs):
        inputs = inputs[:1] if len(tensor.producer.inputs) < 3 else []
    node.inputs = [*tensor.producer.inputs, *inputs]
