"""What `--fit` says of the op that stopped it, and of what it could not check."""

from collections.abc import Iterator

from aicpu_engine.ir.needs import WHOLE_MODEL, Op
from aicpu_engine.pipeline.running import Running
from aicpu_engine.pipeline.sieve import Fault
from aicpu_engine.results import Notice
from aicpu_engine.text import counted, printable, quoted
from aicpu_engine.warning_codes import WarningCode


def cause_of(fault: Fault, dim: str, value: int | None) -> str:
    """Say why the model does not run with a value of the dim, in words that can follow a colon."""
    need, others = fault
    values = {} if value is None else {dim: value}
    values |= {name: number for name, number in others.items() if name in need.names or not need.names}
    setting = " and ".join(f"{name}={number}" for name, number in values.items())
    return printable(f"{_named(need.op)} cannot run{setting and f' with {setting}'}, as {need.words}")


def _named(op: Op | None) -> str:
    return f"the {op.type} {quoted(op.name or op.output)}" if op and op != WHOLE_MODEL else "the model"


def warnings_of(running: Running, dim: str) -> Iterator[Notice]:
    if running.is_cut_short:
        message = f"The search was cut short, so it may have missed values of {dim} that run. Narrow them with --dim."
        yield Notice(WarningCode.FIT_CUT_SHORT, None, printable(message))
    if running.doubts:
        need, more = running.doubts[0], len({need.op for need in running.doubts}) - 1
        others = f"Nor can we check {counted(more, 'other op')}. " if more else ""
        message = (
            f"The model may not run with {dim}={running.value}. We cannot check {_named(need.op)}, where {need.words}. "
            f"{others}Try that value in a runtime."
        )
        yield Notice(WarningCode.FIT_UNCHECKED, None, printable(message))
    if running.in_part:
        message = (
            f"With {dim}={running.value} the model does not run for every value of the other dims: "
            f"{cause_of(running.in_part, dim, None)}. Narrow their limits, or tie a dim that follows from others, as "
            "in --dim c=a+b."
        )
        yield Notice(WarningCode.FIT_IN_PART, None, printable(message))
