"""The dims of a model that a user has yet to limit, or can limit further."""

from math import inf

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.ir.model import Model
from aicpu_engine.memory.records import OpenDim


def open_dims(model: Model) -> list[OpenDim]:
    """Return those with no limit first, and the inputs' before the ops'. A compiled model takes no limits."""
    if model.is_compiled:
        return []
    extents = {tensor.extent for node in model.nodes() for tensor in node.outputs if tensor.extent}
    sources = {source for extent in extents for source in extent.causes}
    unbounding = {source for extent in extents if extent.max_elements is None for source in extent.causes}
    found: dict[str, OpenDim] = {}
    for source in sorted(sources, key=lambda source: (source.upper_bound != inf, source.kind != "input", source.id)):
        upper_bound = None if source.upper_bound > INT64_MAX else int(source.upper_bound)
        if source.kind != "failure" and source.owner and (upper_bound is not None or source in unbounding):
            found.setdefault(source.name, OpenDim(source.name, f"{source.cause}.", upper_bound))
    return list(found.values())
