"""The user's limits, dims that are tied to others, and models that run for only some values."""

import onnx
import pytest

from aicpu_engine import AicpuError, plan_memory
from aicpu_engine.pipeline import plan
from aicpu_engine.pipeline.prepare import prepare
from tests.onnx_models import outputs_of, parse, report_of
from tests.support import EXAMPLES, codes, golden, run


@pytest.mark.parametrize(
    "case", [*golden("onnx_faults.jsonl"), *golden("onnx_faults_2.jsonl")], ids=lambda case: case["id"]
)
def test_a_recorded_fault(case):
    flags = list(zip(case["args"][::2], case["args"][1::2], strict=True))
    dims, shapes = ([value for flag, value in flags if flag == name] for name in ("--dim", "--input-shape"))
    report = report_of(onnx.parser.parse_model(case["model"]), dim=dims, input_shape=";".join(shapes))
    size = outputs_of(report)["y"].max_size
    assert report.summary.refused == 0
    assert size == case["real"] if case["want"] == "tight" else size is None or size >= case["real"]


TIED = "g (float[total] mask, float[past,seq] x) => (y) { y = Relu(mask) }"
NAMED = TIED.replace("total", '"2*past - seq + 1"')


@pytest.mark.parametrize(
    ("text", "options", "elements"),
    [
        pytest.param(TIED, {"dim": "total=(past+1)*seq;past=0~9;seq=1~4"}, 40, id="product"),
        pytest.param(TIED, {"dim": {"total": "x.0 - 2"}, "input_shape": "x:2~9,4"}, 7, id="by-tensor-and-axis"),
        pytest.param(TIED, {"dim": ["seq=past", "total=seq+past", "past=5"]}, 10, id="a-tie-of-a-tie"),
        pytest.param(NAMED, {"dim": "past=2~9,seq=1~4"}, 18, id="the-name-is-an-expression"),
        pytest.param(NAMED, {"input_shape": "x:9,1;mask:50"}, 50, id="the-user-wins-over-the-name"),
        pytest.param(NAMED, {"input_shape": "x:9,1;mask:-1"}, None, id="even-with-an-open-dim"),
        pytest.param(NAMED, {"dim": "past=3*seq;seq=2"}, 11, id="a-part-of-the-name-is-tied"),
        pytest.param(NAMED, {"dim": "past=mask.0;mask.0=7;seq=2"}, 7, id="a-part-is-tied-to-the-whole"),
    ],
)
def test_a_tied_dim(text, options, elements):
    assert outputs_of(report_of(parse(text), **options))["y"].max_size == (elements and elements * 4)


@pytest.mark.parametrize(
    ("dim", "words"),
    [
        ("total=total+1", "tied to itself"),
        ("total=past+sek", 'no input dim "sek"'),
        ("totl=past+seq", 'no input dim "totl"'),
        ("total=past**seq", "joined by"),
        ("past=1~4;total=past-9", "negative"),
    ],
)
def test_a_wrong_tie_is_named(dim, words):
    with pytest.raises(AicpuError, match=words):
        report_of(parse(TIED), dim=dim)


@pytest.mark.parametrize(("shape", "size"), [(None, 64), ("x:1,4,4", 64), ("x:8,4,4", None), ("x:1~8,4,4", None)])
def test_a_declared_shape_holds_only_for_the_declared_inputs(shape, size):
    model = parse("""g (float[1,4,4] x) => (float[1,4,4] y) <float[1,4,4] v>
        { a = Relu(x) v = my.domain.Invert(a) b = Relu(v) y = my.domain.Invert(b) }""")
    assert outputs_of(report_of(model, input_shape=shape))["y"].max_size == size


def reshaping(shape, source="N,192"):
    return parse(f"g (float[{source}] x) => (y) <int64[2] s = {{{shape}}}> {{ r = Reshape(x, s) y = Relu(r) }}")


@pytest.mark.parametrize(
    ("shape", "source", "dim", "refused", "warned"),
    [
        pytest.param("1,192", "N,192", "N=2~8", True, False, id="none"),
        pytest.param("1,192", "N,192", "N=1~8", False, True, id="some"),
        pytest.param("-1,192", "N,192", "N=1~8", False, False, id="all"),
        pytest.param("-1,7", "N,3", "N=8~13", True, False, id="no-multiple-in-the-range"),
        pytest.param("-1,7", "N,3", "N=8~14", False, True, id="one-multiple"),
        pytest.param("1,7", "N,2", "N=1~1000000", True, False, id="an-even-count-is-never-odd"),
    ],
)
def test_a_model_that_runs_for_no_value_or_only_some(shape, source, dim, refused, warned):
    report = report_of(reshaping(shape, source), dim=dim)
    assert bool(report.summary.refused) == refused
    assert ("RUNS_IN_PART" in codes(report)) == warned


@pytest.mark.parametrize(
    ("shape", "options", "value"),
    [
        pytest.param("1,192", {}, 1, id="only-1-runs"),
        pytest.param("6,192", {}, 6, id="only-6-runs"),
        pytest.param("6,192", {"dim": "N=7~99"}, None, id="none-in-the-limit-runs"),
        pytest.param("-1,1344", {"dim": "N=1~99"}, 98, id="a-multiple-of-7"),
        pytest.param("-1,192", {"dim": "N=1~16"}, 16, id="within-dim"),
        pytest.param("-1,192", {"input_shape": "x:2~16,192"}, 16, id="within-input-shape"),
    ],
)
def test_fit_gives_a_value_that_runs_and_that_the_user_allows(shape, options, value):
    fit = plan_memory(reshaping(shape).SerializeToString(), budget="1GiB", fit="N", **options).fit
    assert (fit.value, fit.unlimited) == (value, False)


