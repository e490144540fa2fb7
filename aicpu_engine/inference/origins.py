"""One warning for each reason why tensors vary or have no bound, however many tensors follow from it."""

import shlex
from collections import Counter
from math import inf

from aicpu_engine.dtypes import DataType
from aicpu_engine.inference.context import PassContext
from aicpu_engine.ir.model import Model
from aicpu_engine.ops.roles import Role, role_of
from aicpu_engine.results import Notice
from aicpu_engine.symbolic.dims import DimSource
from aicpu_engine.symbolic.polynomials import MAX_SOURCES
from aicpu_engine.text import counted, printable
from aicpu_engine.warning_codes import WarningCode


def explain_origins(model: Model, context: PassContext) -> None:
    extents = [
        tensor.extent
        for node in model.nodes()
        for tensor in node.outputs
        if tensor.extent and tensor.extent.causes and tensor.desc.dtype is not DataType.DT_UNDEFINED
        if not node.is_implicit and role_of(node) is not Role.SINK
    ]
    counts: Counter[tuple[DimSource, bool]] = Counter()
    undercounted: set[DimSource] = set()  # tensors further along may have dropped these for newer sources
    for (causes, is_open), count in Counter((extent.causes, extent.max_elements is None) for extent in extents).items():
        counts.update({(source, is_open): count for source in sorted(causes, key=lambda s: (s.kind, s.name, s.cause))})
        if len(causes) >= MAX_SOURCES:
            undercounted |= causes
    merged: dict[tuple[str, bool], tuple[DimSource, int]] = {}  # each visit of a loop's body makes its sources anew
    for (source, is_open), count in counts.items():
        merged[source.cause, is_open] = source, merged.get((source.cause, is_open), (source, 0))[1] + count
    ordered = sorted(merged.items(), key=lambda item: (not item[0][1], item[1][0].kind != "input"))
    for (_, is_open), (source, count) in ordered:
        if model.states_shapes and not is_open:
            continue  # in a GE graph the op's own range and shape type say as much
        at_least = "at least " * (source in undercounted)
        subject = f"{at_least}{counted(count, 'tensor')} {'has' if count == 1 else 'have'}"
        if source.owner and (notice := _notice(source, is_open, subject, source.name in context.shapes.dims)):
            model.notes.append(notice)


def _notice(source: DimSource, is_open: bool, tensors: str, is_limited: bool) -> Notice | None:
    flag = f"--dim {shlex.quote(source.name)}=MIN~MAX"
    if source.kind == "failure":
        return Notice(WarningCode.UNBOUNDED, None, printable(f"{source.cause}, so {tensors} no bound."))
    if is_open:
        other = ", or give the input's dims with --input-shape" if source.kind == "input" else ""
        message = f"{source.cause} and has no limit, so {tensors} no bound. Add {flag}{other}."
        return Notice(WarningCode.UNBOUNDED, None, printable(message))
    if source.upper_bound == inf or is_limited:
        return None
    message = (
        f"{source.cause}. It is at most {source.upper_bound}, and {tensors} a bound from that. {flag} can lower it."
    )
    return Notice(WarningCode.DATA_DEPENDENT, None, printable(message))
