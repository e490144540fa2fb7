"""Which of a graph's inputs meet element by element. Dims of one name are taken to be equal only in inputs that do."""

from collections import defaultdict, deque
from collections.abc import Sequence

from aicpu_engine.ir.model import Node
from aicpu_engine.ops.records import EACH_ELEMENT, Trait
from aicpu_engine.ops.tables import built_in_record

_FUSED = "com.microsoft"  # its ops hold the sums of a whole embedding or attention layer


def groups_of(inputs: Sequence[Node]) -> dict[Node, int]:
    """Return for each input a bit mask of those that it meets. A MatMul, a Concat or a Gather pairs no elements."""
    groups = {node: 1 << index for index, node in enumerate(inputs)}
    reached = _reached_from(groups)
    meetings = set()
    for node, mask in reached.items():
        if node.domain == _FUSED or built_in_record(node.domain, node.type).trait in EACH_ELEMENT:
            operands = {reached.get(tensor.producer, 0) for tensor in node.inputs if tensor}
            if len(operands - {0}) > 1:
                meetings.add(mask)
    for mask in meetings:
        joined = sum({group for group in groups.values() if group & mask})
        groups = {node: joined if group & mask else group for node, group in groups.items()}
    return groups


def _reached_from(inputs: dict[Node, int]) -> dict[Node, int]:
    """Return for each node the bits of the inputs whose elements reach it. Reading a shape does not count."""
    reached, pending = defaultdict(int, inputs), deque(inputs)
    waiting = set(pending)
    while pending:
        waiting.remove(node := pending.popleft())
        readers = [use.node for tensor in node.outputs for use in tensor.uses]
        for reader in (*readers, *filter(None, [node.graph.owner])):
            is_news = reached[node] & ~reached[reader]
            if is_news and built_in_record(reader.domain, reader.type).trait is not Trait.SHAPE:
                reached[reader] |= reached[node]
                if reader not in waiting:
                    waiting.add(reader)
                    pending.append(reader)
    return reached
