import random
from itertools import combinations

import pytest

from aicpu_engine.memory.placement import Block, live_bytes, place


def chain(rng, length, *, inputs=0, workspaces=0, gaps=0, constants=False):
    lives, at = [], 0
    for _ in range(length):
        reader = at + 1 + rng.randint(0, gaps)
        lives.append((at, reader))
        lives += [(reader, reader)] * rng.randint(0, workspaces)
        if constants:
            lives += [(op, reader) for op in range(at + 1, reader)]
        at = reader
    return sized(rng, lives + [(0, at)] * inputs)


def sized(rng, lives):
    rng.shuffle(lives)
    return [Block(rng.randint(1, 1000), first, last) for first, last in lives]


def excess(blocks):
    ops = max(block.last for block in blocks) + 1
    end = max(offset + block.size for offset, block in zip(place(blocks, ops), blocks, strict=True))
    return end / max(live_bytes(blocks, ops))


@pytest.mark.parametrize("length", [1, 2, 7, 60, 2000])
@pytest.mark.parametrize(
    "extras",
    [{}, {"inputs": 3}, {"workspaces": 2}, {"gaps": 3}, {"inputs": 70, "workspaces": 1, "gaps": 2, "constants": True}],
    ids=["plain", "inputs", "workspaces", "gaps", "all"],
)
def test_a_chain_meets_the_lower_bound(length, extras):
    assert excess(chain(random.Random(length), length, **extras)) == 1


def test_a_chain_of_residual_blocks_meets_the_lower_bound():
    rng, lives, at = random.Random(0), [], 0
    for _ in range(300):
        add = at + rng.randint(2, 6)
        lives += [(at, add)] + [(op, op + 1) for op in range(at + 1, add)]
        at = add
    assert excess(sized(rng, lives)) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_with_random_short_skips_comes_close(seed):
    rng = random.Random(seed)
    lives = [(op, op + (rng.randint(2, 4) if rng.random() < 0.2 else 1)) for op in range(1000)]
    assert excess(sized(rng, lives)) <= 1.15


@pytest.mark.parametrize("seed", range(40))
def test_blocks_that_are_live_together_never_overlap(seed):
    rng = random.Random(seed)
    ops, longest = rng.randint(1, 80), rng.choice([1, 3, 80])
    firsts = [rng.randrange(ops) for _ in range(rng.randint(0, 150))]
    blocks = [Block(rng.randint(0, 30), first, min(first + rng.randint(0, longest), ops - 1)) for first in firsts]
    offsets = place(blocks, ops)
    assert all(offset >= 0 for offset in offsets)
    for (a, at_a), (b, at_b) in combinations(zip(blocks, offsets, strict=True), 2):
        if max(a.first, b.first) <= min(a.last, b.last):
            assert max(at_a, at_b) >= min(at_a + a.size, at_b + b.size)
