"""Giving each op the float dtypes of the precision mode, with a Cast wherever the dtype changes.

The model's inputs and outputs keep their dtypes in every mode, or have those that an option gives them.
"""

from aicpu_engine.chips.precision import FLOATS, NO_CHANGE, Changes, Precision
from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.compiler.conversions import Conversions
from aicpu_engine.compiler.forms import Form
from aicpu_engine.compiler.largest_shapes import static_desc
from aicpu_engine.dtypes import DataType
from aicpu_engine.inference.safe_bytes import has_shape
from aicpu_engine.ir.model import Node, Tensor
from aicpu_engine.ops.roles import Role, is_constant, role_of
from aicpu_engine.ops.traits import CUBE, Trait, record_of

_KEEP_DTYPES = (Role.WEIGHT, Role.VIEW)
_COMPUTE, _OPAQUE = Role.COMPUTE, Trait.OPAQUE  # an enum is slow to give a member


def apply_precision_mode(compilation: Compilation) -> None:
    model, precision = compilation.model, compilation.target.precision
    stated = {t: t.desc.dtype for t in model.tensors() if t.desc.dtype in FLOATS and has_shape(t)}
    casts = Conversions(model, "Cast")
    for tensor, form in compilation.written_as.items():
        if form.dtype is not None and has_shape(tensor):
            stated[tensor] = tensor.desc.dtype
            tensor.desc = static_desc(form.dtype, tensor.desc.shape, tensor.desc.format)

    def cast(tensor: Tensor, dtype: DataType) -> Tensor:
        if tensor.desc.dtype is dtype:
            return tensor
        return casts.copy(tensor, dtype, static_desc(dtype, tensor.desc.shape, tensor.desc.format))

    # In a loop an op can read a later one, so every output gets its dtype before any Cast is made.
    readers: list[tuple[Node, Changes]] = []
    floats = set(stated)
    for node in compilation.walk():
        if floats.isdisjoint(node.outputs) and floats.isdisjoint(node.inputs):
            continue
        is_left = node in compilation.on_aicpu or _keeps_dtypes(node)
        of_inputs, of_outputs = (NO_CHANGE, NO_CHANGE) if is_left else _changes(node, precision, stated)
        readers.append((node, of_inputs))
        for tensor in node.outputs:
            if tensor in stated and (dtype := of_outputs.get(stated[tensor])):
                tensor.desc = static_desc(dtype, tensor.desc.shape, tensor.desc.format)
    for node, changes in readers:
        for port, source in enumerate(node.inputs):
            if source and (dtype := stated.get(source)):
                node.inputs[port] = cast(source, changes.get(dtype, dtype))
    for graph in model.graphs:
        for index, output in enumerate(graph.outputs if graph.owner is None else ()):
            wanted = compilation.read_as.get((graph, index), Form()).dtype
            if output and wanted is not None and has_shape(output):
                graph.outputs[index] = cast(output, wanted)
            elif output and output in stated:
                graph.outputs[index] = cast(output, stated[output])
    casts.insert()


def _keeps_dtypes(node: Node) -> bool:
    """An op of which nothing is known may lack a kernel for another dtype. Control flow passes on what it is given."""
    role = role_of(node)
    if role is not _COMPUTE:
        return role in _KEEP_DTYPES or (role is Role.INPUT and node.graph.owner is None)
    record = record_of(node)
    return record.trait is _OPAQUE and not record.is_control_flow


def _changes(node: Node, precision: Precision, stated: dict[Tensor, DataType]) -> tuple[Changes, Changes]:
    """Return what becomes of the dtypes of the op's inputs, and of its outputs."""
    record = record_of(node)
    if record.trait in CUBE:
        return precision.cube_inputs, precision.cube_outputs
    if precision.follows and not record.needs_range and not record.is_control_flow:
        computed = [
            tensor for tensor in node.inputs if tensor and tensor in stated and not is_constant(tensor.producer)
        ]
        if computed and all(tensor.desc.dtype is not DataType.DT_FLOAT for tensor in computed):
            return precision.cube_outputs, precision.cube_outputs
    return precision.other_ops, precision.other_ops
