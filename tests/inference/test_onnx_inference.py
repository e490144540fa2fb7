"""Importing ONNX models: mapping, limits, origins, subgraphs and failures."""

import json
import random
import re
import subprocess
import sys
from contextlib import suppress

import msgspec
import numpy as np
import onnx
import pytest

from aicpu_engine import AicpuError, TensorDesc, size_file
from aicpu_engine.ops import Registry, global_registry, register_op
from tests.onnx_models import faults, outputs_of, parse, report_of, runner
from tests.support import EXAMPLES, codes, run, sample_facts

NON_ZERO = parse("g (float[N,100] x) => (int64[2,N] y) { [nz] y = NonZero(x) }")


def bounds(model, **options):
    return {name: output.max_size for name, output in outputs_of(report_of(model, **options)).items()}


@pytest.mark.parametrize(
    "limits", [{"dim": "N=1~8"}, {"dim": {"N": (1, 8)}}, {"input_shape": "x:1~8,100"}, {"input_shape": " 1~8, 100;"}]
)
def test_non_zero_is_bounded_and_reaches_its_bound(limits):
    (result,) = report_of(NON_ZERO, **limits).results
    assert (result.type, result.output_memsize_vector, result.outputs[0].bound) == ("NonZero", [12800], "upper")
    assert runner(NON_ZERO)(x=np.ones((8, 100), "f"))["y"].nbytes == result.outputs[0].max_size


def test_non_max_suppression_reaches_its_bound():
    model = parse(
        "g (float[2,50,4] b, float[2,3,50] s) => (int64[1,3] y) <int64[1] k = {10}> { y = NonMaxSuppression(b, s, k) }"
    )
    report = report_of(model)
    assert [(r.type, r.outputs[0].max_size) for r in report.results] == [("NonMaxSuppressionV6", 720), ("Cast", 1440)]
    apart = np.tile(np.arange(50, dtype="f")[:, None] * 2 + np.array([0, 0, 1, 1], "f"), (2, 1, 1))
    assert runner(model)(b=apart, s=np.ones((2, 3, 50), "f"))["y"].nbytes == 1440


@pytest.mark.parametrize(
    "node",
    [
        "y, i, v, n = Unique(x)",
        "y, i, v, n = Unique<axis=1>(x)",
        'y, "", "", n = Unique<axis=0>(x)',
        "y = Compress<axis=1>(x, c)",
        "y = Compress(x, c)",
    ],
)
def test_unique_and_compress_reach_their_bounds(node):
    model = parse(f"g (float[3,5] x, bool[4] c) => (float[] y) {{ {node} }}")
    real = runner(model)(x=np.arange(15, dtype="f").reshape(3, 5), c=np.ones(4, bool))
    assert bounds(model) == {name: array.nbytes for name, array in real.items()}


def test_a_mask_bounds_what_follows_and_is_named_as_the_origin():
    model = parse(
        """g (bool[1000] mask, float[1000,16] x) => (float[] y) <int64[1] zero = {0}> {
        [nz] found = NonZero(mask)  rows = Squeeze(found, zero)  picked = Gather(x, rows)  y = Relu(picked) }"""
    )
    report = report_of(model)
    last = outputs_of(report)["y"]
    assert (last.shape_range, last.max_size, last.origins) == (((0, 1000), (16, 16)), 64000, ("nz",))
    assert codes(report) == ["DATA_DEPENDENT"]
    assert not any(r.warnings for r in report.results)


def test_int4_is_refused_with_its_packed_size():
    first, second = report_of(
        parse("g (float[7] x) => (float[] z) { y = Cast<to=22>(x) z = Cast<to=1>(y) }", 21)
    ).results
    assert first.error.code == "DATA_TYPE_UNDEFILED"
    assert "4 bytes" in first.error.detail
    assert second.output_memsize_vector == [28]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ("a", [("m_identity", "Identity", [12])]),
        ("a, b", [("m_Minimum_1", "Minimum", [48])]),
        ("a, b, c", [("m_Minimum_1", "Minimum", [48]), ("m_Minimum_2", "Minimum", [96])]),
    ],
)
@pytest.mark.parametrize(("opset", "warned"), [(8, []), (18, []), (19, ["OPSET_UNSUPPORTED"])])
def test_min_is_lowered(inputs, expected, opset, warned):
    report = report_of(
        parse(f"g (float[3,1] a, float[4] b, float[2,1,1] c) => (float[] y) {{ [m] y = Min({inputs}) }}", opset)
    )
    assert [(r.name, r.type, r.output_memsize_vector) for r in report.results] == expected
    assert (list(outputs_of(report)), report.summary.ops, codes(report.results[-1])) == (["y"], 1, warned)


def test_min_of_nothing_is_refused():
    assert report_of(parse("g () => (float[] y) { y = Min() }")).summary.refused == 1


