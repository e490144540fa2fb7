"""The size of GE's pool. GE reuses whole blocks and nests small ones in large ones, so it needs more than our plan."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

from aicpu_engine.memory.placement import Block

_MAX_HOSTS_TRIED = 64


@dataclass
class _Shared:
    """A block that tensors use one after another."""

    size: int = 0
    busy: int = 0  # a bit for each op at which it is in use
    nested: int = 0  # the bytes that smaller blocks take in it


def pool_size(requests: Sequence[Block]) -> int:
    """GE tries two policies and keeps the smaller result: any free block will do, or only one of the same size."""
    requests = sorted((request for request in requests if request.size), key=lambda request: request.first)
    return min(_nested(_shared(requests, by_size)) for by_size in (False, True))


def _shared(requests: Sequence[Block], by_size: bool) -> list[_Shared]:
    blocks: list[_Shared] = []
    free: dict[int, list[int]] = defaultdict(list)
    taken: list[tuple[int, int, int]] = []
    for size, first, last in requests:
        while taken and taken[0][0] < first:
            _, index, kind = heappop(taken)
            heappush(free[kind], index)
        kind = size if by_size else 0
        if not free[kind]:
            free[kind].append(len(blocks))
            blocks.append(_Shared())
        index = heappop(free[kind])
        blocks[index].size = max(blocks[index].size, size)
        blocks[index].busy |= (2 << last) - (1 << first)
        heappush(taken, (last, index, kind))
    return blocks


def _nested(blocks: list[_Shared]) -> int:
    """A block that is in use only while a larger one is idle lies inside it, after those that are there already."""
    hosts: list[_Shared] = []
    total = 0
    for block in sorted(blocks, key=lambda block: -block.size):
        for host in hosts:
            if host.nested + block.size <= host.size and not host.busy & block.busy:
                host.nested += block.size
                block.busy |= host.busy
                break
        else:
            total += block.size
        if len(hosts) < _MAX_HOSTS_TRIED:
            hosts.append(block)
    return total
