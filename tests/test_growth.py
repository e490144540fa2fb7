"""Limits apply before their cost, and answers grow in step with the input. `benchmarks/growth.py` has the times."""

import json
import re

import pytest

from aicpu_engine import AicpuError, plan_memory, size_file
from aicpu_engine.frontends import json_text
from aicpu_engine.frontends.descriptors import descriptor_json
from aicpu_engine.frontends.detect import read_file
from aicpu_engine.frontends.tensorflow import functions as tensorflow_functions
from aicpu_engine.limits import Limits
from aicpu_engine.render.csv_rows import HEADER, csv_rows
from tests import large_inputs as large
from tests.onnx_models import outputs_of, parse

LISTS = {
    "list": {},
    "ops": {"before": b'{"ops": [', "after": b"]}"},
    "ops-after-another-key": {"before": b'{"name": [1, 2], "ops" : [', "after": b"]}"},
    "bom": {"before": b"\xef\xbb\xbf ["},
    "numbers": {"op": b"1"},
    "nan": {"op": b'{"type": "Abs", "attrs": {"a": NaN}}'},
    "single-op": {"op": large.SINGLE_OP},
}


@pytest.fixture
def counted_first(monkeypatch):
    for module in (descriptor_json, json_text):
        monkeypatch.setattr(module, "COUNTED_FIRST", 0)


@pytest.mark.usefixtures("counted_first")
@pytest.mark.parametrize("form", LISTS.values(), ids=LISTS)
def test_a_list_is_refused_before_its_end_is_read(form):
    data = large.op_list(12, **form | {"after": b", broken"})
    for read in (lambda: size_file(data, max_ops=10), lambda: descriptor_json.read_batch(data, Limits(max_ops=10))):
        with pytest.raises(AicpuError, match="limit of 10; raise it with --max-ops"):
            read()


@pytest.mark.usefixtures("counted_first")
@pytest.mark.parametrize("form", ["list", "ops", "bom", "nan", "single-op"])
def test_a_list_at_the_limit_is_read(form):
    assert size_file(large.op_list(10, **LISTS[form]), max_ops=10).summary.ops == 10


@pytest.mark.usefixtures("counted_first")
@pytest.mark.parametrize("read", [descriptor_json.read_one, descriptor_json.read_batch, read_file])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(b"[[", b"]]", id="list-in-a-list"),
        pytest.param(b'{"ops": [1], "ops": [', b"]}", id="repeated-key"),
        pytest.param(b'[{"type": "Split", "outputs": [', b"]}]", id="outputs-of-one-op"),
    ],
)
def test_values_count_wherever_they_lie(before, after, read):
    with pytest.raises(AicpuError, match=r"JSON values.*--max-ops"):
        read(large.op_list(300, b'{"dtype": 0, "shape": [2, 3]}', before, after), Limits(max_ops=10))


def test_a_broken_line_keeps_its_number_and_column_after_blank_lines():
    report = size_file(large.OP + b'\r\n\r\n \n  {"type": broken\n\n' + large.OP)
    assert report.summary.sized == 2
    assert report.results[1].error.detail.startswith("line 4, column 12")


@pytest.mark.parametrize(("before", "after", "pointer"), [(b"[", b"]", "/1"), (b'{"ops": [', b"]}", "/ops/1")])
def test_a_malformed_op_leaves_the_others_to_the_fast_decoder(before, after, pointer, monkeypatch):
    parsed = []
    monkeypatch.setattr(descriptor_json, "check_nesting", lambda value, limits: parsed.append(value))
    data = before + b", ".join([large.OP, b'{"name": "bad"}', large.OP]) + after
    assert descriptor_json.read_batch(data, Limits()).ops[1].error.pointer == f"{pointer}/type"
    assert parsed == [{"name": "bad"}]


@pytest.mark.parametrize("first", [b"", b'{"type": broken\n'])
def test_json_lines_stop_at_the_limit(first):
    with pytest.raises(AicpuError, match="--max-ops"):
        size_file(first + large.op_lines(12), max_ops=10)


def test_the_dtypes_of_one_case_count_as_ops():
    case = {"case_name": "c", "op": "Abs", "output_desc": [{"format": ["ND"], "type": ["float"] * 11, "shape": [2]}]}
    with pytest.raises(AicpuError, match=r"one for each dtype.*--max-ops"):
        size_file(json.dumps([case]).encode(), max_ops=10)


@pytest.mark.parametrize("name", ["NaN", '"\\ud800"'])
def test_a_name_that_cannot_be_written_again_costs_only_its_op(name):
    report = size_file(
        b'[%s, {"type": "Abs", "outputs": [{"dtype": 0, "shape": [], "name": %s}]}]' % (large.OP, name.encode())
    )
    assert report.results[0].output_memsize_vector == [24]
    assert report.results[1].error.pointer == "/1/outputs/0/name"


