"""What AIPP's shape rule and its kernel ask of a static config. ATC has no code for these."""

from collections.abc import Callable, Sequence

from aicpu_engine.compiler.forms import Image, Pixels
from aicpu_engine.compiler.options.aipp_config import BIASES, MATRIX, MEANS, MINIMA, PADDINGS, SCALES, Block
from aicpu_engine.compiler.options.faults import Faults
from aicpu_engine.descriptors import Dims
from aicpu_engine.dtypes import DataType

At = Callable[[str], Faults]  # for the line of a field

_USUAL = {
    "YUV420SP_U8": Pixels(3, is_subsampled=True),
    "XRGB8888_U8": Pixels(4),
    "RGB888_U8": Pixels(3),
    "YUV400_U8": Pixels(1),
}
_RAW = dict.fromkeys(("RAW10", "RAW12", "RAW16"), Pixels(1, DataType.DT_UINT16))
_LONGEST_SIDE, _MOST_PADDING, _WIDEST_PADDED, _MOST_CHANNELS, _LARGEST_FLOAT16 = 4096, 32, 1080, 16, 65504


def pixels_of(block: Block) -> Pixels:
    return (_USUAL | _RAW).get(block.settings.get("input_format", ""), Pixels(-1))


def check_static(block: Block, image: Image, shape: Dims, at: At) -> None:
    """`shape` is the network's input, with -1 at each dim that varies."""
    _check_format(block, at)
    _check_numbers(block, at)
    if block.number("resize"):
        at("resize").error(None, "no Ascend chip can resize in AIPP", "Remove resize, and scale the image beforehand.")
    _, height, width, channels = image.dims_of(shape)
    if channels > _MOST_CHANNELS:
        cause = f"the input has {channels} channels, and AIPP writes at most {_MOST_CHANNELS}"
        remedy = "Export the model with an NCHW input. For TensorFlow, --input_format can say where the channels are."
        at("aipp_op").error(None, cause, remedy)
    switch = next(filter(block.number, ("crop", "padding")), None)
    if switch and not (block.number("src_image_size_h") and block.number("src_image_size_w")):
        at(switch).error(None, f"{switch} needs both source sizes", "Give src_image_size_w and src_image_size_h.")
        return
    _check_sizes(block, (height, width), image.pixels, at)
    if block.number("padding") and width > _WIDEST_PADDED:
        faults, remedy = at("padding"), "Pad the image beforehand."
        cause = f"with padding the model's width is at most {_WIDEST_PADDED}, and it is {width}"
        if faults.target.soc_version and faults.target.chip.aipp.may_pad_wide and width <= _LONGEST_SIDE:
            faults.unsure(None, f"{cause}. That is CANN 8.1's limit; the manual allows {_LONGEST_SIDE} here", remedy)
        else:
            faults.on_chips(lambda chip: not chip.aipp.may_pad_wide or width > _LONGEST_SIDE, None, cause, remedy)


def _check_format(block: Block, at: At) -> None:
    name, faults = block.settings["input_format"], at("input_format")
    remedy = f"Give one of {', '.join(_USUAL)}."
    if name not in _USUAL:
        chip = faults.target.chip
        cause = f"only an Ascend 310B takes {name}" if name in _RAW else f"Ascend 310 and 910 chips refuse {name}"
        if faults.target.soc_version and not chip.aipp.are_formats_known:
            faults.unsure(None, f"it is not known whether this chip takes {name}", remedy)
        else:
            faults.on_chips(lambda chip: not (name in _RAW and chip.aipp.takes_raw), None, cause, remedy)
    for switch in ("csc_switch", "padding") if name in _RAW else ("csc_switch",) if name == "YUV400_U8" else ():
        if block.number(switch):
            at(switch).error(None, f"{name} does not go with {switch}", f"Set {switch} to false.")


def _check_numbers(block: Block, at: At) -> None:
    ranges = [(MEANS + MINIMA, 0, 255), (SCALES, -_LARGEST_FLOAT16, _LARGEST_FLOAT16)]
    if block.number("csc_switch"):
        ranges += [(BIASES, 0, 255), (MATRIX, -(2**15), 2**15 - 1)]
    if block.number("padding"):
        ranges.append((PADDINGS, 0, _MOST_PADDING))
    for names, low, high in ranges:
        if wrong := [name for name in names if not low <= block.settings.get(name, 0) <= high]:
            found = ", ".join(f"{name} is {block.settings[name]}" for name in wrong)
            at(wrong[0]).error(None, f"{found}, which is out of range", f"Give a value from {low} to {high}.")


def _check_sizes(block: Block, wanted: tuple[int, int], pixels: Pixels, at: At) -> None:
    """Each pair is a height and a width. One that varies is -1."""
    source = [block.number(f"src_image_size_{side}") or size for side, size in zip("hw", wanted, strict=True)]
    faults, written = at("src_image_size_w"), source
    if source[0] == 0 or source[1] in (0, 1) or max(source) > _LONGEST_SIDE:
        remedy = f"Give a width from 2 and a height from 1, both up to {_LONGEST_SIDE}."
        faults.error(None, f"the image is {_size_text(source)}", remedy)
    if pixels.is_subsampled and any(size > 0 and size % 2 for size in source):
        remedy = "Give an even source size and crop it, or use RGB888_U8."
        faults.error(None, f"YUV420SP needs even sizes, and the image is {_size_text(source)}", remedy)
    if block.number("crop"):
        faults, crop = at("crop"), [block.number(f"crop_size_{side}") for side in "hw"]
        if block.number("padding") and not all(crop):
            faults.error(None, "with padding, a crop size cannot be 0 or absent", "Give crop_size_w and crop_size_h.")
            return
        written = [given or size for given, size in zip(crop, wanted, strict=True)]
        top, left = (block.number(f"load_start_pos_{side}") for side in "hw")
        if top + written[0] > source[0] or left + written[1] > source[1]:
            cause = f"a crop {_size_text(written)}, from column {left} and row {top}, passes the source"
            faults.error(None, cause, f"Keep it within the source, which is {_size_text(source)}.")
        if pixels.is_subsampled and (top % 2 or left % 2):
            cause = "a crop's offsets must be even for YUV420SP on an Ascend 310, 310P or 910"
            at("load_start_pos_w" if left % 2 else "load_start_pos_h").on_chips(
                lambda chip: chip.aipp.needs_even_offsets, None, cause, "Give even offsets."
            )
    if block.number("padding"):
        left, right, top, bottom = map(block.number, PADDINGS)
        written = [written[0] + top + bottom, written[1] + left + right]
    if any(0 <= size != found for size, found in zip(wanted, written, strict=True)):
        cause = f"AIPP never scales, and writes an image {_size_text(written)} for a model {_size_text(wanted)}"
        remedy = "Make the source, or its crop, plus the padding the model's size. Each needs its switch on."
        faults.error(None, cause, remedy)


def _size_text(size: Sequence[int]) -> str:
    return " and ".join(f"{n} {word}" for n, word in ((size[1], "wide"), (size[0], "high")) if n >= 0)
