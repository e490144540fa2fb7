"""ATC's checks of the gears, and of the inputs that they apply to."""

import re
from collections import Counter
from collections.abc import Iterator

from aicpu_engine.atc_line.line import AtcLine
from aicpu_engine.atc_line.shapes import Shapes
from aicpu_engine.findings import Finding, FindingCode, Severity
from aicpu_engine.inference.shape_options import IMAGE_AXES, Span
from aicpu_engine.text import counted, quoted

_BATCH, _IMAGE, _DIMS = "dynamic_batch_size", "dynamic_image_size", "dynamic_dims"
_MOST_GEARS, _MOST_GEARS_ON_950 = 100, 256


def open_axes(spans: tuple[Span, ...]) -> tuple[int, ...]:
    return tuple(axis for axis, (_, high) in enumerate(spans) if high < 0)


def _finding(atc_code: str | None, message: str, remedy: str, severity: Severity = "error") -> Finding:
    return Finding(severity, FindingCode.BAD_GEARS, atc_code, message, remedy)


def gear_value_findings(line: AtcLine, flag: str, shapes: Shapes | None) -> Iterator[Finding]:
    """`shapes` is None if --input_shape could not be read in full."""
    text = line.values[flag]
    gears = [item.split(",") for item in text.split("," if flag == _BATCH else ";") if item.strip()]
    open_count = sum(len(open_axes(spans)) for spans in (shapes or {}).values())
    width = {_BATCH: 1, _IMAGE: 2, _DIMS: open_count}[flag]
    are_numbers = all(re.fullmatch(r"\s*[0-9]{1,18}\s*", part) for gear in gears for part in gear)
    if flag == _BATCH and not (are_numbers and re.fullmatch("[0-9,]+", text)):
        message = f"--{flag} takes only digits and commas, not {quoted(text)}. Old releases report this as E10033."
        yield _finding("E10003", message, "Write it as in 1,2,4, with no blanks.")
    elif flag == _DIMS and (not are_numbers or re.search(r"\s", text)):
        message = f"--{flag} takes only digits, commas and semicolons, not {quoted(text)}."
        yield _finding("E10001", message, 'Write it as in "1,32;2,64", with no blanks.')
    elif flag == _IMAGE and (not are_numbers or any(len(gear) != width for gear in gears)):
        message = f"--{flag} takes pairs of a height and a width, not {quoted(text)}."
        yield _finding("E10020", message, 'Write it as in "224,224;448,448".')
    elif flag == _DIMS and width and (odd := next((gear for gear in gears if len(gear) != width), None)):
        message = (
            f"The gear {quoted(','.join(odd))} has {counted(len(odd), 'number')}, but --input_shape needs {width}."
        )
        yield _finding("E10003", message, "Give each gear one number for each -1, in the order of --input_shape.")
    elif flag == _DIMS and "" in text.split(";"):
        yield _finding("E10003", f"--{flag} has an empty gear.", "Remove the spare semicolon.", "warning")
    if are_numbers:
        yield from _count_findings(line, flag, [tuple(map(int, gear)) for gear in gears])
    if flag == _DIMS and line.values.get("input_format") != "ND":
        yield _finding("E10001", f"Old releases take --{flag} only with --input_format=ND.", "Add that flag.", "note")


def _count_findings(line: AtcLine, flag: str, gears: list[tuple[int, ...]]) -> Iterator[Finding]:
    if len(gears) < 2:
        remedy = "Add a gear, or write the dims in --input_shape and drop this flag."
        yield _finding("E10035", f"--{flag} needs at least 2 gears, and has {len(gears)}.", remedy)
    if repeated := [",".join(map(str, gear)) for gear, count in Counter(gears).items() if count > 1]:
        yield _finding("E10039", f"--{flag} repeats the gear {quoted(repeated[0])}.", "Give each gear once.")
    most = _MOST_GEARS_ON_950 if (line.soc_version or "").startswith("Ascend950") else _MOST_GEARS
    if len(gears) > most:
        message = f"--{flag} has {len(gears)} gears. The manual allows {most}, which only old releases enforce."
        yield _finding("E10036", message, "Give fewer gears.", "warning")
    if any(0 in gear for gear in gears):
        yield _finding(None, f"--{flag} has a gear of 0, which ATC is likely to refuse.", "Drop it.", "warning")


def geared_input_findings(line: AtcLine, flag: str, shapes: Shapes, omitted: Shapes, layout: str) -> Iterator[Finding]:
    """`omitted` has the model's own dims for the inputs that --input_shape leaves out."""
    if "~" in "".join(item.rpartition(":")[2] for item in line.values["input_shape"].split(";")):
        yield _finding("E10040", f"--{flag} cannot go with a range in --input_shape.", "Write -1 for the range.")
        return
    listed = {name: axes for name, spans in shapes.items() if (axes := open_axes(spans))}
    left_out = {name: axes for name, spans in omitted.items() if (axes := open_axes(spans))}
    if flag == _BATCH:
        if not any(axes[0] == 0 for axes in listed.values()):
            message = f"--{flag} needs an input that starts with -1 in --input_shape."
            yield _finding("E10031", message, "Write -1 for the batch.")
        if bad := [name for name, axes in (listed | left_out).items() if axes != (0,)]:
            message = f"With --{flag} only dim 0 may be open, but another is in {_names(bad)}."
            yield _finding("E10018", message, "Fix the other dims in --input_shape, or use --dynamic_dims.")
    elif flag == _IMAGE and layout not in IMAGE_AXES:
        message = f"--{flag} needs the format NCHW or NHWC, not {quoted(layout)}."
        yield _finding("E10003", message, "Change --input_format, or use --dynamic_dims.")
    elif flag == _IMAGE:
        every = shapes | omitted
        bad = [
            name for name, axes in (listed | left_out).items() if (len(every[name]), axes) != (4, IMAGE_AXES[layout])
        ]
        if bad or not listed:
            fault = f"that is not so for {_names(bad)}" if bad else "--input_shape has no -1"
            message = f"With --{flag} exactly H and W of a 4-D {layout} input must be -1, but {fault}."
            yield _finding("E10019", message, "Correct --input_shape or --input_format, or use --dynamic_dims.")
    else:
        if not listed:
            yield _finding("E10001", f"--{flag} needs a -1 in --input_shape.", "Write -1 for each dim that varies.")
        if left_out:
            message = (
                f"With --{flag}, --input_shape must list each input with an open dim, and lacks {_names(left_out)}."
            )
            yield _finding("E10001", message, "Add them to --input_shape, and their dims to each gear.")


def _names(names: list[str] | dict[str, tuple[int, ...]]) -> str:
    return ", ".join(map(quoted, names))