def test_ops_map_to_ge_s_and_find_kernels():
    model = parse(
        """g (float[9] x, bool[9] c) => (float[] a) <int64[1] k = {3}, int64 n = {5}> { a = Where(c, x, x)
        v, i = TopK(x, k)  r = Range(n, n, n)  u = Unique(x)  p = Compress(x, c)  e = Exp(x) }"""
    )
    report = report_of(model, opp_path="config")
    types = ["SelectV2", "TopK", "Cast", "Range", "UniqueWithCountsAndSorting", "Where", "Squeeze", "GatherV2", "Exp"]
    assert [result.type for result in report.results] == types
    assert (report.results[5].kernel.vendor, report.results[0].origin.type) == ("alpha", "ai.onnx::17::Where")


def test_each_open_origin_is_named_once_with_the_flag_that_closes_it():
    model = parse(
        """g (float[batch,?] x, int64 n) => (float[] c) <int64 one = {1}> {
        a = Relu(x)  b = Exp(a)  c = Neg(b)  [count] r = Range(one, n, one)  s = Abs(r) }"""
    )
    report = report_of(model)
    assert (set(bounds(model).values()), codes(report)) == ({None}, ["UNBOUNDED"] * 3)
    assert not any(result.warnings for result in report.results)
    names = [re.search(r"--dim (\S+)=", warning.message)[1] for warning in report.warnings]
    assert names == ["batch", "x.1", "r.0"]
    assert bounds(model, dim=[f"{name}=1~10" for name in names]) == {"a": 400, "b": 400, "c": 400, "r": 80, "s": 80}


def test_a_declared_name_can_be_limited_but_is_not_trusted():
    model = parse("g (float[N] x, int64 n) => (int64[steps] s) { r = Range(n, n, n)  s = Concat<axis=0>(r, r) }")
    assert bounds(model, dim="steps=0~7")["s"] == 56
    assert bounds(NON_ZERO, dim="N=1")["y"] == 1600


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"dim": "n=1~8"}, 'it has "N"'),
        ({"input_shape": "z:1,100"}, 'it has "x"'),
        ({"input_shape": "x:8"}, "has 2 dims, but is given 1"),
        ({"input_shape": "x:8~1,100"}, "must run upwards"),
        ({"input_shape": "x:1.5,100"}, "expected a dim"),
        ({"dim": "N"}, "NAME=MIN~MAX"),
    ],
)
def test_wrong_limits(limits, words):
    with pytest.raises(AicpuError, match=words):
        report_of(NON_ZERO, **limits)


def test_an_expression_need_not_peak_at_its_upper_ends():
    model = parse(
        """g (float[N] x, float[100] table) => (float[] rest) <int64[1] end = {100}> {
        n = Shape(x)  rest = Slice(table, n, end)  both = Concat<axis=0>(x, rest)  a, b = Split<num_outputs=2>(x) }""",
        18,
    )
    found = bounds(model, dim="N=10~41")
    assert (found["rest"], found["both"], found["a"], found["b"]) == (360, 400, 84, 80)


def test_either_of_two_dims_may_be_the_one_that_broadcasts():
    model = parse("g (float[A] a, float[B] b) => (float[] y) { y = Add(a, b) }")
    assert bounds(model, dim="A=1~2,B=1~50")["y"] == 200


def test_a_shape_from_data_keeps_the_count():
    model = parse("g (float[2,3,4] x, int64[3] s) => (float[] z) { y = Reshape(x, s)  z = Relu(y) }")
    assert bounds(model) == {"y": 96, "z": 96}


LOOP = """g (float[2] x, bool go) => (float[] all) <int64 five = {5}> {
    all, each = Loop(%s, go, x) <body = b (int64 i, bool c, float[] held) => (bool d, float[] more, float[] twice) {
        d = Identity(c)  more = Concat<axis=0>(held, x)  twice = Concat<axis=0>(x, x) }> }"""
IF = """g (bool c, float[6] x) => (float[] y) { y = If(c) <
    then_branch = t () => (float[] a) { a = Concat<axis=0>(x, x) },
    else_branch = e () => (float[] b) { b = Neg(x) }> }"""
SEQUENCE = """g (float[3,4] x) => (float[] y) <int64 one = {1}> { s = SplitToSequence<keepdims=0>(x)
    row = SequenceAt(s, one)  t = SequenceInsert(s, row)  y = ConcatFromSequence<axis=0>(t) }"""
X6 = np.zeros(6, "f")


@pytest.mark.parametrize(
    ("text", "feed", "expected"),
    [
        (IF, {"c": np.array(True), "x": X6}, {"a": 48, "b": 24, "y": 48}),
        (LOOP % "five", {"go": np.array(True), "x": X6[:2]}, {"all": 48, "each": 80, "twice": 16}),
        (SEQUENCE, {"x": np.zeros((3, 4), "f")}, {"row": 16, "t": 64, "y": 64}),
    ],
    ids=["if", "loop", "sequence"],
)
def test_subgraphs_and_sequences(text, feed, expected):
    model = parse(text)
    assert bounds(model).items() >= expected.items()
    assert faults(outputs_of(report_of(model)), runner(model)(**feed)) == []


