"""Giving each block an offset, so that blocks that are live at the same time never overlap."""

import random
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

_MAX_BLOCKS_TO_REORDER = 500
_SHUFFLES = 12
_REPAIRS = 4
_MAX_GAPS_SKIPPED = 48
_MAX_CROSSINGS = 64


class Block(NamedTuple):
    size: int
    first: int
    last: int  # inclusive


def live_bytes(blocks: Sequence[Block], ops: int) -> list[int]:
    changes = [0] * (ops + 1)
    for size, first, last in blocks:
        changes[first] += size
        changes[last + 1] -= size
    return list(accumulate(changes[:-1]))


def place(blocks: Sequence[Block], ops: int) -> list[int]:
    """Return the offsets of the best order tried. Each block takes the lowest address that is free for its life."""
    goal = max(live_bytes(blocks, ops), default=0)
    tree, tried = _Tree(blocks, ops), []
    for order in _orders(blocks):
        tried.append(_lay_out(blocks, tree, order))
        if tried[-1].end <= goal:
            return tried[-1].offsets

    layout = min(tried, key=lambda layout: layout.end)
    for _ in range(_REPAIRS):
        # The blocks that ended above the lower bound choose first next time.
        fits = [offset + block.size <= goal for offset, block in zip(layout.offsets, blocks, strict=True)]
        layout = _lay_out(blocks, tree, sorted(layout.order, key=fits.__getitem__))
        if layout.end <= goal:
            return layout.offsets
        tried.append(layout)
    return min(tried, key=lambda layout: layout.end).offsets


class _Layout(NamedTuple):
    order: list[int]
    offsets: list[int]
    end: int


def _lay_out(blocks: Sequence[Block], tree: "_Tree", order: list[int]) -> _Layout:
    space, offsets = _Space(tree), [0] * len(blocks)
    for index in order:
        offsets[index] = space.take(index, blocks[index].size) if blocks[index].size else 0
    end = max((offset + block.size for offset, block in zip(offsets, blocks, strict=True)), default=0)
    return _Layout(order, offsets, end)


def _orders(blocks: Sequence[Block]) -> Iterator[list[int]]:
    by_start = sorted(range(len(blocks)), key=lambda index: blocks[index].first)

    def by(weights: Sequence[float]) -> list[int]:
        return sorted(by_start, key=weights.__getitem__, reverse=True)

    yield by([size for size, _, _ in blocks])
    yield _from_both_ends(blocks)
    if len(blocks) <= _MAX_BLOCKS_TO_REORDER:
        yield by([size * (last - first + 1) for size, first, last in blocks])
        yield by([0] * len(blocks))
        rng = random.Random(0)
        for _ in range(_SHUFFLES):
            yield by([size * rng.uniform(1, 3) for size, _, _ in blocks])


def _from_both_ends(blocks: Sequence[Block]) -> list[int]:
    """Order the blocks as two stacks, one that grows up from the bottom and one that grows down from the top.

    Two lives cross if they overlap and neither holds the other. A stack in which none cross has no holes, so the layout
    meets the lower bound whenever all that cross can be kept apart, as in a chain.
    """
    by_start = [index for index, block in enumerate(blocks) if block.size]
    by_start.sort(key=lambda index: (blocks[index].first, -blocks[index].last))
    is_top = _sides(_crossings([blocks[index] for index in by_start]))
    bottom = [index for index, side in zip(by_start, is_top, strict=True) if not side]
    top = [index for index, side in zip(by_start, is_top, strict=True) if side]
    return bottom + top[::-1]


def _crossings(by_start: Sequence[Block]) -> list[list[int]]:
    """For each block, those that it crosses. The count is limited, since all pairs may cross."""
    crossings: list[list[int]] = [[] for _ in by_start]
    live: list[int] = []
    started = 0
    for ending in sorted(range(len(by_start)), key=lambda index: (by_start[index].last, -index)):
        while started < len(by_start) and by_start[started].first <= by_start[ending].last:
            live.append(started)
            started += 1
        at = bisect_left(live, ending)
        del live[at]
        for later in live[at : at + _MAX_CROSSINGS]:
            crossings[ending].append(later)
            crossings[later].append(ending)
    return crossings


