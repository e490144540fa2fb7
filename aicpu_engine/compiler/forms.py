"""The form in which the caller holds an input or an output, where one of ATC's options sets it."""

from math import prod
from typing import NamedTuple

from aicpu_engine.descriptors import Dims
from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.layouts import CHANNELS_FIRST, CHANNELS_LAST, PLAIN, Layout, channel_block
from aicpu_engine.results import Aipp

INPUT_FORM, OUTPUT_FORM = "::input_form", "::output_form"  # the attrs of a tensor that hold its Form
# The attr of a compiled input that holds an Image or a Parameters. The tensor's value is still the network's input.
HELD_AS = "::held_as"
FIRST_PARAMETERS = "ascend_dynamic_aipp_data"  # the name of the first input that dynamic AIPP adds
_SETTINGS_BYTES, _SETTINGS_BYTES_PER_IMAGE = 64, 96


class Pixels(NamedTuple):
    """How one of AIPP's formats stores an image."""

    channels: int  # -1 if not known
    dtype: DataType = DataType.DT_UINT8
    is_subsampled: bool = False  # it takes half of what its shape says


class Image(NamedTuple):
    """What AIPP reads. The methods are given the shape that the network sees, with -1 where that is open."""

    aipp: Aipp
    pixels: Pixels
    channels_last: bool
    parameters_name: str = ""  # of the input that dynamic AIPP adds

    def dims_of(self, shape: Dims) -> Dims:
        """Return the network's N, H, W and C."""
        if len(shape) not in (3, 4):
            return -1, -1, -1, -1
        batch, *rest = (1, *shape)[-4:]
        return (batch, *rest) if self.channels_last else (batch, *rest[1:], rest[0])

    def shown(self, shape: Dims) -> Dims:
        """Return the dims that `aclmdlGetInputDims` gives."""
        (batch, height, width, _), settings = self.dims_of(shape), self.aipp.settings
        if self.aipp.mode == "dynamic":
            return batch, -1, -1, -1
        source = settings.get("src_image_size_h") or height, settings.get("src_image_size_w") or width
        return batch, *source, self.pixels.channels

    def stored(self, shape: Dims, dtype: DataType) -> Dims:
        if self.aipp.mode == "dynamic":
            return (self.aipp.settings["max_src_image_size"],)
        batch, height, width, _ = shown = self.shown(shape)
        return (batch, -(-height * 3 // 2), width, 1) if self.pixels.is_subsampled and height >= 0 else shown


class Parameters(NamedTuple):
    """The input that carries the settings of dynamic AIPP, some for the batch and some for each image."""

    image: Image

    def stored(self, shape: Dims, dtype: DataType) -> Dims:
        batch = self.image.dims_of(shape)[0]
        return (-1 if batch < 0 else _SETTINGS_BYTES + _SETTINGS_BYTES_PER_IMAGE * batch,)


class Form(NamedTuple):
    """A field that is left out stays as the model has it."""

    dtype: DataType | None = None
    layout: Layout = PLAIN
    format: str | None = None  # the label that ACL shows
    image: Image | None = None  # AIPP reads this, and writes the tensor in the dtype and the layout above


class _BlockForEachElement(Layout):
    """The most that NC1HWC0 can take, whichever dim is taken for the channels."""

    def stored(self, shape: Dims, dtype: DataType) -> Dims:
        return (*shape, channel_block(dtype))


def padded_form(rank: int, channels_last: bool) -> Form:
    """Return float16 NC1HWC0. Only for rank 4 is it known where ATC finds the channels."""
    layout = CHANNELS_LAST if channels_last else CHANNELS_FIRST
    if rank != 4:
        layout = _BlockForEachElement(layout.name) if rank else PLAIN
    return Form(DataType.DT_FLOAT16, layout, CHANNELS_FIRST.name)


def bytes_of(shape: Dims, dtype: DataType) -> int | None:
    return None if min(shape, default=0) < 0 or not dtype.bits else (prod(shape) * dtype.bits + 7) // 8