def test_a_second_fit_is_an_error():
    done = run("memory", EXAMPLES / "select.onnx", "--budget", "1MiB", "--fit", "batch", "--fit", "other")
    assert done.returncode == 2
    assert "one dim at a time" in done.stderr


TWINS = "g (float[n] a, float[n] b) => (y, z) { y = Relu(a) z = Relu(b) }"


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"input_shape": "a:1~8;b:1~8", "dim": "a.0=1~90"}, (360, 32)),
        ({"input_shape": "a:1~90;b:1~90", "dim": "a.0=4"}, (16, 360)),
        ({"input_shape": "a:-1;b:-1", "dim": "a.0=4"}, (16, None)),
        ({"dim": "a.0=4;b.0=1~90"}, (16, 360)),
        ({"dim": "n=1~90;a.0=4"}, (16, 360)),
        ({"dim": "b.0=1~90"}, (360, 360)),
    ],
)
def test_a_limit_by_tensor_and_axis_is_that_inputs_own(options, sizes):
    outputs = outputs_of(report_of(parse(TWINS), **options))
    assert (outputs["y"].max_size, outputs["z"].max_size) == sizes


@pytest.mark.parametrize("node", ["Conv<strides=[2]>(x, w)", "Gather<axis=2>(x, last)", "Gather<axis=2>(x, first)"])
def test_an_op_that_needs_a_length_of_five(node):
    constants = "<int64 last = {4}, int64[2] first = {0, -5}>"
    model = parse(f"g (float[1,1,n] x, float[1,1,5] w) => (y) {constants} {{ y = {node} }}")
    assert report_of(model, dim="n=3~4").summary.refused == 1
    assert [warning.code for warning in report_of(model, dim="n=4~9").warnings] == ["RUNS_IN_PART"]
    assert not report_of(model, dim="n=5~9").warnings


def test_fit_infers_the_model_only_twice(monkeypatch):
    calls = []
    monkeypatch.setattr(plan, "prepare", lambda *args: calls.append(args) or prepare(*args))
    model = parse("g (float[N,3,32,32] x, float[8,3,3,3] w) => (y) { c = Conv(x, w) y = NonZero(c) }")
    value = plan_memory(model.SerializeToString(), device="1GiB", fit="N").fit.value
    assert len(calls) == 2
    fits = [plan_memory(model.SerializeToString(), device="1GiB", dim={"N": n}).device.fits for n in (value, value + 1)]
    assert fits == [True, False]


@pytest.mark.parametrize(("op", "shape"), [("SpaceToDepth", "1,1,n,4"), ("DepthToSpace", "1,n,1,4")])
def test_blocks_must_divide_their_dim(op, shape):
    model = parse(f"g (float[{shape}] x) => (y) {{ y = {op}<blocksize=2>(x) }}")
    assert report_of(model, dim="n=5").summary.refused == 1
    report = report_of(model, dim="n=4~9")
    assert [warning.code for warning in report.warnings] == ["RUNS_IN_PART"]
    assert outputs_of(report)["y"].max_size == 8 * 4 * 4


def test_a_like_op_in_a_branch_does_not_hide_what_an_op_requires():
    branch = "b () => (z) { z = SpaceToDepth<blocksize=4>(x) }"
    nodes = f"w = If<then_branch={branch}, else_branch={branch}>(c) y = SpaceToDepth<blocksize=4>(x)"
    model = parse(f"g (float[1,1,n,4] x, bool c) => (w, y) {{ {nodes} }}")
    assert plan_memory(model.SerializeToString(), budget="1GiB", fit="n", dim="n=1~31").fit.value == 28
    assert [warning.code for warning in report_of(model, dim="n=4~9").warnings] == ["RUNS_IN_PART"]


@pytest.mark.parametrize("ceil_mode", [0, 1])
def test_fit_keeps_the_skip_connections_of_a_u_net_whole(ceil_mode):
    pool = f"MaxPool<kernel_shape=[2], strides=[2], ceil_mode={ceil_mode}>"
    nodes = f"""a = {pool}(x) b = {pool}(a)
        c = Resize(b, "", twice) d = Concat<axis=1>(c, a) e = Resize(d, "", twice) y = Concat<axis=1>(e, x)"""
    model = parse(f"g (float[1,1,n] x) => (y) <float[3] twice = {{1, 1, 2}}> {{ {nodes} }}")
    assert plan_memory(model.SerializeToString(), budget="1GiB", fit="n", dim="n=1~55").fit.value == 52


@pytest.mark.parametrize(
    ("dim", "elements"),
    [
        pytest.param("seq=1~4", None, id="the-1-may-be-seq"),
        pytest.param("seq=1", 2 * 10, id="one-token-at-a-time"),
        pytest.param("seq=1~4;mask.1=past+seq", 2 * 13, id="tied-by-the-user"),
    ],
)
def test_a_number_in_a_dims_name_is_not_trusted_where_another_dim_may_be_meant(dim, elements):
    inputs = 'float[batch,seq] ids, float[batch,past] cache, float[batch,"past + 1"] mask'
    report = report_of(parse(f"g ({inputs}) => (y) {{ y = Relu(mask) }}"), dim=f"batch=2;past=0~9;{dim}")
    assert outputs_of(report)["y"].max_size == (elements and elements * 4)
