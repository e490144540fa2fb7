"""The checks of `--precision_mode_v2` and `--disable_reuse_memory`, which need no model."""

from collections.abc import Mapping
from typing import Any

from aicpu_engine.chips.precision import HIFLOAT8_MODES, MODE_OF_V2
from aicpu_engine.chips.target import Target
from aicpu_engine.compiler.options.faults import BAD_VALUE, Faults
from aicpu_engine.text import quoted


def with_modes(given: Mapping[str, Any], faults: Faults) -> Target:
    """Return the target of `faults`, with those of the modes that ATC takes."""
    target = faults.target
    if text := given.get("precision_mode_v2"):
        at, remedy = faults.at("--precision_mode_v2"), f"Give one of {', '.join(MODE_OF_V2)}."
        word = at.word(str(text), MODE_OF_V2)
        if word is None:
            at.error(BAD_VALUE, f"{quoted(text)} is not one of its modes", remedy)
        if given.get("precision_mode"):
            at.error("E10056", "it does not go with --precision_mode", "Keep one of the two.")
        elif word:
            target = target._replace(precision_mode=MODE_OF_V2[word])
        if word in HIFLOAT8_MODES and target.soc_version and not target.chip.has_small_floats:
            at.unsure(None, f"{word} needs hifloat8, which an {target.soc_version} lacks", "Give fp16 or origin.")
    if (value := given.get("disable_reuse_memory")) is not None:
        at = faults.at("--disable_reuse_memory")
        word = at.word(str(int(value) if isinstance(value, bool) else value), ("0", "1"))
        if word is None:
            at.error("E10006", f"{quoted(value)} is neither 0 nor 1", "Give 0 or 1.")
        target = target._replace(reuses_memory=word != "1")
    return target
