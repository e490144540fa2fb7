"""The limits that a user puts on a model's dims: `--input-shape`, in ATC's syntax, and `--dim`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from aicpu_engine.descriptors import INT64_MAX
from aicpu_engine.errors import AicpuError, ErrorCode, path_text
from aicpu_engine.text import plain_forms, quoted, suggestion

if TYPE_CHECKING:
    from aicpu_engine.symbolic.ties import Tie

Span = tuple[int, int]  # a high end of -1 is open
GivenDim = int | Sequence[int | None] | None  # a value, or (min, max); -1 and None are open
ShapeOption = str | Mapping[str, Sequence[GivenDim]] | None
_NamedDim = int | str | Sequence[int | str | None] | None
DimOption = str | Iterable[str] | Mapping[str, _NamedDim] | None

OPEN: Span = (0, -1)
IMAGE_AXES = {"NCHW": (2, 3), "NHWC": (1, 2)}  # where H and W are

_LISTED = 40
_SPAN = re.compile(r"\s*(?:(-1)|([0-9]{1,19})(?:\s*~\s*([0-9]{1,19}))?)\s*")
_ENDS_IN_DIMS = re.compile(r":[-0-9~,\[\]\s]*$")


class SharedGear(NamedTuple):
    """A batch, or a height and a width. It also sets the open dims of inputs that `--input-shape` leaves out."""

    values: tuple[int, ...]
    input_format: str | None = None

    def spans(self, open_axes: Sequence[int], rank: int) -> dict[int, Span]:
        """Return the axes that it sets. An image in another layout than the format's is known by its two open dims."""
        axes: Sequence[int] = (0,)
        if len(self.values) == 2:
            axes = IMAGE_AXES.get(self.input_format or "", ())
            if not (axes and set(axes) <= set(open_axes)):
                axes = next((pair for pair in IMAGE_AXES.values() if pair == tuple(open_axes)), ())
            axes = axes if rank == 4 else ()
        return {axis: (value, value) for axis, value in zip(axes, self.values, strict=False) if axis in open_axes}


class ShapeLimits(NamedTuple):
    inputs: Mapping[str | int, tuple[Span, ...]] = {}  # by name, or by index
    dims: Mapping[str, Span] = {}
    is_gear: bool = False
    ties: "Mapping[str, Tie]" = MappingProxyType({})  # the dims that follow from others
    shared_gear: SharedGear | None = None
    searched: str = ""  # the dim whose limits `--fit` sets

    @classmethod
    def parse(cls, input_shape: ShapeOption = None, dim: DimOption = None) -> "ShapeLimits":
        inputs = _listed_inputs(input_shape) if isinstance(input_shape, Mapping) else _parse_inputs(input_shape or "")
        dims, ties = _parse_dims(dim or ())
        return cls(inputs, dims, ties=ties)

    def input_shape_text(self) -> str:
        """Write the inputs' limits as `--input-shape` takes them."""
        return ";".join(
            (f"{name}:" if isinstance(name, str) else "") + ",".join(map(span_text, spans))
            for name, spans in self.inputs.items()
        )

    def dim_texts(self) -> list[str]:
        """Write each dim's limits as `--dim` takes them."""
        dims = [f"{name}={span_text(span)}" for name, span in self.dims.items()]
        return dims + [f"{name}={tie.text}" for name, tie in self.ties.items()]


def span_text(span: Span) -> str:
    low, high = span
    return "-1" if high < 0 else str(low) if low == high else f"{low}~{high}"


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
        return OPEN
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
    """Names stay as typed, for `inference/spelling.py` to match with the model's."""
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


def _listed_inputs(shapes: Mapping[str, Sequence[GivenDim]]) -> dict[str | int, tuple[Span, ...]]:
    def span(name: str, axis: int, dim: GivenDim) -> Span:
        place = path_text(("input_shape", name, axis))
        if isinstance(dim, Sequence) and len(dim) != 2:
            raise bad_option(place, f"expected a pair (min, max), found {quoted(dim)}")
        return _span(_dim_text(dim), place)

    return {name: tuple(span(name, axis, dim) for axis, dim in enumerate(dims)) for name, dims in shapes.items()}


def _dim_text(dim: _NamedDim) -> str:
    """Write a dim as the flags take it. They have no range that is open at the top alone."""
    if dim is None or isinstance(dim, int | str):
        return "-1" if dim is None else str(dim)
    return "-1" if len(dim) == 2 and dim[1] in (None, -1) else "~".join(map(str, dim))


def _parse_dims(option: str | Iterable[str] | Mapping[str, _NamedDim]) -> "tuple[dict[str, Span], dict[str, Tie]]":
    if isinstance(option, Mapping):
        items = [f"{name}={_dim_text(dim)}" for name, dim in option.items()]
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
