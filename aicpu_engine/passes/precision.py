"""Under force_fp16, AI Core computes float32 as float16. The model's inputs and outputs keep their dtypes."""

from msgspec.structs import replace

from aicpu_engine.dtypes import DataType
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.passes.conversions import Conversions
from aicpu_engine.target import FORCE_FP16, Target

_FULL, _HALF = DataType.DT_FLOAT, DataType.DT_FLOAT16


def narrow_floats(model: Model, target: Target) -> None:
    """The other modes choose op by op, and no file shows how. Keeping float32 there errs on the safe side."""
    if target.precision_mode != FORCE_FP16:
        return
    floats = {tensor for node in model.nodes() for tensor in node.outputs if tensor.desc.dtype is _FULL}
    for tensor in floats:
        if not _keeps_dtypes(tensor.producer):
            tensor.desc = replace(tensor.desc, dtype=_HALF)
    casts = Conversions(model, "Cast")

    def read_as(tensor: Tensor | None, dtype: DataType) -> Tensor | None:
        if tensor is None or tensor not in floats or tensor.desc.dtype is dtype:
            return tensor
        return casts.copy(tensor, dtype, replace(tensor.desc, dtype=dtype))

    for graph in model.graphs:
        for node in graph.nodes:
            dtype = _FULL if _keeps_dtypes(node) else _HALF
            node.inputs = [read_as(tensor, dtype) for tensor in node.inputs]
        if graph.owner is None:
            graph.outputs = [read_as(tensor, _FULL) for tensor in graph.outputs]
    casts.insert()


def _keeps_dtypes(node: Node) -> bool:
    role = role_of(node)
    is_given = role in (Role.WEIGHT, Role.VIEW) or (role is Role.INPUT and node.graph.owner is None)
    return is_given or bool(node.recorded.on_aicpu)
