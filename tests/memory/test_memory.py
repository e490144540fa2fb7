"""Memory plans, checked by brute force and against GE's own layouts."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aicpu_engine import AicpuError, plan_memory
from aicpu_engine.memory.placement import Block, place
from tests import ge_files as ge
from tests.ge_files import AI_CORE, DYNAMIC, WRITERS, aicpu, model, node, tensor
from tests.onnx_models import parse
from tests.support import EXAMPLES, SAMPLES, codes, encode, needs_samples, op, run, sample_facts

SELECT = EXAMPLES / "select.onnx"
COMPILED = EXAMPLES / "ge_proto_Build.txt"


def check_no_overlap(placed):
    """`placed` holds (offset, size, first, last). This shares no code with the planner."""
    for (at_a, size_a, first_a, last_a), (at_b, size_b, first_b, last_b) in itertools.combinations(placed, 2):
        together = max(first_a, first_b) <= min(last_a, last_b)
        assert not (together and max(at_a, at_b) < min(at_a + size_a, at_b + size_b))


def check(plan):
    tensors = plan.tensors
    check_no_overlap([(t.offset, t.size, t.first, t.last) for t in tensors])
    assert all(t.offset % 512 == t.size % 512 == 0 and 0 <= t.first <= t.last < len(plan.ops) for t in tensors)
    assert plan.live == [sum(t.size for t in tensors if t.first <= at <= t.last) for at in range(len(plan.ops))]
    assert max(plan.live, default=0) == plan.lower_bound <= plan.planned <= plan.total == sum(t.size for t in tensors)
    assert len({t.name for t in tensors}) == len(tensors)
    return {t.name: t for t in tensors}


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 12), st.integers(0, 12)), max_size=30))
def test_no_two_live_blocks_overlap(rows):
    blocks = [Block(size, min(a, b), max(a, b)) for size, a, b in rows]
    check_no_overlap([(offset, *block) for offset, block in zip(place(blocks, 13), blocks, strict=True)])


def test_nor_do_they_where_the_search_gives_up_on_small_gaps():
    blocks = [Block(1000 - n, 0, n % 2) for n in range(600)] + [Block(300, 1, 1)] * 5 + [Block(1001, 1, 1)]
    check_no_overlap([(offset, *block) for offset, block in zip(place(blocks, 2), blocks, strict=True)])


@given(st.lists(st.tuples(st.integers(0, 3000), st.lists(st.integers(0, 11), max_size=3)), min_size=1, max_size=12))
def test_a_tensor_is_live_wherever_it_is_made_or_read(rows):
    """The edges point anywhere, so the file's order may be no order to run in, and there may be cycles."""
    reads = {f"n{at}": [f"n{other % len(rows)}" for other in others] for at, (_, others) in enumerate(rows)}
    ops = [
        node(n, "Odd", [f"{r}:0" for r in reads[n]], [tensor("INT8", [s])])
        for n, (s, _) in zip(reads, rows, strict=True)
    ]
    plan = plan_memory(ge.air(model(*ops, node("out", "NetOutput", [f"{n}:0" for n in reads]))))
    tensors = check(plan)
    assert set(reads) <= set(plan.ops)
    for at, name in enumerate(plan.ops):
        touched = (name, *reads[name]) if name in reads else ()
        assert all(tensors[f"{used}:0"].first <= at <= tensors[f"{used}:0"].last for used in touched)


def test_sizes_and_lifetimes_by_hand():
    """The dtype 29 is DT_UINT1, to which AICPU gives a byte."""
    spec = model(
        node("w", "Const", [], [tensor("FLOAT", [1000])], AI_CORE),
        node("x", "Data", [], [tensor("FLOAT", [128])], AI_CORE),
        node("cpu", "Abs", ["x:0"], [tensor("FLOAT", [128])], aicpu([512]), workspace_bytes=[0, 513]),
        node("packed", "Cast", ["cpu:0", "w:0"], [tensor("INT4", [2000]), tensor("FLOAT", [1])], AI_CORE),
        node("bits", "Cast", ["packed:0"], [tensor(29, [-1], shape_range=[[0, 1024]])], aicpu([1024], 3)),
        node("out", "NetOutput", ["bits:0"]),
    )
    plan = plan_memory(ge.air(spec))
    assert {name: (t.size, t.first, t.last) for name, t in check(plan).items()} == {
        "x:0": (1024, 0, 2),
        "cpu:0": (512, 2, 3),
        "cpu:workspace1": (1024, 2, 2),
        "packed:0": (1536, 3, 4),
        "packed:1": (512, 3, 3),
        "bits:0": (1024, 4, 5),
    }
    assert (plan.weights, plan.lower_bound, plan.peak.name, plan.recorded, plan.rebuilt) == (
        4000,
        2560,
        "cpu",
        None,
        None,
    )
    assert plan.estimate
    assert "estimate" in plan.assumes


@pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
def test_every_format_gives_one_plan(write):
    plan = plan_memory(write(DYNAMIC))
    assert (check(plan), plan.unbounded) == (check(plan_memory(ge.air(DYNAMIC))), ["nms:0"])


def test_an_op_that_gives_back_its_input_takes_no_memory():
    kilobyte = [tensor("INT8", [1000])]
    spec = model(
        node("a", "Abs", [], kilobyte),
        node("set", "Assign", ["a:0"], kilobyte, {"reference": True}),
        node("b", "Abs", ["set:0"], kilobyte),
    )
    rows = check(plan_memory(ge.air(spec)))
    assert (rows["a:0"].last, rows["set:0"].size, rows["set:0"].merged_into) == (2, 0, "a:0")


@pytest.mark.parametrize(("path", "facts"), sample_facts("graphs") + sample_facts("onnx"))
def test_real_files_have_valid_plans(path, facts):
    assert check(plan_memory(path)) or facts["op_count"] == 0


@needs_samples
@pytest.mark.parametrize(
    "name", ["a3c_pong.om", "autoencoder.om", "gemm_single_op.om", "msit_analyze.om.json.gz", "msit_nms.om.json.gz"]
)
def test_ge_s_layout_is_rebuilt_to_the_byte(name):
    recorded = json.loads((SAMPLES / "expected.json").read_text("utf-8"))[f"graphs/{name}"]["models"][0]["recorded"]
    plan = plan_memory(SAMPLES / "graphs" / name)
    assert (plan.recorded, plan.rebuilt, plan.weights) == (recorded["memory_size"],) * 2 + (recorded["weight_size"],)
    assert plan.planned <= min(1.05 * plan.lower_bound, plan.rebuilt)


def test_branches_share_memory_and_a_loop_keeps_what_it_reads():
    branches = parse(
        """g (bool c, float[1000] x) => (float[] y) { y = If(c) <
        then_branch = t () => (float[] a) { big = Concat<axis=0>(x, x, x)  a = ReduceSum(big) },
        else_branch = e () => (float[] b) { large = Concat<axis=0>(x, x)  b = ReduceSum(large) }> }"""
    )
    plan = plan_memory(branches.SerializeToString())
    tensors = check(plan)
    assert tensors["big"].last < tensors["large"].first
    assert plan.peak.tensors[0] == "big"
    loop = parse(
        """g (float[9] x, int64 n, bool go) => (float[] y) { outer = Abs(x)  y = Loop(n, go, x) <body =
        b (int64 i, bool c, float[] v) => (bool d, float[] w) {
        s = Add(v, outer)  w = Softmax(s)  d = Identity(c) }> }"""
    )
    tensors = check(plan_memory(loop.SerializeToString(), precision_mode="must_keep_origin_dtype"))
    assert tensors["outer"].last == tensors["y"].last > tensors["w"].last >= tensors["s"].last == tensors["w"].first


def test_unbounded_tensors_are_listed_and_fail_any_budget():
    plan = plan_memory(SELECT, budget="1TiB")
    assert plan.at_least
    assert "kept" in plan.unbounded
    assert not plan.budget.fits
    assert plan.budget.dims[0].name == "batch"
    done = run("memory", SELECT, "--budget", "1TiB")
    assert done.returncode == 1
    assert "at least" in done.stdout
    assert run("memory", SELECT).returncode == 0


def test_a_budget_goes_by_the_recorded_size():
    assert [run("memory", COMPILED, "--budget", size).returncode for size in (219648, 219647)] == [0, 1]
    verdict = plan_memory(COMPILED, budget=1).budget
    assert (verdict.basis, verdict.needed, verdict.tensors[0].name) == ("recorded", 219648, "where:0")


def test_a_recorded_size_does_not_cover_ops_that_allocate_as_they_run():
    spec = model(
        node("a", "Abs", [], [tensor("INT8", [8])], output_i=[0]),
        node("b", "Tile", ["a:0"], [tensor("INT8", [9000])]),
        memory_size=512,
    )
    plan = plan_memory(ge.om(spec), budget=1024)
    assert plan.recorded == 512
    assert plan.rebuilt == 512
    assert not plan.budget.fits
    assert codes(plan) == ["PARTLY_RECORDED"]
    assert plan.budget.needed == 512 + 9216


def test_nor_does_it_cover_the_data_behind_a_summary():
    output = tensor("INT8", [-1], size=32, shape_range=[[0, 2048]])
    spec = model(node("a", "Odd", [], [output], aicpu([32], 4), output_i=[0]), memory_size=512)
    assert plan_memory(ge.om(spec), budget=1024).budget.needed == 512 + 2048


def test_a_dump_with_no_total_goes_by_its_offsets():
    verdict = plan_memory(
        ge.ge_proto(model(node("a", "Abs", [], [tensor("INT8", [8])], output_i=[4096]))), budget=1024
    ).budget
    assert verdict.basis == "rebuilt"
    assert verdict.needed == 4608
    assert not verdict.fits


