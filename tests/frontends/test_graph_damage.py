"""Damaged graph files give one clear error, and our text parser agrees with protobuf's."""

import contextlib
import gzip
import io
import random
import struct

import msgspec
import pytest
from google.protobuf import text_format as reference
from hypothesis import given
from hypothesis import strategies as st

from aicpu_engine import AicpuError, size_file
from aicpu_engine.frontends.protobuf import text_format
from aicpu_engine.limits import Limits
from tests import ge_files as ge
from tests.ge_files import DYNAMIC, WRITERS
from tests.support import sample_facts

OM = ge.om(DYNAMIC)


def patched(data, at, layout, value):
    return data[:at] + struct.pack(layout, value) + data[at + struct.calcsize(layout) :]


@pytest.mark.parametrize(
    ("data", "code", "words"),
    [
        pytest.param(ge.om(DYNAMIC, encrypted=1), "UNSUPPORTED_FILE", "encrypted", id="encrypted"),
        pytest.param(b"PK\3\4" + bytes(40), "UNSUPPORTED_FILE", ".om2", id="om2"),
        pytest.param(OM[:-1], "DAMAGED_FILE", "truncated", id="om-cut-in-the-weights"),
        pytest.param(OM[:100], "DAMAGED_FILE", "truncated", id="om-cut-in-the-header"),
        pytest.param(ge.air(DYNAMIC)[:500], "DAMAGED_FILE", "truncated", id="air-cut"),
        pytest.param(ge.ge_proto(DYNAMIC)[:-3], "DAMAGED_FILE", "truncated", id="text-cut"),
        pytest.param(b'graph {\n  name: "ab', "SYNTAX_ERROR", "line 2, column 9", id="text-cut-in-a-string"),
        pytest.param(b"graph {\n}\n}", "SYNTAX_ERROR", "line 3", id="stray-brace"),
        pytest.param(ge.ge_onnx(DYNAMIC, level=3), "NO_SHAPES", "DUMP_GE_GRAPH=1", id="level-3"),
        pytest.param(patched(OM, 256, "<I", 2**32 - 1), "DAMAGED_FILE", "partitions", id="huge-count"),
        pytest.param(patched(OM, 304, "<Q", 2**63), "DAMAGED_FILE", "runs past", id="huge-partition"),
        pytest.param(patched(OM, 156, "<I", 2**32 - 1), "DAMAGED_FILE", "truncated", id="huge-model-count"),
        pytest.param(b"graph {" * 1000, "LIMIT_EXCEEDED", "--max-nesting", id="deep"),
        pytest.param(b'graph { node { op_type: "Relu" } }', "UNKNOWN_FORMAT", "not a GE dump", id="plain-onnx-text"),
        pytest.param(b"# note\r\n" * 200 + b"hello", "UNKNOWN_FORMAT", "expected", id="many-crlf-comments"),
        pytest.param(b"\nhello", "UNKNOWN_FORMAT", "expected", id="prose"),
    ],
)
def test_one_sentence(data, code, words):
    with pytest.raises(AicpuError) as raised:
        size_file(data)
    assert raised.value.code == code, raised.value
    assert words in raised.value.detail, raised.value


def test_a_port_count_drives_no_allocation():
    data = ge.ge_onnx(DYNAMIC).replace(b'"output_desc_nums"\ni: 21', b'"output_desc_nums"\ni: 999999999999')
    assert [r.name for r in size_file(data).results if hasattr(r, "error")] == ["split"]


def test_the_weights_are_never_read():
    class Counting(io.BytesIO):
        total = 0

        def read(self, size=-1):
            self.total += len(data := super().read(size))
            return data

    heavy = ge.container([(1, bytes(2**22)), (0, ge.air(DYNAMIC))])
    for data in (heavy, ge.flow(heavy), ge.bundle(heavy)):
        file = Counting(data)
        assert size_file(file).summary.sized == 5
        assert file.total < 2**15


@pytest.mark.parametrize("name", WRITERS)
def test_truncation_and_byte_flips_raise_only_our_error(name):
    data, rng, read = WRITERS[name](DYNAMIC), random.Random(name), 0
    for attempt in range(150):
        hurt = bytearray(data[: rng.randrange(len(data))] if attempt % 4 == 0 else data)
        for _ in range(attempt % 4):
            hurt[rng.randrange(len(hurt))] = rng.choice([rng.randrange(256), rng.choice(b'{}":-0\n')])
        with contextlib.suppress(AicpuError):
            read += bool(msgspec.json.encode(size_file(hurt, all=True)))
    assert read


def as_tree(message):
    def plain(field, value):
        if field.message_type:
            return as_tree(value)
        if field.enum_type:
            return field.enum_type.values_by_number[value].name
        if isinstance(value, float):
            return pytest.approx(value, rel=1e-6, abs=1e-40)
        return value.encode() if isinstance(value, str) else value

    return {f.name: [plain(f, item) for item in (v if hasattr(v, "extend") else [v])] for f, v in message.ListFields()}


def check_against_protobuf(data, kind):
    ours = text_format.parse(text_format.line_chunks(io.BytesIO(data)), Limits(), {})
    assert ours == as_tree(reference.Parse(data.decode(), ge.PROTO[kind]()))


STYLES = ["as_utf8", "as_one_line", "use_short_repeated_primitives", "pointy_brackets", "force_colon"]


@given(
    key=st.text(min_size=1),
    lists=st.fixed_dictionaries(
        {
            "s": st.lists(st.binary() | st.text("\\\"'n0x}#", max_size=6).map(str.encode)),
            "i": st.lists(st.integers(-(2**63), 2**63 - 1)),
            "f": st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False)),
            "b": st.lists(st.booleans()),
        }
    ),
    styles=st.sets(st.sampled_from(STYLES)),
)
def test_the_parser_agrees_with_protobuf(key, lists, styles):
    entry = ge.PROTO["Entry"](key=key, value={"list": lists})
    check_against_protobuf(reference.MessageToString(entry, **dict.fromkeys(styles, True)).encode(), "Entry")


def test_hand_written_text_agrees_with_protobuf():
    text = rb"""# a comment
    s: "a" 'b"'   # joined
      "\x41\101\u00e9\\"; i: [0x10, -017], i: 3 f: 1.5f b: t
    td: [{size: 1}, <shape {dim: [1, 2]}>] td
    { }"""
    check_against_protobuf(text, "ListValue")


@pytest.mark.parametrize(("path", "facts"), sample_facts("graphs/protein_ge_proto"))
def test_real_dumps_agree_with_protobuf(path, facts):
    check_against_protobuf(gzip.decompress(path.read_bytes()), "ModelDef")
