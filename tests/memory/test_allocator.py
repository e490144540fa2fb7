"""GE's allocator, apart from the estimate: on requests worked out from its rules, and on those of real files."""

import itertools
from typing import NamedTuple

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicpu_engine.frontends.detect import read_file
from aicpu_engine.limits import Limits
from aicpu_engine.memory import allocator
from aicpu_engine.memory.allocator import Request, allocate
from aicpu_engine.memory.blocks import BLOCK, block
from tests.support import SAMPLES, needs_samples


def in_units(rows, freed_first=True):
    pool = allocate([Request(size * BLOCK, *rest) for size, *rest in rows], freed_first)
    return pool.size // BLOCK, [offset // BLOCK for offset in pool.offsets]


@pytest.mark.parametrize(
    ("rows", "size", "offsets"),
    [
        pytest.param([], 0, [], id="nothing"),
        pytest.param([(8, 0, 1), (8, 1, 2), (8, 2, 3)], 16, [8, 0, 8], id="an-op-never-writes-over-its-input"),
        pytest.param([(8, 0, 0), (3, 1, 2), (4, 1, 2)], 8, [0, 4, 0], id="small-blocks-nest"),
        pytest.param([(8, 0, 0), (5, 1, 1), (4, 1, 1)], 9, [0, 0, 5], id="a-host-grows-by-one-unit"),
        pytest.param([(8, 0, 0), (8, 1, 1, 0, False)], 16, [0, 8], id="a-block-that-is-not-shared"),
        pytest.param(
            [(4, 0, 1), (4, 1, 2), (8, 2, 3), (4, 3, 4), (4, 4, 6), (3, 5, 6), (3, 6, 7)],
            12,
            [0, 8, 0, 8, 0, 4, 8],
            id="blocks-split-and-nest-deeply",
        ),
    ],
)
def test_layouts(rows, size, offsets):
    assert in_units(rows) == (size, offsets)


@pytest.mark.parametrize(("freed_first", "reused"), [(True, 0), (False, 1)])
def test_which_free_block_is_taken(freed_first, reused):
    _, offsets = in_units([(4, 0, 1), (4, 0, 2), (4, 3, 3), (4, 3, 3)], freed_first)
    assert offsets[2] == offsets[reused]


LIVES = st.lists(st.tuples(st.integers(0, 9), st.integers(0, 12), st.integers(0, 4)), max_size=30)


def assert_valid(requests, pool):
    for (a, at_a), (b, at_b) in itertools.combinations(zip(requests, pool.offsets, strict=True), 2):
        if a.size and b.size and max(a.first, b.first) <= min(a.last, b.last):
            assert at_a + a.size <= at_b or at_b + b.size <= at_a
    assert pool.size == max((at + r.size for r, at in zip(requests, pool.offsets, strict=True)), default=0)


@given(LIVES, st.booleans())
def test_no_two_live_requests_overlap(rows, freed_first):
    requests = [Request(size * BLOCK, first, first + length) for size, first, length in rows]
    assert_valid(requests, allocate(requests, freed_first))


def test_past_the_cap_the_layout_is_valid_and_says_so(monkeypatch):
    requests = [Request((1 + index * 7 % 200) * BLOCK, index, index + index % 9) for index in range(200)]
    whole = allocate(requests, True)
    monkeypatch.setattr(allocator, "BASE_EFFORT", 0)
    monkeypatch.setattr(allocator, "EFFORT_PER_REQUEST", 1)
    capped = allocate(requests, True)
    assert (whole.is_capped, capped.is_capped) == (False, True)
    assert capped.size >= whole.size
    assert_valid(requests, capped)


class RealFile(NamedTuple):
    requests: list[Request]
    offsets: list[int]
    cleared: int
    ports: int


def read_requests(name):
    """Take a compiled file's own ops, order, sizes and attrs."""
    nodes = read_file(SAMPLES / name, Limits()).graphs[0].nodes
    time = {node: index for index, node in enumerate(nodes)}
    holders = {}
    for node in nodes:
        if node.attrs.get("_no_padding_continuous_input"):
            holders |= {holders.get(part, part): node.outputs[0] for part in node.inputs}
        elif node.attrs.get("reference"):
            holders[node.outputs[0]] = holders.get(node.inputs[0], node.inputs[0])

    def holder(tensor):
        return holder(holders[tensor]) if tensor in holders else tensor

    outputs = {holder(tensor) for node in nodes if node.type == "NetOutput" for tensor in node.inputs}
    requests, offsets, cleared, ports = {}, {}, 0, 0
    for node in nodes:
        if node.type in ("Const", "Constant", "NetOutput", "MemSet", "AtomicAddrClean"):
            continue
        is_shared = not node.recorded.on_aicpu
        for tensor in node.outputs:
            size, key = block(tensor.recorded_size), holder(tensor)
            if node.type == "Data" or key in outputs:
                ports += size if key is tensor else 0
            elif tensor.index in node.attrs.get("atomic_output_index", ()):
                cleared += size
            elif key.producer.type != "Data":
                end = max(((time[use.node], use.port) for use in tensor.uses), default=(time[node], 99))
                old = requests.get(key, Request(0, time[node], *end, is_shared))
                requests[key] = Request(max(size, old.size), old.first, *max(end, old[2:4]), old.is_shared)
                offsets[key] = key.recorded_offset
        for index, size in enumerate(node.recorded.workspace_sizes):
            if size:
                requests[node, index] = Request(block(size), time[node], time[node], 100, is_shared)
                offsets[node, index] = node.recorded.workspace_offsets[index]
    return RealFile(list(requests.values()), list(offsets.values()), cleared, ports)


@needs_samples
@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("pairs/nanotrack_backbone_310B4.om.gz", (648_192, 0, 219_136)),
        ("pairs/nanotrack_head_310B4.om.gz", (333_824, 99_328, 130_048)),
        ("pairs/nanotrack_backbone_310.om.gz", (648_192, 40_448, 219_136)),
        ("graphs/autoencoder.om", (5_027_328, 359_424, 627_712)),
        ("graphs/a3c_pong.om", (82_944, 0, 7_680)),
        ("graphs/gemm_single_op.om", (0, 0, 5_120)),
        # The compiler that made this one is older, and needed 4,096 bytes less.
        ("pairs/nanotrack_head_310.om.gz", (329_728 + 4_096, 0, 130_048)),
    ],
)
def test_the_totals_of_real_files(name, parts):
    file = read_requests(name)
    assert (allocate(file.requests, freed_first="310B" in name).size, file.cleared, file.ports) == parts


@needs_samples
@pytest.mark.parametrize(("name", "same", "count"), [("backbone", 89, 89), ("head", 62, 70)])
def test_the_offsets_of_real_files(name, same, count):
    """In the head, two blocks of equal size lie the other way round."""
    file = read_requests(f"pairs/nanotrack_{name}_310B4.om.gz")
    ours = allocate(file.requests, freed_first=True).offsets
    assert (sum(a == b for a, b in zip(ours, file.offsets, strict=True)), len(ours)) == (same, count)
