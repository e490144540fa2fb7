"""A model's summary for people."""

from collections.abc import Collection, Iterator, Mapping
from itertools import islice

from aicpu_engine.pipeline.info_records import ModelInfo, Traffic
from aicpu_engine.render.buffer_table import buffer_lines
from aicpu_engine.render.columns import Line, fits_screen, spaced, whole_columns
from aicpu_engine.render.notices import warning_lines
from aicpu_engine.results import Aipp
from aicpu_engine.text import binary_size, counted, dims_text

_MAX_TYPES_PER_ENGINE, _TYPES_PER_ROW = 3, (3, 2)
_ENGINES = {"AI_CORE": "AI Core", "AICPU": "AICPU", "HOST": "host", "NONE": "no kernel", "UNKNOWN": "other or unknown"}
_GEAR_KINDS = {"batch": "Gears for the batch size", "image": "Gears for the image's height and width"}
_AIPP_STEPS = {"crop": "crop", "csc_switch": "colour conversion", "resize": "resize", "padding": "padding"}


def info_lines(info: ModelInfo, explain: bool = False) -> Iterator[Line]:
    ops = _engines(info), _types(info), _conversions(info)
    return spaced([_heading(info), _buffers(info, explain), _memory(info), *ops, warning_lines(info.warnings, explain)])


def _heading(info: ModelInfo) -> Iterator[Line]:
    state = f", compiled for {info.soc_version}" if info.soc_version else ", compiled" * info.compiled
    kind = info.format if info.opset is None else f"{info.format}, opset {info.opset}"
    yield "head", f"{info.file or 'input'} ({kind}): {counted(sum(info.op_types.values()), 'op')}{state}"
    streams = info.stream_num and f"{info.stream_num:,}, with {counted(info.event_num or 0, 'event')}"
    parts = info.file_parts
    sizes = parts and {
        "weights": parts.weights,
        "kernels": parts.kernels,
        "custom AICPU kernels": parts.custom_aicpu_kernels,
        "tasks": parts.tasks,
        "libraries": parts.libraries,
    }
    facts = {
        "framework": info.framework_type,
        "ATC version": info.atc_version,
        "ATC command": info.atc_cmdline and info.atc_cmdline.strip(),
        "streams": streams,
        "file holds": sizes and ", ".join(f"{name} {binary_size(size)}" for name, size in sizes.items() if size),
    }
    yield from (("", f"  {label:<11}  {text}") for label, text in facts.items() if text)


def _buffers(info: ModelInfo, explain: bool) -> Iterator[Line]:
    if info.inputs is None or info.outputs is None:
        yield "", "This is a list of ops, so it has no inputs or outputs of its own. `size` shows each op's outputs."
        return
    yield from buffer_lines(info.inputs, info.outputs, explain)
    if info.gears:
        separator = ", " if all(len(gear) == 1 for gear in info.gears) else "; "
        values = separator.join(",".join(map(str, gear)) for gear in info.gears)
        yield "", f"{_GEAR_KINDS.get(info.gear_kind or '', 'Gears')}: {values}. The bytes are for the largest."
    for index, buffer in enumerate(info.inputs):
        if buffer.aipp:
            yield "", f"Input {index} {_aipp(buffer.aipp)}."


def _aipp(aipp: Aipp) -> str:
    settings = aipp.settings
    if aipp.mode == "parameters":
        return "carries the settings of dynamic AIPP" + (f" for {aipp.paired_with}" if aipp.paired_with else "")
    width, height, largest = map(settings.get, ("src_image_size_w", "src_image_size_h", "max_src_image_size"))
    facts = [
        settings.get("input_format"),
        width and height and f"{width} wide by {height} high",
        aipp.mode == "dynamic" and largest and f"images of up to {largest} bytes",
        *(step for name, step in _AIPP_STEPS.items() if settings.get(name)),
    ]
    details = ", ".join(str(fact) for fact in facts if fact)
    text = f"goes through {aipp.mode} AIPP" + (f": {details}" if details else "")
    return text + (f". The network reads {dims_text(aipp.model_shape)}" if aipp.model_shape else "")


def _memory(info: ModelInfo) -> Iterator[Line]:
    parts = info.footprint
    is_estimate = parts.basis == "estimate"
    qualifier = "at least " if info.at_least else "about " * is_estimate
    basis = "an estimate" if is_estimate else "from what GE recorded"
    yield "head", f"Device memory: {qualifier}{binary_size(parts.total)}, {basis}"
    sizes = {name: getattr(parts, name) for name in ("work", "weights", "other", "buffers", "margin")}
    shares = ", ".join(f"{name} {binary_size(size)}" for name, size in sizes.items() if size)
    if shares:
        yield "", f"  {shares}; `memory` has the details"


def _engines(info: ModelInfo) -> Iterator[Line]:
    if not info.op_types_by_engine:
        return
    yield "head", "Ops by engine" + ("" if "AICPU" in info.op_types_by_engine else " (none is known to be on AICPU)")
    rows = [
        [f"  {_ENGINES[engine]}", f"{sum(types.values()):,}", _commonest(types, is_whole=engine == "AICPU")]
        for engine, types in info.op_types_by_engine.items()
    ]
    yield from _plain([["  engine", "ops", "types"], *rows], (1,), has_remarks=True)


def _plain(rows: list[list[str]], right: Collection[int], has_remarks: bool = False) -> Iterator[Line]:
    return (("", line) for lines in whole_columns(rows, right, has_remarks) for line in lines)


def _commonest(types: Mapping[str, int], is_whole: bool) -> str:
    named = list(islice(types, None if is_whole else _MAX_TYPES_PER_ENGINE))
    return ", ".join(named) + (f" and {len(types) - len(named):,} more" if len(types) > len(named) else "")


def _types(info: ModelInfo) -> Iterator[Line]:
    if not info.op_types:
        return
    yield "head", "Ops by type"
    cells = [text for op_type, count in info.op_types.items() for text in (f"  {count:,}", op_type)]
    for width in (2 * count for count in _TYPES_PER_ROW):
        padded = cells + [""] * (-len(cells) % width)
        if fits_screen(rows := [padded[start : start + width] for start in range(0, len(padded), width)]):
            yield from _plain(rows, range(0, width, 2))
            break
    else:
        yield "", "  " + ", ".join(f"{op_type} ({count:,})" for op_type, count in info.op_types.items())
    if not info.engines and not info.compiled and info.inputs is not None:
        yield "", "`aicpu-engine check` says which of them fall to AICPU."


def _conversions(info: ModelInfo) -> Iterator[Line]:
    found = info.conversions
    if not info.compiled and not found.cast.ops and not found.trans_data.ops:
        return
    yield "head", "Ops that only convert a dtype (Cast) or a layout (TransData)"
    rows = [["", "ops", "bytes written", "size", "of all written"]]
    rows += [
        [f"  {name}", *_traffic(part, found.all)]
        for name, part in (("Cast", found.cast), ("TransData", found.trans_data))
    ]
    yield from _plain(rows, (1, 2, 3, 4))
    if not info.compiled:
        yield "", "ATC will add conversions of its own."


def _traffic(part: Traffic, whole: Traffic) -> list[str]:
    if part.bytes is None:
        return [f"{part.ops:,}", "no bound", "-", "-"]
    share = f"{part.bytes / whole.bytes:.1%}" if whole.bytes else "-"
    return [f"{part.ops:,}", str(part.bytes), binary_size(part.bytes), share]
