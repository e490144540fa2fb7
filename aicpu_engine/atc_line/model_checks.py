"""A line against the model that it converts: ATC's checks, and the keywords that make our plan mean the same."""

from typing import Any

from aicpu_engine.atc_line.flags import FLAGS, GEAR_FLAGS
from aicpu_engine.atc_line.gear_checks import gear_value_findings, geared_input_findings, open_axes
from aicpu_engine.atc_line.line import AtcLine
from aicpu_engine.atc_line.shapes import Shapes, parse_shapes
from aicpu_engine.chips.families import CHIP_OF_SOC
from aicpu_engine.findings import Finding, FindingCode, Severity
from aicpu_engine.frontends.frontend import InputDims
from aicpu_engine.frontends.listing import framework_of
from aicpu_engine.inference.shape_options import OPEN, ShapeLimits, Span
from aicpu_engine.ir.model import Model
from aicpu_engine.text import counted, printable, quoted, suggestion

_SHAPE, _RANGE = "input_shape", "input_shape_range"
_LISTED = 20


def against_model(line: AtcLine, model: Model | None) -> tuple[dict[str, Any], list[Finding]]:
    """Return our keywords for all that is valid, and the findings beyond the line's own. The model is not changed."""
    keywords: dict[str, Any] = {name: value for name, value in line.values.items() if FLAGS[name].is_passed_on}
    if not line.opens_paths:
        keywords.pop("insert_op_conf", None)
    if line.soc_version:
        keywords["soc_version"] = line.soc_version
    if not line.builds_model:
        return keywords, []
    check = _InputCheck(line, model)
    return keywords | check.keywords(), check.findings


def _spans(dims: tuple[int, ...]) -> tuple[Span, ...]:
    return tuple(OPEN if dim < 0 else (dim, dim) for dim in dims)


