"""Writing what inference found into each tensor's descriptor and extent."""

from functools import cache
from math import prod

from msgspec.structs import replace

from aicpu_engine.descriptors import TensorDesc
from aicpu_engine.dtypes import DataType
from aicpu_engine.inference.context import PassContext
from aicpu_engine.ir.model import OMITTED, ONNX_INDEX, Model, Node, Tensor
from aicpu_engine.ops.inference import missing_dtype
from aicpu_engine.sizing.bounds import lacks_bound
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.descriptions import Description, Extent, describe, filled
from aicpu_engine.text import quoted

_UNDEFINED = DataType.DT_UNDEFINED


def describe_tensors(model: Model, context: PassContext) -> None:
    described = cache(describe)
    for node in model.nodes():
        for tensor in node.outputs:
            if not tensor.name and not model.states_shapes:
                _drop_omitted_outputs(node)
                break
        for tensor in node.outputs:
            if tensor.value is None:
                continue
            found = described(tensor.value)
            if model.states_shapes:
                _restate(tensor, found, model.is_compiled)
                continue
            tensor.desc, tensor.extent = found.desc(tensor.name), found.extent
            if found.dtype is _UNDEFINED and not node.error and not node.is_implicit:
                owners = sorted({source.owner for source in dims.blame([tensor.value.elements])})
                cause = f", as it follows from {quoted(owners[0])}" if owners else ""
                node.error = missing_dtype(tensor.value, tensor.index, cause)
    for node in model.nodes():
        if not node.inputs and not node.input_descs:
            continue
        if not model.states_shapes:
            descs = [tensor.desc if tensor else OMITTED for tensor in node.inputs]
            for port, own in enumerate(node.input_descs):  # mapping has named the port, or given it a format
                descs[port] = replace(descs[port], name=own.name or descs[port].name, format=own.format)
            node.input_descs = tuple(descs)
        else:
            sources = [*node.inputs, *[None] * len(node.input_descs)]
            node.input_descs = tuple(
                _fed(node, desc, source) for desc, source in zip(node.input_descs, sources, strict=False)
            )


def _drop_omitted_outputs(node: Node) -> None:
    named, node.outputs = [tensor for tensor in node.outputs if tensor.name], []
    for tensor in named:
        tensor.attrs = {**tensor.attrs, ONNX_INDEX: tensor.index}
        node.adopt_output(tensor)


def _restate(tensor: Tensor, found: Description, is_compiled: bool) -> None:
    """A compiled graph keeps its descriptors, so that GE's number stays as recorded."""
    desc, node = tensor.desc, tensor.producer
    has_bound = found.extent is None or found.extent.max_elements is not None
    if tensor.lacks_shape and found.shape == (-2,) and not has_bound:
        tensor.extent = found.extent
    elif node.is_stale or tensor.lacks_shape:
        tensor.desc, tensor.extent, tensor.lacks_shape = found.desc(desc.name, desc.format), found.extent, False
    elif lacks_bound(desc):
        tensor.extent = found.extent or Extent((), prod(found.shape))
        tensor.desc = desc if is_compiled else filled(desc, found.desc())
    elif found.extent:
        tensor.extent = found.extent._replace(max_elements=None, causes=frozenset())


def _fed(node: Node, desc: TensorDesc, source: Tensor | None) -> TensorDesc:
    """Give an input what its producer knows: the shape or the range, if the input lacks it."""
    if source is None:
        return desc
    known = source.desc
    if (
        node.is_stale
        or node.flaws.is_uninferred
        or (known.shape == desc.shape and known.shape_range and not desc.shape_range)
    ):
        return replace(known, name=desc.name, format=desc.format)
    return desc
