"""The kinds of model for which the estimate has never been compared with a real compile."""

from collections.abc import Iterator

from aicpu_engine.chips.precision import FORCE_FP16
from aicpu_engine.chips.target import Target
from aicpu_engine.dtypes import DataType
from aicpu_engine.ir.model import Model, Node
from aicpu_engine.ops.traits import CUBE, EACH_ELEMENT, Trait, trait_of

DYNAMIC_SHAPES = "dynamic shapes"
_NARROW_INTEGERS = (DataType.DT_INT8, DataType.DT_UINT8, DataType.DT_INT4)
_BETWEEN_SCORES_AND_VALUES = (Trait.NO_OP, Trait.VIEW, Trait.CAST, Trait.PLAIN, *EACH_ELEMENT)
_MOST_OPS_BETWEEN = 4  # such as a dropout, a cast, a mask and a reshape


def unchecked_kinds(model: Model, target: Target, shares_io: bool) -> Iterator[str]:
    """Yield each as words that can follow "checked for"."""
    of_each_type = {(node.domain, node.type): node for node in model.nodes()}
    types = {op_type: trait_of(node) for (_, op_type), node in of_each_type.items()}
    softmaxes = {op_type for op_type, trait in types.items() if trait is Trait.SOFTMAX}
    products = {op_type for op_type, trait in types.items() if trait in CUBE}
    if any("attention" in op_type.lower() for op_type in types) or _feed_a_product(
        [node for node in model.nodes() if node.type in softmaxes]
    ):
        yield "a transformer"
    if any("quant" in op_type.lower() or "NBits" in op_type for op_type in types) or any(
        _reads_narrow_integers(node) for node in model.nodes() if node.type in products
    ):
        yield "a quantised model"
    if any(tensor.extent for node in model.nodes() for tensor in node.outputs):
        yield DYNAMIC_SHAPES
    if not target.chip.is_checked:
        yield f"an {target.soc_version}"
    if target.precision_mode != FORCE_FP16:
        yield target.precision_mode
    if shares_io:
        yield "shared buffers"


def _feed_a_product(nodes: list[Node]) -> bool:
    """A softmax whose result weighs other values in a matrix product is attention."""
    for _ in range(_MOST_OPS_BETWEEN + 1):
        readers = {use.node for node in nodes for tensor in node.outputs for use in tensor.uses}
        if any(trait_of(reader) is Trait.MATMUL or reader.type == "Einsum" for reader in readers):
            return True
        nodes = [reader for reader in readers if trait_of(reader) in _BETWEEN_SCORES_AND_VALUES]
    return False


def _reads_narrow_integers(node: Node) -> bool:
    return any(tensor.desc.dtype in _NARROW_INTEGERS for tensor in node.inputs if tensor)
