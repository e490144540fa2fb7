"""Making each node the GE ops that it stands for, with their kernels and their unknown-shape attrs."""

from msgspec.structs import replace

from aicpu_engine.descriptors import INT64_MAX, OpDesc
from aicpu_engine.errors import AicpuError
from aicpu_engine.frontends.frontend import Twins
from aicpu_engine.inference.context import PassContext
from aicpu_engine.inference.safe_bytes import data_bytes
from aicpu_engine.ir.editing import disconnect
from aicpu_engine.ir.model import GE, Model, Node, Resolution, Tensor
from aicpu_engine.ops.hooks import Hooks
from aicpu_engine.ops.lowering import Step, complete, lower
from aicpu_engine.ops.mapping import Mapped, plain_attrs
from aicpu_engine.ops.resolver import Resolver
from aicpu_engine.ops.roles import STRUCTURAL, role_of
from aicpu_engine.ops.rule_holders import BuiltIn
from aicpu_engine.ops.tables import ge
from aicpu_engine.sizing.helpers import SHAPE_TYPE, UNKNOWN_SHAPE, has_unknown_dim
from aicpu_engine.sizing.op import DEPEND_SHAPE_RANGE

_NO_KERNEL = Resolution()
_BY_RANGE = {UNKNOWN_SHAPE: True, SHAPE_TYPE: DEPEND_SHAPE_RANGE}


def lower_framework_ops(model: Model, context: PassContext) -> None:
    """A node that no registration maps keeps its type, and is sized by its range."""
    find, replaced = context.resolver.mapper.find, []
    for graph in model.graphs:
        nodes = []
        for node in graph.nodes:
            if node.is_implicit:
                nodes.append(node)
                continue
            if not node.error and (mapped := find(node)):
                try:
                    nodes += _mapped_nodes(node, mapped, context)
                    replaced.append(node)
                    continue
                except AicpuError as error:
                    node.error = error
            if node.domain == GE and not node.error and role_of(node) not in STRUCTURAL:
                _resolve_in_place(node, context)
            else:
                node.resolution = node.resolution or _NO_KERNEL
                if _is_sized_by_range(node):
                    node.attrs = node.attrs | _BY_RANGE
            nodes.append(node)
        graph.nodes = nodes
    disconnect(*replaced)
    model.notes += context.resolver.tree.problems


def _resolve_in_place(node: Node, context: PassContext) -> None:
    """For a framework's node that already has GE's type. As with an unmapped one, its range is what sizes it."""
    resolver = context.resolver
    try:
        step = _completed(node, context, was_inferred=True)
        step.origin = node.origin
        if _is_built_in(resolver.registry.get(node.type)):  # no plugin gives it a shape type
            shape_type = (ge.rules[node.type].shape_type or 0) if node.type in ge.rules else 0
            step.registration, step.shape_type = None, shape_type if shape_type >= DEPEND_SHAPE_RANGE else None
        op, node.resolution = _placed(step, resolver)
        if resolver.tree.is_empty and not step.registration:  # no op needs telling that it has no kernel
            node.resolution = replace(node.resolution, notes=step.notes)
    except AicpuError as error:
        node.error = error
    else:
        _take(node, op)


def _is_built_in(rules: object) -> bool:
    return rules is None or isinstance(rules, BuiltIn) or type(rules) is object


def _is_sized_by_range(node: Node) -> bool:
    for tensor in node.outputs:
        if tensor.extent:
            return all(map(_fits_int64, node.outputs))
    return False


def _fits_int64(tensor: Tensor) -> bool:
    desc, count = tensor.desc, 1
    for _, high in desc.shape_range:
        if high > 1:
            count *= high
    return count * (desc.dtype.aicpu_size or 1) <= INT64_MAX


