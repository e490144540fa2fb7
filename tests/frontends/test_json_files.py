"""Descriptor files, ATC single-op JSON and msopst cases."""

import gzip
import json

import pytest

from aicpu_engine import AicpuError, size_file
from tests.support import EXAMPLES, codes, encode, op, sample_facts

A, B = json.dumps(op()), json.dumps(op("int8", [5]))


def sizes(report):
    return [
        result.error.code if hasattr(result, "error") else result.output_memsize_vector for result in report.results
    ]


@pytest.mark.parametrize("text", [f"[{A},{B}]", f'{{"ops": [{A},{B}]}}', f"{A}\n\n{B}\n", f"{A}{B}"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_container_and_encoding(text, encoding, pack):
    assert sizes(size_file(pack(f"\r\n{text}".encode(encoding)))) == [[24], [5]]


@pytest.mark.parametrize("broken", [0, 1, 2])
def test_a_broken_line_is_refused_alone(broken):
    lines = [A, A, A]
    lines[broken] = '{"type": oops'
    report = size_file("\n".join(lines).encode())
    assert sizes(report) == ["SYNTAX_ERROR" if index == broken else [24] for index in range(3)]
    assert report.results[broken].error.detail.startswith(f"line {broken + 1}, column 10:")


def test_a_bad_op_is_refused_alone_and_the_total_is_not_safe():
    report = size_file(encode([op(), 7, op("int4"), op(shape=["x"]), op()]))
    assert sizes(report) == [[24], "INVALID_DESCRIPTOR", "DATA_TYPE_UNDEFILED", "INVALID_DESCRIPTOR", [24]]
    assert [r.error.pointer for r in report.results[1:4]] == ["/1", "/2/outputs/0/dtype", "/3/outputs/0/shape/0"]
    assert (report.summary.ops, report.summary.total_size, report.summary.total_max_size) == (5, 48, None)


@pytest.mark.parametrize(
    ("data", "code", "words"),
    [
        pytest.param(b'[\n  {"type": }\n]', "SYNTAX_ERROR", "line 2, column 12", id="missing-value"),
        pytest.param(f"[\n{A},\n{A}".encode(), "SYNTAX_ERROR", "ends too early", id="unclosed-list"),
        pytest.param(b'{"name":\n "\xb3\xa7"}', "SYNTAX_ERROR", "line 2, column 3.*UTF-8", id="not-utf-8"),
        pytest.param(f"[{A},\n{A}".encode(), "SYNTAX_ERROR", "line 2.*ends too early", id="unclosed-list-from-line-1"),
        pytest.param(b" \n", "EMPTY_INPUT", "empty", id="blank"),
        pytest.param(b'{"weather": 1}', "UNKNOWN_FORMAT", "describes no op", id="no-op"),
        pytest.param(gzip.compress(A.encode())[:-9], "DAMAGED_FILE", "truncated", id="truncated-gzip"),
    ],
)
def test_an_unreadable_file(data, code, words):
    with pytest.raises(AicpuError, match=words) as caught:
        size_file(data)
    assert caught.value.code == code


def atc_model(dim="6", alpha="0.5"):
    output = f'{{"dtype": "DT_FLOAT", "shape": {{"dim": [{dim}]}}}}'
    attr = f'{{"key": "alpha", "value": {{"f": {alpha}}}}}'
    return f'{{"graph": [{{"op": [\n{{"name": "a", "type": "Elu", "attr": [{attr}], "output_desc": [{output}]}}]}}]}}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("alpha", ["0.5", "NaN", "1e999"])
def test_a_model_s_json_in_every_encoding(encoding, alpha):
    report = size_file(atc_model(alpha=alpha).encode(encoding))
    assert report.format == "atc_model_json"
    assert sizes(report) == [[24]]


@pytest.mark.parametrize("dim", [2**63, 2**64, -(2**63) - 1, 10**400], ids=["2^63", "2^64", "below-int64", "10^400"])
def test_a_model_s_dim_past_int64_is_refused(dim):
    (result,) = size_file(atc_model(dim).encode()).results
    assert "output_desc[0].dim: expected an int64" in result.error.detail


def test_a_model_s_syntax_error_is_placed():
    with pytest.raises(AicpuError, match="line 2, column 10: invalid JSON"):
        size_file(atc_model().replace('"a"', "a").encode())


def test_a_descriptor_that_mentions_a_graph_keeps_its_integers_exact():
    (result,) = size_file(encode(op(name="graph", shape=[2**64]))).results
    assert "18446744073709551616 does not fit" in result.error.detail


def atc(**output):
    return {"op": "T", "output_desc": [{"format": "ND", "type": "float16", "shape": [8]} | output]}


@pytest.mark.parametrize(
    ("entry", "path", "words"),
    [
        (atc(shape=[8, -1], shape_range=[[8, 8], [1, 50]]), "output_desc[0].shape_range", "2 ranges given"),
        (atc(shape=[-1]), "output_desc[0].shape_range", "0 ranges given"),
        (atc(shape=[-2, 3]), "output_desc[0].shape", "[-2]"),
        (atc(type="UNDEFINED"), "output_desc[0].type", "undefined"),
        (atc(type="int4"), "output_desc[0].type", "no size for DT_INT4"),
        (atc(format="NHCW"), "output_desc[0].format", "unknown format"),
        (atc() | {"op": ""}, "op", "empty"),
        (atc() | {"attr": [{"name": "a", "type": "Int", "value": 1}]}, "attr[0].type", 'did you mean "int"'),
    ],
)
def test_an_invalid_single_op_is_refused_alone(entry, path, words):
    first, second = size_file(encode([{"compile_flag": 1}, entry, atc()])).results
    assert first.error.detail.startswith(f"[1].{path}: ")
    assert words in first.error.detail
    assert second.output_memsize_vector == [16]


def test_a_range_for_the_unknown_dims_only_covers_the_whole_shape():
    output = size_file(encode([atc(shape=[8, -1], shape_range=[[1, 50]])])).results[0].outputs[0]
    assert (output.shape_range, output.size, output.max_size) == (((8, 8), (1, 50)), 16, 800)


@pytest.mark.parametrize(("spelling", "warnings"), [("fp16", ["ATC_REFUSES"]), ("FLOAT16", [])])
def test_a_spelling_that_atc_refuses_is_sized(spelling, warnings):
    result = size_file(encode([atc(type=spelling)])).results[0]
    assert (result.output_memsize_vector, codes(result)) == ([16], warnings)


def test_a_case_gives_a_result_for_each_dtype():
    assert sizes(size_file(EXAMPLES / "msopst_case.json")) == [[1200], [2400], [4800]]


@pytest.mark.parametrize(("path", "facts"), sample_facts("single_op/"))
def test_real_file(path, facts):
    if "ops" not in facts:
        with pytest.raises(AicpuError, match="no shapes"):
            size_file(path)
        return
    report = size_file(path)
    expected = []
    for entry in facts["ops"]:
        columns = [size if isinstance(size := o["bytes_by_shape"], list) else [size] for o in entry["outputs"]]
        expected += ["INVALID_SINGLE_OP"] if "invalid" in entry else map(list, zip(*columns, strict=True))
    assert (report.format, sizes(report)) == (facts["format"], expected)
    first = facts["ops"][0]["outputs"][0]
    if "bytes_by_range" in first:
        bounded = all(high >= 0 for _, high in first["full_shape_range"])
        assert [report.results[0].outputs[0].max_size] == (first["bytes_by_range"] if bounded else [None])
