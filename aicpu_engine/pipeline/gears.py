"""ATC's gear options, each of which lists the values that the -1 dims of `--input-shape` can take."""

import re
from itertools import repeat

from aicpu_engine.passes.shape_options import ShapeLimits, bad_option
from aicpu_engine.text import counted, quoted

Gears = dict[tuple[int, ...], ShapeLimits]

_MOST = 100  # ATC's own limit


def parse_gears(limits: ShapeLimits, batch_sizes: str | None, dims: str | None) -> Gears:
    """Return the limits of each gear, or nothing if no gear option is given. Raises AicpuError."""
    if batch_sizes is None and dims is None:
        return {}
    flag = "--dynamic_dims" if batch_sizes is None else "--dynamic_batch_size"
    if batch_sizes is not None and dims is not None:
        raise bad_option(flag, "give it or --dynamic_dims, not both")
    open_axes = [axis for spans in limits.inputs.values() for axis, (_, high) in enumerate(spans) if high < 0]
    if not open_axes or any(0 <= low < high for spans in limits.inputs.values() for low, high in spans):
        raise bad_option(flag, 'it needs --input-shape with -1 at each dim that varies, and no ~, as in "x:-1,3"')
    if batch_sizes is not None and any(open_axes):
        raise bad_option(flag, "only dim 0 of an input may be -1; for other dims give --dynamic_dims")
    items = (dims or "").split(";") if batch_sizes is None else batch_sizes.split(",")
    width = len(open_axes) if batch_sizes is None else 1
    gears: Gears = {}
    for item in filter(str.strip, items):
        parts = item.split(",")
        if len(parts) != width or not all(re.fullmatch(r"\s*[0-9]{1,18}\s*", part) for part in parts):
            raise bad_option(flag, f"expected {counted(width, 'number')} for each gear, found {quoted(item)}")
        if (values := tuple(map(int, parts))) in gears:
            raise bad_option(flag, f"the gear {item.strip()} is given twice")
        if len(gears) == _MOST:
            raise bad_option(flag, f"ATC takes at most {_MOST} gears")
        supply = (iter(values) if batch_sizes is None else repeat(values[0])).__next__
        fixed = {
            name: tuple(s if s[1] >= 0 else (n := supply(), n) for s in spans) for name, spans in limits.inputs.items()
        }
        gears[values] = limits._replace(inputs=fixed, is_gear=True)
    if len(gears) < 2:
        raise bad_option(flag, "ATC needs at least 2 gears")
    return gears
