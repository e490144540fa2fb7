"""AI Core's padded layouts, and the shape in which each stores a tensor."""

from math import lcm, prod
from typing import NamedTuple

from aicpu_engine.descriptors import Dims
from aicpu_engine.dtypes import DataType

# The frameworks' layouts. The others split and pad dims in ways that only GE's kernels follow.
PLAIN_FORMATS = {None, "ND", "NCHW", "NHWC", "HWCN", "CHWN", "NCDHW", "NDHWC", "DHWCN", "DHWNC", "NCL", "MD", "ALL"}
PLAIN_FORMATS |= {"FORMAT_RESERVED", "NULL"}
_ROWS = 16  # of the square of elements that the cube unit multiplies at once


def _blocks(length: int, block: int) -> int:
    return -(-length // block)


def channel_block(dtype: DataType) -> int:
    """GE's C0."""
    return 32 if (dtype.bits or 16) <= 8 else 16


class Layout(NamedTuple):
    name: str
    channel_axis: int = 0  # of a feature map; for a filter, the axis of the input channels of one group
    output_axis: int = 0  # of a filter
    groups: int = 1
    window: int = 1  # of a filter that is a matrix: the pixels that its input axis holds for each channel

    def stored(self, shape: Dims, dtype: DataType) -> Dims:
        block = channel_block(dtype)
        if self == FRACTAL_NZ:
            return (*shape[:-2], _blocks(shape[-1], block), _blocks(shape[-2], _ROWS), _ROWS, block)
        if self.name == "FRACTAL_Z":
            return self._filter(shape, block)
        if self == PLAIN:
            return shape
        batch, *spatial = (dim for axis, dim in enumerate(shape) if axis != self.channel_axis % len(shape))
        return (batch, _blocks(shape[self.channel_axis], block), *spatial, block)

    def _filter(self, shape: Dims, block: int) -> Dims:
        """Groups are merged until their channels fill whole blocks, and each merged group is stored as a square."""
        inputs, outputs = shape[self.channel_axis] // self.window, _blocks(shape[self.output_axis], self.groups)
        if not inputs or not outputs:
            return shape
        merged = min(self.groups, lcm(lcm(inputs, block) // inputs, lcm(outputs, _ROWS) // outputs))
        window = prod(shape) // (inputs * shape[self.output_axis])
        rows = _blocks(self.groups, merged) * _blocks(merged * inputs, block) * window
        return (rows, _blocks(merged * outputs, _ROWS), _ROWS, block)


LAYOUT = "layout"  # the attr of a tensor that holds its Layout
PLAIN, FRACTAL_NZ = Layout("ND"), Layout("FRACTAL_NZ")
CHANNELS_FIRST, CHANNELS_LAST = Layout("NC1HWC0", 1), Layout("NC1HWC0", -1)