def _sides(crossings: list[list[int]]) -> list[bool]:
    """Give each block the side opposite to the block that it is first reached from."""
    sides: dict[int, bool] = {}
    for root in range(len(crossings)):
        if root not in sides:
            sides[root], reached = False, [root]
            for index in reached:
                for other in crossings[index]:
                    if other not in sides:
                        sides[other] = not sides[index]
                        reached.append(other)
    return [sides[index] for index in range(len(crossings))]


class _Tree:
    """A segment tree over the ops. A few nodes cover each life, whatever the order of the blocks."""

    def __init__(self, blocks: Sequence[Block], ops: int) -> None:
        self.leaves = leaves = 1 << max(ops - 1, 0).bit_length()
        self.covered = [_nodes_between(first + leaves, last + leaves + 1) for _, first, last in blocks]
        self.readers = readers = [0] * (2 * leaves)
        for node in chain.from_iterable(self.covered):
            readers[node] += 1
        self.parents = parents = [0] * (2 * leaves)  # a node that covers no life is passed over
        for node in range(2, 2 * leaves):
            parents[node] = node >> 1 if readers[node >> 1] else parents[node >> 1]


class _Space:
    """Each node of the tree keeps merged address ranges, as a sorted list of their ends.

    `_whole` holds the blocks that are live over all of a node's ops, and `_part` those live over any. So a search
    reads a few short lists, however many blocks are live. A node's `_part` is kept up only while a block that will read
    it is still to come.
    """

    def __init__(self, tree: _Tree) -> None:
        self._tree, self._readers_left = tree, tree.readers.copy()
        self._whole: list[list[int]] = [[] for _ in range(tree.leaves)]
        self._part: list[list[int]] = [[] for _ in range(2 * tree.leaves)]

    def take(self, index: int, size: int) -> int:
        covered, leaves, parents = self._tree.covered[index], self._tree.leaves, self._tree.parents
        whole, part, readers_left = self._whole, self._part, self._readers_left
        above: set[int] = set()
        for node in covered:
            while (node := parents[node]) and node not in above:
                above.add(node)
        taken = [ends for node in covered if (ends := part[node])]
        taken += [ends for node in above if (ends := whole[node])]

        offset = _lowest_gap(taken, size)
        for node in covered:
            readers_left[node] -= 1
            if node < leaves:  # a leaf is above no node, so its `_whole` is never read
                _occupy(whole[node], offset, offset + size)
            while node:
                if readers_left[node] and not _occupy(part[node], offset, offset + size):
                    break  # a parent holds all that its child does
                node = parents[node]
        return offset


def _nodes_between(low: int, high: int) -> list[int]:
    """Return the fewest nodes of the tree that cover the leaves from `low` to just before `high`."""
    nodes = []
    while low < high:
        if low & 1:
            nodes.append(low)
        if high & 1:
            nodes.append(high - 1)
        low, high = (low + 1) >> 1, high >> 1
    return nodes


def _lowest_gap(taken: list[list[int]], size: int) -> int:
    """Past many gaps that are too small, go to the top: the time must not grow with the square of the blocks."""
    offset, skipped, before = 0, 0, -1
    while skipped != before:
        before = skipped
        for ends in taken:
            at = bisect_right(ends, offset)
            while at & 1 or (at < len(ends) and ends[at] < offset + size):
                at = (at | 1) + 1
                offset, skipped = ends[at - 1], skipped + 1
                if skipped > _MAX_GAPS_SKIPPED:
                    return max(ends[-1] for ends in taken)
    return offset


def _occupy(ends: list[int], start: int, stop: int) -> bool:
    """Add a range, and return whether any of it is new."""
    if not ends or ends[-1] < start:
        ends += start, stop
        return True
    at = bisect_right(ends, start)
    if at & 1 and ends[at] >= stop:
        return False
    left, right = at - (at > 0 and ends[at - 1] == start), bisect_right(ends, stop, at)
    ends[left:right] = ([] if left & 1 else [start]) + ([] if right & 1 else [stop])
    return True
