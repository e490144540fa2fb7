"""Aipp, which ATC puts before a model's input to convert, crop and pad raw images."""

import json
from typing import Any

from aicpu_engine.dtypes import DataType
from aicpu_engine.ops.ge.window_axes import axes_of
from aicpu_engine.ops.records import Trait
from aicpu_engine.ops.tables import ge
from aicpu_engine.symbolic import dims
from aicpu_engine.symbolic.errors import CannotRunError
from aicpu_engine.symbolic.values import Value

family = ge.family(Trait.OPAQUE)

_CHANNELS = {"YUV420SP_U8": 3, "RGB888_U8": 3, "YUV400_U8": 1}
_SIDES = {"H": ("top", "bottom"), "W": ("left", "right")}


def _settings(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return settings if isinstance(settings, dict) else {}


def _size(settings: dict[str, Any], key: str) -> int:
    size = settings.get(key, 0)
    if type(size) is not int or size < 0:
        raise CannotRunError(f"{key} is a whole number, 0 or more", "aipp_config_path")
    return size


@family.rule("Aipp", shape_type=1)
def aipp(images: Value, params: Value | None = None, *, aipp_config_path: str) -> Value:
    """In a graph the attr holds the settings as JSON. Only the file knows the output's dtype and format."""
    settings = _settings(aipp_config_path)
    if settings.get("aipp_mode") != "static":
        why = "has no static settings in aipp_config_path"
        return Value(DataType.DT_UNDEFINED, None, None, dims.unbounded(why))
    axes = axes_of(images, "NHWC")
    named = axes.of(images)
    named["C"] = _CHANNELS.get(str(settings.get("input_format")), named["C"])
    for letter, sides in _SIDES.items():
        for step, key in (("crop", "crop_size"), ("resize", "resize_output")):
            if settings.get(step):
                named[letter] = _size(settings, f"{key}_{letter.lower()}") or named[letter]
        if settings.get("padding"):
            named[letter] += sum(_size(settings, f"{side}_padding_size") for side in sides)
    return Value(DataType.DT_UNDEFINED, tuple(axes.shape(named)), layout=axes.layout)
