"""How an estimate changes with one dim, from the symbolic shapes and with no new inference.

A forecast only tells `--fit` where to look. A real plan then decides.
"""

from collections.abc import Sequence
from functools import cache, partial
from math import inf, prod
from typing import NamedTuple

from aicpu_engine.compiler.forms import HELD_AS
from aicpu_engine.inference.safe_bytes import element_bits
from aicpu_engine.memory.blocks import block, padded
from aicpu_engine.memory.rows import Held
from aicpu_engine.ops.layouts import LAYOUT, PLAIN
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Atom, Dim
from aicpu_engine.symbolic.substitution import Substitution


class Change(NamedTuple):
    dim: str
    before: int  # the upper limit that the shapes were inferred with
    after: int


def resized(blocks: Sequence[Held], change: Change) -> list[tuple[int, int]]:
    """Return each block's size and bytes of data after the change."""
    put = Substitution(partial(_stretched, change))

    @cache
    def largest(dim: Dim) -> int:
        return max(int(min(dims.high(put(dim)), 2**64)), 0)

    known: dict[object, tuple[int, int]] = {}
    sizes = []
    for held in blocks:
        planned, tensor = held.row, held.tensor
        if not tensor or not tensor.extent or not (value := tensor.value):
            sizes.append((planned.size or block(padded(planned.bytes)), planned.bytes))
            continue
        layout, dtype = tensor.attrs.get(HELD_AS) or tensor.attrs.get(LAYOUT, PLAIN), tensor.desc.dtype
        kind = tensor if HELD_AS in tensor.attrs else layout
        if (key := (value.dims, value.max_elements, kind, dtype, planned.aicpu)) not in known:
            if value.dims is None or value.max_elements is not None:
                count = largest(value.elements)
            else:
                count = prod(layout.stored(tuple(map(largest, value.dims)), dtype))
            data = (count * (element_bits(dtype, planned.aicpu) or 0) + 7) // 8
            known[key] = block(data if planned.aicpu else padded(data)), data
        sizes.append(known[key])
    return sizes


def _stretched(change: Change, atom: Atom) -> "Dim | None":
    """Scale the limit of the dim itself. What only varies with it, such as a count of found elements, scales alike."""
    if atom.high == inf or not any(source.name == change.dim for source in atom.sources):
        return None
    high = int(atom.high) * change.after // change.before
    return dims.between(min(atom.low, high), high, ())
