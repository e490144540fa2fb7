"""What ATC records about a model's inputs in the attrs of its ops: gears and AIPP."""

import re
from math import prod
from typing import Any, Literal

from aicpu_engine.descriptors import Dims
from aicpu_engine.ir.model import GE, Model, Node
from aicpu_engine.results import Aipp

GearKind = Literal["batch", "image", "dims"]
_AippMode = Literal["static", "dynamic", "parameters"]

_GEAR_KINDS: dict[object, GearKind] = {1: "batch", 2: "image", 3: "dims"}
_MODES_BY_NAME: dict[str, _AippMode] = {
    "static_aipp": "static",
    "dynamic_aipp": "dynamic",
    "dynamic_aipp_conf": "parameters",
}
_MODES_BY_NUMBER: dict[object, _AippMode] = {1: "static", 2: "dynamic"}
_GEAR_DIMS = re.compile(r":((?:-?[0-9]{1,18},){0,7}-?[0-9]{1,18})\Z")  # of FORMAT:DTYPE:NAME:BYTES:RANK:DIMS
# `AippOpParams.InputFormat`, which counts from 1.
IMAGE_FORMATS = (
    "YUV420SP_U8 XRGB8888_U8 RGB888_U8 YUV400_U8 NC1HWC0DI_FP16 NC1HWC0DI_S8 ARGB8888_U8 YUYV_U8 YUV422SP_U8 "
    "AYUV444_U8 RAW10 RAW12 RAW16 RAW24 RGB16 RGB20 RGB24 RGB8_IR RGB16_IR RGB24_IR"
)


def dims_attr(node: Node, name: str) -> Dims | None:
    value = node.attrs.get(name)
    return tuple(value) if value and isinstance(value, list) and all(type(dim) is int for dim in value) else None


def is_gear_switch(node: Node) -> bool:
    """ATC makes each gear a branch of one Case op."""
    return node.domain == GE and node.type == "Case" and "_pred_value_0" in node.attrs


def recorded_gears(model: Model) -> tuple[list[Dims] | None, GearKind | None]:
    """Return the values of each gear, and which of ATC's options made them."""
    if not (switch := next(filter(is_gear_switch, model.nodes()), None)):
        return None, None
    gears: list[Dims] = []
    while values := dims_attr(switch, f"_pred_value_{len(gears)}"):
        gears.append(values)
    return gears or None, _GEAR_KINDS.get(_number(switch.attrs.get("mbatch_dynamic_type")))


def aipp_of(data: Node) -> Aipp | None:
    """ATC copies the settings from the Aipp op to the input, late in the compile."""
    readers = (use.node for tensor in data.outputs for use in tensor.uses if use.node.type == "Aipp" and not use.port)
    stated = (node.attrs.get("aipp") for node in (data, *readers))
    settings: dict[str, Any] = next((dict(value) for value in stated if isinstance(value, dict)), {})
    by_number = _MODES_BY_NUMBER.get(_number(settings.pop("aipp_mode", None)))
    by_name = _MODES_BY_NAME.get(str(data.attrs.get("_data_related_aipp_mode")))
    if not (mode := "parameters" if data.type == "AippData" else by_name or by_number):
        return None
    if number := _number(settings.get("input_format")):
        settings["input_format"] = dict(enumerate(IMAGE_FORMATS.split(), 1)).get(number, number)
    partner = data.attrs.get("_data_aipp_data_name_map")
    return Aipp(mode, settings, _network_shape(data), partner if isinstance(partner, str) else None)


def _network_shape(data: Node) -> Dims | None:
    """Return what the network reads in the largest gear. The attr `input_dims` describes the raw image instead."""
    stated = data.attrs.get("_aipp_inputs")
    gears = (_GEAR_DIMS.search(text) for text in (stated if isinstance(stated, list) else ()) if isinstance(text, str))
    shapes = (tuple(map(int, gear[1].split(","))) for gear in gears if gear)
    return max(shapes, key=lambda shape: abs(prod(shape)), default=None)


def _number(value: object) -> int | None:
    return value if type(value) is int else None
