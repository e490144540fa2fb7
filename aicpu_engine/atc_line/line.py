"""A whole line: what it asks ATC to do, the flags that this needs, and those that exclude each other."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from aicpu_engine.atc_line.arguments import Arguments
from aicpu_engine.atc_line.flags import FLAGS, GEAR_FLAGS, ON_BY_DEFAULT
from aicpu_engine.atc_line.shell import words_of
from aicpu_engine.chips.families import CHIP_OF_SOC, SOC_READ_AS
from aicpu_engine.chips.target import soc_suggestion
from aicpu_engine.errors import AicpuError
from aicpu_engine.files import read_bytes
from aicpu_engine.findings import Finding, FindingCode
from aicpu_engine.frontends.frontend import Framework
from aicpu_engine.frontends.listing import FRAMEWORKS
from aicpu_engine.text import quoted

_TO_BUILD = ("model", "framework", "output", "soc_version")
_NEEDED_BY_MODE = {"1": ("om", "json"), "3": ("model", "framework"), "5": ("om", "json"), "6": ("om",)}
_CODE_IF_MISSING = {"framework": "E10007", "om": "E10004", "json": "E10004"}
_NUMBERS = ", ".join(f"{framework.number} for {framework.name}" for framework in FRAMEWORKS)
_NANO = "Ascend035"
_EXCLUSIONS = (
    ("singleop", ("framework", "insert_op_conf")),
    ("dynamic_dims", ("insert_op_conf",)),
    ("input_hint_shape", GEAR_FLAGS),
)


class AtcLine(NamedTuple):
    """`given` names every flag that is set, and `values` holds those whose value is known and can be used."""

    values: Mapping[str, str]
    given: frozenset[str]
    findings: list[Finding]
    builds_model: bool
    soc_version: str | None
    framework: Framework | None
    opens_paths: bool
    may_hide_flags: bool  # a variable or a file of options may set more than we see

    @property
    def model(self) -> str | None:
        """None if the line names no model, or a file that was looked for in vain."""
        return self.values.get("model")

    @property
    def names_aipp_config(self) -> bool:
        return "insert_op_conf" in self.given


def parse_line(
    line: str | Sequence[str], opens_paths: bool, has_model: bool = False, soc_version: str | None = None
) -> AtcLine:
    """Without `opens_paths` no path is touched. With `has_model` the caller has the model, so it is not looked for.

    A `soc_version` takes the place of the line's own.
    """
    findings: list[Finding] = []
    words = words_of(line, findings)
    if isinstance(line, str):  # a shell expands ~ only at the start of a word
        words = [(os.path.expanduser(w) if opens_paths else w[1:]) if w.startswith("~/") else w for w in words]
    arguments = Arguments([*words, f"--soc_version={soc_version}"] if soc_version else words, findings)
    values, given = arguments.values, arguments.given
    if given & {"help", "h"}:
        return AtcLine({}, frozenset(given), findings, False, None, None, opens_paths, False)
    read = [name for name in values if FLAGS[name].path == "read" and not (has_model and name == "model")]
    arguments.check_paths(read if opens_paths else ())
    needed = (
        ("output", "soc_version") if "singleop" in given else _NEEDED_BY_MODE.get(values.get("mode", ""), _TO_BUILD)
    )
    _check_needed(arguments, needed)
    _check_exclusions(arguments)
    _check_companions(arguments)
    soc_version, framework = _soc_version(arguments), _framework(arguments, "model" in needed)
    _check_raw_options(arguments, opens_paths)
    _note_unknown_effects(arguments)
    may_hide_flags = arguments.may_hide_flags or "raw_ge_options" in given
    builds_model = needed == _TO_BUILD
    if values.get("mode") == "3":
        message = "--mode=3 builds no model, so the model was not examined."
        findings.append(Finding("note", FindingCode.NOT_PLANNED, None, message, "Leave --mode out to have it checked."))
    return AtcLine(
        values, frozenset(given), findings, builds_model, soc_version, framework, opens_paths, may_hide_flags
    )


def _check_needed(arguments: Arguments, needed: Sequence[str]) -> None:
    for name in needed:
        if name not in arguments.given and not arguments.may_hide_flags:
            code = _CODE_IF_MISSING.get(name, "E10054")
            message = f"ATC needs --{name}." + (" Old releases report this as E10004." if code == "E10054" else "")
            remedy = f"Add --{name}" + (f": {_NUMBERS}." if name == "framework" else ".")
            arguments.report(FindingCode.MISSING_FLAG, code, message, remedy)
    if (output := arguments.values.get("output", "")).endswith("/") and needed == _TO_BUILD:
        message = f"--output must end in a file's name, but {quoted(output)} is a folder."
        arguments.report(FindingCode.BAD_PATH, "E10022", message, "Add the model's name, without .om.")


def _check_exclusions(arguments: Arguments) -> None:
    def refuse(code: str, *flags: str) -> None:
        message = f"{' and '.join(f'--{flag}' for flag in flags)} exclude each other."
        arguments.report(FindingCode.FLAGS_CONFLICT, code, message, "Keep only one of them.")

    values, given = arguments.values, arguments.given
    for name, others in _EXCLUSIONS:
        for other in others:
            if {name, other} <= given:
                refuse("E10001", name, other)
    if len(dynamic := [name for name in (*GEAR_FLAGS, "input_shape_range") if name in given]) > 1:
        refuse("E10009", *dynamic)
    if "singleop" in given and values.get("mode", "0") != "0":
        refuse("E10001", "singleop", f"mode={values['mode']}")
    if values.get("enable_compress_weight") == "true" and "compress_weight_conf" in given:
        refuse("E10047", "enable_compress_weight=true", "compress_weight_conf")


def _check_companions(arguments: Arguments) -> None:
    """A companion whose own value is bad or unknown has its finding already."""
    values, given = arguments.values, arguments.given

    def require(name: str, holds: bool, companions: Sequence[str], what: str, code: str = "E10001") -> None:
        is_known = not arguments.may_hide_flags and all(flag in values or flag not in given for flag in companions)
        if name in given and is_known and not holds:
            arguments.report(FindingCode.MISSING_FLAG, code, f"--{name} needs {what}.", f"Give that, or drop --{name}.")

    modes = ("precision_mode", "precision_mode_v2")
    is_mixed = any("mix" in values.get(name, "") for name in modes)
    require("modify_mixlist", is_mixed, modes, "a mixed mode, such as --precision_mode=allow_mix_precision")
    require("optypelist_for_implmode", "op_select_implmode" in given, (), "--op_select_implmode")
    if level := values.get("deterministic_level"):
        wanted = "0" if level == "0" else "1"
        agrees = values.get("deterministic", "0") == wanted
        require("deterministic_level", agrees, ["deterministic"], f"--deterministic={wanted} when it is {level}")
    for name in GEAR_FLAGS:
        require(name, "input_shape" in given, (), "--input_shape, with -1 at each dim that varies", "E10004")


def _soc_version(arguments: Arguments) -> str | None:
    if (name := arguments.values.get("soc_version")) is None:
        return None
    name = SOC_READ_AS.get(name, name)
    if name not in CHIP_OF_SOC:
        hint = soc_suggestion(name)
        remedy = 'Give "Ascend" and the whole name that `npu-smi info` shows. Letter case matters.'
        arguments.report(FindingCode.BAD_FLAG_VALUE, None, f"ATC knows no SoC {quoted(name)}{hint or '.'}", remedy)
        return None
    if arguments.values.get("mode") == "30" and not name.startswith(_NANO):
        message = f"--mode=30 is only for the {_NANO}, not the {name}."
        arguments.report(FindingCode.FLAGS_CONFLICT, "E10055", message, "Leave --mode out.")
    return name


def _framework(arguments: Arguments, reads_model: bool) -> Framework | None:
    if (number := arguments.values.get("framework")) is None:
        return None
    framework = next((known for known in FRAMEWORKS if str(known.number) == number), None)
    if framework is None and reads_model:
        message = f"--framework does not take {quoted(number)}."
        arguments.report(FindingCode.BAD_FLAG_VALUE, "E10007", message, f"Give {_NUMBERS}.")
    lacks_weight = "weight" not in arguments.given and not arguments.may_hide_flags
    if framework and framework.needs_weight and reads_model and lacks_weight:
        message = f"--framework={number} is {framework.name}, which needs --weight."
        arguments.report(FindingCode.MISSING_FLAG, "E10008", message, "Add --weight with the file of weights.")
    return framework


def _check_raw_options(arguments: Arguments, opens_paths: bool) -> None:
    if not (path := arguments.values.get("raw_ge_options")):
        return
    try:
        if opens_paths and not json.loads(read_bytes(path)):
            return
    except (AicpuError, ValueError, RecursionError):
        message = f"The file {quoted(path)} of --raw_ge_options cannot be read as JSON."
        arguments.report(FindingCode.BAD_FLAG_VALUE, "E10032", message, "Correct the file.")
        return
    message = "The options in the file of --raw_ge_options are not applied here, and may change shapes and memory."
    remedy = "Give those options as flags."
    if "raw_ge_options_ignore_unsupported" in arguments.given:
        arguments.report(FindingCode.EFFECT_UNKNOWN, None, message, remedy, "note")
    else:
        message += " ATC refuses a key that it does not know."
        arguments.report(FindingCode.EFFECT_UNKNOWN, "E10055", message, remedy, "warning")


def _note_unknown_effects(arguments: Arguments) -> None:
    names = [
        f"--{name}"
        for name, value in arguments.values.items()
        if FLAGS[name].moves_memory and (value not in ("0", "false") or name in ON_BY_DEFAULT)
    ]
    if names:
        message = f"We cannot tell how much {', '.join(names)} will change the memory, so the estimate leaves that out."
        arguments.report(FindingCode.EFFECT_UNKNOWN, None, message, "Run `memory` on the compiled model.", "note")
