"""The short list of the ops that fall to AICPU."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from aicpu_engine.render.columns import Line
from aicpu_engine.results import OpResult, Report
from aicpu_engine.text import counted, printable
from aicpu_engine.warning_codes import WarningCode

_MAX_GROUPS, _MAX_NAMES = 12, 3


def fallen_lines(report: Report) -> Iterator[Line]:
    """Group the ops by type and reason, the commonest first. Those with no known engine follow."""
    groups: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for index, result in enumerate(report.results):
        if isinstance(result, OpResult) and (placement := result.placement):
            groups[placement.engine][result.type, placement.reason].append(result.name or f"#{index}")
    if not groups:
        return
    yield "", ""
    if "AICPU" not in groups:
        notes = chain(report.warnings, *(result.warnings for result in report.results if isinstance(result, OpResult)))
        if any(note.code == WarningCode.ENGINE_UNCERTAIN for note in notes):
            yield "head", "Some ops may fall to AICPU; the warnings name them."
        else:
            yield "head", "No op is known to fall to AICPU." if "UNKNOWN" in groups else "No op falls to AICPU."
    for engine, heading in (("AICPU", "On AICPU"), ("UNKNOWN", "With no known engine")):
        ranked = sorted(groups[engine].items(), key=lambda group: -len(group[1]))
        if ranked:
            yield "head", f"{heading}: {counted(sum(len(names) for _, names in ranked), 'op')}"
        for (op_type, reason), names in ranked[:_MAX_GROUPS]:
            more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
            yield "", printable(f"  {op_type}: {', '.join(names[:_MAX_NAMES])}{more}")
            yield "", printable(f"    {reason}")
        if len(ranked) > _MAX_GROUPS:
            yield "", f"  and {counted(len(ranked) - _MAX_GROUPS, 'more kind')}; --json lists them all."
