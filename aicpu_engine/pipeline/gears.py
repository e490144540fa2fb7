"""Gears: the values that the -1 dims of `--input-shape` can take, each a branch of one model that shares its memory."""

import re
from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from msgspec.structs import replace

from aicpu_engine.frontends.ge.input_facts import GearKind
from aicpu_engine.inference.shape_options import ShapeLimits, SharedGear, bad_option
from aicpu_engine.pipeline.options import Options
from aicpu_engine.results import Buffer
from aicpu_engine.text import counted, plain_forms, quoted

_BATCH, _IMAGE, _DIMS = "--dynamic_batch_size", "--dynamic_image_size", "--dynamic_dims"
_KINDS: dict[str, GearKind] = {_BATCH: "batch", _IMAGE: "image", _DIMS: "dims"}


class Gears(NamedTuple):
    """The gears that a graph is to be compiled with, and the limits of each by its values."""

    kind: GearKind
    limits: dict[tuple[int, ...], ShapeLimits]


def parse_gears(options: Options) -> Gears | None:
    """Return None if no gear option is given. Raises AicpuError."""
    given = [(flag, text) for flag in _KINDS if (text := options.given.get(flag.removeprefix("--"))) is not None]
    if not given:
        return None
    flag, text = given[0]
    if len(given) > 1:
        raise bad_option(flag, f"give it or {given[1][0]}, not both")
    input_format = plain_forms(str(options.given.get("input_format") or "")).strip().upper() or None
    return Gears(_KINDS[flag], _gear_limits(flag, plain_forms(str(text)), options.shapes, input_format))


def _gear_limits(
    flag: str, text: str, limits: ShapeLimits, input_format: str | None
) -> dict[tuple[int, ...], ShapeLimits]:
    open_axes = [axis for spans in limits.inputs.values() for axis, (_, high) in enumerate(spans) if high < 0]
    if not open_axes or any(0 <= low < high for spans in limits.inputs.values() for low, high in spans):
        raise bad_option(flag, 'it needs --input-shape with -1 at each dim that varies, and no ~, as in "x:-1,3"')
    if flag == _BATCH and any(open_axes):
        raise bad_option(flag, "only dim 0 of an input may be -1; for other dims give --dynamic_dims")
    if flag == _IMAGE and any(sum(high < 0 for _, high in spans) not in (0, 2) for spans in limits.inputs.values()):
        raise bad_option(flag, "an image must have -1 at its height and its width only; else give --dynamic_dims")
    items = text.split("," if flag == _BATCH else ";")
    width = {_BATCH: 1, _IMAGE: 2, _DIMS: len(open_axes)}[flag]
    gears = {}
    for item in filter(str.strip, items):
        parts = item.split(",")
        if len(parts) != width or not all(re.fullmatch(r"\s*[0-9]{1,18}\s*", part) for part in parts):
            raise bad_option(flag, f"expected {counted(width, 'number')} for each gear, found {quoted(item)}")
        if (values := tuple(map(int, parts))) in gears:
            raise bad_option(flag, f"the gear {item.strip()} is given twice")
        supply = cycle(values).__next__
        fixed = {
            name: tuple(s if s[1] >= 0 else (n := supply(), n) for s in spans) for name, spans in limits.inputs.items()
        }
        shared = None if flag == _DIMS else SharedGear(values, input_format)
        gears[values] = limits._replace(inputs=fixed, is_gear=True, shared_gear=shared)
    if len(gears) < 2:
        raise bad_option(flag, "ATC needs at least 2 gears")
    return gears


def largest_buffer(gears: Sequence[Buffer]) -> Buffer:
    """One buffer serves an input or an output in every gear."""
    return max(gears, key=lambda buffer: (buffer.size is None, buffer.size or 0, buffer.shape or ()))


def open_buffer(gears: Sequence[Buffer]) -> Buffer:
    """Return that buffer as ACL shows it, with -1 at each dim that differs between gears."""
    largest = largest_buffer(gears)
    shapes = {buffer.shape or () for buffer in gears}
    if len(shapes) == 1 or len(set(map(len, shapes))) > 1:
        return largest
    shape = tuple(dims[0] if len(set(dims)) == 1 else -1 for dims in zip(*shapes, strict=True))
    return replace(largest, shape=shape, max_shape=largest.max_shape or largest.shape)