class _InputCheck:
    def __init__(self, line: AtcLine, model: Model | None) -> None:
        self.findings: list[Finding] = []
        self._line, self._model = line, model
        self._framework = framework_of(model) if model else line.framework
        self._inputs: InputDims | None = self._framework.input_dims(model) if model and self._framework else None
        self._faulty = 0  # items that were meant for some input, and are dropped
        self._dropped: set[str] = set()  # the inputs that some of those name
        self._is_unknown = any(flag in line.given and flag not in line.values for flag in (_SHAPE, _RANGE))

    def keywords(self) -> dict[str, str]:
        self._check_framework()
        written, faulty = parse_shapes(_SHAPE, self._line.values.get(_SHAPE, ""), self.findings)
        ranges, faulty_ranges = parse_shapes(_RANGE, self._line.values.get(_RANGE, ""), self.findings)
        self._faulty = faulty + faulty_ranges
        is_read = _SHAPE in self._line.values and not faulty
        shapes = self._fitting(_SHAPE, written)
        shapes |= self._within_fixed_dims(self._fitting(_RANGE, ranges), shapes)
        gears: dict[str, str] = {}
        if flags := [flag for flag in GEAR_FLAGS if flag in self._line.given]:
            for flag in filter(self._line.values.__contains__, flags):
                if self._are_gears_valid(flag, written if is_read else None) and len(flags) == 1 and shapes == written:
                    gears[flag] = self._line.values[flag]
        elif _RANGE in self._line.given or any(low != high for spans in written.values() for low, high in spans):
            self._check_dynamic_shapes()
        else:
            self._check_open_dims(shapes)
        if self._is_unknown or self._faulty:  # a shape that we could not use may be meant for any of the other inputs
            inputs = (self._inputs or {}).items()
            shapes |= {name: (OPEN,) * len(dims) for name, dims in inputs if dims and name not in shapes}
        elif not flags:  # to ATC, a dim's name carries no value from one input to another
            shapes |= self._omitted(shapes)
        shapes |= self._shapeless(shapes)
        return {_SHAPE: ShapeLimits(dict(shapes.items())).input_shape_text(), **gears} if shapes else {}

    def _report(self, code: FindingCode, atc_code: str | None, message: str, remedy: str, severity: Severity) -> None:
        self.findings.append(Finding(severity, code, atc_code, message, remedy))

    @property
    def _severity(self) -> Severity:
        """ATC's checks of inputs are known only for the models that it parses."""
        return "error" if self._framework and self._framework.is_parsed else "warning"

    def _check_framework(self) -> None:
        named, real = self._line.framework, self._framework
        if self._model and not real:
            message = f"ATC converts no file of this kind ({self._model.format})."
            self._report(FindingCode.WRONG_FRAMEWORK, None, message, "Give --model the source model.", "error")
        elif named and real and named != real:
            message = f"--framework={named.number} is {named.name}, but the model is {real.name}."
            self._report(FindingCode.WRONG_FRAMEWORK, None, message, f"Give --framework={real.number}.", "error")

    def _fitting(self, flag: str, shapes: Shapes) -> Shapes:
        """Return the items that name an input, and have its rank."""
        if self._inputs is None:
            return dict(shapes)
        fitting = {}
        for name, spans in shapes.items():
            if name not in self._inputs:
                self._faulty += 1
                self._refuse_name(flag, name, list(self._inputs))
            elif (dims := self._inputs[name]) is not None and len(dims) != len(spans):
                self._dropped.add(name)
                code = "E10049" if flag == _RANGE else self._framework and self._framework.rank_code
                message = f"The input {quoted(name)} has {counted(len(dims), 'dim')}, but --{flag} gives {len(spans)}."
                severity = self._severity if code else "warning"
                self._report(FindingCode.BAD_INPUT_SHAPE, code or None, message, "Give every dim.", severity)
            else:
                fitting[name] = spans
        return fitting

    def _refuse_name(self, flag: str, name: str, inputs: list[str]) -> None:
        is_node = self._model is not None and any(node.name == name for node in self._model.graphs[0].nodes)
        fault = "which is no input" if is_node else "which the model lacks"
        message = f"--{flag} names {quoted(name)}, {fault}{suggestion(name, inputs) or '.'}"
        listed = ", ".join(map(quoted, inputs[:_LISTED])) + (" and more" if len(inputs) > _LISTED else "")
        remedy = f"Use an input's exact name: {listed}." if inputs else f"Leave --{flag} out."
        self._report(FindingCode.NO_SUCH_INPUT, "E10017" if is_node else "E10016", message, remedy, self._severity)

    def _within_fixed_dims(self, ranges: Shapes, shapes: Shapes) -> Shapes:
        """A dim that --input_shape has replaced is no longer the model's."""
        kept = dict(ranges)
        for name, spans in ranges.items():
            dims = (self._inputs or {}).get(name) or ()
            for axis, (dim, (low, high)) in enumerate(zip(dims, spans, strict=False)):
                is_replaced = name in shapes and shapes[name][axis] != (dim, dim)
                if dim >= 0 and high >= 0 and not low <= dim <= high and not is_replaced:
                    kept.pop(name, None)
                    message = f"Dim {axis} of {quoted(name)} is fixed at {dim}, outside its range {low}~{high}."
                    remedy = "Widen the range, or export the model with that dim open."
                    self._report(FindingCode.BAD_INPUT_SHAPE, "E10050", message, remedy, self._severity)
        return kept

    def _omitted(self, shapes: Shapes) -> Shapes:
        """Return the inputs with an open dim that the line leaves out, unless faulty items may account for them all."""
        omitted = {
            name: _spans(dims)
            for name, dims in (self._inputs or {}).items()
            if name not in shapes and name not in self._dropped and dims and min(dims) < 0
        }
        return {} if self._is_unknown or len(omitted) <= self._faulty else omitted

    def _are_gears_valid(self, flag: str, shapes: Shapes | None) -> bool:
        found = list(gear_value_findings(self._line, flag, shapes))
        are_usable = all(finding.severity != "error" for finding in found)
        if shapes is not None:
            default = self._framework.input_formats[0] if self._framework else "NCHW"
            layout, omitted = self._line.values.get("input_format", default), self._omitted(shapes)
            faults = list(geared_input_findings(self._line, flag, shapes, omitted, layout))
            is_layout_unknown = "input_format" not in self._line.values and (
                "input_format" in self._line.given or not self._framework
            )
            found += [] if is_layout_unknown and flag == "dynamic_image_size" else faults
            are_usable = are_usable and not faults
        self.findings += found
        return are_usable and shapes is not None and _RANGE not in self._line.given

    def _check_dynamic_shapes(self) -> None:
        if (soc := self._line.soc_version) and CHIP_OF_SOC[soc].family == "ascend310b":
            message = f"The line asks for dynamic shapes, which Huawei's manual denies to the {soc}."
            remedy = "Give fixed dims, or gears such as --dynamic_batch_size."
            self._report(FindingCode.RANGE_UNSUPPORTED, None, message, remedy, "warning")

    def _check_open_dims(self, shapes: Shapes) -> None:
        if omitted := self._omitted(shapes):
            listed = ", ".join(f"{quoted(name)} at {list(open_axes(spans))}" for name, spans in omitted.items())
            example = ";".join(
                f"{name}:" + ",".join("N" if high < 0 else str(high) for _, high in spans)
                for name, spans in (shapes | omitted).items()
            )
            message = f"These inputs have open dims, and the line gives them no size, gears or range: {listed}."
            remedy = f'Give --input_shape="{printable(example)}", with a number for each N.'
            severity = "warning" if self._line.may_hide_flags else self._severity
            self._report(FindingCode.OPEN_INPUT_DIMS, "E10001", message, remedy, severity)

    def _shapeless(self, shapes: Shapes) -> Shapes:
        """Return a scalar's shape for each input that has none, where ATC reads it so."""
        names = [name for name, dims in (self._inputs or {}).items() if dims is None and name not in shapes]
        if self._is_unknown or len(names) <= self._faulty or not (self._framework and self._framework.is_parsed):
            return {}
        is_scalar = self._framework.reads_no_shape_as_scalar
        code = None if self._line.may_hide_flags else self._framework.no_shape_code
        refusal = "ATC refuses that" if code else "ATC is likely to refuse that"
        outcome = "ATC reads such an input as a scalar" if is_scalar else refusal
        message = f"Neither the model nor the line gives a shape to {', '.join(map(quoted, names))}. {outcome}."
        remedy = "Give the dims in --input_shape."
        severity: Severity = "note" if is_scalar else "error" if code else "warning"
        self._report(FindingCode.OPEN_INPUT_DIMS, code, message, remedy, severity)
        return dict.fromkeys(names, ()) if is_scalar else {}
