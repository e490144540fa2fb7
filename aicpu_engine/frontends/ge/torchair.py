"""torchair's dumps, in which a computed output has no shape, only what PyTorch traced, as text in the attr `_meta`."""

import re

from msgspec.structs import replace

from aicpu_engine.descriptors import UNKNOWN_RANK
from aicpu_engine.dtypes import DataType, find_dtype
from aicpu_engine.frontends.ge.ops import CONSTANTS, META
from aicpu_engine.ir.model import TRACED, Declared, Model, Tensor, Traced
from aicpu_engine.limits import Limits

_TENSOR = re.compile(r"Tensor\(dtype=([\w.]+), shape=torch\.Size\(\[([^\]]*)\]\)")
_INTEGER = re.compile(r"(?:<class 'torch\.SymInt'>|SymInt)\((.*)\)")
_NUMBER = re.compile(r"[0-9]{1,18}")
_UNSET_DTYPES = (DataType.DT_UNDEFINED, DataType.DT_FLOAT)
_INPUTS = ("Data", "RefData")


def read_traced_shapes(model: Model, limits: Limits) -> None:
    """GE keeps `_meta` as it compiles, so where a descriptor has a shape of its own, that one wins."""
    tensors = [tensor for node in model.nodes() for tensor in node.outputs if META in tensor.attrs]
    if not tensors:
        return
    ops = [node for node in model.nodes() if node.type not in (*_INPUTS, *CONSTANTS)]
    shapeless = [tensor for tensor in tensors if not tensor.desc.shape and tensor.producer.type not in _INPUTS]
    is_uninferred = not any(tensor.desc.shape for node in ops for tensor in node.outputs)
    for tensor in tensors:
        _take_meta(tensor, limits)
    if is_uninferred or any(TRACED not in tensor.attrs or tensor.desc.shape for tensor in shapeless):
        for node in ops:
            node.mark(is_uninferred=True)
            for tensor in node.outputs:  # one op of PyTorch's can become several, of which only the last is traced
                tensor.lacks_shape = not tensor.desc.shape and TRACED not in tensor.attrs


def _take_meta(tensor: Tensor, limits: Limits) -> None:
    desc, text = tensor.desc, str(tensor.attrs[META])
    if not desc.shape and (match := _INTEGER.fullmatch(text)):
        tensor.attrs = {**tensor.attrs, TRACED: Traced((), match[1])}
    if tensor.producer.error or not (match := _TENSOR.match(text)):
        return
    dims = _dims(match[2])
    shape = tuple(dim if isinstance(dim, int) else -1 for dim in dims)
    if len(dims) > limits.max_rank:
        return
    if desc.shape in ((), (UNKNOWN_RANK,)):
        dtype = (find_dtype(match[1]) or DataType.DT_UNDEFINED) if desc.dtype in _UNSET_DTYPES else desc.dtype
        tensor.desc = desc = replace(desc, dtype=dtype, shape=shape)
    elif len(shape) != len(desc.shape) or any(
        -1 not in pair and pair[0] != pair[1] for pair in zip(shape, desc.shape, strict=True)
    ):
        return
    tensor.attrs = {**tensor.attrs, TRACED: Traced(dims)}
    if tensor.producer.type in _INPUTS and -1 in shape and desc.shape == shape and not desc.shape_range:
        names = tuple(dim if isinstance(dim, int) or dim.isidentifier() else "" for dim in dims)
        tensor.declared = Declared(desc.dtype, names)


def _dims(text: str) -> tuple[int | str, ...]:
    """Split at the commas that are outside parentheses, as `Max(1, s0)` is one dim."""
    items, depth, start = [], 0, 0
    for index, char in enumerate(text):
        depth += (char == "(") - (char == ")")
        if char == "," and not depth:
            items.append(text[start:index].strip())
            start = index + 1
    if last := text[start:].strip():
        items.append(last)
    return tuple(int(item) if _NUMBER.fullmatch(item) else item for item in items)
