"""Ops that cannot run, in a part of the model that need not run: a branch, or the body of a loop with no trips."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from aicpu_engine.errors import AicpuError
from aicpu_engine.inference.subgraph_ports import results_of
from aicpu_engine.ir.model import GE, Node, Tensor
from aicpu_engine.results import Notice
from aicpu_engine.text import printable, quoted
from aicpu_engine.warning_codes import WarningCode

_SWITCHES = ("Switch", "RefSwitch", "_SwitchN")


class _Cause(NamedTuple):
    node: Node
    reason: str


class DeadEnds:
    def __init__(self, empty: Callable[[Node], None]) -> None:
        """`empty` withdraws a node's refusal, and gives it outputs with no elements."""
        self._empty = empty
        self.causes: dict[Node, _Cause] = {}  # for each node that no run gets past, the op that cannot run
        self._warnings: dict[Node, Notice] = {}

    @property
    def notes(self) -> list[Notice]:
        return list(self._warnings.values())

    def forget(self, node: Node) -> None:
        """A node is about to be inferred, maybe again."""
        self.causes.pop(node, None)
        self._warnings.pop(node, None)

    def block(self, node: Node, error: AicpuError) -> None:
        self.causes[node] = self._cause_among(node.inputs) or _Cause(node, error.reason)

    def follow(self, node: Node) -> None:
        """A node is blocked by its inputs, or by a subgraph that its rule could not pass over."""
        results = (tensor for graph in node.subgraphs.values() for tensor in results_of(graph))
        if cause := self._cause_among((*node.inputs, *results)):
            self.causes[node] = cause

    def _cause_among(self, tensors: Iterable[Tensor | None]) -> _Cause | None:
        return next((self.causes[t.producer] for t in tensors if t and t.producer in self.causes), None)

    def of(self, owner: Node) -> "_Subgraphs":
        return _Subgraphs(self, owner)

    def pass_over(self, nodes: Iterable[Node], may_be_taken: bool) -> None:
        for node in nodes:
            if cause := self.causes.pop(node, None):
                self.pass_over((inner for graph in node.subgraphs.values() for inner in graph.nodes), may_be_taken)
                self._empty(node)
                if may_be_taken and cause.node is node:
                    self._warnings[node] = _warning(cause)
            elif not may_be_taken:
                self._warnings.pop(node, None)

    def open_inputs(self, merge: Node) -> list[int]:
        """Return the ports of a Merge that a run can reach, and pass over the branches of a Switch before the rest."""
        ports = [port for port, tensor in enumerate(merge.inputs) if tensor and tensor.producer not in self.causes]
        blocked = _ancestors(merge, self.causes.__contains__)
        causes = {self.causes[node].node for node in blocked}
        if not ports or any(map(_is_switch, blocked)) or not all(map(_follows_a_switch, causes)):
            return []
        self.pass_over([node for node in self.causes if node in blocked], may_be_taken=True)
        return ports


@dataclass
class _Subgraphs:
    dead_ends: DeadEnds
    owner: Node

    def __contains__(self, name: str) -> bool:
        results = results_of(self.owner.subgraphs[name])
        return any(t and t.producer in self.dead_ends.causes and self._is_inside(t) for t in results)

    def _is_inside(self, tensor: Tensor) -> bool:
        """An op before the owner stops the run whichever branch it would take."""
        node: Node | None = self.dead_ends.causes[tensor.producer].node
        while node and node.graph.owner is not self.owner:
            node = node.graph.owner
        return node is not None

    def pass_over(self, name: str, *, may_be_taken: bool) -> None:
        self.dead_ends.pass_over(self.owner.subgraphs[name].nodes, may_be_taken)


def _is_switch(node: Node) -> bool:
    return node.domain == GE and node.type in _SWITCHES


def _follows_a_switch(node: Node) -> bool:
    """A Merge or an Exit ends what its Switch began."""
    inside = _ancestors(node, lambda other: other.type not in ("Merge", "RefMerge", "Exit", "RefExit"))
    return any(map(_is_switch, inside))


def _ancestors(node: Node, is_followed: Callable[[Node], bool]) -> set[Node]:
    found, pending = set(), [node]
    for reader in pending:
        for tensor in reader.inputs:
            if tensor and tensor.producer not in found and is_followed(tensor.producer):
                found.add(tensor.producer)
                pending.append(tensor.producer)
    return found


def _warning(cause: _Cause) -> Notice:
    message = (
        f"The {cause.node.type} {quoted(cause.node.name)} cannot run, as {cause.reason}. It lies in a branch or a "
        "loop's body, so the sizes hold for the runs that do not enter it."
    )
    return Notice(WarningCode.RUNS_IN_PART, None, printable(message))