def test_a_loop_of_plain_edges_keeps_what_its_next_trip_reads():
    links = {"x": ("Data",), "enter": ("Enter", "x"), "merge": ("Merge", "x", "next"), "add": ("Add", "merge", "enter")}
    links |= {"next": ("NextIteration", "add"), "out": ("NetOutput", "merge")}
    plan = plan_memory(
        ge.air(model(*(node(n, t, [f"{r}:0" for r in rs], [tensor("INT8", [8])]) for n, (t, *rs) in links.items())))
    )
    tensors = check(plan)
    assert (tensors["enter:0"].last, tensors["next:0"].first) == (len(plan.ops) - 1, plan.ops.index("merge"))


@pytest.mark.parametrize("limits", [{}, {"input_shape": "scores:1~99,1000"}, {"dim": "batch=4~99"}])
def test_fit_finds_the_edge(limits):
    value = plan_memory(SELECT, budget="1MiB", fit="batch", **limits).fit.value
    assert plan_memory(SELECT, budget="1MiB", dim={"batch": value}).budget.fits
    assert not plan_memory(SELECT, budget="1MiB", dim={"batch": value + 1}).budget.fits


def test_fit_where_no_value_or_any_value_does():
    assert plan_memory(SELECT, budget=1, fit="batch").fit.value is None
    assert plan_memory(SELECT, budget="1GiB", fit="places.1", dim="batch=1").fit.unlimited


@pytest.mark.parametrize(
    ("options", "values"),
    [
        ({"input_shape": "scores:-1,1000", "dynamic_batch_size": "1,8,4,"}, (8,)),
        ({"input_shape": "scores:-1,1000;boxes:-1,1000,4", "dynamic_dims": "1,1;8,8;4,4;"}, (8, 8)),
    ],
)
def test_gears(options, values):
    plan = plan_memory(SELECT, **options)
    assert [gear.planned for gear in plan.gears] == [plan_memory(SELECT, dim={"batch": n}).planned for n in (1, 8, 4)]
    assert [(gear.values, gear.planned) for gear in plan.gears if gear.sets_footprint] == [(values, plan.planned)]
    assert {t.name: t.size for t in plan.tensors}["boxes"] == 8 * 16000 + 512


@pytest.mark.parametrize(
    ("file", "options", "words"),
    [
        (SELECT, {"budget": "lots"}, "--budget"),
        (SELECT, {"fit": "batch"}, "needs --budget"),
        (SELECT, {"fit": "bacth", "budget": 1}, '--fit: .* did you mean "batch"'),
        (COMPILED, {"fit": "batch", "budget": 1}, "need a graph whose dims can change"),
        (SELECT, {"input_shape": "scores:-1,1000", "dynamic_batch_size": "1,9", "dim": "batch=1"}, "leave it out"),
        (SELECT, {"dynamic_batch_size": "1,2"}, "needs --input-shape"),
        (SELECT, {"input_shape": "scores:-1,1000", "dynamic_batch_size": "2"}, "at least 2"),
        (SELECT, {"input_shape": "scores:-1,1000", "dynamic_batch_size": "2,2"}, "twice"),
        (SELECT, {"input_shape": "scores:-1,-1", "dynamic_batch_size": "1,2"}, "only dim 0"),
        (SELECT, {"input_shape": "scores:-1,-1", "dynamic_dims": "1;2"}, "2 numbers"),
        (SELECT, {"input_shape": "scores:-1,1000", "dynamic_image_size": "1,1;2,2"}, "height and its width"),
        (SELECT, {"input_shape": "scores:-1,-1", "dynamic_image_size": "1,1;2,2", "dynamic_dims": "1"}, "not both"),
        (SELECT, {"device": "Ascend310B4"}, "--device: .* Atlas-200I-DK-A2"),
        (SELECT, {"device": "Atlas-300I", "soc_version": "Ascend310B4"}, "has an Ascend310, not"),
    ],
)
def test_wrong_options(file, options, words):
    with pytest.raises(AicpuError, match=words):
        plan_memory(file, **options)


def test_a_bad_descriptor_is_unbounded_and_costs_no_other():
    plan = plan_memory(encode([op(), op("flaot", name="bad"), op()]))
    assert (list(check(plan)), plan.unbounded, plan.refused) == (["n:0", "n:0 #2"], ["bad"], 1)


def test_the_service_answers_as_the_command_does(service):
    printed = run("memory", "-", "--json", "--budget", "1MiB", "--fit", "batch", stdin=SELECT.read_bytes())
    answer = service.post("/v1/memory?budget=1MiB&fit=batch", content=SELECT.read_bytes()).json()
    assert answer == json.loads(printed.stdout)
    assert answer["budget"]["needed"] == answer["footprint"]["work"] <= 2**20
