"""Telling Caffe's files by their content. Neither a net nor its weights have a magic number."""

import io
import re
from itertools import islice
from typing import IO

from aicpu_engine.errors import ErrorCode
from aicpu_engine.frontends.foreign import ForeignFileError
from aicpu_engine.frontends.input_files import peek
from aicpu_engine.frontends.protobuf.wire import BYTES, VARINT, wire_fields
from aicpu_engine.text import decode_text

_LONGEST_PREAMBLE = 2**20  # bytes of comments and inputs before the first layer
_PROSE = re.compile(r"""#[^\r\n]*|"[^"\r\n]*"|'[^'\r\n]*'""")
# The first of these tells a net from GE's dumps, TensorFlow's graphs and a solver, which may start just like it.
_TELLING = re.compile(
    r"\b(?:(?P<net>(?:layers?|input_shape)\s*(?::\s*)?(?:\[\s*)?[{<]|input_dim\s*:)"
    r"|(?:graph|op|node|attr|(?:train_|test_)?net_param)\s*(?::\s*)?[{<])"
)
_PREAMBLE = re.compile(r"(?:name|input)\s*:")
_GLANCE = 4096
_NET_NAMES = {
    "name",
    "input",
    "input_shape{",
    "input_dim",
    "force_backward",
    "state{",
    "debug_info",
    "layer{",
    "layers{",
}
_LAYER_NAME = re.compile(r"name|type|phase|(include|exclude|layer|\w*param)\{")

_NET_FIELDS = {1: BYTES, 3: BYTES, 4: VARINT, 5: VARINT, 6: BYTES, 8: BYTES}  # all that comes before the layers
_NAME_AND_TYPE = {100: {(1, BYTES), (2, BYTES)}, 2: {(4, BYTES), (5, VARINT)}}  # of a `layer`, and of V1's `layers`
_MOST_FIELDS = 64
_WEIGHTS = (
    "this is a .caffemodel of trained weights, which is not read; give the net's .prototxt, often called "
    "deploy.prototxt. That alone is enough, as the weights' shapes follow from it"
)


def _verdict(text: str) -> bool | None:
    """Return None if the text ends before it tells."""
    bare = _PROSE.sub(" ", text).lstrip()
    if bare[:1].isalpha() and (found := _TELLING.search(bare)):
        return bool(found["net"])
    return None if text and (not bare or _PREAMBLE.match(bare)) else False


def may_be_net(start: str) -> bool:
    return _verdict(start) is not False


def is_net(file: IO[bytes]) -> bool:
    text = decode_text(peek(file, _LONGEST_PREAMBLE), errors="replace")
    return bool(_verdict(text)) and not _is_foreign(text[:_GLANCE])


def _is_foreign(start: str) -> bool:
    """Other messages have layers too. Theirs have no bottom or top, and there are fields that Caffe lacks."""
    from aicpu_engine.frontends.protobuf.text_fields import field_paths, names_in

    paths = field_paths(start)
    of_layers = names_in(paths, "layer") | names_in(paths, "layers")
    if of_layers & {"bottom", "top"}:
        return False
    return not names_in(paths) <= _NET_NAMES or not all(map(_LAYER_NAME.fullmatch, of_layers))


def refuse_weights(file: IO[bytes]) -> bool:
    """No binary file is a net that we read. Raises AicpuError for a .caffemodel."""
    size = file.seek(0, io.SEEK_END)
    for field in islice(wire_fields(file, 0, size), _MOST_FIELDS):
        if field.number in _NAME_AND_TYPE and field.kind == BYTES:
            inner = islice(wire_fields(file, field.start, min(field.end, size)), _MOST_FIELDS)
            if _NAME_AND_TYPE[field.number] <= {(item.number, item.kind) for item in inner}:
                raise ForeignFileError(ErrorCode.UNSUPPORTED_FILE, _WEIGHTS)
        if _NET_FIELDS.get(field.number) != field.kind:
            break
    return False
