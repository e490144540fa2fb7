"""Ops that write to memory which outlives them. What they write to is no constant, and they are never dead."""

from aicpu_engine.ir.model import PYTORCH, RUN_TIME_ARGUMENTS, Model, Node, Tensor
from aicpu_engine.ops.aten import functional_name
from aicpu_engine.ops.roles import is_constant
from aicpu_engine.ops.traits import Trait, trait_of

_WRITE_NO_ELEMENT = ("detach", "dropout", "feature_dropout", "squeeze", "unsqueeze", "t", "transpose", "requires_grad")
# In PyTorch these share their input's memory, although on the device they copy.
_COPYING_VIEWS = ("as_strided", "diagonal", "expand", "expand_as", "narrow", "select", "slice", "unbind", "unfold")
_TRANSPOSES = ("movedim", "mT", "numpy_T", "permute", "swapaxes", "t", "transpose")
_OWN_MEMORY = ("clone", "lift_fresh_copy", "_to_copy")


def keep_writes_in_place(model: Model) -> None:
    """Later ops read what was written through the tensor's earlier name, so no edge shows that they need the write."""
    owners: dict[Tensor, Tensor] = {}
    for node in model.nodes():
        if not node.inputs or not (source := node.inputs[0]):
            continue
        writes = _writes_in_place(node)
        if writes or _is_alias(node):
            owners |= dict.fromkeys(node.outputs, owners.get(source, source))
        if writes:
            node.graph.awaited.add(node.name)
            _mark_as_written(owners.get(source, source))


def write_back(target: Tensor, value: Tensor) -> None:
    """Add the step that stores a new value in a buffer or an input. The program does not count it as an op."""
    graph = value.producer.graph
    graph.nodes.append(node := Node(graph, "write_back", f"{target.name}:write_back", {}, PYTORCH, is_implicit=True))
    node.add_input(target)
    node.add_input(value)
    _mark_as_written(target)


def _writes_in_place(node: Node) -> bool:
    name = functional_name(node.type)
    return bool(name) and name != node.type.split(".")[1] and name not in _WRITE_NO_ELEMENT


def _is_alias(node: Node) -> bool:
    name, trait = functional_name(node.type), trait_of(node)
    if trait is Trait.CAST and len({t.declared and t.declared.dtype for t in (node.inputs[0], *node.outputs) if t}) > 1:
        return False
    is_free = trait in (Trait.NO_OP, Trait.VIEW, Trait.CAST, Trait.SPLIT) and name not in _OWN_MEMORY
    return is_free or name in _COPYING_VIEWS + _TRANSPOSES


def _mark_as_written(tensor: Tensor) -> None:
    node = tensor.producer
    if is_constant(node):
        node.type = "Variable"
    elif not node.is_implicit:
        node.attrs[RUN_TIME_ARGUMENTS] = ("?",)
