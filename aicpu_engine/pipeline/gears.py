"""ATC's gear options, each of which lists the values that the -1 dims of `--input-shape` can take."""

import re
from itertools import cycle

from aicpu_engine.passes.shape_options import ShapeLimits, bad_option
from aicpu_engine.text import counted, plain_forms, quoted

Gears = dict[tuple[int, ...], ShapeLimits]

_BATCH, _IMAGE, _DIMS = "--dynamic_batch_size", "--dynamic_image_size", "--dynamic_dims"


def parse_gears(limits: ShapeLimits, batch_sizes: str | None, dims: str | None, image_sizes: str | None) -> Gears:
    """Return the limits of each gear, or nothing if no gear option is given. Raises AicpuError."""
    options = ((_BATCH, batch_sizes), (_IMAGE, image_sizes), (_DIMS, dims))
    given = [(flag, plain_forms(text)) for flag, text in options if text is not None]
    if not given:
        return {}
    flag, text = given[0]
    if len(given) > 1:
        raise bad_option(flag, f"give it or {given[1][0]}, not both")
    open_axes = [axis for spans in limits.inputs.values() for axis, (_, high) in enumerate(spans) if high < 0]
    if not open_axes or any(0 <= low < high for spans in limits.inputs.values() for low, high in spans):
        raise bad_option(flag, 'it needs --input-shape with -1 at each dim that varies, and no ~, as in "x:-1,3"')
    if flag == _BATCH and any(open_axes):
        raise bad_option(flag, "only dim 0 of an input may be -1; for other dims give --dynamic_dims")
    if flag == _IMAGE and any(sum(high < 0 for _, high in spans) not in (0, 2) for spans in limits.inputs.values()):
        raise bad_option(flag, "an image must have -1 at its height and its width only; else give --dynamic_dims")
    items = text.split("," if flag == _BATCH else ";")
    width = {_BATCH: 1, _IMAGE: 2, _DIMS: len(open_axes)}[flag]
    gears: Gears = {}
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
        gears[values] = limits._replace(inputs=fixed, is_gear=True)
    if len(gears) < 2:
        raise bad_option(flag, "ATC needs at least 2 gears")
    return gears
