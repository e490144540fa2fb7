"""The loops that are written as cycles, from Enter through Merge and NextIteration to Exit."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from aicpu_engine.ir.model import GE, Graph, Node, Tensor
from aicpu_engine.ir.traversal import in_order
from aicpu_engine.limits import Limits
from aicpu_engine.ops.roles import Role, is_back_edge, role_of


class Head(NamedTuple):
    """Where a carried value enters a loop."""

    merge: Node
    first: Tensor
    next: Tensor


@dataclass(eq=False)
class Frame:
    """One loop. Its Enter and Exit nodes belong to what is around it."""

    enters: list[Node]
    steps: "list[Node | Frame]" = field(default_factory=list)  # one trip, in order
    exits: list[Node] = field(default_factory=list)
    is_explored: bool = False

    def _nodes(self, *op_types: str) -> list[Node]:
        return [step for step in self.steps if isinstance(step, Node) and step.type in op_types and step.outputs]

    def heads(self) -> list[Head]:
        found = []
        for merge in self._nodes("Merge", "RefMerge"):
            sources = sorted(filter(None, merge.inputs), key=lambda tensor: is_back_edge(tensor.producer))
            if [is_back_edge(tensor.producer) for tensor in sources] == [False, True]:
                found.append(Head(merge, *sources))
        return found

    def condition(self) -> Tensor | None:
        found = self._nodes("LoopCond")
        return found[0].outputs[0] if len(found) == 1 else None


def steps_of(graph: Graph, limits: Limits) -> list[Node | Frame]:
    """Return a graph's nodes in an order in which they can run, with each loop as one step."""
    order = in_order(graph, is_back_edge)
    by_name: dict[str, Frame] = defaultdict(lambda: Frame([]))
    entered: dict[Node, Frame] = {}
    for node in order:
        if node.domain == GE and role_of(node) is Role.LOOP_ENTRY:
            entered[node] = by_name[str(node.attrs.get("frame_name"))]
            entered[node].enters.append(node)
    if not entered:
        return [*order]
    nesting = _Nesting(entered, limits)
    for frame in by_name.values():
        nesting.explore(frame, 0)
    return nesting.ordered(order)


def _readers(nodes: list[Node]) -> list[Node]:
    return [use.node for node in nodes for tensor in node.outputs for use in tensor.uses]


class _Nesting:
    def __init__(self, entered: dict[Node, Frame], limits: Limits) -> None:
        self._entered, self._limits = entered, limits
        self._parents: dict[Node | Frame, Frame] = {}

    def explore(self, frame: Frame, depth: int) -> None:
        """Claim all that follows from a loop's Enter nodes, up to its Exit nodes."""
        if frame.is_explored:
            return
        if depth > self._limits.max_nesting:
            raise self._limits.exceeded("max_nesting", "the depth of loops")
        frame.is_explored = True
        pending, seen = _readers(frame.enters), set(frame.enters)
        while pending:
            node = pending.pop()
            if node in seen or node in self._parents:
                continue
            seen.add(node)
            if node.domain == GE and node.type in ("Exit", "RefExit"):
                frame.exits.append(node)
            elif (inner := self._entered.get(node)) is None:
                self._parents[node] = frame
                pending += _readers([node])
            elif inner not in self._around(frame):
                self._parents[inner] = frame
                self.explore(inner, depth + 1)
                self._parents |= dict.fromkeys((*inner.enters, *inner.exits), frame)
                pending += _readers(inner.exits)

    def _around(self, step: Node | Frame) -> Iterator[Node | Frame]:
        """Yield a step, and then each loop that it is in."""
        found: Node | Frame | None = step
        for _ in range(self._limits.max_nesting + 2):
            if found is None:
                return
            yield found
            found = self._parents.get(found)
        raise self._limits.exceeded("max_nesting", "the depth of loops")

    def ordered(self, order: list[Node]) -> list[Node | Frame]:
        """An edge orders the two steps, one around each of its ends, that lie directly in the same loop."""
        needs: dict[Node | Frame, list[Node | Frame]] = {}
        for node in order:
            readers = {self._parents.get(step): step for step in self._around(node)}
            for step in readers.values():
                needs.setdefault(step, [])
            for tensor in node.inputs:
                if tensor and not is_back_edge(tensor.producer):
                    source = next(s for s in self._around(tensor.producer) if self._parents.get(s) in readers)
                    needs[readers[self._parents.get(source)]].append(source)
        outermost: list[Node | Frame] = []
        seen: set[Node | Frame] = set()
        for first in needs:
            stack = [] if first in seen else [(first, iter(needs[first]))]
            seen.add(first)
            while stack:
                if needed := next((step for step in stack[-1][1] if step not in seen and step in needs), None):
                    seen.add(needed)
                    stack.append((needed, iter(needs[needed])))
                else:
                    step = stack.pop()[0]
                    (self._parents[step].steps if step in self._parents else outermost).append(step)
        return outermost
