"""`--input_shape` and `--input_shape_range`, read as strictly as ATC reads them."""

import re
from collections.abc import Callable

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.findings import Finding, FindingCode, Severity
from aicpu_engine.inference.shape_options import OPEN, Span
from aicpu_engine.text import quoted

Shapes = dict[str, tuple[Span, ...]]

_NUMBER = re.compile(r"[-+]?[0-9]{1,100}")
_RANGE = re.compile(r"([0-9]{1,18})\s*~\s*(-1|[0-9]{1,18})")
_EXAMPLES = {"input_shape": "a:1,3,224,224;b:1,4", "input_shape_range": "a:[1~8,3,-1,-1];b:[1~8,4]"}


class _ItemError(Exception):
    def __init__(self, atc_code: str | None, reason: str, severity: Severity = "error") -> None:
        self.atc_code, self.reason, self.severity = atc_code, reason, severity


def parse_shapes(flag: str, text: str, findings: list[Finding]) -> tuple[Shapes, int]:
    """Return the valid items, and the number of those that were meant for an input but are faulty."""
    read: Callable[[str], tuple[Span, ...]] = _shape if flag == "input_shape" else _ranges
    shapes: Shapes = {}
    faulty = 0
    for item in text.split(";") if text else ():
        name, colon, dims = item.rpartition(":")
        try:
            if not colon:
                reason = "it has no colon between a name and dims" if item.strip() else "a ; has nothing after it"
                raise _ItemError("E10002" if flag == "input_shape" else "E10048", reason)
            if not name.strip():
                raise _ItemError("E10016", "it names no input")
            shapes.setdefault(name.strip(), read(dims.strip()))
        except _ItemError as error:
            faulty += bool(item.strip())
            message = f"--{flag} is faulty at {quoted(item.strip() or text)}: {error.reason}."
            remedy = f'Write it as in "{_EXAMPLES[flag]}", with plain punctuation.'
            findings.append(Finding(error.severity, FindingCode.BAD_INPUT_SHAPE, error.atc_code, message, remedy))
    return shapes, faulty


def _shape(dims: str) -> tuple[Span, ...]:
    return tuple(_dim(dim.strip()) for dim in dims.split(",")) if dims else ()


def _dim(text: str) -> Span:
    if found := _RANGE.fullmatch(text):
        low, high = map(int, found.groups())
        if 0 <= high < low:
            raise _ItemError(None, f"the range {quoted(text)} runs downwards", "warning")
        return OPEN if high < 0 else (low, high)
    if "." in text or (_NUMBER.match(text) and not _NUMBER.fullmatch(text)):
        raise _ItemError("E10002", f"the dim {quoted(text)} is not a whole number")
    if not _NUMBER.match(text):
        raise _ItemError("E10014", f"the dim {quoted(text)} is not a number")
    if (number := int(text)) > INT64_MAX:
        raise _ItemError(None, f"the dim {quoted(text)} is beyond int64")
    if number == 0 or number < -1:
        raise _ItemError("E10011", f"a dim must be positive or -1, not {number}")
    return OPEN if number < 0 else (number, number)


def _ranges(dims: str) -> tuple[Span, ...]:
    if not (dims.startswith("[") and dims.endswith("]")):
        raise _ItemError("E10048", "its dims are not in square brackets")
    try:
        return _shape(dims[1:-1].strip())
    except _ItemError as error:
        raise _ItemError("E10048", error.reason, error.severity) from None
