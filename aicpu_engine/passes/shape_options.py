"""The limits that a user puts on a model's dims: `--input-shape`, in ATC's syntax, and `--dim`."""

import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.text import plain_forms, quoted, suggestion

if TYPE_CHECKING:
    from aicpu_engine.symbolic.ties import Tie

Span = tuple[int, int]  # a high end of -1 is open
DimOption = str | Sequence[str] | Mapping[str, Any] | None

_LISTED = 40
_SPAN = re.compile(r"\s*(?:(-1)|([0-9]{1,19})(?:\s*~\s*([0-9]{1,19}))?)\s*")
_ENDS_IN_DIMS = re.compile(r":[-0-9~,\[\]\s]*$")


class ShapeLimits(NamedTuple):
    inputs: Mapping[str | int, tuple[Span, ...]] = {}  # by name, or by index
    dims: Mapping[str, Span] = {}
    is_gear: bool = False
    ties: "Mapping[str, Tie]" = MappingProxyType({})  # the dims that follow from others

    @classmethod
    def parse(cls, input_shape: str | None = None, dim: DimOption = None) -> "ShapeLimits":
        inputs, (dims, ties) = _parse_inputs(input_shape or ""), _parse_dims(dim or ())
        return cls(inputs, dims, ties=ties)


def bad_option(flag: str, reason: str) -> AicpuError:
    return AicpuError(ErrorCode.INVALID_OPTION, reason, source=flag)


class UnknownNameError(AicpuError):
    """An option names an input or a dim that the model lacks."""

    def __init__(self, flag: str, name: object, what: str, known: Sequence[str]) -> None:
        listed = ", ".join(map(quoted, known[:_LISTED])) + (" and more" if len(known) > _LISTED else "")
        real = f"it has {listed}{suggestion(name, known)}" if known else "it has none"
        super().__init__(ErrorCode.INVALID_OPTION, f"the model has no {what} {quoted(name)}; {real}", source=flag)
        self.name = name


def _span(text: str, flag: str) -> Span:
    match = _SPAN.fullmatch(plain_forms(text))
    if not match:
        raise bad_option(flag, f"expected a dim such as 8, 1~8 or -1, found {quoted(text)}")
    if match[1]:
        return 0, -1
    low, high = int(match[2]), int(match[3] or match[2])
    if not low <= high <= INT64_MAX:
        raise bad_option(flag, f"the range {text.strip()} must run upwards, and within int64")
    return low, high


def _split_at_last(mark: str, item: str) -> tuple[str, str, str]:
    """As `rpartition`, at the plain or the full-width form of the mark. Both sides stay as typed."""
    before, found, _ = plain_forms(item).rpartition(mark)
    return item[: len(before)], found, item[len(before) + len(found) :]


def _input_items(text: str) -> list[str]:
    """A full-width semicolon ends a named item only after its dims, as a name may hold one."""
    plain = plain_forms(text)
    items, start, previous = [], 0, 0
    for end in (found.start() for found in re.finditer(";", plain)):
        if text[end] == ";" or end == start or ":" not in plain or _ENDS_IN_DIMS.search(plain, previous, end):
            items.append(text[start:end])
            start = end + 1
        previous = end
    return [*items, text[start:]]


def _parse_inputs(text: str) -> dict[str | int, tuple[Span, ...]]:
    """Names stay as typed, for `passes/spelling.py` to match with the model's."""
    inputs: dict[str | int, tuple[Span, ...]] = {}
    has_names = ":" in plain_forms(text)
    for index, item in enumerate(filter(str.strip, _input_items(text))):
        name, colon, dims = _split_at_last(":", item)
        if has_names and not (colon and name.strip()):
            raise bad_option("--input-shape", f'expected NAME:DIMS, as in "ids:1~8,1~512", found {quoted(item)}')
        dims = plain_forms(dims).strip().removeprefix("[").removesuffix("]")
        spans = tuple(_span(dim, "--input-shape") for dim in dims.split(",")) if dims else ()
        inputs.setdefault(name.strip() if colon else index, spans)  # the first wins, as in ATC
    return inputs


def _parse_dims(option: str | Sequence[str] | Mapping[str, Any]) -> "tuple[dict[str, Span], dict[str, Tie]]":
    if isinstance(option, Mapping):
        items = [f"{k}={'~'.join(map(str, v)) if isinstance(v, tuple | list) else v}" for k, v in option.items()]
    else:
        items = [item for text in ([option] if isinstance(option, str) else option) for item in _dim_items(text)]
    dims: dict[str, Span] = {}
    ties: dict[str, Tie] = {}
    for item in filter(str.strip, items):
        name, _, text = _split_at_last("=", item)
        if not (name := name.strip()):
            raise bad_option("--dim", f"expected NAME=MIN~MAX, as in batch=1~8, found {quoted(item)}")
        if name in dims or name in ties:
            raise bad_option("--dim", f"{quoted(name)} is given twice")
        if not any(map(str.isalpha, text)) or "~" in plain_forms(text):
            dims[name] = _span(text, "--dim")
            continue
        from aicpu_engine.symbolic.ties import parse_tie

        if not (tie := parse_tie(text) or parse_tie(plain_forms(text))):
            reason = f"expected limits such as 1~8, or dims and integers joined by +, - and *; found {quoted(text)}"
            raise bad_option("--dim", reason)
        ties[name] = tie
    return dims, ties


def _dim_items(text: str) -> list[str]:
    """A comma or a semicolon ends an item only after its `=`, as a name may hold either."""
    plain = plain_forms(text)
    items, start = [], 0
    for found in re.finditer(r"[;,](?=[^=]*=|\s*$)", plain):
        if "=" in plain[start : found.start()]:
            items.append(text[start : found.start()])
            start = found.end()
    return [*items, text[start:]]