def _mapped_nodes(whole: Node, mapped: Mapped, context: PassContext) -> list[Node]:
    resolver, on_ge_ports = context.resolver, context.dialect.on_ge_ports
    own = tuple([tensor.desc for tensor in whole.outputs])
    # The node's outputs have been through the plugin's `update`, which must not change them a second time.
    starts_anew = whole in context.inferred_by_plugin and Hooks(resolver.registry, mapped.registration.op_type).has(
        "update"
    )
    op = OpDesc(mapped.origin_type, whole.name, whole.input_descs, None if starts_anew else own, plain_attrs(whole))
    lowered = lower(op, resolver.registry, mapped.registration)
    rules = resolver.registry.get(mapped.registration.op_type)
    steps, twins = lowered.steps, Twins()
    if on_ge_ports and _is_built_in(rules):
        steps, twins = on_ge_ports(whole, steps, lambda tensor: data_bytes(tensor.desc, tensor.extent, bits=8))
    placed = [_placed(step, resolver) for step in steps]

    # A step's tensor is known by the identity of its descriptor, or by its name if a hook has copied it.
    sources: dict[int, Tensor | None] = dict(zip(map(id, whole.input_descs), whole.inputs, strict=True))
    results = dict(zip(map(id, lowered.outputs or ()), whole.outputs, strict=False))
    by_name = {tensor.name: tensor for tensor in whole.outputs}
    inherited = next((tensor.extent._replace(max_elements=None) for tensor in whole.outputs if tensor.extent), None)
    nodes = []
    for step, (op, resolution) in zip(steps, placed, strict=True):
        node = Node(
            whole.graph, op.type, op.name, op.attrs, input_descs=op.inputs, mapped_from=whole, resolution=resolution
        )
        for desc in step.op.inputs:
            node.add_input(sources.get(id(desc)) or twins.get(id(desc)))
        for before, desc in zip(step.op.outputs or (), op.outputs or (), strict=True):
            tensor = results.get(id(before)) or by_name.get(before.name or "")
            if tensor and tensor.producer is whole:
                node.adopt_output(tensor)
                tensor.extent = tensor.extent if starts_anew or before == tensor.desc else inherited
                tensor.desc = tensor.desc if starts_anew else desc
            else:
                tensor = node.add_output(desc)
                twin = twins.get(id(before))
                tensor.extent = twin.extent if twin else inherited if has_unknown_dim([desc]) else None
            sources[id(before)] = tensor
        nodes.append(node)
    last = nodes[-1]
    for tensor in whole.outputs:
        if tensor.producer is whole:
            last.adopt_output(tensor)
    last.notes, last.subgraphs, last.flaws = (*mapped.notes, *whole.notes), whole.subgraphs, whole.flaws
    for graph in whole.subgraphs.values():
        graph.owner = last
    return nodes


def _placed(step: Step, resolver: Resolver) -> tuple[OpDesc, Resolution]:
    op, resolution = resolver.place(step, asked=False, named=False)
    if not resolution.kernel and not step.registration and has_unknown_dim(op.outputs or ()):
        op = replace(op, attrs=_BY_RANGE | op.attrs)
        resolution = replace(resolution, notes=() if resolver.tree.is_empty else resolution.notes)
    return op, resolution


def resolve_ge_ops(model: Model, context: PassContext) -> None:
    """The ops of a GE graph are GE's already, so none is mapped or expanded."""
    resolver = context.resolver
    for node in model.nodes():
        if node.error or role_of(node) in STRUCTURAL or node.recorded.on_aicpu is False:
            continue
        if any(tensor.lacks_shape for tensor in node.outputs):
            continue
        try:
            step = _completed(node, context, was_inferred=node.is_stale or node.flaws.is_uninferred)
            op, node.resolution = resolver.place(step, context.is_asked_to_resolve)
        except AicpuError as error:
            node.error = error
            continue
        _take(node, op)
    model.notes += resolver.tree.problems


def _take(node: Node, op: OpDesc) -> None:
    node.attrs, node.input_descs = op.attrs, op.inputs
    for tensor, desc in zip(node.outputs, op.outputs or (), strict=False):
        if desc != tensor.desc:
            tensor.desc = desc
            tensor.extent = tensor.extent and tensor.extent._replace(max_elements=None)
    for desc in (op.outputs or ())[len(node.outputs) :]:
        node.add_output(desc)


def _completed(node: Node, context: PassContext, *, was_inferred: bool) -> Step:
    hooks, op = Hooks(context.resolver.registry, node.type), node.op
    sources = [*node.inputs, *[None] * len(op.inputs)]
    if hooks.registration or hooks.infers_descriptors:
        inputs = (
            replace(desc, const_value=source.desc.const_value)
            if source and source.desc.const_value is not None
            else desc
            for desc, source in zip(op.inputs, sources, strict=False)
        )
        op = replace(op, inputs=tuple(inputs))
    if was_inferred and node in context.inferred_by_plugin and hooks.has("update"):
        op = replace(op, outputs=None)  # `update` has changed them once already
    step = complete(op, hooks, infers=hooks.registration is not None or hooks.infers_descriptors)
    if was_inferred and not step.registration and (rule := ge.rules.get(node.type)):
        step.shape_type = rule.shape_type or DEPEND_SHAPE_RANGE
    return step
