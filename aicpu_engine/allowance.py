"""A limit on what rules make of one batch or graph. A few bytes of attrs can ask for thousands of outputs."""

from collections.abc import Iterator, Sequence, Sized
from contextlib import contextmanager
from contextvars import ContextVar

from aicpu_engine.limits import Limits

_USUAL_OUTPUTS = 8  # so many cost an op nothing, which lets ordinary ops through when the allowance is spent
_DIMS_PER_OUTPUT = 16  # so many dims take about the time and the memory of one more output


class _Allowance:
    def __init__(self, limits: Limits) -> None:
        self.limits, self.left = limits, limits.max_outputs

    def check(self, cost: int) -> None:
        if cost > max(self.left, 0):
            what = f"the number of outputs inferred for this input, with one more for every {_DIMS_PER_OUTPUT} dims,"
            raise self.limits.exceeded("max_outputs", what, ("outputs",))


_current: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)


@contextmanager
def allowing(limits: Limits) -> Iterator[None]:
    """The ops that are inferred within the block share one allowance. Outside any, each op has the default one."""
    token = _current.set(_Allowance(limits))
    try:
        yield
    finally:
        _current.reset(token)


def _allowance() -> _Allowance:
    return _current.get() or _Allowance(Limits())


def _added(count: int, listed: int) -> int:
    return 0 if count <= listed or count <= _USUAL_OUTPUTS else count - max(listed, _USUAL_OUTPUTS)


def expect_outputs(count: int, rank: int = 0, listed: int = 0) -> None:
    """A rule calls this before it makes the outputs that an attr asks for, so that a refusal costs nothing."""
    _allowance().check(_added(count, listed) + count * (rank // _DIMS_PER_OUTPUT))


def charge_outputs(shapes: Sequence[Sized | None], listed: int) -> int:
    """Count one op's outputs, of which the input itself lists some, and return their cost. Raises AicpuError."""
    allowance = _allowance()
    cost = added = _added(len(shapes), listed)
    for index, shape in enumerate(shapes):
        if (rank := len(shape or ())) > allowance.limits.max_rank:
            allowance.left -= added
            raise allowance.limits.exceeded("max_rank", f"the rank, {rank},", ("outputs", index))
        cost += rank // _DIMS_PER_OUTPUT
    if cost:
        try:
            allowance.check(cost)
        finally:  # a refused op pays for what its rule made, so that a long row of them soon stops at `expect_outputs`
            allowance.left -= added
        allowance.left -= cost - added
    return cost
