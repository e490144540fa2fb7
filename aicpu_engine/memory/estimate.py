"""The memory that ATC would give a graph: where its blocks lie, what its weights take, and a margin for our error."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from aicpu_engine.compiler.compilation import Compilation
from aicpu_engine.memory.allocator import Pool, Request, allocate
from aicpu_engine.memory.blocks import BLOCK, block
from aicpu_engine.memory.forecast import Change, resized
from aicpu_engine.memory.rows import Held, Rows
from aicpu_engine.ops.roles import is_constant

# Inputs and outputs are known exactly, so where they are most of the work memory, half of the rest is margin enough.
WORK_MARGIN, _POOL_MARGIN, _WEIGHT_MARGIN = 0.2, 0.5, 0.02
_AFTER_EVERY_INPUT = 2**32  # an op frees its inputs by port, then the outputs that nothing reads, then its workspaces


class Growth(NamedTuple):
    """What a change of one dim is forecast to add."""

    work: int
    total: int


class Estimate:
    """GE's work memory is the pool, then the cleared outputs, then the model's outputs and inputs.

    Where the caller's buffers are shared with the model, the inputs and outputs have no blocks. The margin stays.
    """

    def __init__(self, compilation: Compilation, rows: Rows, shares_io: bool) -> None:
        self._chip, self._shares_io = compilation.target.chip, shares_io
        roots = [graph for graph in compilation.model.graphs if graph.owner is None]
        outputs = {rows.lifetimes.owners.get(t, t) for graph in roots for t in graph.outputs if t}
        cleared = set(compilation.cleared)
        self._pooled: list[Held] = []
        self._cleared: list[Held] = []
        self._ports: list[Held] = []
        for held in rows.held:
            if held.tensor in outputs or (held.row.kind == "input" and held.node.graph.owner is None):
                self._ports.append(held)
            else:
                (self._cleared if held.tensor in cleared else self._pooled).append(held)
        self._ports.sort(key=lambda held: held.row.kind == "input")
        pool = self._pool([held.row.size for held in self._pooled])
        for held, offset in zip(self._pooled, pool.offsets, strict=True):
            held.row.estimated_offset = offset if held.row.size else None
        self.port_blocks = sum(held.row.size for held in self._ports)
        if shares_io:
            for held in self._ports:
                held.row.size = 0
        self.work = pool.size
        for held in (*self._cleared, *self._ports):
            held.row.estimated_offset = self.work if held.row.size else None
            self.work += held.row.size
        self.reserved = [held.row for held in (*self._cleared, *self._ports)]
        self.is_capped = pool.is_capped
        self.weights = _weight_size(compilation, rows)  # constants, in the model or outside it; not variables
        self.margin = self._margin(self.work - (0 if shares_io else self.port_blocks), self.port_blocks)

    def growth(self, change: Change) -> Growth:
        pooled, cleared, ports = (resized(held, change) for held in (self._pooled, self._cleared, self._ports))
        port_blocks = sum(size for size, _ in ports)
        inner = self._pool([size for size, _ in pooled]).size + sum(size for size, _ in cleared)
        work = inner if self._shares_io else inner + port_blocks
        more_buffers = sum(data for _, data in ports) - sum(held.row.bytes for held in self._ports)
        more_margin = self._margin(inner, port_blocks) - self.margin
        return Growth(work - self.work, work - self.work + more_margin + more_buffers)

    def _pool(self, sizes: Sequence[int]) -> Pool:
        requests = [
            Request(size, held.row.first, held.row.last, _release_rank(held), held.is_shared)
            for size, held in zip(sizes, self._pooled, strict=True)
        ]
        return allocate(requests, self._chip.reuses_freed_first)

    def _margin(self, inner: int, ports: int) -> int:
        return block(ceil(min((inner + ports) * WORK_MARGIN, inner * _POOL_MARGIN) + self.weights * _WEIGHT_MARGIN))


def _release_rank(held: Held) -> int:
    return _AFTER_EVERY_INPUT if held.last_port is None else held.last_port


def _weight_size(compilation: Compilation, rows: Rows) -> int:
    """GE leaves a block before the weights and one after. It stores equal constants once, and drops unread ones."""
    results = compilation.results
    sizes: dict[object, int] = {}
    for tensor, size in rows.weight_sizes.items():
        if is_constant(tensor.producer) and (tensor.uses or tensor in results):
            value = tensor.value
            sizes[(value.dtype, value.dims, value.data, size) if value and value.is_constant else tensor] = size or 0
    return sum(map(block, sizes.values())) + 2 * BLOCK if sizes else 0
