"""The built-in rules, with no OPP tree."""

import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicpu_engine import size_file
from tests import ge_files as ge
from tests.support import codes, encode, golden, op


def t(dtype, *dims, **more):
    """A dim is a number or a (low, high) range."""
    ranges = [dim if isinstance(dim, tuple) else (dim, dim) for dim in dims]
    shape = [-1 if isinstance(dim, tuple) else dim for dim in dims]
    return {"dtype": dtype, "shape": shape} | ({"shape_range": ranges} if -1 in shape else {}) | more


def resolve(op_type, *inputs, outputs=None, **attrs):
    descriptor = {"type": op_type, "inputs": inputs, "outputs": outputs, "attrs": attrs}
    return size_file(encode(descriptor), resolve=True).results[0]


K = t("int32", const_value=[5])


@pytest.mark.parametrize(
    ("op_type", "inputs", "attrs", "expected"),
    [
        ("Where", [t("bool", 64, 128)], {}, [(131072, "upper", 131072)]),
        ("Where", [t("bool", (1, -1), 8)], {}, [(8, "none", None)]),
        ("NonZero", [t("float32", (1, 8), 100)], {}, [(12800, "upper", 12800)]),
        ("NonZero", [t("float32", 10)], {"dtype": 3, "transpose": True}, [(40, "upper", 40)]),
        ("Unique", [t("int64", 10)], {}, [(80, "upper", 80), (40, "exact", 40)]),
        (
            "UniqueWithCounts",
            [t("int8", 10)],
            {"out_idx": 9},
            [(10, "upper", 10), (80, "exact", 80), (80, "upper", 80)],
        ),
        ("UniqueConsecutive", [t("int8", 2, 5)], {}, [(10, "upper", 10), (80, "upper", 80), (80, "upper", 80)]),
        (
            "UniqueConsecutive",
            [t("int8", 2, 5)],
            {"axis": 0},
            [(10, "upper", 10), (16, "upper", 16), (16, "upper", 16)],
        ),
        ("MaskedSelect", [t("float16", 4, 1), t("bool", 6)], {}, [(48, "upper", 48)]),
        ("NonMaxSuppressionV3", [t("float32", 50, 4), t("float32", 50), K], {}, [(32, "deferred", 20)]),
        ("NonMaxSuppressionV3", [t("float32", 50, 4), t("float32", 50), t("int32")], {}, [(32, "deferred", 200)]),
        ("TopK", [t("float16", 4, 100), K], {}, [(40, "exact", 40), (80, "exact", 80)]),
        ("TopK", [t("float16", 4, 100), t("int32")], {}, [(8, "none", 800), (16, "none", 1600)]),
        ("Minimum", [t("float32", 3, 1), t("float32", 4)], {}, [(48, "exact", 48)]),
        ("Identity", [t("int16", 3)], {}, [(6, "exact", 6)]),
    ],
)
def test_rules(op_type, inputs, attrs, expected):
    result = resolve(op_type, *inputs, **attrs)
    assert [(output.size, output.bound, output.max_size) for output in result.outputs] == expected
    assert result.kernel is None
    assert result.workspace == []
    assert "NO_KERNEL" not in codes(result)


@pytest.mark.parametrize(
    ("op_type", "inputs", "words"),
    [
        ("Where", [], "needs 1 input"),
        ("Minimum", [t("int8", 2), t("int8", 3)], "do not broadcast"),
        ("TopK", [t("int8", 3), K], "k is 5"),
        ("TopK", [t("int8", 3), t("int32", const_value=[2.5])], "expected one integer"),
        ("Where", [t("bool", 3)] * 3, "SelectV2"),
        ("Wher", [], 'did you mean "Where"'),
    ],
)
def test_what_cannot_be_inferred(op_type, inputs, words):
    error = resolve(op_type, *inputs).error
    assert error.code == "CANNOT_INFER"
    assert words in error.detail


SPANS = st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)).map(sorted).map(tuple), max_size=3)


@given(SPANS, SPANS, st.data())
def test_a_broadcast_is_never_too_small(first, second, data):
    shapes = [[data.draw(st.integers(*span)) for span in spans] for spans in (first, second)]
    try:
        real = int(np.prod(np.broadcast_shapes(*shapes)))
    except ValueError:
        real = None
    result = resolve("Minimum", t("int8", *first), t("int8", *second))
    assert real is None or result.outputs[0].max_size >= real


def test_only_what_is_lacking_is_filled():
    x = t("bool", 4, 4)
    assert resolve("Where", x, outputs=[{"dtype": "int32", "shape": [-1, 2]}]).output_memsize_vector == [128]
    assert resolve("Where", x, outputs=[t("int64", (0, 3), 2)]).output_memsize_vector == [48]
    assert resolve("NonZero", x, outputs=[{"dtype": "int64", "shape": [2, -1]}]).outputs[0].max_size is None


def test_an_unknown_kernel_is_a_warning_only_when_resolving():
    assert codes(size_file(encode(op()), resolve=True).results[0]) == ["NO_KERNEL"]
    ops = [case["op"] for case in golden("mix.jsonl")]
    assert size_file(encode(ops), opp_path="config").results == size_file(encode(ops)).results


def test_a_batch_resolves_as_a_file_does(service):
    ops = [{"type": "Where", "inputs": [t("bool", 4)]}, {"type": "Nothing"}, op()]
    answers = [service.post(f"/v1/size/{route}?resolve=true", json=ops).json() for route in ("batch", "file")]
    assert answers[0] == answers[1]
    assert [result.get("kernel", "refused") for result in answers[0]["results"]] == [None, "refused", None]


def test_single_op_files_resolve_unasked():
    entry = {"op": "Where", "input_desc": [{"type": "bool", "format": "ND", "shape": [64, 128]}]}
    assert size_file(json.dumps([entry]).encode()).results[0].output_memsize_vector == [131072]


@pytest.mark.parametrize("write", [ge.air, ge.ge_proto, ge.ge_onnx])
def test_an_early_graph_gets_shapes_from_the_rules(write):
    blank = ge.tensor("FLOAT", [])
    spec = ge.model(
        ge.node("x", "Data", [], [ge.tensor("FLOAT", [4, 100])]),
        ge.node("k", "Const", [], [ge.tensor("INT32", [])], {"value": struct.pack("<i", 5)}),
        ge.node("top", "TopK", [("x:0", blank), ("k:0", blank)], [blank, blank]),
        ge.node("where", "Where", ["top:0"], [blank]),
        ge.node("filled", "Where", ["x:0"], [blank]),
    )
    report = size_file(write(spec))
    assert ([r.output_memsize_vector for r in report.results[2:]], report.warnings) == ([[80, 80], [320], [6400]], [])
