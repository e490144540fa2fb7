"""Saying so where a dim is open because a small constant lies in an external data file, which we never open."""

from aicpu_engine.frontends.frontend import FixUpContext
from aicpu_engine.ir.model import Model, Node, Tensor
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.symbols import varying_parts
from aicpu_engine.symbolic.values import is_small
from aicpu_engine.text import quoted

_AT_RUN_TIME = "is known only at run time"
_REMEDY = "which is never opened: save the model again with size_threshold=4096, so that small constants stay in it"


def explain_external_constants(model: Model, context: FixUpContext) -> None:
    readers: dict[Node, str] = {}
    for tensor, name in _unread_tensors(model).items():
        for use in tensor.uses:
            readers.setdefault(use.node, name)
    for node, name in readers.items():
        words = f"depends on the constant {quoted(name)} in an external data file ({_REMEDY})"
        parts = [part for tensor in node.outputs if tensor.value for part in varying_parts(tensor.value)]
        for source in dims.sources(parts):
            if source.owner == (node.name or node.type) and _REMEDY not in source.cause:
                before, found, after = source.cause.rpartition(_AT_RUN_TIME)
                source.cause = before + words + after if found else f"{source.cause}; it {words}"


def _unread_tensors(model: Model) -> dict[Tensor, str]:
    """Return the tensors whose elements would be known but for an external constant, each with its name."""
    unread = {t: t.value.external_name for t in model.tensors() if t.value and t.value.external_name}
    waiting = list(unread)
    for tensor in waiting:
        for node in (use.node for use in tensor.uses):
            outputs = [output for output in node.outputs if output not in unread and _lacks_elements(output)]
            if outputs and all(source in unread or _has_elements(source) for source in node.inputs if source):
                unread.update(dict.fromkeys(outputs, unread[tensor]))
                waiting += outputs
    return unread


def _has_elements(tensor: Tensor) -> bool:
    return tensor.value is not None and tensor.value.data is not None and None not in tensor.value.data


def _lacks_elements(tensor: Tensor) -> bool:
    """A tensor that is known to be large would have no elements in any case."""
    shape = tensor.value.dims if tensor.value else None
    return not _has_elements(tensor) and is_small([dim for dim in shape or () if isinstance(dim, int)])
