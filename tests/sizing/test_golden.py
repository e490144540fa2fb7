"""Every answer recorded from GE's util.cc."""

import base64
import copy
import json

import pytest

from aicpu_engine import AicpuError, DataType, OpDesc, read_load_priority, size_file, size_op, sizing, tensor_size
from tests.support import GOLDEN, encode, golden

OPS = golden("ops.jsonl") + golden("mix.jsonl")
DTYPES = json.loads((GOLDEN / "dtypes.json").read_bytes())


def as_recorded(result):
    if hasattr(result, "error"):
        return {"error": result.error.code, "status": result.error.ge_status}
    return {
        "output_memsize_vector": result.output_memsize_vector,
        "output_alignment_vector": result.output_alignment_vector,
        "shape_ranges": [[list(pair) for pair in output.shape_range] for output in result.outputs],
        "is_unknown_shape": result.is_unknown_shape,
    }


def outcome(function, *args):
    try:
        return function(*args)
    except AicpuError as error:
        return {"error": error.code, "status": error.ge_status}


@pytest.mark.parametrize("case", OPS, ids=lambda case: case["id"])
def test_op(case):
    before = copy.deepcopy(case["op"])
    assert outcome(lambda: as_recorded(size_op(case["op"]))) == case["expect"]
    assert as_recorded(size_file(encode([case["op"]])).results[0]) == case["expect"]
    assert case["op"] == before


def test_every_unsafe_size_comes_with_a_warning():
    results = [r for r in size_file(encode([case["op"] for case in OPS])).results if not hasattr(r, "error")]
    unsafe = [(r, index) for r in results for index, output in enumerate(r.outputs) if output.bound == "none"]
    assert len(unsafe) > 100
    assert [r for r, index in unsafe if index not in {warning.output for warning in r.warnings}] == []


def test_the_table_has_exactly_ges_types():
    assert [dtype.name for dtype in DataType] == [row["name"] for row in DTYPES]


@pytest.mark.parametrize("row", DTYPES, ids=lambda row: row["name"])
def test_dtype(row):
    dtype = DataType(row["ge_enum"])
    assert (dtype.name, dtype.proto_enum, dtype.bits) == (row["name"], row["proto_enum"], row["ge_bits"])
    unsized = {"error": "DATA_TYPE_UNDEFILED", "status": 20000005}
    assert outcome(tensor_size, dtype, []) == (row["aicpu_size"] or unsized)
    assert sizing.dtype_name(dtype) == row["to_string"]
    assert bool(sizing.dtype_list({"x": row["name"]}, "x")) == row["in_name_map"]


@pytest.mark.parametrize("case", golden("load_priority.jsonl"), ids=lambda case: case["id"])
def test_load_priority(case, tmp_path):
    path = tmp_path / "config.ini"
    path.write_bytes(base64.b64decode(case["content_base64"]))
    if case["expect"]["ok"]:
        assert read_load_priority(path, verbatim=True) == case["expect"]["vendors"]
    else:
        with pytest.raises(AicpuError, match='line 1: no "="'):
            read_load_priority(path, verbatim=True)


def string_to_bool(text):
    value = outcome(sizing.string_to_bool, text)
    return {"ok": isinstance(value, bool), "value": value is True}


PORTED = {
    "IsSameShape": sizing.is_same_shape,
    "StringToBool": string_to_bool,
    "GetDataTypeSet": lambda *args: sorted(sizing.dtype_set(*args), key=lambda dtype: dtype.ge_enum),
    "GetDataTypeVector": sizing.dtype_list,
    "CheckInt64MulOverflow": sizing.int64_mul_overflows,
    "CheckInt64AddOverflow": sizing.int64_add_overflows,
    "CheckUint64AddOverflow": sizing.uint64_add_overflows,
    "CheckUint32AddOverflow": sizing.uint32_add_overflows,
    "GetThreadTensorShape": sizing.thread_tensor_shapes,
    "GetOriginalType": lambda op: sizing.original_type(OpDesc(**op)),
}


@pytest.mark.parametrize("case", [c for c in golden("helpers.jsonl") if c["fn"] in PORTED], ids=lambda c: c["fn"])
def test_helper(case):
    assert outcome(PORTED[case["fn"]], *case["args"]) == case["expect"]


def test_make_op_gives_every_port_one_description():
    made = sizing.make_op("n", "Add", inputs=2, outputs=1, dtype="int32", shape=[2, 3], format="NHWC")
    assert (made.name, made.type, len(made.inputs), len(made.outputs)) == ("n", "Add", 2, 1)
    assert {(t.dtype, t.shape, t.format) for t in made.inputs + made.outputs} == {("DT_INT32", (2, 3), "NHWC")}


@pytest.mark.parametrize(
    ("attrs", "expected"), [({}, False), ({"_op_no_tiling": True}, True), ({"_op_no_tiling": 1}, False)]
)
def test_is_no_tiling_needs_the_bool(attrs, expected):
    assert sizing.is_no_tiling(OpDesc("T", attrs=attrs)) is expected
