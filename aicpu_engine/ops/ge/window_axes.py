"""What GE's convolutions and pools share: which dim is which, and how each is padded."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicpu_engine.ops.families.windows import same_count, window_count
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.dims import Dim
from aicpu_engine.symbolic.errors import CannotRunError, ShapeUnknownError
from aicpu_engine.symbolic.values import Value
from aicpu_engine.text import quoted

Ints = Sequence[int]
Pads = list[tuple[int, int]] | None  # before and after each spatial dim; None where they are chosen to cover it

_LAYOUTS = {2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}
_SAME = ("SAME", "SAME_UPPER", "SAME_LOWER")
_AS_LISTED = ("", "NOTSET", "EXPLICIT", "CALCULATED")


class Axes(NamedTuple):
    """A layout such as NCHW, whose letters name a tensor's dims."""

    layout: str

    @property
    def spatial(self) -> str:
        return "".join(letter for letter in self.layout if letter not in "NC")

    def of(self, tensor: Value) -> dict[str, Dim]:
        if tensor.layout and "C0" in tensor.layout:
            raise ShapeUnknownError(f"has an input in the format {tensor.layout}, which only GE's kernels follow")
        return dict(zip(self.layout, tensor.with_rank(len(self.layout)), strict=True))

    def shape(self, named: Mapping[str, Dim]) -> list[Dim]:
        return [named[letter] for letter in self.layout]

    def steps(self, values: Ints, attr: str, least: int = 1) -> dict[str, int]:
        """Read an attr such as `strides`, which has a value for each dim, for each spatial one, or for all of those."""
        if min(values, default=least) < least:
            raise CannotRunError(f"each value is {least} or more, but one is {min(values)}", attr)
        if len(values) == len(self.layout):
            return dict(zip(self.layout, values, strict=True))
        if len(values) not in (1, len(self.spatial)):
            raise CannotRunError(f"expected {len(self.layout)} values, found {len(values)}", attr)
        return dict.fromkeys("NC", least) | dict(zip(self.spatial, list(values) * 3, strict=False))

    def pads(self, mode: str, pads: Ints | None, explicit_paddings: Ints = (), mode_attr: str = "padding") -> Pads:
        """GE lists the pads of the spatial dims, with -1 for SAME. TensorFlow lists those of every dim."""
        count = len(self.spatial)
        if mode in _SAME:
            return None
        if mode == "VALID":
            return [(0, 0)] * count
        if mode not in _AS_LISTED:
            raise CannotRunError(f"expected SAME, VALID or listed pads, found {quoted(mode)}", mode_attr)
        attr, letters = ("explicit_paddings", self.layout) if explicit_paddings else ("pads", self.spatial)
        listed = explicit_paddings or pads
        if listed is None:
            raise CannotRunError("the op needs this attr, but it is missing", attr)
        if len(listed) != 2 * len(letters):
            raise CannotRunError(f"expected {2 * len(letters)} values, found {len(listed)}", attr)
        if set(listed) == {-1}:
            return None
        if min(listed) < 0:
            raise CannotRunError(f"a pad is 0 or more, not {min(listed)}", attr)
        return [(listed[2 * at], listed[2 * at + 1]) for at in map(letters.index, self.spatial)]


def axes_of(x: Value, data_format: str, spatial: int = 2) -> Axes:
    """The input's own format wins, as GE leaves `data_format` at its default on the ops of a Caffe model."""
    layouts = _LAYOUTS[spatial]
    if x.layout in layouts:
        return Axes(x.layout)
    if data_format == "NC1HWC0":
        return Axes(layouts[0])
    if data_format and data_format not in layouts:
        raise CannotRunError(f"expected {' or '.join(layouts)}, found {quoted(data_format)}", "data_format")
    return Axes(data_format or layouts[1])


def slide(x: Value, length: Dim, span: Dim, stride: int, pad: tuple[int, int] | None, round_up: bool = False) -> Dim:
    """Return the number of windows along one dim of `x`."""
    try:
        return same_count(length, stride) if pad is None else window_count(length, span, stride, sum(pad), round_up)
    except CannotRunError as error:
        raise CannotRunError(error.reason, error.culprit or x) from None


def slide_all(
    x: Value, axes: Axes, spans: Mapping[str, Dim], strides: Mapping[str, int], pads: Pads, round_up: bool = False
) -> dict[str, Dim]:
    """Return the dims of `x`, with the number of windows in place of each spatial one."""
    named = axes.of(x)
    for at, letter in enumerate(axes.spatial):
        pad = pads[at] if pads else None
        named[letter] = slide(x, named[letter], spans[letter], strides[letter], pad, round_up)
    return named


def without_window_in_padding(count: Dim, length: Dim, stride: int, before: int) -> Dim:
    """Caffe and PyTorch drop a last window that would start after the input's end."""
    return dims.maximum(count - 1, dims.minimum(count, dims.ceil_div(length + before, stride)))
