"""GE's allocator: requests in, offsets out. It knows no graph.

Requests that are never live together take turns in one block. GE shares blocks in two ways, and keeps the smaller
result: among requests of one size, with small blocks then nested in large ones; and among all requests, unnested.
"""

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence
from heapq import heappop, heappush
from typing import NamedTuple

from aicpu_engine.memory.blocks import BLOCK

_MAX_DEPTH = 100  # of nesting, as in GE
# Nesting compares every block with every other. These bound the lives that it looks at.
BASE_EFFORT, EFFORT_PER_REQUEST = 100_000, 20


class Request(NamedTuple):
    """Memory from op `first` to op `last`, inclusive. The size is a multiple of 512."""

    size: int
    first: int
    last: int
    release_rank: int = 0  # of the requests that end at one op, the lower ranks are freed first
    is_shared: bool = True  # if not, it has a block to itself, which nothing is nested in


class Pool(NamedTuple):
    size: int
    offsets: list[int]  # for each request
    is_capped: bool = False  # nesting was cut short, so GE's own pool may be smaller


class _Block:
    """Its members are indexes of requests. Their lives follow one another."""

    __slots__ = ("guest_bytes", "guests", "lasts", "members", "size")

    def __init__(self, size: int, members: list[int]) -> None:
        self.size, self.members = size, members
        self.guests: list[_Block] = []
        self.guest_bytes = 0
        self.lasts: list[int] = []  # of its members, once it can take guests and so loses no more of them


def allocate(requests: Sequence[Request], freed_first: bool) -> Pool:
    """Requests that start at one op are served in the order given. `freed_first` says which free block is taken."""
    served = sorted((index for index, request in enumerate(requests) if request.size), key=lambda i: requests[i].first)
    shared = [index for index in served if requests[index].is_shared]
    alone = [_Block(requests[index].size, [index]) for index in served if not requests[index].is_shared]
    nesting = _Nesting(requests)
    nested = _lay_out(nesting.outermost(_share(requests, shared, freed_first, by_size=True)) + alone, len(requests))
    flat = _lay_out(_share(requests, shared, freed_first, by_size=False) + alone, len(requests))
    return (nested if nested.size <= flat.size else flat)._replace(is_capped=nesting.is_capped)


def _share(requests: Sequence[Request], served: list[int], freed_first: bool, by_size: bool) -> list[_Block]:
    blocks: list[_Block] = []
    free: dict[int, deque[_Block]] = defaultdict(deque)
    in_use: list[tuple[int, int, int, _Block]] = []
    for index in served:
        size, first, last, release_rank, _ = requests[index]
        while in_use and in_use[0][0] < first:
            freed = heappop(in_use)[-1]
            free[freed.size if by_size else 0].append(freed)
        if candidates := free[size if by_size else 0]:
            block = candidates.popleft() if freed_first else candidates.pop()
            block.size = max(block.size, size)
            block.members.append(index)
        else:
            blocks.append(block := _Block(size, [index]))
        heappush(in_use, (last, release_rank, index, block))
    return blocks


class _Nesting:
    def __init__(self, requests: Sequence[Request]) -> None:
        self._firsts, self._lasts = [r.first for r in requests], [r.last for r in requests]
        self._effort_left = BASE_EFFORT + EFFORT_PER_REQUEST * len(requests)
        self.is_capped = False

    def outermost(self, blocks: list[_Block]) -> list[_Block]:
        """Offer each block to every larger one, and return those that none took."""
        blocks.sort(key=lambda block: (-block.size, len(block.members), self._firsts[block.members[0]]))
        hosts: list[_Block] = []
        waiting = blocks[::-1]  # a stack
        while waiting and not self.is_capped:
            hosts.append(host := waiting.pop())
            refused: list[_Block] = []
            while waiting and not self.is_capped:
                guest = waiting.pop()
                split_off: list[_Block] = []
                if not self._offer(guest, host, split_off, depth=1):
                    refused.append(guest)
                waiting += reversed(split_off)
                self.is_capped = self._effort_left < 0
            waiting += reversed(refused)
        return hosts + waiting[::-1]

    def _offer(self, guest: _Block, host: _Block, split_off: list[_Block], depth: int) -> bool:
        """The guest's members that are live with one of the host's leave it for a new block, whatever comes next."""
        clashing = self._clashing(guest.members, host)
        if len(clashing) == len(guest.members):
            return False
        if clashing:
            split_off.append(_Block(guest.size, clashing))
            leaving = set(clashing)
            guest.members = [member for member in guest.members if member not in leaving]
        if depth < _MAX_DEPTH:
            for inner in host.guests:
                if self._offer(guest, inner, split_off, depth + 1):
                    return True
        allowance = BLOCK if guest.size > BLOCK else 0
        if host.guest_bytes + guest.size > host.size + allowance:
            return False
        host.guests.append(guest)
        host.guest_bytes += guest.size
        return True

    def _clashing(self, members: list[int], host: _Block) -> list[int]:
        firsts, lasts, others = self._firsts, self._lasts, host.members
        ends = host.lasts = host.lasts or [lasts[other] for other in others]
        self._effort_left -= len(members)
        at, clashing = 0, []
        for member in members:
            at = bisect_left(ends, firsts[member], at)
            if at == len(ends):
                break
            if firsts[others[at]] <= lasts[member]:
                clashing.append(member)
        return clashing


def _lay_out(blocks: list[_Block], request_count: int) -> Pool:
    offsets = [0] * request_count

    def end_of(blocks: list[_Block], offset: int) -> int:
        """Guests lie end to end from the start of their host, which grows if they need more."""
        for block in blocks:
            for member in block.members:
                offsets[member] = offset
            offset = max(offset + block.size, end_of(block.guests, offset))
        return offset

    return Pool(end_of(blocks, 0), offsets)
