"""A batch that is decoded in slices as it is sized, so that each op is made, used and freed within the CPU's cache."""

from collections.abc import Sequence
from operator import attrgetter
from typing import overload

import msgspec

from aicpu_engine.descriptors import OpDesc
from aicpu_engine.frontends.descriptors.descriptor_json import check_count, listed, undecoded_ops, usual_ops
from aicpu_engine.ir.op_list import Batch
from aicpu_engine.limits import Limits


class NotBriefError(Exception):
    """The batch is not well formed, or is too large. `read_batch` takes any."""


def brief_batch(data: bytes, limits: Limits, most: int) -> Batch:
    """Return a batch to go through once, of at most so many ops and outputs. Doing so may raise NotBriefError too."""
    found = undecoded_ops(data, limits)
    if found is None or len(found[1]) > most:
        raise NotBriefError
    path, items = found
    check_count(items, limits)
    return listed(_Ops(items, limits, most), path)


class _Ops(Sequence[OpDesc]):
    def __init__(self, items: list[msgspec.Raw], limits: Limits, most_outputs: int) -> None:
        self._items, self._limits, self._outputs_left = items, limits, most_outputs

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> OpDesc: ...

    @overload
    def __getitem__(self, index: slice) -> list[OpDesc]: ...

    def __getitem__(self, index: int | slice) -> OpDesc | list[OpDesc]:
        return self._decoded(self._items[index]) if isinstance(index, slice) else self._decoded([self._items[index]])[0]

    def _decoded(self, items: list[msgspec.Raw]) -> list[OpDesc]:
        ops = usual_ops(items, self._limits)
        if ops is None:
            raise NotBriefError
        self._outputs_left -= sum(map(len, filter(None, map(attrgetter("outputs"), ops))))
        if self._outputs_left < 0:
            raise NotBriefError
        return ops