def test_a_loop_with_no_limit_is_open_until_the_user_gives_one():
    model = parse(LOOP % '""')
    assert (bounds(model)["all"], bounds(model)["twice"], codes(report_of(model))) == (None, 16, ["UNBOUNDED"])
    assert bounds(model, dim="Loop_0.trips=0~5")["all"] == 48


def test_local_functions_with_attrs_and_omitted_inputs():
    function = """<domain: "my.domain", opset_import: ["": 17]>
    Twice <axis> (a, limit) => (b) { c = Clip(a, "", limit)  b = Concat<axis: int = @axis>(c, c) }"""
    text = "g (float[2,3] x) => (float[] z) { [f] y = my.domain.Twice<axis=0>(x)  [h] z = my.domain.Twice<axis=1>(y) }"
    found = outputs_of(report_of(parse(text, functions=function)))
    assert {name: out.shape for name, out in found.items()} == {"f/c": (2, 3), "y": (4, 3), "h/c": (4, 3), "z": (4, 6)}


def test_a_function_that_calls_itself_is_an_error():
    function = '<domain: "my.domain", opset_import: ["my.domain": 1]> F (a) => (b) { b = my.domain.F(a) }'
    with pytest.raises(AicpuError, match="max-nesting"):
        report_of(parse("g (float[1] x) => (float[] y) { y = my.domain.F(x) }", functions=function))


def test_nodes_may_come_in_any_order():
    assert bounds(parse("g (float[3] x) => (float[] z) { z = Neg(y)  y = Abs(x) }")) == {"y": 12, "z": 12}


def test_one_bad_node_costs_only_what_follows_it():
    model = parse(
        "g (float[3] x, float[4] w) => (float[] z) { [bad] y = Add(x, w) "
        "c = Cast<to=6>(y)  o = my.domain.Odd(x)  z = Abs(x) }"
    )
    bad, after, odd, good = (report := report_of(model)).results
    assert "do not broadcast" in bad.error.detail
    assert "my.domain::1::Odd" in odd.error.detail
    assert (after.outputs[0].max_size, good.output_memsize_vector) == (None, [12])
    assert '"bad"' in report.warnings[0].message


def test_an_unknown_op_s_declared_shape_is_used_with_a_warning():
    report = report_of(parse("g (float[3] x) => (float[] z) <float[5] y> { y = my.domain.Odd(x)  z = Abs(y) }"))
    assert (codes(report.results[0]), report.results[1].output_memsize_vector) == (["SHAPE_DECLARED"], [20])


def test_a_plugin_takes_part_in_inference():
    registry = Registry(global_registry)

    @register_op("Repeat2", origin_types=["my.domain::1::Repeat2"], registry=registry)
    class Repeat2:
        def infer(self, op):
            return [TensorDesc(dtype=op.inputs[0].dtype, shape=(2, *op.inputs[0].shape))]

    model = parse("g (float[N] x) => (float[] z) { y = my.domain.Repeat2(x)  k = my.domain.KeepAbove(y)  z = Abs(k) }")
    options = {"registry": registry, "plugin": EXAMPLES / "plugin/keep_above.py"}
    assert bounds(model, dim="N=5", **options) == bounds(model, dim="N=1~5", **options) == {"y": 40, "k": 40, "z": 40}
    assert codes(report_of(model, dim="N=1~5", **options).results[0])[0] == "BOUND_ASSUMED"
    assert bounds(model, **options)["z"] is None


def test_external_data_is_never_opened(tmp_path, monkeypatch):
    model = parse("g (float[6] x) => (float[] y) { y = Reshape(x, s) }")
    (tmp_path / "s.bin").write_bytes(np.array([2, 3]).tobytes())
    monkeypatch.chdir(tmp_path)
    where = [onnx.StringStringEntryProto(key="location", value="s.bin")]
    model.graph.initializer.add(name="s", data_type=7, dims=[2], data_location=1, external_data=where)
    assert outputs_of(report_of(model))["y"].shape == (-1, -1)


def test_the_command_and_the_service_take_limits(service):
    data = NON_ZERO.SerializeToString()
    printed = json.loads(run("size", "-", "--json", "--input_shape", "x:1~8,100", stdin=data).stdout)
    answers = [
        service.post(f"/v1/size/file?{query}", content=data).json() for query in ("input_shape=x:1~8,100", "dim=N=1~8")
    ]
    assert (answers, printed["summary"]["total_max_size"]) == ([printed] * 2, 12800)


