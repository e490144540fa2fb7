"""Ops that cost no memory: some vanish, and some give their input's memory another shape."""

from collections.abc import Iterable

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.largest_shapes import static_desc
from aicpu_engine.inference.safe_bytes import has_shape
from aicpu_engine.ir.editing import redirect
from aicpu_engine.ir.model import GE, Node, Tensor
from aicpu_engine.ops.roles import Role, is_constant, viewed_input, with_role
from aicpu_engine.ops.traits import Trait, record_of

_MAY_BE_FREE = (Trait.NO_OP, Trait.VIEW, Trait.CAST)


def share_views(compilation: Compilation) -> None:
    unchanged: dict[Tensor, Tensor] = {}
    views: dict[Node, list[Tensor | None]] = {}
    model, results = compilation.model, compilation.results
    for node in model.nodes():
        if not node.inputs:
            continue
        record = record_of(node)
        if (trait := record.trait) not in _MAY_BE_FREE and not (record.is_idle_if_same_shape and _keeps_dims(node)):
            continue
        if node.error or not (source := node.inputs[0]) or not node.outputs:
            continue
        output = node.outputs[0]
        if not has_shape(output) or not has_shape(source) or source.desc.dtype is not output.desc.dtype:
            continue
        are_alike = len(node.outputs) == 1 or (node.domain, node.type) == (GE, "Copy")
        if source.desc.shape == output.desc.shape and are_alike and results.isdisjoint(node.outputs):
            unchanged |= dict.fromkeys(node.outputs, source)
        elif trait is Trait.VIEW or (node.domain, node.type, len(node.outputs)) == (GE, "Dropout", 1):
            views[node] = _make_view(node)
    compilation.set_inputs(views)
    redirect(model, unchanged)
    compilation.replaced |= unchanged
    compilation.remove({tensor.producer for tensor in unchanged})


def _keeps_dims(node: Node) -> bool:
    """Equal largest shapes would not do: a slice can reach its input's length at the upper limit alone."""
    return len({tensor and tensor.value and tensor.value.dims for tensor in (*node.inputs[:1], *node.outputs)}) == 1


def note_views(compilation: Compilation) -> None:
    """No later pass changes what a view reads."""
    compilation.views = view_owners(compilation.walk())


def view_owners(nodes: Iterable[Node]) -> dict[Tensor, Tensor]:
    """Return, for each view, the tensor whose memory it is. Each node must come after those that it reads."""
    owners: dict[Tensor, Tensor] = {}
    for node in with_role(nodes, Role.VIEW):
        for output in node.outputs:
            if source := viewed_input(output):
                owners[output] = owners.get(source, source)
    return owners


def _make_view(node: Node) -> list[Tensor | None]:
    """Return its inputs. The compiler has read the constant that gives the new shape, and does not keep it."""
    source, *others = node.inputs
    node.domain, node.type, node.attrs, node.input_descs = GE, "Reshape", {"reference": True}, ()
    output = node.outputs[0]
    output.desc = static_desc(output.desc.dtype, output.desc.shape, output.desc.format)
    return [source, *(tensor for tensor in others if tensor and not is_constant(tensor.producer))]
