"""How an estimate changes with one dim, from the symbolic shapes and with no new inference.

A forecast only tells `--fit` where to look. A real plan then decides.
"""

from collections.abc import Sequence
from functools import cache
from math import inf, prod
from typing import NamedTuple

from aicpu_engine.ir.model import Tensor
from aicpu_engine.memory.blocks import block, padded
from aicpu_engine.memory.records import PlannedTensor
from aicpu_engine.ops.layouts import LAYOUT, PLAIN
from aicpu_engine.passes.safe_bytes import element_bits
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Atom, Dim, Poly


class Change(NamedTuple):
    dim: str
    before: int  # the upper limit that the shapes were inferred with
    after: int


def resized(buffers: Sequence[tuple[Tensor | None, PlannedTensor]], change: Change) -> list[tuple[int, int]]:
    """Return each buffer's block size and bytes of data after the change."""
    replacements: dict[Atom, Dim] = {}

    @cache
    def largest(dim: Dim) -> int:
        if isinstance(dim, Poly):
            _stretch(dim, change, replacements)
            dim = dims.substitute(dim, replacements) if replacements else dim
        return max(int(min(dims.high(dim), 2**64)), 0)

    known: dict[object, tuple[int, int]] = {}
    sizes = []
    for tensor, planned in buffers:
        if not tensor or not tensor.extent or not (value := tensor.value):
            sizes.append((planned.size, planned.bytes))
            continue
        layout, dtype = tensor.attrs.get(LAYOUT, PLAIN), tensor.desc.dtype
        if (key := (value.dims, value.max_elements, layout, dtype, planned.aicpu)) not in known:
            if value.dims is None or value.max_elements is not None:
                count = largest(value.elements)
            else:
                count = prod(layout.stored(tuple(map(largest, value.dims)), dtype))
            data = (count * (element_bits(dtype, planned.aicpu) or 0) + 7) // 8
            known[key] = block(data if planned.aicpu else padded(data)), data
        sizes.append(known[key])
    return sizes


def _stretch(dim: Poly, change: Change, replacements: dict[Atom, Dim]) -> None:
    """Scale the limit of the dim itself. What only varies with it, such as a count of found elements, scales alike."""
    seen, pending = set(dim.atoms), list(dim.atoms)
    for atom in pending:
        inner = {item for operand in atom.operands if isinstance(operand, Poly) for item in operand.atoms} - seen
        seen |= inner
        pending += inner
        is_free = atom.function is None and atom not in replacements and atom.high != inf
        if is_free and any(source.name == change.dim for source in atom.sources):
            high = int(atom.high) * change.after // change.before
            replacements[atom] = dims.between(min(atom.low, high), high, ())