def test_without_the_extra_one_line_says_what_to_install():
    script = "import sys; sys.modules['onnx'] = None; from aicpu_engine.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "size", "-"], input=NON_ZERO.SerializeToString(), capture_output=True
    )
    assert done.returncode == 2
    assert done.stderr.count(b"\n") == 1
    assert b"[onnx]" in done.stderr


@pytest.mark.parametrize("text", [LOOP % "five", IF, SEQUENCE], ids=["loop", "if", "sequence"])
def test_damage_raises_only_our_error(text):
    data, rng, read = parse(text).SerializeToString(), random.Random(0), 0
    for attempt in range(400):
        hurt = bytearray(data[: rng.randrange(len(data))] if attempt % 8 == 0 else data)
        for _ in range(attempt % 4):
            hurt[rng.randrange(len(hurt))] = rng.randrange(256)
        with suppress(AicpuError):
            read += bool(msgspec.json.encode(size_file(hurt)))
    assert read


@pytest.mark.parametrize(("path", "facts"), sample_facts("onnx"))
def test_real_files(path, facts):
    report = size_file(path)
    assert (report.format, report.summary.ops, report.summary.refused) == ("onnx", facts["op_count"], 0)
    assert report.summary.total_max_size is not None
    assert {out["name"] for out in facts["outputs"]} <= {out.name for r in report.results for out in r.outputs}


def test_the_example_model_is_its_text():
    assert (
        size_file(EXAMPLES / "select.onnx").results
        == report_of(onnx.parser.parse_model((EXAMPLES / "select.onnxtxt").read_text())).results
    )


def loop(body, start="x", carried="float[]"):
    return f"""g (float[N] x, bool go) => (float[] y) <int64 four = {{4}}, int64[1] z = {{0}}, int64[1] big = {{999}},
        int64[1] step = {{4}}, float zero = {{0}}> {{ empty = SequenceEmpty()
        y = Loop(four, go, {start}) <body = b (int64 i, bool c, {carried} v) => (bool d, {carried} w) {{
            d = Identity(c)  {body} }}> }}"""


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        pytest.param(loop("w = Concat<axis=0>(v, v)"), 512, id="doubles"),
        pytest.param(loop("m = Greater(v, zero)  w = Compress(v, m)"), 32, id="shrinks"),
        pytest.param(loop("w = SequenceInsert(v, x)", "empty", "seq(float[])"), 128, id="appends"),
    ],
)
def test_loops_over_varying_dims(text, expected):
    model = parse(text)
    real = runner(model)(x=np.ones(8, "f"), go=np.array(True))
    assert (bounds(model, dim="N=1~8")["y"], faults(outputs_of(report_of(model, dim="N=1~8")), real)) == (expected, [])


def test_a_limit_on_a_loop_s_output_is_none_on_its_body():
    assert bounds(parse(loop("r = Relu(v)  w = Slice(r, z, big, z, step)")), dim="N=100,y.0=0~2")["r"] >= 400


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        pytest.param(
            "s = Where(a, zero, many)  e = Where(b, zero, many)  y = Range(s, e, one)", 800, id="two-unknowns"
        ),
        pytest.param("s = Squeeze(x)  t = Sigmoid(s)  y = Mul(t, half)", 32, id="unknown-rank"),
        pytest.param("n = Size(x)  m = Neg(n)  p = Mod(m, many)  y = Range(zero, p, one)", 792, id="padding-by-mod"),
    ],
)
def test_what_the_run_decides(nodes, expected):
    constants = "<int64 zero = {0}, int64 one = {1}, int64 many = {100}, float half = {0.5}>"
    model = parse(f"g (bool a, bool b, float[N,1] x) => (float[] y) {constants} {{ {nodes} }}")
    assert bounds(model, dim="N=1~8")["y"] == expected


def test_contradictions_are_errors():
    assert report_of(
        parse("g (float[4,3] a, float[4,5] b) => (float[] y) { y = Concat<axis=0>(a, b) }")
    ).summary.refused
    with pytest.raises(AicpuError, match="at most 800"):
        report_of(NON_ZERO, dim="N=1~8,y.1=900~999")


def test_a_constant_whose_attr_has_the_wrong_type():
    """The attr's name says one int64, but it holds a tensor of floats, so no size can be trusted."""
    model = parse("g () => (float[] y) { y = Constant<value_int = float[3] {1, 2, 3}>() }")
    report = report_of(model)
    assert report.summary.ops == 1
    assert report.summary.total_max_size is None


def test_stft_of_a_varying_signal_of_rank_2():
    model = parse('g (float[1,N] x) => (float[] y) <int64 step = {4}, int64 n = {16}> { y = STFT(x, step, "", n) }')
    assert bounds(model, dim="N=16~100")["y"] == runner(model)(x=np.ones((1, 100), "f"))["y"].nbytes
