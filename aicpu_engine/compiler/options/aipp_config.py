"""Reading an AIPP config, which is protobuf text."""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import Message

from aicpu_engine.errors import AicpuError, ErrorCode
from aicpu_engine.frontends.ge.input_facts import IMAGE_FORMATS
from aicpu_engine.text import decode_text, plain_forms, quoted, suggestion


def _numbered(stem: str, count: int) -> list[str]:
    return [f"{stem}{number}" for number in range(count)]


SIZES = [
    f"{stem}_{side}" for stem in ("src_image_size", "load_start_pos", "crop_size", "resize_output") for side in "wh"
]
PADDINGS = [f"{side}_padding_size" for side in ("left", "right", "top", "bottom")]
MEANS, MINIMA, SCALES = (_numbered(f"{stem}_chn_", 4) for stem in ("mean", "min", "var_reci"))
MATRIX = [name for row in range(3) for name in _numbered(f"matrix_r{row}c", 3)]
BIASES = _numbered("input_bias_", 3) + _numbered("output_bias_", 3)
LISTS = MATRIX + BIASES + SCALES  # they parse when they are repeated, and ATC refuses that later

_ENUMS = {"aipp_mode": ["undefined", "static", "dynamic"], "input_format": ["UNDEFINED", *IMAGE_FORMATS.split()]}
_SWITCHES = "crop resize padding csc_switch rbuv_swap_switch ax_swap_switch single_line_mode support_rotation"
_FIELDS = {
    **dict.fromkeys(_ENUMS, "ENUM"),
    **dict.fromkeys(("related_input_rank", "max_src_image_size", "input_edge_idx", "raw_rgbir_to_f16_n"), "UINT32"),
    "related_input_name": "STRING",
    **dict.fromkeys(_SWITCHES.split(), "BOOL"),
    **dict.fromkeys(SIZES + PADDINGS + MEANS + MATRIX + BIASES, "INT32"),
    **dict.fromkeys((*MINIMA, *SCALES, "padding_value", "cpadding_value"), "FLOAT"),
}
_STRING_OR_COMMENT = re.compile(r""""[^"]*"|'[^']*'|#.*""")


class Block(NamedTuple):
    """One `aipp_op`. A field that is zero is absent, unless it is one of `LISTS`."""

    settings: dict[str, Any]
    repeated: list[str]
    lines: dict[str, int]  # of each field, and of `aipp_op` itself

    def number(self, name: str) -> int:
        return int(self.settings.get(name, 0))

    def line_of(self, name: str) -> int:
        return self.lines.get(name) or self.lines["aipp_op"]


@cache
def _config_class() -> type[Message]:
    """As proto3, like ATC's own, so a field may be set again while it is zero."""
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="aipp.proto", syntax="proto3")
    block = file.message_type.add(name="aipp_op")
    for number, (name, kind) in enumerate(_FIELDS.items(), 1):
        label = kinds.LABEL_REPEATED if name in (*LISTS, "input_edge_idx") else kinds.LABEL_OPTIONAL
        field = block.field.add(name=name, number=number, label=label, type=kinds.Type.Value(f"TYPE_{kind}"))
        if name in _ENUMS:
            field.type_name = f".{name}"
            words = file.enum_type.add(name=name).value
            for index, word in enumerate(_ENUMS[name]):
                words.add(name=word, number=index)
    file.message_type.add(name="config").field.add(
        name="aipp_op", number=1, label=kinds.LABEL_REPEATED, type=kinds.TYPE_MESSAGE, type_name=".aipp_op"
    )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    config_class: type[Message] = message_factory.GetMessageClass(pool.FindMessageTypeByName("config"))
    return config_class


@lru_cache(maxsize=1)  # gears and --fit prepare one model many times
def read_blocks(data: bytes) -> list[Block]:
    """Raises AicpuError, whose source is the line."""
    lines = re.split(r"\r\n?|\n", decode_text(data, "replace"))
    places: list[dict[str, int]] = []
    for number, line in enumerate(lines, 1):
        code = _STRING_OR_COMMENT.sub("", line)
        if foreign := re.search(r"[^\t-~]", code):  # Python's parser would take some as blanks or digits
            plain = plain_forms(foreign[0])
            meant = f", a full-width {quoted(plain)}" if plain != foreign[0] else ""
            raise _bad_line(number, f"only a comment may hold {quoted(foreign[0])}{meant}")
        for word in re.findall(r"\w+", code):
            if word == "aipp_op":
                places.append({})
            if places:
                places[-1][word] = number
    config: Any = _config_class()()
    try:
        text_format.Parse("\n".join(lines), config)
    except text_format.ParseError as error:
        number = min(max(error.GetLine() or len(lines), 1), len(lines))
        raise _bad_line(number, _cause(str(error), lines[number - 1])) from None
    except ValueError as error:  # an enum's number is past int32, and the parser does not say where
        found = (place[name] for place in places[len(config.aipp_op) - 1 :] for name in _ENUMS if name in place)
        raise _bad_line(min(found, default=1), f"aipp_mode or input_format is no word of ATC's ({error})") from None
    return [_block(op, places[min(index, len(places) - 1)]) for index, op in enumerate(config.aipp_op)]


def _bad_line(number: int, cause: str) -> AicpuError:
    return AicpuError(ErrorCode.SYNTAX_ERROR, cause, source=f"line {number}")


def _cause(message: str, line: str) -> str:
    if unknown := re.search(r'"(\w+)" has no field named "(.*)"', message):
        known = _FIELDS if unknown[1] == "aipp_op" else ["aipp_op"]
        if unknown[2] in _FIELDS:
            return f"{unknown[2]} must stand inside aipp_op {{ }}"
        return f"ATC knows no field {quoted(unknown[2])}{suggestion(unknown[2], known)}"
    if again := re.search(r'should not have multiple "(\w+)"', message):
        return f"{again[1]} is set twice"
    if enum := re.search(r'Enum type "(\w+)" has no value named (.*)\.', message):
        return f"{quoted(enum[2])} is no bare word for {enum[1]}{suggestion(enum[2], _ENUMS[enum[1]][1:])}"
    reason = re.sub(r"^\d+(:\d+)? : ", "", message).removeprefix(f"'{line}': ").rstrip(".")
    return f"{quoted(line.strip())} does not parse ({reason[:100]})"


def _block(op: Message, lines: dict[str, int]) -> Block:
    settings, repeated = {}, []
    for field, value in op.ListFields():
        name = field.name
        if name in LISTS:
            repeated += [name] * (len(value) > 1)
            value = value[0]
        if name in _ENUMS:
            value = dict(enumerate(_ENUMS[name])).get(value, value)
        if name != "input_edge_idx":
            settings[name] = float(f"{value:.7g}") if isinstance(value, float) else value
    return Block(settings, repeated, lines)
