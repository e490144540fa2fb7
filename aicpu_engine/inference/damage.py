"""Finding what a graph names and the file lacks. The memory of those parts is unknown, so no total is complete."""

from collections.abc import Iterator

from aicpu_engine.inference.context import PassContext
from aicpu_engine.ir.model import Gap, Model
from aicpu_engine.results import Notice
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode

_LISTED = 3


def find_damage(model: Model, context: PassContext) -> None:
    """Functions must be in place by now, so that a fault in one that nothing calls does not count."""
    model.gaps = gaps = tuple(_gaps(model))
    if gaps:
        listed = "; ".join(f"{gap.type} {quoted(gap.name)}: {gap.reason}" for gap in gaps[:_LISTED])
        more = f"; and {len(gaps) - _LISTED:,} more" if len(gaps) > _LISTED else ""
        message = (
            f"The graph is damaged or partial, so the totals leave out what is missing. {listed}{more}. "
            "Export or dump the whole model again."
        )
        model.notes.insert(0, Notice(WarningCode.DAMAGED_GRAPH, None, printable(message)))


def _gaps(model: Model) -> Iterator[Gap]:
    for graph in model.graphs:
        yield from (Gap(node.name, node.type, node.flaws.missing) for node in graph.nodes if node.flaws.missing)
        if None in graph.outputs:
            yield Gap(graph.name, "Graph", f"nothing makes its output {graph.outputs.index(None)}", is_graph=True)