@pytest.mark.parametrize("answer", [size_file, plan_memory])
@pytest.mark.parametrize("build", [large.nested_loops, large.nested_scans, large.nested_whiles])
def test_deeply_nested_loops_name_the_limit(build, answer):
    with pytest.raises(AicpuError, match=r"loop followed.*--max-ops"):
        answer(build(11), max_ops=5000)


@pytest.mark.parametrize("build", [large.nested_loops, large.nested_scans])
def test_three_nested_loops_are_bounded(build):
    """Each runs twice, so 8 floats join the first."""
    assert outputs_of(size_file(build(3)))["y0"].max_size >= 9 * 4


def test_nested_branches_are_each_inferred_once():
    assert outputs_of(size_file(large.nested_ifs(25), max_ops=100))["y0"].max_size == 8


@pytest.mark.parametrize("build", [large.doubling_functions, large.doubling_tensorflow_functions])
def test_calls_are_counted_before_a_function_is_copied(build, monkeypatch):
    assert size_file(build(4)).summary.refused == 0
    monkeypatch.delattr(tensorflow_functions, "copy_nodes")
    with pytest.raises(AicpuError, match=r"function call followed.*--max-ops"):
        size_file(build(27))


@pytest.mark.parametrize("build", [large.doubling_ranks, large.doubling_tensorflow_ranks])
def test_a_rank_that_doubles_stops_at_the_limit(build):
    details = [result.error.detail for result in size_file(build(24)).results if hasattr(result, "error")]
    assert "the rank, 257, is over the limit of 256; raise it with --max-rank" in details[0]


def test_origins_keep_the_input_dims_and_the_nearest_nodes():
    report = size_file(large.compress_chain(50), dim="N=1~64")
    last = outputs_of(report)["x50"]
    assert set(last.origins) == {"M", "N", *(f"Compress_{n}" for n in range(18, 50))}
    assert last.max_size == 64 * 4
    assert "at least 32 tensors have a bound" in report.warnings[0].message


def test_every_open_dim_of_a_wide_concat_has_its_warning():
    report = size_file(large.named_concat(50))
    assert all(any(f"--dim a{n}=" in notice.message for notice in report.warnings) for n in range(50))
    assert len(outputs_of(report)["y"].origins) == 32


def test_every_open_dim_of_a_chain_has_its_warning_and_is_not_followed_to_the_end():
    messages = [notice.message for notice in size_file(large.concat_chain(200)).warnings]
    counts = [re.search(rf"at least (\d+) tensors.*--dim a{n}=", "\n".join(messages)) for n in range(100)]
    assert all(32 <= int(count[1]) <= 96 for count in counts)
    assert any("--dim a199=" in message for message in messages)


def test_a_csv_row_has_the_warnings_of_its_op_and_of_its_output():
    op = json.loads(large.many_outputs(1)) | {"attrs": {"_op_no_tiling": 1}}
    op["outputs"].append({"dtype": "float32", "shape": [2]})
    rows = csv_rows(size_file(json.dumps(op).encode()))
    assert [row[HEADER.index("warnings")] for row in rows] == ["ATTR_MISREAD RANGE_IGNORED", "ATTR_MISREAD"]


@pytest.mark.parametrize(("in_place", "blocks"), [(False, 50), (True, 0)])
def test_the_parts_of_a_fan_take_blocks_unless_they_lie_in_the_whole(in_place, blocks):
    parts = [row for row in plan_memory(large.fan(50, in_place)).tensors if row.op_type == "Relu"]
    assert (len(parts), sum(row.size > 0 for row in parts)) == (50, blocks)


def test_each_view_that_is_an_output_has_room_of_its_own():
    rows = {
        row.name: row for row in plan_memory(large.many_results(40), precision_mode="must_keep_origin_dtype").tensors
    }
    outputs = [rows[f"x{n}"] for n in range(1, 21)]
    assert {row.bytes for row in outputs} == {2 * 64 * 4}
    assert len({row.estimated_offset for row in outputs} - {None}) == 20


def test_the_copies_in_a_whole_are_listed_in_its_order():
    inputs, parts = (", ".join(f"{kind}x{n}" for n in range(30)) for kind in ("float[1,64] ", ""))
    model = parse(f"g ({inputs}) => (float[] z) {{ y = Concat<axis=1>({parts}) z = Softmax(y) }}")
    rows = plan_memory(model.SerializeToString()).tensors
    assert [row.name for row in rows if row.merged_into == "y"] == [f"x{n}:float16" for n in range(30)]
