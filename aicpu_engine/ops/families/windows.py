"""Windows that slide along a dim, as in convolutions and pools."""

from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.requirements import demand


def window_span(kernel: Dim, dilation: int = 1) -> Dim:
    return (kernel - 1) * dilation + 1


def window_count(length: Dim, span: Dim, stride: int, padding: Dim = 0, round_up: bool = False) -> Dim:
    """Return how many windows fit in a dim and its `padding`, which counts both ends."""
    check_stride(stride)
    room = length + padding - span
    count = (dims.ceil_div if round_up else dims.floor_div)(room, stride) + 1
    if dims.high(count) < 0:
        raise CannotRunError(f"a window of {dims.text(span)} does not fit in a dim of {dims.text(length + padding)}")
    return not_negative(count)


def not_negative(count: Dim) -> Dim:
    """Return a count of windows where the op runs, which it does not if the count is below 0."""
    demand(count, "is at least", 0, "a window must fit in the padded input")
    return dims.maximum(count, 0)


def same_count(length: Dim, stride: int) -> Dim:
    """Return the number of windows where the padding is chosen so that they cover the dim."""
    check_stride(stride)
    return dims.ceil_div(length, stride)


def check_stride(stride: int) -> None:
    if stride < 1:
        raise CannotRunError(f"a stride is 1 or more, not {stride}", "strides")
